"""Files dropped on the window while a dock is open.

napari would ask which plugin is to read a TIFF, and its own reader drops the calibration.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QMainWindow, QWidget

from shollkit.io.formats import kind_of

_DRAG_EVENTS = (QEvent.Type.DragEnter, QEvent.Type.Drop)


class Drops(QObject):
    """A drop with a modifier key held, or of other kinds of file, is left to napari."""

    def __init__(self, window: QMainWindow, opened: Callable[[list[Path]], None]) -> None:
        super().__init__(window)
        self._window, self._opened = window, opened
        self._docks: list[QWidget] = []

    def catch_for(self, dock: QWidget) -> None:
        self._docks.append(dock)
        dock.setAcceptDrops(True)
        for widget in (dock, self._window, *self._window.centralWidget().findChildren(QWidget)):  # type: ignore[union-attr]
            if widget.acceptDrops():
                widget.installEventFilter(self)

    def release(self, dock: QWidget) -> None:
        self._docks = [other for other in self._docks if other is not dock]

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() not in _DRAG_EVENTS or not self._docks or event.modifiers():
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if not paths or not all(path.is_dir() or kind_of(path) or path.suffix in (".toml", ".zip") for path in paths):
            return False
        event.accept()
        if event.type() == QEvent.Type.Drop:
            self._opened(paths)
        return True
