"""Whether the model fits and the finding holds: residuals, influence and sensitivity."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from shollkit.report.figures.style import (
    LETTER_WIDTH,
    PAPER,
    Theme,
    draw_cells,
    drawing,
    group_legend,
    group_looks,
    label,
    panels,
    wrapped,
)
from shollkit.report.groups import group_labels
from shollkit.report.text.words import Words, abridged, capitalized, term_name
from shollkit.stats.analysis import Analysis
from shollkit.stats.diagnostics.influence import INFLUENTIAL_SHIFT
from shollkit.stats.diagnostics.sensitivity import OF_RADII_ALONE

MOST_CHANGES = 24
_MOST_TERMS = 3
LEAST_P = 1e-4
_NAME_LETTERS = 38


def draw_diagnostics(figure: Figure, analysis: Analysis, theme: Theme = PAPER, *, columns: int = 3) -> None:
    """Residuals of the level against fitted values and normal quantiles, and each animal's influence."""
    cells = analysis.diagnostics
    with drawing(figure, theme):
        looks = group_looks(analysis, theme)
        group_legend(figure, looks)
        spread, normality, influence = panels(figure, 3, columns)
        spread.axhline(0, color=theme.faint, lw=0.6)
        normality.axline((0, 0), slope=1, color=theme.faint, lw=0.6)
        groups = group_labels(cells, analysis.factors)
        for group, look in looks.items():
            own = cells[groups == group]
            draw_cells(spread, own["fitted"], own["residual"], look, len(cells))
            draw_cells(normality, own["normal_quantile"], own["residual"], look, len(cells))
        label(spread, x="Fitted area", y="Standardised residual")
        label(normality, x="Normal quantile", y="Standardised residual")
        _draw_influence(influence, analysis, theme)


def _draw_influence(axes: Axes, analysis: Analysis, theme: Theme) -> None:
    rows = analysis.influence
    shifts = (
        rows.loc[(rows["unit"] == "animal") & (rows["term"] == analysis.procedure.fixed[0]), "shift"]
        .abs()
        .to_numpy(float)
    )
    rank = np.arange(1, len(shifts) + 1)
    axes.vlines(rank, 0, shifts, color=theme.faint, lw=0.6)
    axes.plot(rank, shifts, "o", color=theme.ink, ms=2.6 if len(rank) < 40 else 1)
    axes.axhline(INFLUENTIAL_SHIFT["animal"], color=theme.faint, lw=0.6, ls="--")
    axes.set_ylim(bottom=0)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    label(axes, x=f"{capitalized(Words(analysis).animals)}, by influence", y="Shift without it (SE)")


def shown_changes(analysis: Analysis) -> list[str]:
    """The alternative analyses to plot: all, or those that change a finding and then the first of the rest."""
    # Another scale for the radii moves neither level nor shape.
    overall = analysis.sensitivity[~analysis.sensitivity["change"].str.startswith(OF_RADII_ALONE)]
    same = overall.groupby("change", sort=False)["same_finding"].all()
    kept = {same.index[0], *same.sort_values(kind="stable").index[: MOST_CHANGES - 1]}
    return [change for change in same.index if change in kept]


def draw_sensitivity(figure: Figure, analysis: Analysis, theme: Theme = PAPER) -> None:
    """The p values of level and shape under each other choice, a panel for each term."""
    table, changes, alpha = analysis.sensitivity, shown_changes(analysis), analysis.settings.alpha
    terms = table["term"].unique()[:_MOST_TERMS]
    short = {
        f"without {analysis.layout.noun} {name}": f"without {own}"
        for name, own in abridged(analysis.layout.animal.names, 20).items()
    }
    names = [wrapped(short.get(change, change), _NAME_LETTERS, 1) for change in changes]
    tests: dict[str, dict[str, Any]] = {
        "level": {"color": theme.colors[0], "marker": "o", "ls": ""},
        "shape": {"color": theme.colors[1], "marker": "s", "ls": "", "mfc": "none", "ms": 4.2},
    }
    with drawing(figure, theme):
        handles = [Line2D([], [], **marks) for marks in tests.values()]
        figure.legend(handles, list(tests), loc="outside upper right", ncols=2)
        grid = panels(
            figure, len(terms), _MOST_TERMS, left=1, top=1.6, names=LETTER_WIDTH * max(map(len, names)), lettered=False
        )
        for axes, term in zip(grid, terms, strict=True):
            rows = table[table["term"] == term].set_index("change").reindex(changes)
            p = rows[["level_p", "shape_p"]].to_numpy(float).clip(LEAST_P, 1)
            axes.axvline(alpha, color=theme.ink, lw=0.6, ls="--")
            axes.hlines(range(len(changes)), LEAST_P / 2, 1.3, color=theme.faint, lw=0.25)
            for column, marks in zip(p.T, tests.values(), strict=True):
                axes.plot(column, range(len(changes)), **marks)
            axes.set(xscale="log", xlim=(np.nanmin([alpha / 3, *p.ravel()]) / 2, 1.3), ylim=(len(changes) - 0.5, -0.7))
            axes.xaxis.set(major_locator=LogLocator(numticks=7 if len(terms) == 1 else 4), minor_locator=NullLocator())
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.set_yticks([])
            label(axes, term_name(term, analysis), x="p")
        grid[0].set_yticks(range(len(names)), names)
