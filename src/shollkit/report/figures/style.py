"""How every figure looks: colours that colour-blind readers tell apart, journal type, and cheap fixed layouts."""

import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from shollkit.stats.analysis import Analysis
from shollkit.stats.design.layout import ALL_CELLS

ONE_COLUMN, TWO_COLUMNS = 89 / 25.4, 183 / 25.4  # inches
# Okabe and Ito's palette, without its yellow and black, which vanish on light and dark paper.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#888888")
MARKERS = "os^Dv<>"
DASHES = ("-", "--", ":", "-.")
# Fonts for the letters that Arial and DejaVu Sans lack, on Linux, macOS and Windows.
_WIDE_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "Malgun Gothic")
LETTER_WIDTH = 0.62  # of the type size, on the safe side
_MOST_VECTOR_POINTS = 600

# matplotlib's settings are global, and a dock may draw while a run writes its report.
_SETTINGS_LOCK = threading.RLock()


@dataclass(frozen=True)
class Theme:
    ink: str = "#1a1a1a"
    paper: str = "#ffffff"
    faint: str = "#8c8c8c"
    type_size: float = 7
    colors: tuple[str, ...] = COLORS


PAPER = Theme()
_ON_DARK = ("#56B4E9", "#E69F00", "#1FC294", "#CC79A7", "#F0E442", "#D55E00", "#BBBBBB")
DARK = Theme(ink="#f0f1f2", paper="#262930", faint="#9aa0a8", type_size=9, colors=_ON_DARK)


@dataclass(frozen=True)
class Look:
    """How one group is drawn. No two groups differ by colour alone."""

    color: str
    marker: str
    dashes: str


