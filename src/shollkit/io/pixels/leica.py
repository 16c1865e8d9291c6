"""Leica LIF."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from shollkit.errors import InputError
from shollkit.io.pixels.series import Series, by_planes, calibration, length, split_along
from shollkit.io.xml import parse_xml
from shollkit.limits import MAX_TEXT_BYTES

_START = struct.Struct("<IIBI")  # a mark, a size, a mark, and the XML header's length in characters
_DIMENSION_IDS = {"1": "X", "2": "Y", "3": "Z"}
_WAVELENGTHS = "λΛ"


@contextmanager
def opened(path: Path) -> Iterator[list[Series]]:
    _require_self_contained(path)
    with liffile.LifFile(path) as file:
        images = [image for image in file.images if not image.is_flim and {"Y", "X"} <= set(image.dims)]
        if not images:
            raise ValueError("it holds no image")
        yield [series for image in images for series in split_along(_series(image), "M")]


def _require_self_contained(path: Path) -> None:
    """liffile also opens Leica's lists of other files, whatever their suffix, and expands entities."""
    with path.open("rb") as file:
        first, _, second, characters = _START.unpack(file.read(_START.size))
        if (first, second) != (0x70, 0x2A) or 2 * characters > MAX_TEXT_BYTES:
            raise InputError("this is not a Leica LIF file; in LAS X, save the project as one .lif")
        parse_xml([file.read(2 * characters).decode("utf-16-le")])


def _series(image: Any) -> Series:
    outer = image.dims[: -3 if image.dims[-1] == "S" else -2]  # a plane is Y and X, or Z and X in an XZY scan
    axes = "".join(name if len(name) == 1 and name != "Q" else "?" for name in image.dims)
    channels = [channel.get("LUTName", "") for channel in image.xml_element.iterfind("./Data/Image/*/Channels/*")]
    if sweep := next((name for name in _WAVELENGTHS if name in axes and "C" not in axes), None):
        axes, channels = axes.replace(sweep, "C"), [f"{metres * 1e9:.0f} nm" for metres in image.coords.get(sweep, ())]

    def plane(position: tuple[int, ...]) -> np.ndarray:
        return image.frame(**dict(zip(outer, position, strict=True)))

    steps = {}
    for dimension in image.xml_element.iterfind("./Data/Image/*/Dimensions/*"):
        # The length runs from the first pixel's centre to the last one's.
        if gaps := int(dimension.get("NumberOfElements", 1)) - 1:
            step = float(dimension.get("Length", 0)) / gaps
            steps[_DIMENSION_IDS.get(dimension.get("DimID"))] = length(step, dimension.get("Unit"))
    size = calibration(*map(steps.get, "XYZ"))
    return Series(image.name, axes, image.shape, by_planes(image.shape[: len(outer)], plane), size, channels)
