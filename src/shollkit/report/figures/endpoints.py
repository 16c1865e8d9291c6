"""Per-cell values as cells within animals within groups."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from shollkit.report.figures.style import (
    LETTER_WIDTH,
    PAPER,
    Look,
    Theme,
    draw_animal_means,
    draw_cells,
    drawing,
    group_legend,
    group_looks,
    label,
    letters_across,
    panels,
    wrapped,
)
from shollkit.report.figures.trends import draw_against_trend
from shollkit.report.groups import MANY_GROUPS, group_labels
from shollkit.report.text.words import Words, stated, term_name
from shollkit.stats.analysis import Analysis

MOST_ENDPOINTS = 18


def known_endpoints(analysis: Analysis) -> list[str]:
    """Those that were tested; or with nothing to test, those that were measured."""
    if not analysis.is_tested:
        return [name for name in analysis.endpoint_names if analysis.cell_endpoints[name].notna().any()]
    endpoints = analysis.endpoints
    return list(endpoints.loc[endpoints["p"].notna(), "endpoint"].unique())


def drawn_endpoints(analysis: Analysis) -> list[str]:
    return known_endpoints(analysis)[: 1 if len(analysis.groups) > MANY_GROUPS else MOST_ENDPOINTS]


def headed_terms(analysis: Analysis) -> list[str]:
    """The terms whose q values fit above a panel."""
    return [*analysis.factors, *analysis.design.trend][:2]


def endpoint_columns(analysis: Analysis, count: int) -> int:
    if len(analysis.groups) > 6:
        return 2
    return 4 if len(analysis.groups) <= 2 and count in (4, 7, 8) else 3


def draw_endpoints(
    figure: Figure,
    analysis: Analysis,
    theme: Theme = PAPER,
    *,
    names: list[str] | None = None,
    columns: int | None = None,
) -> None:
    """A panel for each endpoint, headed by its q value for each factor."""
    names, words = names or drawn_endpoints(analysis), Words(analysis)
    with drawing(figure, theme):
        if not names:
            return
        looks = group_looks(analysis, theme)
        places, columns = _Places(analysis), columns or endpoint_columns(analysis, len(names))
        shortest_column = figure.get_figwidth() * 72 / theme.type_size / min(len(names), columns) - 7
        named_below = (
            max(len(word) for group in looks for word in group.split()) * LETTER_WIDTH * len(looks) < shortest_column
        )
        named_below &= bool(analysis.factors) and not analysis.design.trend
        upright = len(looks) > MANY_GROUPS and not analysis.design.trend
        if not (named_below or upright):
            group_legend(figure, looks)
        top = 1.3 + 1.2 * max(len(headed_terms(analysis)), 1)
        bottom = 4 if analysis.design.trend else 11 if upright else 3 if named_below else 1
        grid = panels(figure, len(names), columns, left=6.8, top=top, bottom=bottom)
        for axes, name in zip(grid, names, strict=True):
            values = analysis.cell_endpoints[name].to_numpy(float)
            label(axes, _q_values(analysis, name), "".join(analysis.design.trend), words.endpoint_axis(name))
            if analysis.design.trend:
                draw_against_trend(axes, analysis, values, theme)
                continue
            places.join_animals(axes, values, theme)
            for index, look in enumerate(looks.values()):
                places.draw(axes, values, index, look, theme)
            letters = letters_across(axes)[0] // len(looks) + 1
            ticks = [wrapped(group, 16, 1) if upright else wrapped(group, letters) for group in looks]
            ticks = ticks if named_below or upright else []
            axes.set_xticks(range(len(ticks)), ticks, rotation=90 * upright)
            axes.set_xlim(-0.55, len(looks) - 0.45)


def _q_values(analysis: Analysis, endpoint: str) -> str:
    rows = analysis.endpoints[analysis.endpoints["endpoint"] == endpoint].head(len(headed_terms(analysis)))
    alone = len(rows) == 1
    return "\n".join(
        ("" if alone else f"{wrapped(term_name(term, analysis), 14, 1)}: ")
        + stated("q", q, analysis.settings.alpha).replace("\u00a0", " ")
        for term, q in zip(rows["term"], rows["q"], strict=True)
    )


class _Places:
    """Where each cell stands: its group on a whole number, with the group's animals side by side around it."""

    def __init__(self, analysis: Analysis) -> None:
        cells = analysis.cell_endpoints
        self.group = pd.Index(analysis.groups).get_indexer(pd.Index(group_labels(cells, analysis.factors)))
        self.has_animals = analysis.layout.has_animals
        self.animal = analysis.layout.animal.codes * self.has_animals
        animal = pd.Series(self.animal).groupby(self.group).rank(method="dense")
        self.width = 0.84 / animal.max()
        self.x = self.group + (animal - (animal.groupby(self.group).transform("max") + 1) / 2).to_numpy() * self.width
        # Steps of the golden ratio spread the cells evenly, and the same way every time.
        self.jitter = (np.arange(len(cells)) * 0.618 % 1 - 0.5) * 0.5 * self.width

    def join_animals(self, axes: Axes, values: np.ndarray, theme: Theme) -> None:
        """A line through the means of each animal that has cells in several groups."""
        means = pd.Series(values).groupby([self.animal, self.x]).mean()
        if len(means) > self.animal.max() + 1:
            lines = [np.column_stack([own.index.get_level_values(1), own]) for _, own in means.groupby(level=0)]
            axes.add_collection(LineCollection(lines, colors=theme.faint, linewidths=0.4, zorder=1))

    def draw(self, axes: Axes, values: np.ndarray, group: int, look: Look, theme: Theme) -> None:
        own = self.group == group
        means = pd.Series(values[own]).groupby(self.x[own]).mean()
        draw_cells(axes, (self.x + self.jitter)[own], values[own], look, len(values))
        axes.plot([group - 0.44, group + 0.44], [means.mean()] * 2, color=theme.ink, lw=0.9)
        if self.has_animals:
            draw_animal_means(axes, means.index, means, look, theme)
