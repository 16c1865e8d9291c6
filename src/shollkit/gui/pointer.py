"""The mouse on the canvas. A click is the tool's. A drag pans or turns the view, unless the tool grabs it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from psygnal import Signal
from qtpy.QtWidgets import QApplication, QScrollBar
from superqt.utils import qthrottled

from shollkit.errors import InputError
from shollkit.gui import shapes
from shollkit.gui.stage import Stage
from shollkit.gui.tools import NOTHING, Tool
from shollkit.tracing.picking import Sight

LEFT = 1
_STILL_PIXELS = 4


class Pointer:
    hovered = Signal(Sight)

    def __init__(self, stage: Stage, guarded: Callable[[Callable[[], Any]], None], owner: Any) -> None:
        self.stage, self._guarded = stage, guarded
        self.tool = Tool(stage)
        self._canvas_area = owner.parent().centralWidget()
        # Says where the rings' centre is, if it can be dragged, and takes each new position.
        self.handle: tuple[Callable[[], np.ndarray | None], Callable[[np.ndarray], None]] | None = None
        self._preview_soon = qthrottled(
            lambda sight: guarded(lambda: self._preview(sight)), timeout=25, leading=False, parent=owner
        )
        stage.viewer.mouse_drag_callbacks.append(self._pressed)
        stage.viewer.mouse_move_callbacks.append(self._moved)
        stage.viewer.dims.events.point.connect(self._slid)
        stage.changed.connect(self.let_go)

    def use(self, tool: Tool) -> None:
        self._preview_soon.cancel()
        self.tool = tool
        self.let_go()

    def let_go(self) -> None:
        """Forget the first of two clicks."""
        self.tool.held = None
        self.stage.preview.hide()

    def _pressed(self, viewer: Any, event: Any) -> Iterator[None]:
        if getattr(viewer.layers.selection.active, "mode", "pan_zoom") != "pan_zoom":
            return  # the user is painting labels, or the like
        sight, pressed_at, button = self.stage.sight(event), np.array(event.pos), event.button
        center = self.handle[0]() if self.handle and button == LEFT else None
        if center is not None and sight.hits(center):
            yield from self._drag(center, sight, event)
            return
        if button == LEFT and self.tool.grab(sight):
            yield from self._drag_tool(sight, event)
            return
        yield
        while event.type == "mouse_move":
            yield
        if np.abs(event.pos - pressed_at).max() <= _STILL_PIXELS:
            self._guarded(lambda: self.tool.click(sight) if button == LEFT else self.let_go())

    def _drag(self, center: np.ndarray, grabbed: Sight, event: Any) -> Iterator[None]:
        camera, grip = self.stage.viewer.scene.camera, grabbed.across(center)
        camera.mouse_pan, pressed_at = False, np.array(event.pos)
        try:
            while event.type != "mouse_release":
                yield
                if self.handle and (event.type == "mouse_move" or (event.pos != pressed_at).any()):
                    move = self.handle[1]
                    self._guarded(lambda move=move: move(self.stage.sight(event).level_with(center) + grip))  # type: ignore[misc]
        finally:
            camera.mouse_pan = True

    def _drag_tool(self, grabbed: Sight, event: Any) -> Iterator[None]:
        camera, tool, pressed_at, has_moved = self.stage.viewer.scene.camera, self.tool, np.array(event.pos), False
        camera.mouse_pan = False
        self._preview_soon.cancel()
        try:
            while event.type != "mouse_release":
                yield
                has_moved = has_moved or np.abs(event.pos - pressed_at).max() > _STILL_PIXELS
                if has_moved:
                    self._guarded(lambda: self._show(tool.drag(self.stage.sight(event))))
        finally:
            camera.mouse_pan = True
        self.stage.preview.hide()
        self._guarded(tool.release if has_moved else lambda: tool.click(grabbed))

    def _slid(self) -> None:
        """Whoever moves the slider wants to see single planes. Layers that come and go move it too, but not by hand."""
        stage, dims = self.stage, self.stage.viewer.dims
        by_hand = QApplication.mouseButtons() and any(
            bar.underMouse() for bar in self._canvas_area.findChildren(QScrollBar)
        )
        if by_hand and stage.all_planes and stage.is_deep and dims.last_used == dims.ndim - 3:
            stage.show_all_planes(False)
            stage.changed.emit()

    def _moved(self, viewer: Any, event: Any) -> None:
        if not event.is_dragging and len(self.hovered):
            self.hovered.emit(self.stage.sight(event))
        if type(self.tool) is not Tool and not event.is_dragging:
            self._preview_soon(self.stage.sight(event))

    def _preview(self, sight: Sight) -> None:
        try:
            segments = self.tool.preview(sight)
        except InputError:  # a click there will say what is wrong
            segments = NOTHING
        self._show(segments)

    def _show(self, segments: np.ndarray) -> None:
        if len(segments):
            self.stage.draw(self.stage.preview, segments, shapes.PICKED)
        else:
            self.stage.preview.hide()
