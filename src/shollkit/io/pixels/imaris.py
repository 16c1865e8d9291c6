"""Imaris .ims: HDF5 with a padded block of voxels for each resolution, time point and channel."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from shollkit.errors import InputError
from shollkit.io.pixels.series import Key, PixelSize, Series, calibration, length
from shollkit.limits import MAX_VOXELS, require_at_most

_FULL_RESOLUTION = ("DataSet", "ResolutionLevel 0")
_LZ4 = 32004
_OUTSIDE = "the image's data lie in other files, which are not opened; in Imaris, save it as one .ims file"


@contextmanager
def opened(path: Path) -> Iterator[list[Series]]:
    with h5py.File(path, "r", locking=False) as file:
        times = _member(file, *_FULL_RESOLUTION)
        first = _member(times, "TimePoint 0")
        counts = (_count(times, "TimePoint"), _count(first, "Channel"))
        channel = _member(first, "Channel 0")
        image = _member(file, "DataSetInfo", "Image")
        shape = tuple(int(_text(channel, f"ImageSize{axis}") or _text(image, axis)) for axis in "ZYX")

        def take(key: Key) -> np.ndarray:
            if isinstance(key[0], slice) or isinstance(key[1], slice):
                raise InputError("the axes of an Imaris file cannot be renamed; leave the axes setting empty")
            voxels = _voxels(_member(times, f"TimePoint {key[0]}", f"Channel {key[1]}", "Data"), shape)
            return voxels[
                tuple(slice(size) if isinstance(at, slice) else at for size, at in zip(shape, key[2:], strict=True))
            ]

        info = _member(file, "DataSetInfo")
        names = [f"Channel {index}" for index in range(counts[1])]
        channels = [_text(_member(info, name), "Name") if name in list(info) else "" for name in names]
        yield [Series("", "TCZYX", counts + shape, take, _pixel_size(image, shape), channels)]


def _member(group: Any, *names: str) -> Any:
    """What lies at a path, which may pass through no link: a link could lead to another file."""
    for name in names:
        link = group.get(name, getlink=True)
        if link is None:
            raise ValueError(f"it has no '{name}'")
        if not isinstance(link, h5py.HardLink):
            raise InputError(_OUTSIDE)
        group = group[name]
    return group


def _count(group: Any, prefix: str) -> int:
    return sum(name.startswith(prefix) for name in group)


def _voxels(data: Any, shape: tuple[int, ...]) -> Any:
    if data.is_virtual or data.external:
        raise InputError(_OUTSIDE)
    if any(stored < size for stored, size in zip(data.shape, shape, strict=True)):
        raise ValueError("it holds fewer voxels than it states")
    require_at_most(math.prod(data.chunks or ()), MAX_VOXELS, "voxels in a chunk", "save the image again in Imaris")
    settings = data.id.get_create_plist()
    if _LZ4 in (settings.get_filter(index)[0] for index in range(settings.get_nfilters())):
        import hdf5plugin  # noqa: F401 (importing it gives HDF5 the filter)
    return data


def _text(item: Any, name: str) -> str:
    """Imaris stores every attribute as an array of single characters."""
    value = item.attrs.get(name, "")
    if isinstance(value, np.ndarray | bytes):
        value = b"".join(np.atleast_1d(value).astype(bytes)).decode(errors="replace")
    return str(value).strip()


def _pixel_size(image: Any, shape: tuple[int, ...]) -> PixelSize:
    """The extents run to the outer edges of the outermost voxels."""
    ends = [(_text(image, f"ExtMin{axis}"), _text(image, f"ExtMax{axis}")) for axis in range(3)]
    if not all(low and high for low, high in ends):
        return None
    steps = [(float(high) - float(low)) / size for (low, high), size in zip(ends, shape[::-1], strict=True)]
    return calibration(*(length(step, _text(image, "Unit") or "um") for step in steps))
