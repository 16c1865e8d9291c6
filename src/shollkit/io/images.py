"""Any image file to one channel of one stack, with its calibration."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shollkit.errors import InputError, naming
from shollkit.image import Image
from shollkit.io.files import reporting_damage
from shollkit.io.formats import roi_beside, stem_of
from shollkit.io.pixels.choosing import choose, planes_of, with_known_axes
from shollkit.io.pixels.colors import one_stain, without_alpha
from shollkit.io.pixels.readers import reader_of
from shollkit.io.pixels.series import Key, PixelSize, Series
from shollkit.io.units import per_axis
from shollkit.limits import MAX_PLANES, MAX_VOXELS, require_at_most
from shollkit.settings.reading import Reading


def read_image(path: str | Path, reading: Reading | None = None, **overrides: Any) -> Image:
    """Read one channel of an image, a stack or a folder of slices. The keywords are the settings of `Reading`."""
    path, reading = Path(path), replace(reading or Reading(), **overrides)
    with naming(path), reporting_damage("an image"), reader_of(path).opened(path) as found:
        series = found[choose("series", reading.series, len(found), [series.name for series in found])]
        series, notes = with_known_axes(series, reading)
        key = planes_of(series, reading.channel, reading.time)
        pixels, rgb = _pixels(series, key)
        size = _pixel_size(series.pixel_size, reading, dimensions=pixels.ndim - rgb)
        image = Image(pixels, size, stem_of(path), rgb, nuclei=_nuclei(series, key, reading), notes=tuple(notes))
        return _with_selection(image, series, path)


def _pixels(series: Series, key: Key) -> tuple[np.ndarray, bool]:
    """The chosen planes as (z,) y, x, and whether they have a last axis of colours."""
    taken = {axis: size for axis, size, at in zip(series.axes, series.shape, key, strict=True) if isinstance(at, slice)}
    require_at_most(math.prod(taken.values()), MAX_VOXELS, "voxels", "crop the image around the cell, or bin it")
    require_at_most(taken.get("Z", 1), MAX_PLANES, "slices", "crop the stack")
    pixels = np.asarray(series.take(key)).transpose([list(taken).index(axis) for axis in "ZYXS" if axis in taken])
    if pixels.dtype.kind not in "buif":
        raise InputError(f"the pixels are of type {pixels.dtype}, not intensities; save the image with 8 or 16 bits")
    if "S" in taken:
        pixels = without_alpha(pixels) if taken["S"] in (2, 4) else pixels
        pixels = one_stain(pixels) if pixels.shape[-1] == 3 else pixels.squeeze(-1)
    pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
    return pixels, "S" in taken and pixels.ndim == len(taken)


def _nuclei(series: Series, cells: Key, reading: Reading) -> np.ndarray | None:
    if reading.nuclear_channel is None:
        return None
    key = planes_of(series, reading.nuclear_channel, reading.time, "nuclear channel")
    if key == cells:
        raise InputError("the nuclear channel is the channel of the cells; choose another, or none")
    pixels, rgb = _pixels(series, key)
    return pixels.max(axis=-1) if rgb else pixels


def _pixel_size(stated: PixelSize, reading: Reading, dimensions: int) -> PixelSize:
    """The user's size where there is one, with the file's z step if they gave none."""
    size = stated
    if given := reading.pixel_size:
        size = given if len(given) == 3 else (*per_axis(given)[:2], *(stated or ())[2:])
    if size is None:
        return None
    return tuple(length * by for length, by in zip(size[:dimensions], per_axis(reading.shrinkage), strict=False))


def _with_selection(image: Image, series: Series, path: Path) -> Image:
    """The image with its Fiji ROI, in µm."""
    roi_file, size = roi_beside(path), image.pixel_size
    if size is None or not (roi_file or series.rois or series.overlay):
        return image
    from shollkit.io.pixels.roi import selection_of

    selection, sizes = selection_of(series, roi_file), dict(zip(series.axes, series.shape, strict=True))
    for point in selection.points:
        if not all(-1 <= at <= sizes.get(axis, math.inf) for at, axis in zip(point, "XYZ", strict=False)):
            raise InputError("the Fiji ROI lies outside the image; mark the centre again, or remove the ROI")
    points = tuple(tuple(at * step for at, step in zip(point, size, strict=False)) for point in selection.points)
    outlines = tuple(outline * size[:2] for outline in selection.outlines)
    if len(points) == 1:
        note = f"The Fiji ROI marks the centre at {', '.join(f'{value:.2f}' for value in points[0])} µm."
        return replace(image, center=points[0], notes=(*image.notes, note))
    notes = ["Only the cells that the Fiji ROI marks are traced."] * bool(points or outlines)
    return replace(image, points=points, outlines=outlines, notes=(*image.notes, *notes))
