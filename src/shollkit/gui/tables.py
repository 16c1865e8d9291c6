"""A DataFrame as a Qt table. Only the rows on show are ever formatted, so its size does not matter."""

import csv
import io
from typing import Any

import numpy as np
import pandas as pd
from psygnal import Signal
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QApplication, QHeaderView, QTableView

from shollkit.gui.controls import tip
from shollkit.io.spreadsheet_text import guarded, unguarded

_TOP = QModelIndex()
_ROWS_MEASURED, _WIDEST_COLUMN = 30, 132
Role = Qt.ItemDataRole


class FrameModel(QAbstractTableModel):
    def __init__(self, view: "FrameView", editable: bool) -> None:
        super().__init__(view)
        self.view, self.editable = view, editable
        self.frame = pd.DataFrame()
        self.order = np.arange(0)  # the frame's row for each row on show

    def rowCount(self, parent: QModelIndex = _TOP) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: QModelIndex = _TOP) -> int:
        return 0 if parent.isValid() else self.frame.shape[1]

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.EditRole, Role.ToolTipRole):
            return None
        value = self.frame.iat[self.order[index.row()], index.column()]
        if role == Role.ToolTipRole:
            return tip(value) if isinstance(value, str) and len(value) > 20 else None
        if pd.isna(value):
            return ""
        return f"{value:.{4 if abs(value) < 1e4 else 7}g}" if isinstance(value, float) else str(value)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_heading = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return str(self.frame.columns[section]) if is_heading and section < self.frame.shape[1] else None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return flags | Qt.ItemFlag.ItemIsEditable if self.editable else flags

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        """What is typed goes into every selected row of that column."""
        rows = self.view.selected_rows(index.column())
        self.write(rows if index.row() in rows else [index.row()], index.column(), str(value).strip())
        return True

    def write(self, rows: list[int], column: int, values: str | list[str]) -> None:
        self.frame.iloc[self.order[rows], column] = values
        self.dataChanged.emit(self.index(min(rows), column), self.index(max(rows), column))
        self.view.edited.emit()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        self.order = np.arange(len(self.frame))
        if 0 <= column < self.frame.shape[1]:
            values = self.frame.iloc[:, column].reset_index(drop=True)
            rising = order == Qt.SortOrder.AscendingOrder
            self.order = values.sort_values(ascending=rising, kind="stable").index.to_numpy()
        self.endResetModel()


class FrameView(QTableView):
    """Sorts by a click on a heading, and copies and pastes as spreadsheets do. Edits change the frame in place."""

    edited = Signal()

    def __init__(self, tooltip: str, *, editable: bool = False) -> None:
        super().__init__()
        self.rows = FrameModel(self, editable)
        self.setModel(self.rows)
        self.setToolTip(tip(tooltip))
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setMinimumHeight(110)
        self.headings: QHeaderView = self.horizontalHeader()  # type: ignore[assignment]
        self.headings.setResizeContentsPrecision(_ROWS_MEASURED)
        self.headings.setStretchLastSection(True)
        self.headings.setHighlightSections(False)
        numbers: QHeaderView = self.verticalHeader()  # type: ignore[assignment]
        numbers.hide()
        numbers.setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.setSortingEnabled(True)

    def show_frame(self, frame: pd.DataFrame) -> None:
        if frame is self.rows.frame:
            return
        self.rows.beginResetModel()
        self.rows.frame, self.rows.order = frame, np.arange(len(frame))
        self.rows.endResetModel()
        self.headings.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.resizeColumnsToContents()
        widest = _WIDEST_COLUMN * (1.5 if frame.shape[1] <= 3 else 1)
        for column in range(frame.shape[1]):
            self.setColumnWidth(column, int(min(self.columnWidth(column), widest)))

    def selected_rows(self, column: int | None = None) -> list[int]:
        """As shown, top to bottom."""
        blocks = [block for block in self._blocks() if column is None or block.left() <= column <= block.right()]
        return sorted({row for block in blocks for row in range(block.top(), block.bottom() + 1)})

    def keyPressEvent(self, event: Any) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        elif event.matches(QKeySequence.StandardKey.Paste) and self.rows.editable:
            self._paste()
        else:
            super().keyPressEvent(event)

    def _blocks(self) -> list[Any]:
        selection: Any = self.selectionModel()
        return list(selection.selection())

    def _copy(self) -> None:
        columns = sorted({column for block in self._blocks() for column in range(block.left(), block.right() + 1)})
        block = self.rows.frame.iloc[self.rows.order[self.selected_rows()], columns]
        block = block.map(lambda value: guarded(value) if isinstance(value, str) else value)
        QApplication.clipboard().setText(block.to_csv(sep="\t", index=False, header=not self.rows.editable))  # type: ignore[union-attr]

    def _paste(self) -> None:
        """One value fills the selection; a block lands with its corner on the selection's."""
        text = QApplication.clipboard().text()  # type: ignore[union-attr]
        lines = list(csv.reader(io.StringIO(text), delimiter="\t"))
        if not any(lines) or not self._blocks():
            return
        left, rows = min(block.left() for block in self._blocks()), self.selected_rows()
        if len(lines) == 1:
            lines *= len(rows)
        else:
            rows = list(range(rows[0], min(rows[0] + len(lines), self.rows.rowCount())))
        pasted = pd.DataFrame(lines[: len(rows)]).fillna("")
        for column, (_, values) in zip(range(left, self.rows.columnCount()), pasted.items(), strict=False):
            self.rows.write(rows, column, [unguarded(value).strip() for value in values])
