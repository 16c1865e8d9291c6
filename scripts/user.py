"""A user at a real napari window, made of real mouse and key events: for the tests, screenshots and benchmarks."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import napari
import napari.settings
import numpy as np
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication, QFileDialog, QMessageBox, QTabBar, QWidget

from shollkit.gui.controls import native
from shollkit.gui.launch import open_docks

SCREEN = (1366, 768)
LEFT, RIGHT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier


class User:
    def __init__(self) -> None:
        # Default preferences, which are never saved over those of whoever runs this.
        napari.settings._SETTINGS = napari.settings.NapariSettings(config_path=None)
        self.viewer = napari.Viewer(title="shollkit", show_welcome_screen=False)
        self.session = open_docks(self.viewer)
        self.stage, self.window = self.session.stage, self.session.window
        self.canvas = self.viewer.window._qt_viewer.canvas.native
        self.window.move(0, 0)
        self.window.resize(SCREEN[0], SCREEN[1] - 60)  # less a title bar and a task bar
        self.notifications: list[str] = []
        notification_manager.notification_ready.connect(self._notified)
        self.settle()

    def leave(self) -> None:
        notification_manager.notification_ready.disconnect(self._notified)
        self.session.jobs.cancel_all()
        self.wait()
        self.session.unsaved.forget()
        self.viewer.close()

    def settle(self, milliseconds: int = 30) -> None:
        QTest.qWait(milliseconds)

    def wait(self, until: Callable[[], Any] | None = None, seconds: float = 240) -> None:
        """By default, until no work is in progress."""
        deadline = time.monotonic() + seconds
        while not (until() if until else not self.session.jobs.running):
            if time.monotonic() > deadline:
                raise TimeoutError(f"still waiting; the notifications were {self.notifications}")
            QApplication.processEvents()
            time.sleep(0.005)  # lets the working thread have the interpreter
        self.settle()

    def tab(self, name: str) -> Any:
        """Click the tab of a dock, and return the dock."""
        for bar in self.window.findChildren(QTabBar):
            for index in range(bar.count()):
                if not bar.visibleRegion().isEmpty() and bar.tabText(index).split()[0] == name:
                    QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(index).center())
                    self.settle()
                    return self.viewer.window.dock_widgets.get(f"{name} (shollkit)")
        raise LookupError(f"no tab is called {name}")

    def press(self, control: Any, *, choosing: Path | None = None) -> None:
        """Click a button or a tick box. `choosing` is the answer to the file dialog that it opens."""
        button: QAbstractButton = native(control)
        if not (button.isEnabled() and button.isVisible()):
            raise LookupError(f"“{button.text()}” cannot be clicked")
        path = str(choosing)
        answers = {"getExistingDirectory": path, "getOpenFileNames": ([path], "")}
        answers |= dict.fromkeys(("getOpenFileName", "getSaveFileName"), (path, ""))
        with patch.multiple(QFileDialog, **{name: lambda *_, it=it, **__: it for name, it in answers.items()}):
            QTest.mouseClick(button, LEFT, PLAIN, QPoint(10, button.height() // 2))
        self.settle(1)

    def question(self) -> QMessageBox | None:
        self.settle()
        return next(filter(QWidget.isVisible, self.window.findChildren(QMessageBox)), None)

    def answer(self, label: str, *, choosing: Path | None = None) -> str:
        """Press a button of the question on show, and return the question."""
        if (box := self.question()) is None:
            raise LookupError("no question is being asked")
        text = box.text()
        self.press(next(button for button in box.buttons() if button.text().startswith(label)), choosing=choosing)
        self.settle()
        return text

    def key(self, keys: str, on: QWidget | None = None) -> None:
        # With no window manager, or with another test's window on the display, nothing else makes this one active.
        QApplication.setActiveWindow(self.window)
        combination = QKeySequence(keys)[0]
        QTest.keyClick(on or self.canvas, combination.key(), combination.keyboardModifiers())

    def type(self, control: Any, text: str) -> None:
        """Replace what a box holds, and press Enter."""
        box = native(control)
        box.selectAll()
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)

    def choose(self, control: Any, label: str) -> None:
        box = native(control)
        wanted = box.findText(label, Qt.MatchFlag.MatchStartsWith)
        if wanted < 0:
            raise LookupError(f"“{label}” is not on offer")
        for _ in range(abs(steps := wanted - box.currentIndex())):
            QTest.keyClick(box, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)

    def drop(self, *paths: Path) -> None:
        files, target = QMimeData(), self.viewer.window._qt_viewer
        files.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        rest = (Qt.DropAction.CopyAction, files, LEFT, PLAIN)
        QApplication.sendEvent(target, QDragEnterEvent(QPoint(50, 50), *rest))
        QApplication.sendEvent(target, QDropEvent(QPointF(50, 50), *rest))
        self.wait()

    def on_screen(self, point: Any) -> QPoint:
        """Where a point, as x, y(, z) in µm, appears on the canvas."""
        world = self.stage.placement.to_world(np.array([*point, 0][:3], float))
        # napari gives the world's position of a pixel; three pixels fix the way back.
        origin, down, right = (np.array([0, *self.viewer.canvas_to_world(at)][-3:]) for at in ((0, 0), (1, 0), (0, 1)))
        y, x = np.linalg.lstsq(np.column_stack([down - origin, right - origin]), world - origin, rcond=None)[0]
        return QPoint(round(x), round(y))

    def click(self, point: Any, button: Qt.MouseButton = LEFT) -> None:
        QTest.mouseClick(self.canvas, button, PLAIN, self.on_screen(point))

    def hover(self, point: Any, held: Qt.MouseButton = NO_BUTTON) -> None:
        at = QPointF(self.on_screen(point))
        self.settle(20)  # vispy drops moves that come too close together
        QApplication.sendEvent(self.canvas, QMouseEvent(QEvent.Type.MouseMove, at, at, NO_BUTTON, held, PLAIN))
        self.settle(60)

    def drag(self, start: Any, end: Any) -> None:
        QTest.mousePress(self.canvas, LEFT, PLAIN, self.on_screen(start))
        self.hover((np.array(start) + end) / 2, LEFT)
        self.hover(end, LEFT)
        QTest.mouseRelease(self.canvas, LEFT, PLAIN, self.on_screen(end))

    def loop(self, *corners: Any) -> None:
        """Drag through these points."""
        QTest.mousePress(self.canvas, LEFT, PLAIN, self.on_screen(corners[0]))
        for corner in corners[1:]:
            self.hover(corner, LEFT)
        QTest.mouseRelease(self.canvas, LEFT, PLAIN, self.on_screen(corners[-1]))

    def click_row(self, view: Any, row: int, keys: Qt.KeyboardModifier = PLAIN, *, twice: bool = False) -> None:
        at = view.visualRect(view.model().index(row, 0)).center()
        QTest.mouseClick(view.viewport(), LEFT, keys, at)
        if twice:
            QTest.mouseDClick(view.viewport(), LEFT, keys, at)

    def click_plot(self, plot: Any, x: float, y: float) -> None:
        """Click a point of a plot's first axes."""
        self.wait(lambda: plot.figure.axes)
        across, up = plot.figure.axes[0].transData.transform((x, y)) / plot.devicePixelRatioF()
        QTest.mouseClick(plot, LEFT, PLAIN, QPoint(round(across), round(plot.height() - up)))

    def photograph(self, path: Path, window: QWidget | None = None) -> None:
        self.settle(300)
        (window or self.window).grab().save(str(path))

    def _notified(self, notification: Any) -> None:
        self.notifications.append(notification.message)
