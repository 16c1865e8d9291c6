"""Olympus FluoView's OIB, and OIF with its folder: a TIFF for each plane, and a file of settings."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import oiffile
import tifffile

from shollkit.errors import InputError
from shollkit.io.pixels.series import Series, by_planes, calibration, length

# As in s_C001Z003.tif. The reference images beside them end in -R001.
_PLANE = re.compile(r"(?i)(?:^|[\\/])[^\\/]*_((?:[A-Z]\d+)+)\.tif$")


@contextmanager
def opened(path: Path) -> Iterator[list[Series]]:
    folder = path.with_name(f"{path.name}.files")
    if path.suffix.lower() == ".oif" and not folder.is_dir():
        raise InputError(f"its planes are in the folder {folder.name}, which is missing; copy that too")
    with oiffile.OifFile(path) as file:
        # oiffile takes brackets in a folder's name for a wildcard, and then finds no planes.
        names = file.filesystem.files() if file.is_oib else map(str, folder.iterdir())
        planes = {
            name: re.findall(r"([A-Z])(\d+)", found[1].upper()) for name in names if (found := _PLANE.search(name))
        }
        if not planes:
            raise ValueError("it holds no image")
        yield [_series(file, planes)]


def _series(file: Any, planes: dict[str, list[tuple[str, str]]]) -> Series:
    settings = file.mainfile
    axes = "".join(letter for letter, _ in max(planes.values(), key=len))
    at = {
        tuple(int(number) for _, number in position): name
        for name, position in planes.items()
        if "".join(letter for letter, _ in position) == axes
    }
    numbers = [sorted(set(along)) for along in zip(*at, strict=True)]
    counts = tuple(map(len, numbers))
    stated = {own.get("AxisCode"): own for name, own in settings.items() if re.fullmatch(r"Axis \d+ .* Common", name)}
    slices = counts[axes.index("Z")] if "Z" in axes else None
    if len(at) < math.prod(counts) or (slices and slices < int(stated.get("Z", {}).get("MaxSize", 0))):
        raise ValueError("some of its planes are missing")

    def plane(position: tuple[int, ...]) -> np.ndarray:
        name = at[tuple(along[index] for along, index in zip(numbers, position, strict=True))]
        with (
            file.open_file(name) if file.is_oib else Path(name).open("rb") as stored,
            tifffile.TiffFile(stored) as tiff,
        ):
            return tiff.pages.first.asarray()

    scan = file.axes[::-1][:2]  # XY, or XZ and XT for a scan along a line
    shape = (*counts, *(int(stated[axis]["MaxSize"]) for axis in scan[::-1]))
    image, z = settings["Reference Image Parameter"], stated.get("Z", {})
    x, y = (length(image.get(f"{side}ConvertValue"), image.get(f"{side}Unit", "um")) for side in ("Width", "Height"))
    size = calibration(x, y, length(z.get("Interval"), z.get("PixUnit"))) if scan == "XY" else None
    channels = [_dye(settings, number) for number in numbers[axes.index("C")]] if "C" in axes else []
    letters = "".join(axis if axis in "TCZYX" else "?" for axis in axes + scan[::-1])
    return Series("", letters, shape, by_planes(counts, plane), size, channels)


def _dye(settings: Any, number: int) -> str:
    channel = settings.get(f"Channel {number} Parameters", {})
    dye = str(channel.get("DyeName", ""))
    return dye if dye.casefold() not in ("", "none", "(null)") else str(channel.get("CH Name", ""))
