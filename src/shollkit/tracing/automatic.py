"""Trace the cells in an image, with no settings needed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import psutil

from shollkit.arbor import Arbor, Frame
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.settings.section import require_positive
from shollkit.settings.tracing import Tracing
from shollkit.tracing.detect.stain import find_content
from shollkit.tracing.grid import frame_of
from shollkit.tracing.labels import trace_labels
from shollkit.tracing.selection import selected_cells
from shollkit.tracing.stained import StainedImage

_BYTES_PER_VOXEL, _BYTES_PER_PIXEL = 2, 20  # for the whole stack, and for the planes in hand
_FINEST_PIXEL, _COARSEST_PIXEL = 0.004, 20.0  # µm; millimetres or nanometres typed as µm lie outside


def trace(
    image: Image | np.ndarray,
    pixel_size: float | Sequence[float] | None = None,
    center: Sequence[float] | None = None,
    *,
    settings: Tracing | None = None,
    polarity: Literal["auto", "bright", "dark"] | None = None,
    content: Literal["auto", "grey", "mask", "labels"] | None = None,
    neurite_width: float | None = None,
    sensitivity: float | None = None,
    min_branch: float | None = None,
    max_gap: float | None = None,
    min_soma_radius: float | None = None,
) -> list[Arbor]:
    """Trace the cells of an image or a stack.

    Parameters
    ----------
    image : Image or ndarray
        Grey levels, a binary mask or cell labels. An array runs (z,) y, x, with or without a last axis of colours.
    pixel_size : float or (x, y[, z]), optional
        In µm. It replaces the image's own, and an array needs one.
    center : (x, y[, z]), optional
        In µm from the centre of the first pixel. Only the cell there is returned, rooted at that point.
    settings : Tracing, optional
        All the settings at once. Each keyword below replaces one of them.
    polarity : {"auto", "bright", "dark"}, optional
        Whether cells are bright, as in fluorescence, or dark, as with Golgi or DAB.
    content : {"auto", "grey", "mask", "labels"}, optional
        What the pixels hold.
    neurite_width : float, optional
        How wide a typical neurite looks, in µm. The image is resampled to three pixels across that.
    sensitivity : float, optional
        Above 1, follow fainter neurites. Below 1, only clearer ones.
    min_branch, max_gap, min_soma_radius : float, optional
        The shortest twig, the longest gap that is bridged, and the smallest cell body, in µm.

    Returns
    -------
    list of Arbor
        One for each cell, from the top of the image down, with its `quality` and `flags`.

    Raises
    ------
    InputError
        If the image holds no cell, or its pixel size is unknown or cannot be right.

    Examples
    --------
    >>> (cell,) = shollkit.trace(stack, pixel_size=(0.5, 0.5, 1.0), center=(60, 55))
    >>> shollkit.profile(cell, step=10)
    """
    given = {"polarity": polarity, "content": content, "neurite_width": neurite_width, "sensitivity": sensitivity}
    given |= {"min_branch": min_branch, "max_gap": max_gap, "min_soma_radius": min_soma_radius}
    settings = replace(settings or Tracing(), **{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    image = _calibrated(image, pixel_size)
    frame, is_selected = frame_of(image), center is None and bool(image.points or image.outlines)
    center = image.center if center is None else center
    _marked(center, frame)  # refuse a wrong centre before the work
    _require_memory(image)

    kind = find_content(image) if settings.content == "auto" else settings.content
    numbered: Callable[[np.ndarray | None], dict[int, Arbor]]
    numbered = partial(trace_labels, image, settings) if kind == "labels" else StainedImage(image, kind, settings).cells

    def cells_at(point: Sequence[float] | None) -> list[Arbor]:
        cells = numbered(_marked(point, frame))
        names = [image.name] if len(cells) == 1 else [f"{image.name}_{number}" for number in cells]
        pairs = zip(cells.values(), names, strict=True)
        return [replace(cell, name=name, found={"content": kind, **cell.found}) for cell, name in pairs]

    return selected_cells(image, partial(cells_at, None), cells_at) if is_selected else cells_at(center)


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
    for size in image.spacing()[-2:]:
        if not _FINEST_PIXEL <= size <= _COARSEST_PIXEL:
            raise InputError(
                f"a pixel size of {size:g} µm cannot be right: neurites are traced at {_FINEST_PIXEL:g} to "
                f"{_COARSEST_PIXEL:g} µm. Give the pixel size in µm, not in mm or nm"
            )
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
