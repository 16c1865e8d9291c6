"""Zeiss CZI: a directory of tiles, each at a position in x, y, z, channel, time and scene."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import czifile
import numpy as np
from imagecodecs import zstd_decode

from shollkit.errors import InputError
from shollkit.io.pixels.series import Key, Series, calibration, length
from shollkit.io.xml import parse_xml

_ZSTD_PLAIN, _ZSTD_WITH_HEADER = 5, 6
_SCENE, _SAMPLES = "S", "0"  # czifile's letters


@contextmanager
def opened(path: Path) -> Iterator[list[Series]]:
    with czifile.CziFile(str(path), multifile=False) as file:
        if any(tile.file_part for tile in file.subblock_directory):
            raise InputError("this CZI is split over several files, and the others are not opened; save it as one")
        metadata = parse_xml([file.metadata() or "<none/>"])
        distances = {item.get("Id"): item.findtext("Value") for item in metadata.iterfind("*/Scaling/Items/Distance")}
        size = calibration(*(length(distances.get(axis), "m") for axis in "XYZ"))
        dimensions = "*/Information/Image/Dimensions"
        channels = [channel.get("Name", "") for channel in metadata.iterfind(f"{dimensions}/Channels/Channel")]
        names = {scene.get("Index"): scene.get("Name", "") for scene in metadata.iterfind(f"{dimensions}/S/Scenes/*")}

        scenes: dict[int, list[Any]] = defaultdict(list)
        for tile in sorted(file.subblock_directory, key=lambda tile: tile.mosaic_index or 0):
            if tile.stored_shape == tile.shape:  # the others are a pyramid of smaller copies
                scenes[dict(zip(tile.axes, tile.start, strict=True)).get(_SCENE, 0)].append(tile)
        if not scenes:
            raise ValueError("it holds no image at full resolution")
        yield [_series(scenes[index], names.get(str(index), ""), size, channels) for index in sorted(scenes)]


def _series(tiles: list[Any], name: str, size: Any, channels: list[str]) -> Series:
    origin = np.min([tile.start for tile in tiles], axis=0)
    shape = tuple(map(int, np.max([np.add(tile.start, tile.shape) for tile in tiles], axis=0) - origin))
    axes = "".join(axis if axis in "TCZYX" else "S" if axis == _SAMPLES else "?" for axis in tiles[0].axes)
    return Series(name, axes, shape, partial(_take, tiles, origin, shape), size, channels)


def _take(tiles: list[Any], origin: np.ndarray, shape: tuple[int, ...], key: Key) -> np.ndarray:
    whole = [axis for axis, at in enumerate(key) if isinstance(at, slice)]
    pixels, planes = None, set()
    for tile in tiles:
        start = tile.start - origin
        inside = tuple(at if isinstance(at, slice) else at - first for at, first in zip(key, start, strict=True))
        if all(isinstance(at, slice) or 0 <= at < size for at, size in zip(inside, tile.shape, strict=True)):
            part = _decoded(tile)[inside]
            if pixels is None:
                pixels = np.zeros([shape[axis] for axis in whole], part.dtype)
            pixels[tuple(slice(start[axis], start[axis] + tile.shape[axis]) for axis in whole)] = part
            z = tile.axes.find("Z")
            planes |= set(range(start[z], start[z] + tile.shape[z])) if z >= 0 else {0}
    if pixels is None or len(planes) < dict(zip(tiles[0].axes, shape, strict=True)).get("Z", 1):
        raise ValueError("some of its planes are missing")
    return pixels


def _decoded(tile: Any) -> np.ndarray:
    """czifile predates the Zstandard compression that ZEN now uses."""
    if tile.compression not in (_ZSTD_PLAIN, _ZSTD_WITH_HEADER):
        return tile.data_segment().data()
    stored, dtype = tile.data_segment().data(raw=True), np.dtype(tile.dtype).base
    header = stored[: stored[0]] if tile.compression == _ZSTD_WITH_HEADER else b""
    size = math.prod(tile.shape) * dtype.itemsize
    raw = np.frombuffer(zstd_decode(stored[len(header) :], out=size), np.uint8)
    if header[1:3] == b"\x01\x01":  # all the low bytes come first, then all the high bytes
        raw = np.ascontiguousarray(raw.reshape(2, -1).T)
    pixels = raw.view(dtype).reshape(tile.shape)
    return pixels[..., [2, 1, 0, 3][: tile.shape[-1]]] if tile.shape[-1] > 2 else pixels
