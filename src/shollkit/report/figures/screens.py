"""Many groups at once: each against the reference, a heat map along the radius, and a map of the plate."""

import re
from string import ascii_uppercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from shollkit.report.figures.effects import all_curves, ratio_ticks
from shollkit.report.figures.style import LETTER_WIDTH, PAPER, Theme, drawing, label, panels, wrapped
from shollkit.report.text.words import Words
from shollkit.stats.analysis import Analysis

MOST_ROWS = 150
MOST_PLATES = 6
_NAME_LETTERS = 36
_WELL = re.compile(r"(.*?)[\s_/-]*(?<![A-Za-z])([A-Pa-p])[\s_-]?0?([1-9]|1[0-9]|2[0-4])")
_PLATES = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24))  # rows and columns


def level_rows(analysis: Analysis) -> pd.DataFrame:
    """The first factor's levels against its reference, if it has more than two."""
    pairs = analysis.pairwise
    if not analysis.factors or pairs.empty:
        return pairs
    reference, *others = analysis.levels[analysis.factors[0]]
    rows = pairs[(pairs["term"] == analysis.factors[0]) & (pairs["outcome"] == "level")].set_index("contrast")
    return rows.reindex([f"{other} - {reference}" for other in others]).set_axis(others) if len(rows) else rows


def _named_rows(figure: Figure, names: list[str]) -> Axes:
    names = [wrapped(name, _NAME_LETTERS, 1) for name in names]
    (axes,) = panels(figure, left=1, top=1, names=LETTER_WIDTH * max(map(len, names)) + 1)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    return axes


def draw_levels(figure: Figure, analysis: Analysis, theme: Theme = PAPER) -> None:
    """Each group's ratio of areas to the reference, with its interval. Filled points are significant."""
    rows = level_rows(analysis)
    estimate, lower, upper, q = rows[["estimate", "lower", "upper", "q"]].to_numpy(float).T
    with drawing(figure, theme):
        axes, place, color = _named_rows(figure, list(rows.index)), np.arange(len(rows)), theme.colors[0]
        axes.axvline(0, color=theme.faint, lw=0.6)
        axes.hlines(place, lower, upper, color=color, lw=0.8)
        axes.plot(estimate, place, "o", color=color, mfc=theme.paper)
        axes.plot(estimate[q < analysis.settings.alpha], place[q < analysis.settings.alpha], "o", color=color)
        ratio_ticks(axes.xaxis)
        label(axes, x=f"Ratio of areas to {analysis.levels[analysis.factors[0]][0]}")


def draw_heat_map(figure: Figure, analysis: Analysis, theme: Theme = PAPER) -> None:
    """A row for each comparison and a column for each tested radius. Dots are significant."""
    curves, words = all_curves(analysis)[:MOST_ROWS], Words(analysis)
    estimate, q = (np.array([curve.rows[name].to_numpy(float) for curve in curves]) for name in ("estimate", "q"))
    shown = slice(np.flatnonzero(np.isfinite(estimate).any(axis=0))[-1] + 1)
    radii, estimate, (rows, rings) = analysis.radii[shown], estimate[:, shown], np.nonzero(q[:, shown] < words.alpha)
    with drawing(figure, theme):
        axes, most = _named_rows(figure, [curve.title for curve in curves]), np.nanmax(np.abs(estimate)) or 1
        colors = axes.pcolormesh(radii, range(len(curves)), estimate, cmap="RdBu_r", vmin=-most, vmax=most)
        axes.plot(radii[rings], rows, "o", color="black", mec="white", mew=0.3, ms=2.4)
        scale = words.radius_scale
        _color_bar(figure, [axes], colors, "Ratio" if scale.is_log else f"Difference in {scale.name}", scale.is_log)
        label(axes, x=words.radius_axis)


def _color_bar(figure: Figure, axes: list[Axes], colors: ScalarMappable, title: str, is_log: bool) -> None:
    bar = figure.colorbar(colors, ax=axes, label=title, fraction=0.1, shrink=min(1.6 / figure.get_figheight(), 1))
    if is_log:
        ratio_ticks(bar.ax.yaxis)


def wells(analysis: Analysis) -> pd.DataFrame:
    """Each well's plate, row, column and mean area; no rows unless the units are wells, named like B07."""
    layout = analysis.layout
    found = [_WELL.fullmatch(name) for name in layout.animal.names]
    table = pd.DataFrame([match.groups() for match in found if match], columns=["plate", "row", "column"])
    if "well" not in layout.noun.casefold() or not all(found) or table["plate"].nunique() > MOST_PLATES:
        return table.iloc[:0]
    areas = analysis.cell_endpoints["area"].groupby(layout.animal.codes).mean()
    in_reference = pd.Series(layout.group == layout.group.min()).groupby(layout.animal.codes).any()
    rows, columns = table["row"].str.upper().map(ascii_uppercase.index), table["column"].astype(int) - 1
    table = table.assign(row=rows, column=columns, area=areas, reference=in_reference)
    return table if areas[in_reference].mean() > 0 else table.iloc[:0]


def draw_plate(figure: Figure, analysis: Analysis, theme: Theme = PAPER) -> None:
    """Each well's mean area over the reference wells' mean. Rings mark the reference wells."""
    table = wells(analysis)
    ratio = table["area"] / table.loc[table["reference"], "area"].mean()
    table["shown"] = np.log(ratio.clip(lower=1 / 16))
    shape = next(size for size in _PLATES if size[0] > table["row"].max() and size[1] > table["column"].max())
    most = table["shown"].abs().max() or 1
    with drawing(figure, theme):
        grid = panels(figure, table["plate"].nunique(), 2, left=3, bottom=2.5, lettered=False)
        for axes, (name, own) in zip(grid, table.groupby("plate", sort=False), strict=True):
            values = np.full(shape, np.nan)
            values[own["row"], own["column"]] = own["shown"]
            colors = axes.pcolormesh(
                range(shape[1]), range(shape[0]), values, cmap="RdBu_r", vmin=-most, vmax=most, ec=theme.paper
            )
            marked = own[own["reference"] & bool(analysis.factors)]
            axes.plot(marked["column"], marked["row"], "o", mfc="none", mec="black")
            axes.set_xticks(range(shape[1]), [str(number + 1) for number in range(shape[1])], size="small")
            axes.set_yticks(range(shape[0]), ascii_uppercase[: shape[0]], size="small")
            axes.set(ylim=(shape[0] - 0.5, -0.5), aspect="equal")
            label(axes, str(name))
        _color_bar(figure, grid, colors, "Ratio of areas", is_log=True)
