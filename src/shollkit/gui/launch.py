"""napari with the docks, as tabs in the order of the work."""

import gc
from pathlib import Path

import napari
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTabBar, QTabWidget

from shollkit.gui.dock import WIDTH
from shollkit.gui.session import Session

DOCKS = ("Study", "Image", "Trace", "Rings", "Review", "Results")


def open_docks(viewer: napari.Viewer) -> Session:
    session = Session.of(viewer)
    session.window.setTabPosition(Qt.DockWidgetArea.RightDockWidgetArea, QTabWidget.TabPosition.North)
    holders = [session.go(name).parent() for name in DOCKS]
    session.window.resizeDocks(holders[:1], [WIDTH], Qt.Orientation.Horizontal)
    session.go(DOCKS[0])
    for bar in session.window.findChildren(QTabBar):
        bar.setDrawBase(False)
    # napari collects all garbage whenever a layer is removed. It need not look through what was just imported.
    gc.freeze()
    return session


def launch(path: Path | None = None) -> None:
    session = open_docks(napari.Viewer(title="shollkit", show_welcome_screen=False))
    if path is not None:
        session.guarded(lambda: session.open([path]))
    napari.run()
