"""PNG and JPEG."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import JpegImagePlugin, PngImagePlugin

from shollkit.io.pixels.colors import through_palette
from shollkit.io.pixels.series import Key, Series, from_dots

_MICRONS_PER_INCH = 25_400.0
_PNG_END, _JPEG_END = b"IEND", b"\xff\xd9"


@contextmanager
def opened(path: Path) -> Iterator[list[Series]]:
    # Opened by class, since Image.open would refuse a large mosaic by a limit of its own.
    with path.open("rb") as file:
        is_png = file.read(4) == b"\x89PNG"
    with (PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile)(path) as picture:
        samples = 3 if picture.mode == "CMYK" else len(picture.getbands())
        shape = (picture.height, picture.width, samples)[: 2 + (samples > 1)]
        per_x, per_y = map(float, picture.info.get("dpi", (0, 0)))

        start = picture.fp.tell() if picture.fp else 0

        def take(key: Key) -> np.ndarray:
            # Pillow makes up the rest of a file that ends in zeros, and of any if another library has told it to.
            if path.read_bytes().find(_PNG_END if is_png else _JPEG_END, start) < 0:
                raise ValueError("it is cut short")
            return np.array(picture.convert("RGB") if picture.mode == "CMYK" else picture)[key]

        series = Series("", "YXS"[: len(shape)], shape, take, from_dots(per_x, per_y, _MICRONS_PER_INCH))
        if picture.mode == "P" and picture.palette:
            series = through_palette(series, np.array(list(picture.palette.palette)).reshape(-1, 3))
        yield [series]
