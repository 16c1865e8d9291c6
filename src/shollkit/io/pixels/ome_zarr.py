"""OME-Zarr, versions 0.4 and 0.5: one image, or the numbered series that bioformats2raw writes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from shollkit.errors import InputError
from shollkit.io.formats import natural_order
from shollkit.io.pixels.series import Series, calibration, length
from shollkit.limits import MAX_VOXELS, require_at_most

_TYPES = {"time": "T", "channel": "C"}
# Other codecs can unpickle, which would run code from the file.
_CODECS = {"blosc", "zstd", "zlib", "gzip", "lz4", "bz2", "lzma", "delta", "shuffle", "crc32", "crc32c", "bitround",
           "bytes", "transpose", "sharding_indexed"}  # fmt: skip


@contextmanager
def opened(folder: Path) -> Iterator[list[Series]]:
    _require_no_link_out(folder)
    groups = [_group(folder)]
    if "multiscales" not in _described(groups[0]):
        numbered = sorted((entry.name for entry in folder.iterdir() if entry.name.isdecimal()), key=natural_order)
        groups = (
            [_group(folder / name) for name in numbered] if "bioformats2raw.layout" in _described(groups[0]) else []
        )
    if not groups:
        raise InputError("this Zarr holds no OME image at its top; name the folder of one image, such as A/1/0")
    yield [_series(group) for group in groups]


def _require_no_link_out(folder: Path) -> None:
    inside = folder.resolve()
    if any(entry.is_symlink() and not entry.resolve().is_relative_to(inside) for entry in folder.rglob("*")):
        raise InputError("a link in the Zarr leads out of it, and is not followed; copy the data in its place")


def _group(folder: Path) -> zarr.Group:
    return zarr.open_group(zarr.storage.LocalStore(folder, read_only=True), mode="r", use_consolidated=False)


def _described(group: zarr.Group) -> dict[str, Any]:
    attributes: dict[str, Any] = group.attrs.asdict()
    return attributes.get("ome", attributes)


def _series(group: zarr.Group) -> Series:
    described = _described(group)
    multiscale = described["multiscales"][0]
    finest = multiscale["datasets"][0]
    array = _array(group, str(finest["path"]))
    # Before version 0.3 there were always five axes, and before 0.4 they had only names.
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in multiscale.get("axes", "tczyx")]
    letters = "".join(_TYPES.get(axis.get("type", "")) or _letter(axis["name"]) for axis in axes)
    if len(letters) != array.ndim:
        raise ValueError("its axes do not match its array")

    scale = np.ones(array.ndim)
    for step in (*finest.get("coordinateTransformations", ()), *multiscale.get("coordinateTransformations", ())):
        scale *= step.get("scale", 1)
    steps = {letter: length(by, axis.get("unit")) for letter, axis, by in zip(letters, axes, scale, strict=True)}
    channels = [str(channel.get("label", "")) for channel in described.get("omero", {}).get("channels", ())]
    size = calibration(*map(steps.get, "XYZ"))
    return Series(str(multiscale.get("name", "")), letters, array.shape, array.__getitem__, size, channels)


def _letter(name: str) -> str:
    return name.upper() if name.lower() in ("t", "c", "z", "y", "x") else "?"


def _array(group: zarr.Group, path: str) -> Any:
    if any(part in ("", ".", "..") or ":" in part for part in path.replace("\\", "/").split("/")):
        raise InputError("the Zarr's metadata lead out of it, and are not followed; export the image again")
    array: Any = group[path]
    require_at_most(math.prod(array.shards or array.chunks), MAX_VOXELS, "voxels in a chunk", "use smaller chunks")
    if unknown := set(_codec_names(array.metadata.to_dict())) - _CODECS:
        raise InputError(f"the Zarr codec '{min(unknown)}' is not supported; compress it with blosc, zstd or gzip")
    return array


def _codec_names(metadata: dict[str, Any]) -> Iterator[str]:
    listed = [*(metadata.get("filters") or ()), *metadata.get("codecs", ()), *metadata.get("index_codecs", ())]
    for codec in filter(None, [metadata.get("compressor"), *listed]):
        yield str(codec.get("id") or codec.get("name")).removeprefix("numcodecs.")
        yield from _codec_names(codec.get("configuration", {}))
