"""The effect along the radius, with its interval."""

from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from shollkit.report.figures.style import PAPER, Theme, drawing, label, panels
from shollkit.report.words import Words, abridged, term_name
from shollkit.stats.analysis import Analysis

MOST_CONTRASTS = 9
_LEVEL_LETTERS = 14


def contrasts(analysis: Analysis) -> list[tuple[str, pd.DataFrame]]:
    """Each curve's title and rows: every term with one estimate, and the pairs of levels of those with more."""
    pairs, found = analysis.pairwise[analysis.pairwise["outcome"] == "radius"], []
    for term, rows in analysis.per_radius.groupby("term", sort=False):
        short = abridged(analysis.levels.get(str(term), []), _LEVEL_LETTERS)
        titles = {f"{b} - {a}": f"{short[b]} vs {short[a]}" for a, b in combinations(short, 2)}
        own = pairs[pairs["term"] == term] if len(short) > 2 else rows
        for contrast, curve in own.groupby("contrast", sort=False):
            if curve["estimate"].notna().any():
                found.append((titles.get(str(contrast), term_name(str(term), analysis.factors)), curve))
    return found[:MOST_CONTRASTS]


def draw_effects(figure: Figure, analysis: Analysis, theme: Theme = PAPER, *, columns: int = 3) -> None:
    """A panel for each contrast, on a common scale. Filled points are significant after correction."""
    curves, words = contrasts(analysis), Words(analysis)
    scale = words.radius_scale
    with drawing(figure, theme):
        if not curves:
            return
        bounds = np.concatenate([rows[["lower", "upper"]].to_numpy(float).ravel() for _, rows in curves])
        low, high = min(np.nanmin(bounds), 0), max(np.nanmax(bounds), 0)
        last = analysis.per_radius.loc[analysis.per_radius["p"].notna(), "radius"].max()
        for axes, (title, rows) in zip(panels(figure, len(curves), columns, left=6.2), curves, strict=True):
            _draw_curve(axes, rows, words.alpha, theme)
            axes.set(xlim=(0, 1.05 * last or 1), ylim=(low - 0.06 * (high - low), high + 0.06 * (high - low)))
            if scale.is_log:
                _ratio_ticks(axes)
            label(axes, title, words.radius_axis, "Ratio" if scale.is_log else f"Difference in {scale.name}")


def _draw_curve(axes: Axes, rows: pd.DataFrame, alpha: float, theme: Theme) -> None:
    radius, estimate, lower, upper, q = rows[["radius", "estimate", "lower", "upper", "q"]].to_numpy(float).T
    color, size = theme.colors[0], 3.6 if len(radius) <= 40 else 2
    axes.axhline(0, color=theme.faint, lw=0.6)
    axes.fill_between(radius, lower, upper, color=color, alpha=0.16, lw=0)
    if np.isfinite(estimate).sum() == 1:  # a band needs two radii
        axes.vlines(radius, lower, upper, color=color)
    axes.plot(radius, estimate, color=color, marker="o", ms=size, mfc=theme.paper)
    axes.plot(radius[q < alpha], estimate[q < alpha], "o", color=color, ms=size)


def _ratio_ticks(axes: Axes) -> None:
    """The axis holds logarithms. Label it with round ratios."""
    low, high = np.exp(np.clip(axes.get_ylim(), -30, 30))
    if high / low < 4:
        ratios = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    else:
        stride = np.ceil(np.log2(high / low) / 7)
        ratios = 2 ** (stride * np.arange(-7, 8))
    ratios = [ratio for ratio in ratios if low <= ratio <= high]
    axes.set_yticks(np.log(ratios), [f"{ratio:.3g}" for ratio in ratios])
