"""What must change with an image's pixel size, so that all that lies on it stays on the same pixels."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from napari import layers

from shollkit.arbor import Arbor, Frame
from shollkit.gui.image_layers import IMAGE, ImageLayer
from shollkit.image import Image
from shollkit.tracing.grid import frame_of, planes_of

_SAMPLED_POINTS = 2000


def companions(layer: ImageLayer, others: Iterable[layers.Layer]) -> list[layers.Layer]:
    """The other channels of its file, and the labels, points and shapes on its scale."""

    def is_companion(other: layers.Layer) -> bool:
        if other is layer or not np.array_equal(other.scale[-2:], layer.scale[-2:]):
            return False
        if isinstance(other, ImageLayer) and _plane_shape(other) != _plane_shape(layer):
            return False
        if isinstance(other, layers.Image):
            return _origin(other) is not None and _origin(other) == _origin(layer)
        return isinstance(other, layers.Labels | layers.Points | layers.Shapes)

    return list(filter(is_companion, others))


def following(image: Image, before: np.ndarray, was_stated: bool, cells: list[Arbor]) -> Callable[[Arbor], Arbor]:
    """How to bring a cell onto `image`, whose pixels were `before` long in x, y and z when `cells` lay over it."""
    frame = frame_of(image)
    stretch = np.append(frame.pixel_size / before[: len(frame.pixels)], 1)[:3]
    imported = [cell for cell in cells if not _is_in(cell, frame)]
    # Over an image of unknown scale, another program's tracing is in pixels or in µm. The image tells which.
    if imported and not was_stated and _contrast(image, imported, np.ones(3)) >= _contrast(image, imported, stretch):
        stretch = np.ones(3)

    def follow(cell: Arbor) -> Arbor:
        if cell.frame is None or not _is_in(cell, frame):
            return cell.scaled(stretch)
        factor = np.append(np.divide(frame.pixel_size, cell.frame.pixel_size), 1)[:3]
        return replace(cell.scaled(factor), frame=frame)

    return follow


def _is_in(cell: Arbor, frame: Frame) -> bool:
    return cell.frame is not None and cell.frame.pixels == frame.pixels


def _contrast(image: Image, cells: list[Arbor], factor: np.ndarray) -> float:
    """How far the pixels under the cells, seen from above, stand out from the rest. Off the image, none does."""
    points = np.vstack([(cell.xyz + cell.xyz[np.maximum(cell.parent, 0)]) / 2 for cell in cells])
    x, y = (
        np.rint((points * factor)[:: len(points) // _SAMPLED_POINTS + 1, :2] / frame_of(image).pixel_size[:2])
        .astype(int)
        .T
    )
    planes = np.asarray(planes_of(image))
    inside = (x >= 0) & (y >= 0) & (x < planes.shape[2]) & (y < planes.shape[1])
    under = planes[:, y[inside], x[inside]] - np.nanmedian(planes[:, ::8, ::8]).astype(float)
    return float(np.nansum(np.abs(under).max(axis=0, initial=0)))


def _plane_shape(layer: ImageLayer) -> tuple[int, ...]:
    return tuple(layer.level_shapes[0][: layer.ndim][-2:])


def _origin(layer: layers.Layer) -> str | None:
    return layer.metadata[IMAGE].name if IMAGE in layer.metadata else layer.source.path
