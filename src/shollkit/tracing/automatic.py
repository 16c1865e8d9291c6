"""Trace the cells in an image, with no settings needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import psutil

from shollkit.arbor import Arbor, Frame
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.settings.section import require_positive
from shollkit.settings.tracing import Tracing
from shollkit.tracing.cells import find_cells, find_network
from shollkit.tracing.crests import find_crests
from shollkit.tracing.field import Field, grey_field, mask_field
from shollkit.tracing.grey import find_content, find_mask, find_stain
from shollkit.tracing.grid import frame_of, planes_of, voxel_of
from shollkit.tracing.labels import trace_labels
from shollkit.tracing.quality import frame_doubts, saturation_doubts, scored, tree_doubts
from shollkit.tracing.scale import at_neurite_scale
from shollkit.tracing.selection import selected_cells
from shollkit.tracing.shaping import shaped
from shollkit.tracing.somata import Blobs, Soma

_NUCLEUS_DETAIL = 2.5  # µm
_BYTES_PER_VOXEL, _BYTES_PER_PIXEL = 6, 30  # for the whole stack, and for the plane in hand


def trace(
    image: Image | np.ndarray,
    pixel_size: float | Sequence[float] | None = None,
    center: Sequence[float] | None = None,
    *,
    settings: Tracing | None = None,
    **overrides: Any,
) -> list[Arbor]:
    """One Arbor for each cell in the image, or only for the cell at `center`.

    An array runs (z,) y, x, with or without a last axis of colours. `pixel_size` and `center` run x, y(, z), in µm,
    and replace the image's own. `overrides` are settings of `Tracing`.
    """
    settings = replace(settings or Tracing(), **overrides)
    image = _calibrated(image, pixel_size)
    frame = frame_of(image)
    spacing = voxel_of(image)
    marked = _marked(image.center if center is None else center, frame)
    _require_memory(image)
    if center is None and (image.points or image.outlines):
        plain = replace(image, points=(), outlines=())
        whole = partial(trace, plain, settings=settings)
        return selected_cells(image, whole, lambda point: whole(center=point))

    content = find_content(image) if settings.content == "auto" else settings.content
    if content == "labels":
        numbered = trace_labels(planes_of(image), spacing, frame, settings, marked)
    else:
        numbered = dict(enumerate(_trace_stain(image, content, spacing, frame, settings, marked), 1))
    return [
        replace(
            arbor,
            name=image.name if len(numbered) == 1 else f"{image.name}_{number}",
            found={"content": content, **arbor.found},
        )
        for number, arbor in numbered.items()
    ]


def _calibrated(image: Image | np.ndarray, pixel_size: float | Sequence[float] | None) -> Image:
    if not isinstance(image, Image):
        pixels = np.asarray(image)
        image = Image(pixels, rgb=pixels.ndim > 2 and pixels.shape[-1] in (3, 4))
    if image.pixels.dtype.kind not in "buif":
        raise InputError(f"the pixels are of type {image.pixels.dtype}, not intensities")
    if len(image.shape) == 3 and image.shape[0] == 1:
        image = replace(image, pixels=image.pixels[0])
    if pixel_size is not None:
        image = replace(image, pixel_size=tuple(np.ravel(pixel_size).tolist()))
    require_positive("the pixel size", *image.spacing())
    return image


def _marked(center: Sequence[float] | None, frame: Frame) -> np.ndarray | None:
    """The user's centre as z, y, x. In a stack z may be left out, and is then NaN."""
    if center is None:
        return None
    if len(center) not in (2, 3) or not np.isfinite(center).all():
        raise InputError("the centre must be X,Y or X,Y,Z, in µm")
    z = 0.0 if len(frame.pixels) == 2 else (*center, np.nan)[2]
    if (frame.gaps(np.array([[center[0], center[1], z]])) < 0).any():
        size = " × ".join(f"{length:g}" for length in np.multiply(frame.pixels, frame.pixel_size))
        given = ", ".join(f"{value:g}" for value in center)
        raise InputError(f"the centre ({given}) lies outside the image, which is {size} µm; give it in µm, not pixels")
    return np.array([z, center[1], center[0]], float)


def _require_memory(image: Image) -> None:
    needed = _BYTES_PER_VOXEL * np.prod(image.shape, dtype=float) + _BYTES_PER_PIXEL * image.shape[-1] * image.shape[-2]
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"tracing {' × '.join(map(str, image.shape[::-1]))} pixels needs about {needed / 1e9:.1f} GB of memory, "
            f"and {free / 1e9:.1f} GB is free; crop or bin the image, or run fewer jobs at once"
        )


def _trace_stain(
    image: Image, content: str, spacing: np.ndarray, frame: Frame, settings: Tracing, center: np.ndarray | None
) -> list[Arbor]:
    """The cells of a grey image or a mask, from the top of the image down."""
    planes = planes_of(image)
    nuclei = None if image.nuclei is None else _nuclei(image.nuclei, spacing, settings)
    if content == "mask":
        stain = find_mask(image, settings.polarity)
        field = mask_field(planes, stain.grey, spacing)
        crests = find_crests(field)
    else:
        stain = find_stain(image, settings.polarity)
        field, crests = at_neurite_scale(planes, stain.grey, spacing, settings.neurite_width)
    cells = find_cells(field, find_network(field, crests, settings), settings, center, nuclei)

    arbors: list[Arbor] = []
    highest = stain.highest(planes)
    for tree in sorted(cells.trees, key=lambda tree: tuple(tree.soma.center[1:])):
        arbor = shaped(tree, cells, frame, center)
        doubts = frame_doubts(arbor) | tree_doubts(tree, cells)
        found: dict[str, float | str] = {"polarity": stain.polarity}
        found["neurite_width"] = round(2 * float(np.median(arbor.radius[1:])), 2)
        if content == "grey":
            position = cells.network.points.position[tree.point[1:]]
            pixel = np.rint(position / spacing).astype(np.intp).clip(0, np.array(planes.shape[:3]) - 1)
            levels = stain.grey(planes[tuple(pixel.T)])
            doubts |= saturation_doubts(levels, highest)
            found |= _signal(levels, position, field)
        arbors.append(replace(scored(arbor, doubts), found=found, notes=() if arbors else cells.notes))
    return arbors


def _nuclei(pixels: np.ndarray, spacing: np.ndarray, settings: Tracing) -> list[Soma]:
    stained = Image(pixels)
    field = grey_field(planes_of(stained), find_stain(stained).grey, spacing, _NUCLEUS_DETAIL)
    return Blobs(field, settings.min_soma_radius).find()


def _signal(levels: np.ndarray, position: np.ndarray, field: Field) -> dict[str, float]:
    """The SD of the background's pixels, and how many of those the typical neurite stands above it."""
    rise = float(np.median(levels - field.background_at(field.nearest_voxel(position))))
    return {"noise": float(f"{field.pixel_noise:.3g}"), "snr": round(rise / field.pixel_noise, 1)}
