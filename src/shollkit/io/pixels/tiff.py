"""TIFF in its dialects: plain, ImageJ hyperstacks, OME-TIFF, Zeiss LSM and MetaMorph STK, also as .tif.zip."""

import io
import math
import operator
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from shollkit.errors import InputError
from shollkit.io.formats import is_hidden
from shollkit.io.pixels import ome
from shollkit.io.pixels.colors import inverted, through_palette
from shollkit.io.pixels.series import Key, PixelSize, Series, by_planes, calibration, from_dots, length, split_along
from shollkit.io.units import microns_per
from shollkit.limits import MAX_IMAGE_BYTES, MAX_VOXELS, require_at_most

# tifffile follows these dialects' metadata to other files. Without them, it reads their OME or ImageJ metadata.
_THIS_FILE_ONLY: dict[str, Any] = {"_multifile": False, "is_mmstack": False, "is_ndtiff": False}
_PRINT_UNITS = {"inch": 25_400.0, "inches": 25_400.0, "cm": 10_000.0, "centimeter": 10_000.0}
_TAG_UNITS = {2: 25_400.0, 3: 10_000.0, 4: 1_000.0, 5: 1.0}
_ENDING_IN_A_MARK = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.LZW)
_MOST_PIXELS_PER_MICRON = 50


@contextmanager
def opened(path: Path) -> Iterator[list[Series]]:
    source = _unzipped(path) if path.suffix.lower() == ".zip" else path
    with tifffile.TiffFile(source, **_THIS_FILE_ONLY) as file:
        # This comes first, as tifffile would expand the XML's entities and believe its sizes.
        described = ome.images(file.pages.first.description) if file.is_ome else []
        _require_last_page(file)
        stacks = [stack for stack in file.series if not stack.keyframe.is_reduced] or file.series
        _require_complete(file, stacks, described)
        if file.is_ome and stacks[0].kind == "ome":
            yield [_series(file, stack, facts) for stack, facts in zip(stacks, described, strict=True)]
        elif stacks[0].kind == "lsm":
            yield _lsm_positions(file, stacks[0])
        elif len(stacks) > 1 and stacks[0].kind == "shaped" and _are_planes(stacks):
            yield [_appended_planes(file, stacks)]
        else:
            yield [_series(file, stack, described[0] if len(described) == 1 else None) for stack in stacks]


def _unzipped(path: Path) -> io.BytesIO:
    with zipfile.ZipFile(path) as archive:
        members = [entry for entry in archive.infolist() if not entry.is_dir()]
        members = [entry for entry in members if not any(map(is_hidden, entry.filename.split("/")))]
        if len(members) != 1:
            raise InputError(f"the archive holds {len(members)} files, not one TIFF; unpack it first")
        require_at_most(members[0].file_size, MAX_IMAGE_BYTES, "unpacked bytes", "crop the image")
        with archive.open(members[0]) as member:
            return io.BytesIO(member.read(members[0].file_size))


def _require_complete(file: tifffile.TiffFile, stacks: list[Any], described: list[ome.Described]) -> None:
    """Where metadata and pages disagree, tifffile reads what is there as a plain TIFF, with other axes."""
    if not stacks:
        raise ValueError("it holds no image")
    if described and stacks[0].kind != "ome":
        if sum(math.prod(stack.shape) for stack in stacks) != sum(image.voxels for image in described):
            raise InputError(
                "this is one part of an OME-TIFF data set, and its other files are not opened; "
                "export the stack as a single file, as Bio-Formats in Fiji does"
            )
    elif file.is_imagej and not described and stacks[0].kind not in ("imagej", "shaped"):
        raise ValueError("some of its planes are missing")
    elif stacks[0].kind in ("generic", "uniform", "shaped") and _promises_another_page(file):
        raise ValueError("it is cut short")
    elif file.is_shaped and stacks[0].kind != "shaped" and not described and not file.is_imagej:
        raise ValueError("some of its planes are missing")


def _require_last_page(file: tifffile.TiffFile) -> None:
    """A copy that stopped on Windows has its full size and ends in zeros, which read as the end of the pages."""
    has_pixels = any(file.pages.get(len(file.pages) - 1).databytecounts)
    file.filehandle.seek((file.pages.next_page_offset or 0) - file.tiff.tagsize)
    if not has_pixels or not any(file.filehandle.read(file.tiff.tagsize)):
        raise ValueError("it is cut short")


def _promises_another_page(file: tifffile.TiffFile) -> bool:
    file.filehandle.seek(file.pages.next_page_offset or 0)
    link = file.filehandle.read(file.tiff.offsetsize)
    return len(link) < file.tiff.offsetsize or any(link)


def _are_planes(stacks: list[Any]) -> bool:
    return all((stack.axes, stack.shape, stack.dtype) == ("YX", stacks[0].shape, stacks[0].dtype) for stack in stacks)


def _appended_planes(file: tifffile.TiffFile, stacks: list[Any]) -> Series:
    """A script that writes a stack page by page leaves each page as a series of its own."""
    take = by_planes([len(stacks)], lambda at: stacks[at[0]].asarray())
    page = stacks[0].keyframe
    return _as_shown(Series("", "QYX", (len(stacks), *stacks[0].shape), take, _pixel_size(file, page)), page)


