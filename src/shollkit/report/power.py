"""The power of a planned study, as a plot and a table."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from shollkit.report.figures.saving import save_figure
from shollkit.report.figures.style import MARKERS, ONE_COLUMN, PAPER, Theme, drawing, label, panels
from shollkit.report.tables import write_csv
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
    with drawing(figure, theme):
        (axes,) = panels(figure, top=1)
        axes.axhline(result.target, color=theme.faint, lw=0.6, ls="--")
        # The middle of this colour map shows on light and dark paper alike.
        colors = colormaps["viridis"](np.linspace(0.25, 0.85, len(shown)))
        for cells, color, marker in zip(sorted(shown, reverse=True), colors, MARKERS, strict=False):
            rows = table[table["cells"] == cells].sort_values("animals")
            axes.plot(rows["animals"], rows["power"], color=color, marker=marker, ms=2.4, label=f"{cells:g}")
        if cheapest is not None:
            axes.plot(cheapest["animals"], cheapest["power"], "*", color=theme.ink, ms=8, label="cheapest")
        axes.set_ylim(0, 1.02)
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(title="Cells an animal", loc="lower right" if table["power"].max() > 0.6 else "upper left")
        label(axes, x="Animals" if result.settings.paired else "Animals in each group", y="Power")
