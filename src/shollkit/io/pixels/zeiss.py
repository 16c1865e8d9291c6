"""Zeiss CZI: a directory of tiles, each at a position in x, y, z, channel, time and scene."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import czifile
import numpy as np
from imagecodecs import lzw_decode, zstd_decode

from shollkit.errors import InputError
from shollkit.io.pixels.series import Key, Series, calibration, length
from shollkit.io.xml import parse_xml

_LZW, _ZSTD_PLAIN, _ZSTD_WITH_HEADER = 2, 5, 6
# Python 3.11 can install no later release of czifile.
_IS_2019 = czifile.__version__.startswith("2019")


@dataclass(frozen=True)
class _Tile:
    axes: str
    start: tuple[int, ...]
    shape: tuple[int, ...]
    scene: int
    read: Callable[[], np.ndarray]


@contextmanager
def opened(path: Path) -> Iterator[list[Series]]:
    with czifile.CziFile(str(path), **({"multifile": False} if _IS_2019 else {})) as file:
        # The current release's own list leaves out the tiles in other files.
        entries = file.subblock_directory if _IS_2019 else _directory(file)
        if any(entry.file_part for entry in entries):
            raise InputError("this CZI is split over several files, and the others are not opened; save it as one")
        metadata = parse_xml([file.metadata() or "<none/>"])
        distances = {item.get("Id"): item.findtext("Value") for item in metadata.iterfind("*/Scaling/Items/Distance")}
        size = calibration(*(length(distances.get(axis), "m") for axis in "XYZ"))
        dimensions = "*/Information/Image/Dimensions"
        channels = [channel.get("Name", "") for channel in metadata.iterfind(f"{dimensions}/Channels/Channel")]
        names = {scene.get("Index"): scene.get("Name", "") for scene in metadata.iterfind(f"{dimensions}/S/Scenes/*")}

        scenes: dict[int, list[_Tile]] = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: entry.mosaic_index or 0):
            if entry.stored_shape == entry.shape:  # the others are a pyramid of smaller copies
                tile = _tile_of_2019(entry) if _IS_2019 else _tile(entry, file)
                scenes[tile.scene].append(tile)
        if not scenes:
            raise ValueError("it holds no image at full resolution")
        yield [_series(scenes[index], names.get(str(index), ""), size, channels) for index in sorted(scenes)]


def _directory(file: Any) -> Any:
    return czifile.CziSegment(file, file.header.directory_position).data().entries


def _tile(entry: Any, file: Any) -> _Tile:
    axes = "".join(axis if axis in "TCZYXS" else "?" for axis in entry.dims)
    return _Tile(
        axes, entry.start, entry.shape, max(entry.scene_index, 0), lambda: entry.read_segment_data(file).data()
    )


def _tile_of_2019(entry: Any) -> _Tile:
    """There, S is the scene and 0 the colours."""
    axes = "".join(axis if axis in "TCZYX" else "S" if axis == "0" else "?" for axis in entry.axes)
    scene = dict(zip(entry.axes, entry.start, strict=True)).get("S", 0)
    return _Tile(axes, entry.start, entry.shape, scene, partial(_decoded, entry))


def _series(tiles: list[_Tile], name: str, size: Any, channels: list[str]) -> Series:
    origin = np.min([tile.start for tile in tiles], axis=0)
    shape = tuple(map(int, np.max([np.add(tile.start, tile.shape) for tile in tiles], axis=0) - origin))
    return Series(name, tiles[0].axes, shape, partial(_take, tiles, origin, shape), size, channels)


def _take(tiles: list[_Tile], origin: np.ndarray, shape: tuple[int, ...], key: Key) -> np.ndarray:
    whole = [axis for axis, at in enumerate(key) if isinstance(at, slice)]
    pixels, planes = None, set()
    for tile in tiles:
        start = np.subtract(tile.start, origin)
        inside = tuple(at if isinstance(at, slice) else at - first for at, first in zip(key, start, strict=True))
        if all(isinstance(at, slice) or 0 <= at < size for at, size in zip(inside, tile.shape, strict=True)):
            part = tile.read()[inside]
            if pixels is None:
                pixels = np.zeros([shape[axis] for axis in whole], part.dtype)
            pixels[tuple(slice(start[axis], start[axis] + tile.shape[axis]) for axis in whole)] = part
            z = tile.axes.find("Z")
            planes |= set(range(start[z], start[z] + tile.shape[z])) if z >= 0 else {0}
    if pixels is None or len(planes) < dict(zip(tiles[0].axes, shape, strict=True)).get("Z", 1):
        raise ValueError("some of its planes are missing")
    return pixels


def _decoded(tile: Any) -> np.ndarray:
    """The release of 2019 predates Zstandard, and decodes LZW with a function that numpy no longer has."""
    if tile.compression not in (_LZW, _ZSTD_PLAIN, _ZSTD_WITH_HEADER):
        return tile.data_segment().data()
    stored, dtype = tile.data_segment().data(raw=True), np.dtype(tile.dtype).base
    header = stored[: stored[0]] if tile.compression == _ZSTD_WITH_HEADER else b""
    size = math.prod(tile.shape) * dtype.itemsize
    decode = lzw_decode if tile.compression == _LZW else zstd_decode
    raw = np.frombuffer(decode(stored[len(header) :], out=size), np.uint8)
    if header[1:3] == b"\x01\x01":  # all the low bytes come first, then all the high bytes
        raw = np.ascontiguousarray(raw.reshape(2, -1).T)
    pixels = raw.view(dtype).reshape(tile.shape)
    return pixels[..., [2, 1, 0, 3][: tile.shape[-1]]] if tile.shape[-1] > 2 else pixels
