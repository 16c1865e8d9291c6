"""Olympus OIR. oirfile needs Python 3.12, and reads all of a file's planes at once."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import oirfile

from shollkit.io.pixels.series import Key, Series, calibration, length
from shollkit.limits import MAX_IMAGE_BYTES, require_at_most


@contextmanager
def opened(path: Path) -> Iterator[list[Series]]:
    with _warnings_as_damage(), oirfile.OirFile(path) as file:
        if not file.sizes:
            raise ValueError("it holds no image")
        axes, coords = "".join(file.sizes), file.coords
        channels = [str(name) for name in coords.get("C", ())]
        if "L" in axes and "C" not in axes:
            axes, channels = axes.replace("L", "C"), [f"{nm:.0f} nm" for nm in coords.get("L", ())]
        scales, units = file.coord_scales, file.coord_units
        size = calibration(*(length(scales.get(axis), units.get(axis)) for axis in "XYZ"))

        @cache
        def whole() -> np.ndarray:
            require_at_most(
                math.prod(file.shape) * file.dtype.itemsize, MAX_IMAGE_BYTES, "bytes", "export a part of it"
            )
            return file.asarray()

        def take(key: Key) -> np.ndarray:
            pixels = whole()[key]
            # oirfile leaves a plane that is not in the file as zeros, which no detector gives.
            if "Z" in axes and pixels.any() and not pixels.any(axis=tuple(range(1, pixels.ndim))).all():
                raise ValueError("some of its planes are missing")
            return np.array(pixels)

        yield [Series("", axes, file.shape, take, size, channels)]


@contextmanager
def _warnings_as_damage() -> Iterator[None]:
    """oirfile only logs that a file or a plane is cut short, and pads it with zeros."""

    def refuse(record: logging.LogRecord) -> bool:
        if any(word in str(record.msg) for word in ("truncated", "incomplete")):
            raise ValueError("it is cut short")
        return True

    logging.getLogger("oirfile").addFilter(refuse)
    try:
        yield
    finally:
        logging.getLogger("oirfile").removeFilter(refuse)
