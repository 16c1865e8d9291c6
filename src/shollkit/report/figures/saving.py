"""Saving a figure as journals want it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.text import Text

from shollkit.report.figures.style import PAPER, styled

DPI = 300
# Without their dates, the same figure gives the same bytes.
_OPTIONS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
}


def save_figure(draw: Callable[[Figure], None], inches: tuple[float, float], stem: Path) -> None:
    """Write SVG and PDF with editable text, and PNG at 300 dpi."""
    figure = Figure(inches, DPI)
    draw(figure)
    stem.parent.mkdir(parents=True, exist_ok=True)
    with styled(PAPER):
        if hasattr(Text, "set_fontfeatures"):  # matplotlib 3.11 embeds a font again for its ligatures, which is slow
            for text in figure.findobj(Text):
                text.set_fontfeatures(["-liga"])
        for suffix, options in _OPTIONS.items():
            figure.savefig(f"{stem}.{suffix}", dpi=DPI, **options)
