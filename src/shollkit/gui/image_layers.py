"""Between shollkit's images and napari's layers, whichever plugin made them."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from napari import layers

from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.study.source import Source
from shollkit.tracing.grid import planes_of

MICRONS = "µm"
# The key under which a layer's metadata holds the Image that it shows.
IMAGE = "shollkit image"
# And that under which it holds the Source that it was read from, and the array as it was read.
SOURCE, PIXELS = "shollkit source", "shollkit pixels"
_SAMPLED_PIXELS = 250_000

ImageLayer: TypeAlias = layers.Image | layers.Labels


@dataclass(frozen=True, eq=False)
class Placement:
    """How a cell's µm (x, y, z) lie in the viewer's world (z, y, x). Overlays share `scale` with their image."""

    scale: np.ndarray = field(default_factory=lambda: np.ones(3))
    matrix: np.ndarray = field(default_factory=lambda: np.eye(3)[::-1])
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))

    def to_world(self, xyz: np.ndarray) -> np.ndarray:
        return xyz @ self.matrix + self.offset

    def to_data(self, xyz: np.ndarray) -> np.ndarray:
        return self.to_world(xyz) / self.scale

    def from_world(self, zyx: np.ndarray) -> np.ndarray:
        return (zyx - self.offset) @ np.linalg.inv(self.matrix)


def placement_of(layer: ImageLayer) -> Placement:
    """It follows the layer's shift and turn, so that a tracing stays on a registered image."""
    axes = space_axes(layer)
    corners = [np.array(layer.data_to_world(at))[-axes:] for at in (np.zeros(layer.ndim), *np.eye(layer.ndim)[-axes:])]
    scale, matrix, offset = np.ones(3), np.eye(3), np.zeros(3)
    scale[-axes:], offset[-axes:] = np.abs(layer.scale[-axes:]), corners[0]
    matrix[-axes:, -axes:] = (np.array(corners[1:]) - corners[0]) / scale[-axes:, None]
    return Placement(scale, matrix[::-1], offset)


def space_axes(layer: ImageLayer) -> int:
    """2 or 3. A third axis is depth, unless its unit or its label says that it is something else."""
    if layer.ndim == 2:
        return 2
    is_other = str(layer.axis_labels[-3]).lower() in ("t", "time", "c", "channel")
    return 2 if is_other or _measured_in(layer.units[-3], "s") else 3


def time_axis(layer: ImageLayer) -> int | None:
    """The axis, if any, whose label or unit says that it is time."""
    others = range(layer.ndim - space_axes(layer))
    is_time = (
        str(layer.axis_labels[axis]).lower() in ("t", "time") or _measured_in(layer.units[axis], "s") for axis in others
    )
    return next((axis for axis, found in zip(others, is_time, strict=True) if found), None)


def source_of(layer: ImageLayer) -> Source | None:
    """The file that holds the layer's very pixels, with the pixel size if the user has set one."""
    if SOURCE not in layer.metadata or layer.data is not layer.metadata[PIXELS]:
        return None
    source, size = layer.metadata[SOURCE], pixel_size_of(layer)
    is_stated = size == tuple(float(f"{length:.12g}") for length in layer.metadata[IMAGE].pixel_size or ())
    return source if is_stated else replace(source, reading=replace(source.reading, pixel_size=size, shrinkage=None))


def pixel_size_of(layer: ImageLayer) -> tuple[float, ...]:
    """In µm along x, y(, z), as far as the layer states it. A scale with no unit is not a statement."""
    size = []
    for scale, unit in list(zip(layer.scale, layer.units, strict=True))[::-1][: space_axes(layer)]:
        if (microns := _measured_in(unit, MICRONS)) is None:
            break
        size.append(float(f"{abs(scale) * microns:.12g}"))
    return tuple(size)


def is_calibrated(layer: ImageLayer) -> bool:
    return len(pixel_size_of(layer)) == space_axes(layer)