def group_looks(analysis: Analysis, theme: Theme = PAPER) -> dict[str, Look]:
    """With several factors, the first sets the colour and the others the dashes."""
    levels = dict(zip(analysis.layout.group_names, analysis.layout.group_levels, strict=True))
    others: dict[tuple[str, ...], int] = {}
    looks = {}
    for index, group in enumerate(analysis.groups):
        first, *rest = levels[group] or ("",)
        color = analysis.levels[analysis.factors[0]].index(first) if analysis.factors else 0
        dashes = others.setdefault(tuple(rest), len(others)) + color // len(theme.colors)
        looks[group] = Look(
            _cycled(theme.colors, color), _cycled(MARKERS, index + color // len(MARKERS)), _cycled(DASHES, dashes)
        )
    return looks


def _cycled(choices: Sequence[str], index: int) -> str:
    return choices[index % len(choices)]


@contextmanager
def styled(theme: Theme) -> Iterator[None]:
    """Draw or save in our style, whatever the user's own matplotlib settings are."""
    with _SETTINGS_LOCK, mpl.rc_context(_settings(theme)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # SVG and the report still show these letters
        yield


@contextmanager
def drawing(figure: Figure, theme: Theme) -> Iterator[None]:
    """Start the figure afresh."""
    with styled(theme):
        figure.clear()
        figure.set_facecolor(theme.paper)
        yield


def panels(
    figure: Figure,
    count: int = 1,
    columns: int = 1,
    *,
    left: float = 5.5,
    top: float = 2.2,
    bottom: float = 4,
    names: float = 0,
    lettered: bool = True,
) -> list[Axes]:
    """A grid of axes. The margins around each are in type sizes, which spares the cost of measuring all the text.

    `names` is more room on the far left, for long tick labels.
    """
    rows, columns = ceil(count / columns), min(count, columns)
    width, height = figure.get_size_inches() * 72 / mpl.rcParams["font.size"]
    grid: dict[str, Any] = {}
    if figure.get_layout_engine() is None:
        legend = height * sum(box.get_window_extent().height for box in figure.legends) / figure.bbox.height
        inner_width = max((width - names) / columns - left - 1, 1)
        inner_height = max((height - legend) / rows - top - bottom, 1)
        grid = {"left": min((left + names) / width, 0.6), "right": 1 - 1 / width, "wspace": (left + 1) / inner_width}
        grid |= {"bottom": min(bottom / height, 0.45), "top": max(1 - (top + legend) / height, 0.55)}
        grid["hspace"] = (top + bottom) / inner_height
    places = figure.add_gridspec(rows, columns, **grid)
    axes = [figure.add_subplot(places[index]) for index in range(count)]
    for index, panel in enumerate(axes):
        panel.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if lettered and 1 < count <= 26:
            corner = (-(left - 0.4) * mpl.rcParams["font.size"], (top - 1.4) * mpl.rcParams["font.size"])
            panel.annotate(
                chr(ord("a") + index), (0, 1), corner, "axes fraction", "offset points", weight="bold", size="large"
            )
    return axes


def draw_cells(axes: Axes, x: ArrayLike, y: ArrayLike, look: Look, total: int) -> None:
    """A faint dot for each cell. With a large `total`, they shrink and are saved as one picture."""
    crowded = total > _MOST_VECTOR_POINTS
    axes.plot(x, y, look.marker, color=look.color, ms=1 if crowded else 2.3, mew=0, alpha=0.55, rasterized=crowded)


def draw_animal_means(axes: Axes, x: ArrayLike, y: ArrayLike, look: Look, theme: Theme) -> None:
    axes.plot(x, y, look.marker, color=look.color, mec=theme.ink, mew=0.4, ms=4 if np.size(x) <= 16 else 2.2)


def label(axes: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Set the title and the axis labels, wrapped to fit."""
    width, height = letters_across(axes)
    # A given height spares matplotlib a measurement of every tick label at every save.
    axes.set_title(wrapped(title, width + 4, lines=title.count("\n") + 1), y=1, pad=4)
    axes.set_xlabel(wrapped(x, width + 8))
    axes.set_ylabel(wrapped(y, height + 6))


def letters_across(axes: Axes) -> tuple[int, int]:
    """How many letters fit along the axes' width and height."""
    points = (pixels * 72 / axes.figure.dpi for pixels in (axes.bbox.width, axes.bbox.height))
    width, height = (max(int(side / mpl.rcParams["font.size"] / LETTER_WIDTH), 4) for side in points)
    return width, height


def wrapped(text: str, letters: int, lines: int = 2) -> str:
    """The text in a few short lines. What does not fit is cut from the middle, as names often differ at their ends."""
    parts = [part for line in text.splitlines() for part in textwrap.wrap(line, letters)]
    if len(parts) > lines:
        rest = " ".join(parts[lines - 1 :])
        parts[lines - 1 :] = [rest if len(rest) <= letters else f"{rest[: letters // 2]}…{rest[-letters // 2 + 1 :]}"]
    return "\n".join("".join(letter if letter.isprintable() else " " for letter in part) for part in parts)


def group_legend(figure: Figure, looks: dict[str, Look]) -> None:
    """A legend above the panels. Add it before them, so that they leave it room."""
    if list(looks) == [ALL_CELLS]:
        return
    handles = [Line2D([], [], color=look.color, marker=look.marker, ls=look.dashes) for look in looks.values()]
    room = int(figure.get_figwidth() * 72 / mpl.rcParams["font.size"] / LETTER_WIDTH)
    texts = [wrapped(name, max(room - 9, 8), lines=1) for name in looks]
    columns = max(1, min(len(texts), room // (max(map(len, texts)) + 7)))
    rows = ceil(len(texts) / columns)
    figure.legend(handles, texts, loc="outside upper center", ncols=ceil(len(texts) / rows))


@cache
def _settings(theme: Theme) -> Any:
    installed = {font.name for font in fontManager.ttflist}
    defaults = {name: value for name, value in mpl.rcParamsDefault.items() if name not in ("backend", "interactive")}
    inked = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
    ours = {
        "font.family": ["sans-serif", "DejaVu Sans", *[name for name in _WIDE_FONTS if name in installed][:2]],
        "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
        "font.size": theme.type_size,
        "text.parse_math": False,  # $x$ is a name like any other
        "axes.titlesize": "medium",
        "axes.facecolor": "none",
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-3, 5),
        "lines.linewidth": 1.1,
        "lines.markersize": 3.2,
        "lines.markeredgewidth": 0.7,
        "legend.frameon": False,
        "legend.columnspacing": 1.2,
        "legend.handlelength": 2.4,
        "legend.borderaxespad": 0.1,
        "svg.fonttype": "none",
        "svg.hashsalt": "shollkit",
        "pdf.fonttype": 42,
    }
    ticks = {f"{axis}tick.major.{name}": value for axis in "xy" for name, value in (("size", 2.5), ("width", 0.6))}
    return defaults | ours | ticks | dict.fromkeys(inked, theme.ink)
