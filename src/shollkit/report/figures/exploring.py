"""The views that the data choose: principal and independent components, partial least squares, and the spectrum."""

from collections.abc import Callable
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shollkit.report.figures.style import (
    DASHES,
    PAPER,
    Theme,
    draw_animal_means,
    draw_cells,
    drawing,
    group_legend,
    group_looks,
    label,
    panels,
    wrapped,
)
from shollkit.report.groups import group_labels
from shollkit.report.text.words import Words
from shollkit.stats.analysis import Analysis

View = Callable[[Axes, Analysis, Theme], None]


def views(analysis: Analysis) -> dict[View, str]:
    """The panels that this study has, each with its part of the legend."""
    words, found = Words(analysis), dict[View, str]()
    if analysis.mode_shapes["mode"].nunique() > 1:
        found[_modes] = (
            f"The principal modes in which the cells' profiles of {words.curve_scale} vary, whatever their group."
        )
        found[_scores] = (
            "The cells' scores on the first two"
            + f", and the {words.animals}' means (large symbols)" * analysis.layout.has_animals
            + "."
        )
    if len(analysis.components):
        found[_components] = "The same modes, turned to make the scores as independent as can be."
    if len(analysis.pls):
        found[_saliences] = "Partial least squares: the pattern along the radius that goes most with the design."
    if len(analysis.spectrum):
        found[_spectrum] = (
            "The Fourier power of the intersections' directions around the soma: 0 if they spread evenly. "
            "Harmonic 1 is one-sidedness, and 2 a bipolar form."
        )
    return found


def view_columns(count: int) -> int:
    return 2 if count in (2, 4) else 3


def draw_views(figure: Figure, analysis: Analysis, theme: Theme = PAPER) -> None:
    with drawing(figure, theme):
        if chosen := views(analysis):
            group_legend(figure, group_looks(analysis, theme))
            for axes, view in zip(
                panels(figure, len(chosen), view_columns(len(chosen)), left=6.2), chosen, strict=True
            ):
                view(axes, analysis, theme)


def _curves(axes: Axes, analysis: Analysis, theme: Theme, table: pd.DataFrame, title: str) -> None:
    """The table's columns are each curve's name, the radius and the value."""
    name, _, value = table.columns
    axes.axhline(0, color=theme.faint, lw=0.6)
    for (key, rows), dashes in zip(table.groupby(name, sort=False), cycle(DASHES)):
        axes.plot(rows["radius"], rows[value], color=theme.ink, ls=dashes, label=f" {wrapped(str(key), 12, 1)}")
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.18 * (high - low))
    axes.legend(loc="upper center", ncols=3, fontsize="small", handletextpad=0.1)
    label(axes, title, Words(analysis).radius_axis, value.capitalize())


def _modes(axes: Axes, analysis: Analysis, theme: Theme) -> None:
    _curves(axes, analysis, theme, analysis.mode_shapes[["mode", "radius", "loading"]], "Principal modes")


def _components(axes: Axes, analysis: Analysis, theme: Theme) -> None:
    _curves(
        axes, analysis, theme, analysis.component_shapes[["component", "radius", "loading"]], "Independent components"
    )


def _saliences(axes: Axes, analysis: Analysis, theme: Theme) -> None:
    _curves(axes, analysis, theme, analysis.pls_saliences, "Partial least squares")


def _scores(axes: Axes, analysis: Analysis, theme: Theme) -> None:
    scores, shares = analysis.mode_scores, analysis.mode_shapes.groupby("mode")["variance_share"].first()
    groups = group_labels(scores, analysis.factors)
    for group, look in group_looks(analysis, theme).items():
        own = scores.loc[groups == group, ["animal", "mode_1", "mode_2"]]
        draw_cells(axes, own["mode_1"], own["mode_2"], look, len(scores))
        if analysis.layout.has_animals:
            means = own.groupby("animal").mean()
            draw_animal_means(axes, means["mode_1"], means["mode_2"], look, theme)
    label(axes, "Scores", f"Mode 1 ({shares[1]:.0%} of the variance)", f"Mode 2 ({shares[2]:.0%})")


def _spectrum(axes: Axes, analysis: Analysis, theme: Theme) -> None:
    rows = analysis.spectrum.drop_duplicates("harmonic")
    axes.axhline(0, color=theme.faint, lw=0.6)
    for group, look in group_looks(analysis, theme).items():
        axes.plot(rows["harmonic"], rows[f"mean_{group}"], color=look.color, ls=look.dashes, marker=look.marker)
    axes.set_xticks(rows["harmonic"])
    label(axes, "Spectrum of directions", "Harmonic", "Power")