def calibrate(layer: layers.Layer, pixel_size: tuple[float, ...]) -> None:
    """Give the layer this size along x, y(, z), and µm as its unit."""
    axes = len(pixel_size)
    scale = np.append(layer.scale[:-axes], np.copysign(pixel_size[::-1], layer.scale[-axes:]))
    layer.translate = layer.translate * scale / layer.scale
    layer.scale = scale
    layer.units = (*layer.units[:-axes], *[MICRONS] * axes)


def image_of(layer: ImageLayer, world_point: tuple[float, ...], frame: int | None = None) -> Image:
    """The layer's pixels, at the channel and time point on show or at another `frame`. Lazy arrays are not read yet."""
    if not is_calibrated(layer):
        raise InputError("this image states no pixel size; type it under “Pixel size”, and press Set")
    size = pixel_size_of(layer)
    original = layer.metadata.get(IMAGE)
    data = layer.data[0] if layer.multiscale else layer.data
    if original is not None and _is_whole_view(data, original.pixels):
        size = size[: len(original.shape)]
        return _recalibrated(original, size)
    if others := layer.ndim - space_axes(layer):
        at = np.round(layer.world_to_data(world_point)[:others]).astype(int)
        if frame is not None and (axis := time_axis(layer)) is not None:
            at[axis] = frame
        data = data[tuple(np.clip(at, 0, np.array(data.shape[:others]) - 1).tolist())]
    rgb = getattr(layer, "rgb", False)
    return Image(data[..., :3] if rgb else data, size, layer.name, rgb)


def image_look(image: Image) -> dict[str, Any]:
    """The keywords of an image layer in µm, whose contrast shows faint neurites."""
    stride = int(np.sqrt(np.prod(image.shape[-2:]) / _SAMPLED_PIXELS)) + 1
    sample = np.nan_to_num(planes_of(image)[:, ::stride, ::stride].astype(np.float32))
    is_dark = np.median(sample) > sample.mean()
    sign = -1 if is_dark else 1
    flat = (sign * sample).max(axis=0)
    # The soma may saturate: the range is set by the background and by what stands just clear of its noise.
    dim, middle, bright, brightest = np.percentile(flat, (10, 50, 99, 99.9))
    bright = min(middle + 1.6 * max(bright - middle, 6 * (middle - dim)), brightest)
    low, high = (
        sorted((sign * dim, sign * bright)) if bright > dim else (sample.min(), max(sample.max(), sample.min() + 1))
    )
    look = {
        "contrast_limits": (float(low), float(high)),
        "projection_mode": "min" if is_dark else "max",
        "rendering": "minip" if is_dark else "mip",
        "metadata": {IMAGE: image},
    }
    if image.pixel_size is not None:
        x, y, *z = (*image.pixel_size, *image.pixel_size)[: max(len(image.pixel_size), 2)]
        known = [(size, MICRONS) for size in (*z, y, x)]
        look["scale"], look["units"] = zip(*[(1.0, "pixel"), *known][-len(image.shape) :], strict=True)
    return look


def _recalibrated(image: Image, size: tuple[float, ...]) -> Image:
    """What was marked in Fiji stays on the same pixels."""
    stated = image.pixel_size or size
    factor = np.array([new / old for new, old in zip(size, (*stated, *size[len(stated) :]), strict=False)])

    def moved(point: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(at * float(by) for at, by in zip(point, factor, strict=False))

    return replace(
        image,
        pixel_size=size,
        center=image.center and moved(image.center),
        points=tuple(map(moved, image.points)),
        outlines=tuple(outline * factor[:2] for outline in image.outlines),
        notes=(),
    )


def _is_whole_view(data: Any, pixels: np.ndarray) -> bool:
    """A layer keeps its metadata when it is cropped, flipped or split, but its pixels are then no longer the file's."""
    return isinstance(data, np.ndarray) and data.squeeze().__array_interface__ == pixels.squeeze().__array_interface__


@cache
def _measured_in(unit: Any, other: str) -> float | None:
    """How many of `other` make one `unit`, if they measure the same thing."""
    return (1 * unit).to(other).magnitude if unit.is_compatible_with(other) else None
