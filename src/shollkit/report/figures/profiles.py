"""Mean Sholl profiles, together or a group to a panel."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from shollkit.report.figures.style import PAPER, Look, Theme, drawing, group_legend, group_looks, label, panels, wrapped
from shollkit.report.groups import group_labels
from shollkit.report.text.words import Words, abridged, term_name
from shollkit.stats.analysis import Analysis

MOST_CELLS_DRAWN = 100  # in each group
MOST_BANDS = 8  # More would hide the lines.
_MOST_MARKERS = 25
_TITLE_LETTERS = 26


def draw_profiles(
    figure: Figure, analysis: Analysis, theme: Theme = PAPER, *, animals: bool = False, cells: bool = False
) -> None:
    """Each group's mean with its interval, under a bar over the significant radii of each term."""
    with drawing(figure, theme):
        looks = group_looks(analysis, theme)
        group_legend(figure, looks)
        (axes,) = panels(figure, top=0.6)
        for group, look in looks.items():
            _draw_group(axes, analysis, group, look, animals, cells)
        _frame(axes, analysis, theme, axes.dataLim.y1)
        _mark_significant(axes, analysis, theme)


def draw_animals(figure: Figure, analysis: Analysis, theme: Theme = PAPER) -> None:
    """A panel for each group, with its cells and its animals' means."""
    with drawing(figure, theme):
        looks = group_looks(analysis, theme)
        axes = panels(figure, len(looks), animal_columns(analysis))
        for panel, (group, look) in zip(axes, looks.items(), strict=True):
            _draw_curves(panel, analysis, _cell_curves(analysis, group), theme.faint, 0.35, 0.5)
            _draw_curves(panel, analysis, _animal_curves(analysis, group), look.color, 1.0, 0.9)
        highest = max(panel.dataLim.y1 for panel in axes)
        for panel, title in zip(axes, abridged(looks, _TITLE_LETTERS).values(), strict=True):
            _frame(panel, analysis, theme, highest, title)


def animal_columns(analysis: Analysis) -> int:
    return 2 if len(analysis.groups) in (2, 4) else 3


def radius_limits(analysis: Analysis) -> tuple[float, float]:
    """From the centre to just past the last radius that any cell reaches."""
    reached = np.flatnonzero((np.abs(analysis.counts) > 0).any(axis=0))
    return 0, 1.03 * analysis.radii[min(reached.max(initial=0) + 1, len(analysis.radii) - 1)] or 1


def _draw_group(axes: Axes, analysis: Analysis, group: str, look: Look, animals: bool, cells: bool) -> None:
    if cells:
        _draw_curves(
            axes, analysis, _cell_curves(analysis, group), look.color, 0.3, 0.25 if analysis.is_tested else 0.6
        )
    if animals and analysis.layout.has_animals:
        _draw_curves(axes, analysis, _animal_curves(analysis, group), look.color, 0.6, 0.6)
    means = _of_group(analysis.group_means, analysis, group)
    shade = 0.36 / max(len(analysis.groups), 2)
    if len(analysis.groups) <= MOST_BANDS:
        axes.fill_between(means["radius"], means["lower"], means["upper"], color=look.color, alpha=shade, lw=0)
    every = 1 + len(means) // _MOST_MARKERS
    axes.plot(means["radius"], means["mean"], color=look.color, ls=look.dashes, marker=look.marker, markevery=every)


def _draw_curves(axes: Axes, analysis: Analysis, curves: np.ndarray, color: str, width: float, alpha: float) -> None:
    lines = np.stack(np.broadcast_arrays(analysis.radii, curves), axis=-1)
    axes.add_collection(LineCollection(list(lines), colors=color, linewidths=width, alpha=alpha))


def _cell_curves(analysis: Analysis, group: str) -> np.ndarray:
    curves = analysis.counts[group_labels(analysis.cells, analysis.factors) == group]
    return curves[np.unique(np.linspace(0, len(curves) - 1, MOST_CELLS_DRAWN).round().astype(int))]


def _animal_curves(analysis: Analysis, group: str) -> np.ndarray:
    return _of_group(analysis.animal_means, analysis, group)["mean"].to_numpy().reshape(-1, len(analysis.radii))


def _of_group(table: pd.DataFrame, analysis: Analysis, group: str) -> pd.DataFrame:
    return table[group_labels(table, analysis.factors) == group]


def _frame(axes: Axes, analysis: Analysis, theme: Theme, highest: float, title: str = "") -> None:
    words, (left, right) = Words(analysis), radius_limits(analysis)
    axes.set(xlim=(left, right), ylim=(min(0, np.nanmin(analysis.counts)), 1.04 * highest if highest > 0 else 1))
    if (cut := first_cut_radius(analysis)) is not None:
        axes.axvspan(cut, right, color=theme.faint, alpha=0.15, lw=0, zorder=0)
    label(axes, title, words.radius_axis, words.response_axis)


def first_cut_radius(analysis: Analysis) -> float | None:
    """Where too many cells become cut for a test, halfway from the ring before; None if they never do."""
    if analysis.uncut.all():
        return None
    first = int(analysis.uncut.argmin())
    return float(analysis.radii[max(first - 1, 0) : first + 1].mean())


def _mark_significant(axes: Axes, analysis: Analysis, theme: Theme) -> None:
    found = analysis.per_radius[analysis.per_radius["q"] < analysis.settings.alpha]
    terms = list(found["term"].unique())
    if not terms:
        return
    # Each term gets a line of text and a bar, in room made above the curves.
    row = min(1.9 * theme.type_size / (axes.bbox.height * 72 / axes.figure.dpi), 0.45 / len(terms))
    low, high = axes.get_ylim()
    axes.set_ylim(low, low + (high - low) / (1 - row * len(terms)))
    half_step = np.diff(analysis.radii).min(initial=analysis.radii[-1]) / 2
    for index, term in enumerate(terms):
        radii, bottom = found.loc[found["term"] == term, "radius"], 1 - row * (index + 0.9)
        bars = [(radius - half_step, 2 * half_step) for radius in radii]
        axes.broken_barh(bars, (bottom, row * 0.14), color=theme.ink, lw=0.2, transform=axes.get_xaxis_transform())
        name = (
            f"{wrapped(term_name(term, analysis), 36, 1)}, " if analysis.procedure.fixed != analysis.factors[:1] else ""
        )
        on_left = radii.min() < 0.5 * axes.get_xlim()[1]
        x = max(radii.min() - half_step, 0.01 * axes.get_xlim()[1]) if on_left else radii.max()
        axes.text(
            x,
            bottom + row * 0.3,
            f"{name}q < {analysis.settings.alpha:g}",
            ha="left" if on_left else "right",
            size="small",
            transform=axes.get_xaxis_transform(),
        )
