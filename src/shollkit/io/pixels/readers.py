"""Which module opens which image format. Each is imported, with its library, only when it is needed."""

from importlib import import_module
from pathlib import Path
from typing import Any

from shollkit.errors import InputError
from shollkit.io.files import require_file
from shollkit.io.formats import IMAGE_SUFFIXES, is_zarr, kind_of, way_to_convert

# The other suffixes are dialects of TIFF.
_MODULES = {
    ".png": "picture",
    ".jpg": "picture",
    ".jpeg": "picture",
    ".czi": "zeiss",
    ".nd2": "nikon",
    ".lif": "leica",
    ".oib": "olympus",
    ".oif": "olympus",
    ".oir": "olympus_raw",
    ".ims": "imaris",
}


def reader_of(path: Path) -> Any:
    if not path.is_dir():
        require_file(path)
    if way := way_to_convert(path.name):
        raise InputError(f"this format cannot be read; {way}")
    if kind_of(path) != "image":
        raise InputError(f"this is not an image format that can be read; save it as one of {', '.join(IMAGE_SUFFIXES)}")
    name = ("ome_zarr" if is_zarr(path) else "slices") if path.is_dir() else _MODULES.get(path.suffix.lower(), "tiff")
    return import_module(f"shollkit.io.pixels.{name}")
