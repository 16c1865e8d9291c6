"""matplotlib figures in a dock, in the viewer's theme."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from napari import Viewer
from napari.utils.theme import get_theme

from shollkit.gui import shapes
from shollkit.gui.controls import tip
from shollkit.measure.spheres import CenteredCell
from shollkit.report.figures.style import DARK, PAPER, Theme, drawing, styled

_CLICK_PIXELS = 10


def theme_of(viewer: Viewer) -> Theme:
    colors = get_theme(viewer.theme)
    base = DARK if sum(colors.background.as_rgb_tuple()[:3]) < 3 * 128 else PAPER
    ink, paper, faint = (color.as_hex() for color in (colors.text, colors.background, colors.secondary))
    return replace(base, ink=ink, paper=paper, faint=faint, type_size=8.5)


class Canvas(FigureCanvasQTAgg):
    def __init__(self, tooltip: str) -> None:
        super().__init__(Figure(figsize=(4, 2.5)))
        self.setToolTip(tip(tooltip))
        self.setMinimumSize(200, 170)


class ProfilePlot(Canvas):
    """One cell's profile. While it keeps within the axes, only the curve is painted again."""

    def __init__(self, picked: Callable[[float], None]) -> None:
        super().__init__("Intersections at each radius. Click a point to light up its crossings on the image.")
        self._picked = picked
        self._backdrop: Any = None
        self.mpl_connect("draw_event", self._drawn)
        self.mpl_connect("resize_event", self._resized)
        self.mpl_connect("button_press_event", self._pointed)
        self.mpl_connect("motion_notify_event", self._pointed)

    def restyle(self, theme: Theme) -> None:
        with drawing(self.figure, theme):
            self.axes = axes = self.figure.add_subplot()
            axes.set(xlabel="Radius (µm)", ylabel="Intersections")
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.tick_params(colors=theme.ink, labelsize=theme.type_size)
            (self.curve,) = axes.plot([], [], color=theme.faint, animated=True)
            self._cut = axes.axvline(0, color=theme.ink, ls=":", animated=True, visible=False)
            self._mark = axes.axvline(0, color=shapes.RING[:3], lw=2, animated=True, visible=False)
            self._dots = axes.scatter([], [], s=22, animated=True, clip_on=False, lw=0)
        self._resized()

    def show_cell(self, cell: CenteredCell | None) -> None:
        if cell is None:
            self.show_profile(np.empty(0), np.empty(0, int), None, np.inf, refit=False)
        else:
            self.show_profile(radii := cell.radii(), cell.count(radii), None, cell.cut_radius(), refit=True)

    def show_profile(
        self, radii: np.ndarray, counts: np.ndarray, picked: float | None, cut: float, refit: bool
    ) -> None:
        """Unless told to `refit`, the axes only ever grow, so that they hold still during a drag."""
        self.curve.set_data(radii, counts)
        self._dots.set(offsets=np.column_stack([radii, counts]), facecolor=shapes.count_colors(counts))
        self._dots.set_sizes([22 if len(radii) < 80 else 6])
        for line, radius in ((self._mark, picked), (self._cut, cut if np.isfinite(cut) else None)):
            line.set(xdata=[radius or 0] * 2, visible=radius is not None)
        right, top = radii.max(initial=1), counts.max(initial=1)
        if refit or self._backdrop is None or right > self.axes.get_xlim()[1] or top > self.axes.get_ylim()[1]:
            self.axes.set(xlim=(0, 1.15 * right), ylim=(0, 1.2 * top))
            self._backdrop = None
            self.draw_idle()
        else:
            self.restore_region(self._backdrop)
            self._paint_curve()
            self.update()

    def _resized(self, _: Any = None) -> None:
        width, height = self.figure.get_size_inches().clip(1)
        self.figure.subplots_adjust(left=0.55 / width, right=0.97, bottom=0.45 / height, top=0.97)
        self._backdrop = None

    def _drawn(self, _: Any) -> None:
        self._backdrop = self.copy_from_bbox(self.figure.bbox)
        self._paint_curve()

    def _paint_curve(self) -> None:
        for artist in (self._cut, self._mark, self.curve, self._dots):
            self.axes.draw_artist(artist)

    def _pointed(self, event: Any) -> None:
        if event.button and event.xdata is not None:
            self._picked(event.xdata)


class ReportPlot(Canvas):
    """One of the report's figures. They are laid out for a size, so it is drawn afresh at each, but only when seen."""

    def __init__(self, viewer: Viewer, tooltip: str, clicked: Callable[[Any], None] | None = None) -> None:
        self._viewer, self._laid_out_for = viewer, None
        self.drawer: Callable[[Figure, Theme], None] | None = None
        super().__init__(tooltip)
        if clicked:
            self.mpl_connect("button_press_event", lambda event: event.inaxes and clicked(event))

    def show_figure(self, drawer: Callable[[Figure, Theme], None] | None) -> None:
        self.drawer = drawer
        self.draw_idle()

    def draw(self) -> None:
        if self.visibleRegion().isEmpty():
            return
        theme = theme_of(self._viewer)
        if (wanted := self._wanted()) != self._laid_out_for:
            self._laid_out_for = wanted
            with drawing(self.figure, theme):
                if self.drawer:
                    self.drawer(self.figure, theme)
        with styled(theme):
            super().draw()

    def paintEvent(self, event: Any) -> None:
        if self._wanted() != self._laid_out_for:
            self.draw_idle()
        super().paintEvent(event)

    def _wanted(self) -> Any:
        return self.drawer, self._viewer.theme, self.size()


def nearest_point(event: Any, x: np.ndarray, y: np.ndarray) -> int | None:
    """The index of the data point under a click on a plot, if there is one."""
    pixels = event.inaxes.transData.transform(np.column_stack([x, y]))
    distance = np.nan_to_num(np.hypot(*(pixels - (event.x, event.y)).T), nan=np.inf)
    return int(distance.argmin()) if distance.min(initial=np.inf) <= _CLICK_PIXELS else None
