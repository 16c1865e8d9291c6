"""All of a study's cells at once, as a list and as a gallery, to accept or exclude many in one step."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractListModel, QLineF, QModelIndex, QRectF, QSize, Qt, QTimer
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtWidgets import QDialog, QListView, QTabWidget, QVBoxLayout

from shollkit.errors import InputError
from shollkit.gui import shapes
from shollkit.gui.controls import Choice, Text, row, tip
from shollkit.gui.tables import FrameView
from shollkit.study.file_work import FileWork
from shollkit.study.review import Verdict
from shollkit.study.review_files import ReviewFiles
from shollkit.study.review_queue import REASONS, Entry
from shollkit.study.scoring import file_task
from shollkit.study.study import Study

if TYPE_CHECKING:
    from shollkit.gui.review_dock import ReviewDock

_SIDE = 170  # pixels of a picture
_MOST_WAITING, _MOST_KEPT = 100, 1000  # pictures
_TOP = QModelIndex()
_MARKS = {"unreviewed": "", "accepted": " ✓ accepted", "excluded": " ✗ excluded"}


class ReviewWindow(QDialog):
    def __init__(self, dock: "ReviewDock") -> None:
        super().__init__(dock)
        self.dock, self.review = dock, dock.review
        self.setWindowTitle("All cells, the most doubtful first")
        self.resize(1000, 620)
        self.table = FrameView("Select rows with Shift or Ctrl. Click a heading to sort; double-click to open a cell.")
        self.table.setSelectionBehavior(FrameView.SelectionBehavior.SelectRows)
        self.table.doubleClicked.connect(lambda index: self._open(int(self.table.rows.order[index.row()])))
        self.pictures, self.gallery = _Pictures(self), QListView()
        self.gallery.setToolTip(tip("Select cells with Shift, Ctrl or a drag. Double-click to open one."))
        self.gallery.setModel(self.pictures)
        self.gallery.setViewMode(QListView.ViewMode.IconMode)
        self.gallery.setMovement(QListView.Movement.Static)
        self.gallery.setResizeMode(QListView.ResizeMode.Adjust)
        self.gallery.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.gallery.setUniformItemSizes(True)
        self.gallery.setSpacing(4)
        self.gallery.doubleClicked.connect(lambda index: self._open(index.row()))
        self.pages = QTabWidget()
        self.pages.addTab(self.gallery, "Gallery")
        self.pages.addTab(self.table, "List")
        self.reason = Choice("Why the selected cells are excluded. It is reported.", [(why, why) for why in REASONS])
        self.reason.native.setEditable(True)
        self.accept_all = dock.button("Accept selected", "Their tracings are right.", lambda: self._judge("accepted"))
        self.exclude_all = dock.button(
            "Exclude selected", "Leave them out, for this reason.", lambda: self._judge("excluded")
        )
        self.reset_all = dock.button("Clear verdict", "Make them unreviewed again.", lambda: self._judge("unreviewed"))
        for button in (self.accept_all, self.exclude_all, self.reset_all):
            button.native.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.addWidget(self.pages, 1)
        layout.addWidget(Text("Select many with Shift or Ctrl, or all with Ctrl+A. Double-click a cell to open it."))
        layout.addWidget(row(self.accept_all, self.exclude_all, self.reason, self.reset_all))
        self.setWindowModality(Qt.WindowModality.WindowModal)  # the canvas's own verdicts wait meanwhile

    def refresh(self) -> None:
        """Selections are kept by position, so they are dropped here."""
        review, queue = self.review, self.review.queue
        entries = list(queue.entries) if queue else []
        columns = {
            "cell": np.arange(1, len(entries) + 1),
            "verdict": [entry.verdict for entry in entries],
            "quality": [np.nan if entry.quality is None else entry.quality for entry in entries],
            "length (µm)": np.round([entry.length for entry in entries]),
            # Why a file gave no cell may name it.
            "doubts": [
                ", ".join(entry.flags) or ("no cell" if entry.name is None else entry.doubt) for entry in entries
            ],
        }
        table = pd.DataFrame(columns)
        if queue and not review.blind:
            table = table.join(
                queue.study.sheet.iloc[[entry.row for entry in entries]].reset_index(drop=True), rsuffix=" "
            )
        self.table.show_frame(table)
        self.pictures.show_entries(queue and queue.study, entries)

    def _open(self, position: int) -> None:
        self.close()
        self.dock.session.guarded(lambda: self.review.go_to(position))

    def _judge(self, verdict: Verdict) -> None:
        if self.pages.currentWidget() is self.table:
            positions = self.table.rows.order[self.table.selected_rows()].tolist()
        else:
            positions = [index.row() for index in self.gallery.selectedIndexes()]
        reason = self.reason.native.currentText().strip() if verdict == "excluded" else ""
        if not positions or (verdict == "excluded" and not reason):
            raise InputError("give a reason for excluding the cells" if positions else "select some cells first")
        self.review.judge_many([self.pictures.entries[position] for position in positions], verdict, reason)


class _Pictures(QAbstractListModel):
    """Each is drawn on another thread, once it is in view."""

    def __init__(self, window: ReviewWindow) -> None:
        super().__init__(window)
        self.entries: list[Entry] = []
        self._window, self._drawer = window, ThreadPoolExecutor(1, "shollkit: gallery")
        self._drawn: dict[tuple[Entry, float], Future[QImage]] = {}
        self._empty = QImage(_SIDE, _SIDE, QImage.Format.Format_RGB32)
        self._empty.fill(QColor("#202020"))
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(lambda: window.gallery.viewport().update())  # type: ignore[union-attr]

    def show_entries(self, study: Any, entries: list[Entry]) -> None:
        self.beginResetModel()
        self.entries, self._study, self._reviews = entries, study, study and ReviewFiles(study.folder)
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _TOP) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return (
                f"{index.row() + 1}"
                + f" · {entry.quality or 0:.0%}" * (entry.quality is not None)
                + _MARKS[entry.verdict]
            )
        if role == Qt.ItemDataRole.SizeHintRole:
            return QSize(_SIDE + 8, _SIDE + 30)
        return self._picture(entry) if role == Qt.ItemDataRole.DecorationRole else None

    def _picture(self, entry: Entry) -> QImage:
        if entry.name is None:
            return self._empty
        key = (entry, np.nan_to_num(entry.length))  # an edit changes it
        if key not in self._drawn:
            self._drawn[key] = self._drawer.submit(_picture_of, self._study, self._reviews, entry)
            waiting = [old for old, picture in self._drawn.items() if not picture.done()]
            for old in {*waiting[:-_MOST_WAITING], *list(self._drawn)[:-_MOST_KEPT]}:  # long scrolled past
                self._drawn.pop(old).cancel()
        if not (picture := self._drawn[key]).done():
            self._soon.start(100)
        return picture.result() if picture.done() and not picture.exception() else self._empty


def _picture_of(study: Study, reviews: ReviewFiles, entry: Entry) -> QImage:
    work = FileWork(file_task(study, study.sources[entry.row], study.results_folder, reviews))
    arbor = next(cell.arbor for cell in work.cells if cell.arbor.name == entry.name)
    low, high = arbor.xyz[:, :2].min(axis=0), arbor.xyz[:, :2].max(axis=0)
    scale = _SIDE / max(1.2 * (high - low).max(), 30)
    picture = QImage(_SIDE, _SIDE, QImage.Format.Format_RGB32)
    picture.fill(QColor("black"))
    with QPainter(picture) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.translate(_SIDE / 2, _SIDE / 2)
        painter.scale(scale, -scale if arbor.y_up else scale)
        painter.translate(*(-(low + high) / 2))
        if backdrop := work.backdrop():
            painter.drawImage(QRectF(*backdrop.corner, *backdrop.size), QImage.fromData(backdrop.jpeg))
        painter.setPen(QPen(QColor("#E69F00"), 1 / scale))
        for ends in shapes.cell_segments(arbor)[..., :2].reshape(-1, 4).tolist():
            painter.drawLine(QLineF(*ends))
    return picture
