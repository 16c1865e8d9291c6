"""The effect along the radius, with its interval at each radius and its band over all of them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from shollkit.report.figures.style import PAPER, Theme, drawing, label, panels
from shollkit.report.text.words import Words, abridged, term_name
from shollkit.stats.analysis import Analysis
from shollkit.stats.design.terms import Comparison, Term

MOST_PANELS = 12
_LEVEL_LETTERS = 14


class Curve(NamedTuple):
    title: str
    rows: pd.DataFrame  # a row per radius: the tests, and the band as `band_lower` and `band_upper`
    is_slope: bool
    from_reference: bool


def all_curves(analysis: Analysis) -> list[Curve]:
    """Each term that has one estimate, and the comparisons that explain the others."""
    coding, trend, found = analysis.layout.coding, analysis.design.trend, []
    singles = [term for term in coding.terms if term.is_single]
    # The effects inside each level add little to an interaction that has its own curve, unless they are slopes.
    families = [term for term in coding.pairs if trend or term.name not in {one.name for one in singles}]
    pairs = analysis.pairwise[analysis.pairwise["outcome"] == "radius"]
    bands = dict(list(analysis.band.groupby(["term", "contrast"], sort=False)))
    for terms, table in ((singles, analysis.per_radius), (families, pairs)):
        tests = dict(list(table.groupby(["term", "contrast"], sort=False)))
        for term in terms:
            for comparison in term.comparisons:
                rows, band = (part[term.name, comparison.contrast] for part in (tests, bands))
                if rows["estimate"].notna().any():
                    rows = rows.assign(band_lower=band["lower"].to_numpy(), band_upper=band["upper"].to_numpy())
                    first = comparison.pair is None or comparison.pair[0] == analysis.levels[term.factors[0]][0]
                    found.append(
                        Curve(_title(analysis, term, comparison), rows, bool({*trend} & {*term.factors}), first)
                    )
    return found


def _title(analysis: Analysis, term: Term, comparison: Comparison) -> str:
    where = f", {comparison.where}" if comparison.where else ""
    if comparison.pair is None:
        return (analysis.design.trend[0] if where else term_name(term.name, analysis)) + where
    short = abridged(analysis.levels[term.factors[0]], _LEVEL_LETTERS)
    return f"{short[comparison.pair[1]]} vs {short[comparison.pair[0]]}{where}"


def contrasts(analysis: Analysis) -> list[Curve]:
    """The curves that get a panel: all, else those against the reference, else none. A heat map then has them all."""
    curves = all_curves(analysis)
    for chosen in (curves, [curve for curve in curves if curve.from_reference]):
        if len(chosen) <= MOST_PANELS:
            return chosen
    return []


def draw_effects(figure: Figure, analysis: Analysis, theme: Theme = PAPER, *, columns: int = 3) -> None:
    """A panel for each comparison. Differences share a scale, and so do slopes. Filled points are significant."""
    curves, words = contrasts(analysis), Words(analysis)
    scale = words.radius_scale
    with drawing(figure, theme):
        if not curves:
            return
        last = analysis.per_radius.loc[analysis.per_radius["p"].notna(), "radius"].max()
        for axes, curve in zip(panels(figure, len(curves), columns, left=6.2), curves, strict=True):
            alike = [other.rows[["band_lower", "band_upper"]] for other in curves if other.is_slope == curve.is_slope]
            low, high = min(np.nanmin(alike), 0), max(np.nanmax(alike), 0)
            _draw_curve(axes, curve.rows, words.alpha, theme)
            axes.set(xlim=(0, 1.05 * last or 1), ylim=(low - 0.06 * (high - low), high + 0.06 * (high - low)))
            if scale.is_log:
                ratio_ticks(axes.yaxis)
            kind = "Ratio" if scale.is_log else f"Difference in {scale.name}"
            label(axes, curve.title, words.radius_axis, kind + " per unit" * curve.is_slope)


def _draw_curve(axes: Axes, rows: pd.DataFrame, alpha: float, theme: Theme) -> None:
    radius, estimate, q = rows[["radius", "estimate", "q"]].to_numpy(float).T
    color, size = theme.colors[0], 3.6 if len(radius) <= 40 else 2
    axes.axhline(0, color=theme.faint, lw=0.6)
    for names, shade in ((["band_lower", "band_upper"], 0.1), (["lower", "upper"], 0.18)):
        lower, upper = rows[names].to_numpy(float).T
        axes.fill_between(radius, lower, upper, color=color, alpha=shade, lw=0)
    if np.isfinite(estimate).sum() == 1:  # a band needs two radii
        axes.vlines(radius, lower, upper, color=color)
    axes.plot(radius, estimate, color=color, marker="o", ms=size, mfc=theme.paper)
    axes.plot(radius[q < alpha], estimate[q < alpha], "o", color=color, ms=size)


def ratio_ticks(axis: Axis) -> None:
    """The axis holds logarithms. Label it with round ratios."""
    low, high = np.exp(np.clip(axis.get_view_interval(), -30, 30))
    if high / low < 4:
        ratios = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    else:
        stride = np.ceil(np.log2(high / low) / 7)
        ratios = 2 ** (stride * np.arange(-7, 8))
    ratios = [ratio for ratio in ratios if low <= ratio <= high]
    axis.set_ticks(np.log(ratios), [f"{ratio:.{3 if high / low > 1.1 else 7}g}" for ratio in ratios])
