"""Profiles and their areas against a number, such as dose."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from shollkit.report.figures.profiles import radius_limits
from shollkit.report.figures.style import (
    PAPER,
    Theme,
    draw_animal_means,
    draw_cells,
    drawing,
    group_legend,
    group_looks,
    label,
    panels,
)
from shollkit.report.groups import group_labels
from shollkit.report.text.words import Words, capitalized
from shollkit.stats.analysis import Analysis
from shollkit.stats.codes import means_by


def draw_trend(figure: Figure, analysis: Analysis, theme: Theme = PAPER) -> None:
    """Each animal's mean profile, coloured by its number; and the areas against that number, with the fitted means."""
    layout, words, name = analysis.layout, Words(analysis), analysis.design.trend[0]
    assert layout.trend is not None
    with drawing(figure, theme):
        looks = group_looks(analysis, theme)
        group_legend(figure, looks)
        profiles, areas = panels(figure, 2, 2, left=7)
        means, numbers = means_by(layout.unit, analysis.counts)[0], means_by(layout.unit, layout.trend[:, None])[0]
        # The middle of this colour map shows on light and dark paper alike.
        colors = ListedColormap(colormaps["viridis"](np.linspace(0.9, 0.15, 64)))
        lines = list(np.stack(np.broadcast_arrays(analysis.radii, means), axis=-1))
        drawn = profiles.add_collection(LineCollection(lines, array=numbers[:, 0], cmap=colors, linewidths=0.8))
        profiles.set(xlim=radius_limits(analysis), ylim=(min(0, np.nanmin(means)), 1.04 * np.nanmax(means) or 1))
        figure.colorbar(drawn, cax=profiles.inset_axes((0.86, 0.45, 0.025, 0.5))).ax.set_title(name, pad=3)
        label(profiles, x=words.radius_axis, y=words.response_axis)

        draw_against_trend(areas, analysis, analysis.cell_endpoints["area"].to_numpy(float), theme)
        groups, fitted = (
            group_labels(analysis.cells, analysis.factors),
            analysis.diagnostics["expected"].to_numpy(float),
        )
        for group, look in looks.items():
            own = ((groups == group) & np.isfinite(fitted)).to_numpy()
            if len(np.unique(layout.trend[own])) > 1:
                x = np.linspace(layout.trend[own].min(), layout.trend[own].max(), 30)
                curve = np.exp(np.polyval(np.polyfit(layout.trend[own], np.log(fitted[own]), 1), x))
                areas.plot(x, curve, color=look.color, ls=look.dashes)
        label(areas, x=name, y=capitalized(words.area))


def draw_against_trend(axes: Axes, analysis: Analysis, values: np.ndarray, theme: Theme) -> None:
    """A dot for each cell's value, and a symbol for each animal's mean."""
    layout = analysis.layout
    assert layout.trend is not None
    groups = group_labels(analysis.cells, analysis.factors).to_numpy()
    means = means_by(layout.unit, np.column_stack([layout.trend, values]))[0]
    for group, look in group_looks(analysis, theme).items():
        draw_cells(axes, layout.trend[groups == group], values[groups == group], look, len(values))
        own = means[groups[layout.unit_cell] == group]
        draw_animal_means(axes, own[:, 0], own[:, 1], look, theme)