def _lsm_positions(file: tifffile.TiffFile, stack: Any) -> list[Series]:
    """A series for each tile (M) at each stage position (P). The file's other stack holds thumbnails."""
    lsm = file.lsm_metadata or {}
    size = calibration(*(length(lsm.get(f"VoxelSize{axis}"), "m") for axis in "XYZ"))
    channels = lsm.get("ChannelColors", {}).get("ColorNames", ())
    whole = _as_shown(Series("", stack.axes, stack.shape, partial(_take, stack), size, channels), stack.keyframe)
    return [series for tile in split_along(whole, "M") for series in split_along(tile, "P")]


def _series(file: tifffile.TiffFile, stack: Any, described: ome.Described | None) -> Series:
    page, imagej = stack.keyframe, file.imagej_metadata or {}
    axes = stack.axes.replace("I", "Q").replace("E", "C")
    is_color = page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
    if not is_color and "C" not in axes:
        axes = axes.replace("S", "C")
    if described:
        name, size, channels = described.name, described.pixel_size, described.channels
    else:
        name, size, channels = stack.name or "", _pixel_size(file, page), _channel_labels(imagej)
    rois, overlay = _listed(imagej.get("ROI")), _listed(imagej.get("Overlays"))
    return _as_shown(Series(name, axes, stack.shape, partial(_take, stack), size, channels, rois, overlay), page)


def _take(stack: Any, key: Key) -> np.ndarray:
    page, file = stack.keyframe, stack.parent
    require_at_most(page.size, MAX_VOXELS, "voxels in a page", "crop the image")
    outer = next(end for end in range(len(key), -1, -1) if math.prod(stack.shape[end:]) >= page.size)
    while outer and stack.shape[outer - 1] == 1:
        outer -= 1
    counts, page_shape = stack.shape[:outer], stack.shape[outer:]

    def plane(position: tuple[int, ...]) -> np.ndarray:
        index = int(np.ravel_multi_index(position, counts)) if counts else 0
        if stack.is_truncated or len(stack) == 1 < math.prod(counts):  # one page header for all the planes
            file.filehandle.seek(page.dataoffsets[0] + index * page.nbytes)
            pixels = file.filehandle.read_array(file.byteorder + page.dtype.char, page.size)
        elif stack[index] is None or not any(stack[index].databytecounts):
            raise ValueError("some of its planes are missing")
        else:
            _require_stored(stack[index], file.filehandle)
            pixels = stack[index].asarray()
        return pixels.reshape(page_shape)

    return by_planes(counts, plane)(key)


def _require_stored(page: Any, handle: Any) -> None:
    """Decoders make up what is missing from the end of a strip. JPEG and LZW end in a mark, and never in zeros."""
    end = max(map(operator.add, page.dataoffsets, page.databytecounts))
    handle.seek(min(end, handle.size) - 8)
    if end > handle.size or (page.keyframe.compression in _ENDING_IN_A_MARK and not any(handle.read(8))):
        raise ValueError("it is cut short")


def _metamorph_size(file: tifffile.TiffFile) -> PixelSize:
    if file.is_stk:
        facts = file.stk_metadata or {}
        x, y = (length(facts.get(f"{axis}Calibration"), facts.get("CalibrationUnits")) for axis in "XY")
        steps = np.abs(facts.get("ZDistance", [0]))
        return calibration(x, y, length(np.median(steps), "um")) if facts.get("SpatialCalibration") else None
    facts = (file.metaseries_metadata or {}).get("PlaneInfo", {})
    x, y = (length(facts.get(f"spatial-calibration-{axis}"), facts.get("spatial-calibration-units")) for axis in "xy")
    return calibration(x, y) if facts.get("spatial-calibration-state") else None


def _pixel_size(file: tifffile.TiffFile, page: Any) -> PixelSize:
    if file.is_stk or file.is_metaseries:
        return _metamorph_size(file)
    per_x, per_y = page.resolution
    imagej = file.imagej_metadata or {}
    unit = str(imagej.get("unit", "")).lower()
    if not per_x > 0 < per_y:
        return None
    if not unit:
        return from_dots(per_x, per_y, _TAG_UNITS[page.resolutionunit]) if page.resolutionunit in _TAG_UNITS else None
    if unit in _PRINT_UNITS:
        size = from_dots(per_x, per_y, _PRINT_UNITS[unit])
        z = length(imagej.get("spacing", 0) * _PRINT_UNITS[unit], "um") if "zunit" not in imagej else None
    elif microns_per(unit) == 1 and page.resolutionunit in (2, 3) and per_x > _MOST_PIXELS_PER_MICRON:
        # Other programs write unit=um beside pixels per centimetre, which ImageJ converts, or per inch.
        size, z = from_dots(per_x, per_y, _TAG_UNITS[page.resolutionunit]), None
    else:
        # ImageJ writes a unit only once someone has set the scale, so here 1 µm is a real calibration.
        size = calibration(length(1 / per_x, unit), length(1 / per_y, imagej.get("yunit", unit)), ones_count=True)
        z = None
    z = z or length(imagej.get("spacing"), imagej.get("zunit", unit))
    return (*size, z) if size and z else size


def _channel_labels(imagej: dict[str, Any]) -> list[str]:
    """Slice labels name the channels, unless they only number the planes, as in "c:1/2 z:1/9"."""
    labels = [str(label).partition("\n")[0] for label in _listed(imagej.get("Labels"))][: imagej.get("channels", 1)]
    return labels if imagej.get("channels", 1) > 1 and not any(label.startswith("c:") for label in labels) else []


def _as_shown(series: Series, page: Any) -> Series:
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        return inverted(series)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None and page.bitspersample <= 8:
        palette = page.colormap.T
        return through_palette(series, palette >> 8 if palette.max() > 255 else palette)
    return series


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]
