"""The power of a planned study, as a plot and a table."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from shollkit.phrases import counted, plural
from shollkit.report.figures.saving import save_figure
from shollkit.report.figures.style import MARKERS, ONE_COLUMN, PAPER, Look, Theme, drawing, group_legend, label, panels
from shollkit.report.tables import write_csv
from shollkit.report.text.words import capitalized
from shollkit.stats.power import PowerResult

_MOST_CURVES = 7


def write_power(result: PowerResult, folder: Path) -> None:
    """power.csv, and the plot as power.svg, .pdf and .png."""
    write_csv(result.table, folder / "power.csv")
    save_figure(partial(draw_power, result=result), (ONE_COLUMN, 2.8), folder / "power")


def draw_power(figure: Figure, result: PowerResult, theme: Theme = PAPER) -> None:
    """Power against animals, with a curve for each of some numbers of cells and a star on the cheapest design."""
    table, cheapest = result.table, result.cheapest
    tried = np.unique(table["cells"])
    shown = set(tried[np.linspace(0, len(tried) - 1, _MOST_CURVES - 1).round().astype(int)])
    shown |= set() if cheapest is None else {cheapest["cells"]}
    # The middle of this colour map shows on light and dark paper alike.
    colors = colormaps["viridis"](np.linspace(0.85, 0.3, len(shown)))
    looks = {cells: Look(to_hex(colors[index]), MARKERS[index], "-") for index, cells in enumerate(sorted(shown))}
    with drawing(figure, theme):
        group_legend(figure, {counted(int(cells), "cell"): look for cells, look in looks.items()})
        (axes,) = panels(figure, left=6, top=1)
        axes.axhline(result.target, color=theme.faint, lw=0.6, ls="--")
        for cells, look in looks.items():
            rows = table[table["cells"] == cells].sort_values("animals")
            axes.plot(rows["animals"], rows["power"], color=look.color, marker=look.marker, ms=2.4)
        if cheapest is not None:
            best = cheapest["animals"], cheapest["power"]
            axes.plot(*best, "*", color=theme.ink, ms=8)
            axes.annotate("cheapest", best, (0, -12), textcoords="offset points", ha="center")
        axes.set_ylim(0, 1.02)
        axes.set_yticks(np.linspace(0, 1, 6), [f"{percent}%" for percent in range(0, 101, 20)])
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        label(axes, x=capitalized(plural(result.noun)) + " in each group" * (not result.settings.paired), y="Power")
