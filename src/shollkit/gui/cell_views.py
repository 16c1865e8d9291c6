"""Other views of the cell that is being mended: the list of its paths, and a stack from the side."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QLineF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtWidgets import QWidget

from shollkit.arbor import APICAL, AXON, BASAL, Arbor
from shollkit.gui import shapes
from shollkit.gui.controls import tip
from shollkit.gui.stage import Stage
from shollkit.gui.tables import FrameView
from shollkit.measure.branches import Branches
from shollkit.measure.spheres import CenteredCell
from shollkit.settings.rings import Rings

_TYPE_NAMES = {AXON: "axon", BASAL: "basal", APICAL: "apical"}
_HALF_WIDTH, _HALF_THICKNESS = 60, 4  # pixels around the mouse that a side view shows, and looks through


class PathList(FrameView):
    """A row for each stretch between forks. A click lights it up."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(
            "The paths of the selected cell, from fork to fork. Click one to see it, or a heading to sort."
        )
        self.stage, self.arbor = stage, None
        self.setMinimumHeight(60)
        self.setSelectionBehavior(FrameView.SelectionBehavior.SelectRows)
        self.clicked.connect(lambda index: self._light_up(int(self.rows.order[index.row()])))

    def refresh(self) -> None:
        cell = self.stage.document.cell
        arbor: Any = cell and cell.arbor
        if arbor is self.arbor:
            return
        self.arbor = arbor
        if arbor is None:
            self.show_frame(pd.DataFrame())
            return
        self._branches = branches = Branches(CenteredCell(arbor.rooted_at_soma(), Rings()))
        columns = {
            "path": np.arange(1, len(branches) + 1),
            "type": [_TYPE_NAMES.get(kind, "no type") for kind in branches.edge_kind[branches.first_edge].tolist()],
            "order": branches.order,
            "length (µm)": branches.length.round(1),
            "ends in": np.where(np.isin(branches.end_node, branches.tip_nodes), "a tip", "a fork"),
        }
        self.show_frame(pd.DataFrame(columns))

    def _light_up(self, branch: int) -> None:
        cell = self._branches.cell
        segments = shapes.edge_segments(cell.arbor, cell.child[self._branches.edge_branch == branch])
        self.stage.draw(self.stage.preview, segments, shapes.PICKED)


class SideViews(QWidget):
    """The stack around the mouse, seen along y and along x, with the tracing in it."""

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.stage = stage
        self.point: np.ndarray | None = None
        self.setToolTip(tip("The stack around the mouse, from the side: x and z on the left, y and z on the right."))
        self.setMinimumHeight(60)

    def follow(self, point: np.ndarray) -> None:
        self.point = point
        self.update()

    def paintEvent(self, event: Any) -> None:
        stage = self.stage
        with QPainter(self) as painter:
            if self.point is None or not stage.can_trace or len(stage.image().shape) < 3:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Point at the stack.")
                return
            width = (self.width() - 6) / 2
            for axis in (0, 1):
                self._paint(painter, QRectF(axis * (width + 6), 0, width, self.height()), axis, self.point)

    def _paint(self, painter: QPainter, box: QRectF, axis: int, point: np.ndarray) -> None:
        """`axis` runs across the picture: 0 for x, 1 for y."""
        image, layer = self.stage.image(), self.stage.image_layer
        size, shape = np.array(image.spacing()[::-1]), np.array(image.shape[:0:-1])
        half = np.array([_HALF_WIDTH, _HALF_THICKNESS])[:: 1 - 2 * axis]
        middle = np.clip(np.rint(point[:2] / size[:2]).astype(int), 0, shape - 1)
        low, high = np.maximum(middle - half, 0), np.minimum(middle + half + 1, shape)
        slab = np.nan_to_num(np.asarray(image.pixels[:, low[1] : high[1], low[0] : high[0]], np.float32))
        slab = slab.mean(axis=-1) if image.rgb else slab
        side = (np.min if getattr(layer, "rendering", "") == "minip" else np.max)(slab, axis=1 + axis)
        dim, bright = getattr(layer, "contrast_limits", (0, 1))
        grey = np.ascontiguousarray(255 * ((side - dim) / (bright - dim)).clip(0, 1), np.uint8)

        painter.save()
        painter.setClipRect(box)
        painter.fillRect(box, QColor("black"))
        painter.translate(box.center().x(), box.top())
        painter.scale(box.width() / (2 * _HALF_WIDTH * size[axis]), box.height() / (len(side) * size[2]))
        painter.translate(-point[axis], size[2] / 2)
        where = QRectF((low[axis] - 0.5) * size[axis], -size[2] / 2, side.shape[1] * size[axis], len(side) * size[2])
        content, (height, width) = grey.tobytes(), grey.shape
        painter.drawImage(where, QImage(content, width, height, width, QImage.Format.Format_Grayscale8))
        _stroke(painter, shapes.RING, [QLineF(point[axis], where.top(), point[axis], where.bottom())])
        for cell in self.stage.document.arbors:
            near = _segments_near(cell, point, (half + 1) * size[:2])[..., [axis, 2]]
            _stroke(painter, shapes.TYPE_COLORS[0], [QLineF(*ends) for ends in near.reshape(-1, 4).tolist()])
        painter.restore()
        painter.setPen(QColor("white"))
        painter.drawText(box.adjusted(4, 2, 0, 0), f"{'xy'[axis]}–z")


def _segments_near(cell: Arbor, point: np.ndarray, reach: np.ndarray) -> np.ndarray:
    return shapes.edge_segments(cell, cell.edges[(np.abs(cell.xyz[cell.edges, :2] - point[:2]) <= reach).all(axis=1)])


def _stroke(painter: QPainter, color: Any, lines: list[QLineF]) -> None:
    pen = QPen(QColor.fromRgbF(*color), 1.5)
    pen.setCosmetic(True)
    painter.setPen(pen)
    for line in lines:
        painter.drawLine(line)
