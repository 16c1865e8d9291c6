"""A copy that stopped early gives the whole image or a refusal, and never a part."""

from contextlib import suppress

import numpy as np
import PIL.Image
import pytest
import tifffile

from shollkit import read_image
from shollkit.errors import InputError
from tests.io.test_microscopes import czi

STACK = np.random.default_rng(0).integers(1, 255, (4, 48, 48), dtype=np.uint8)
GREY = {"photometric": "minisblack"}


def page_by_page(path):
    with tifffile.TiffWriter(path) as file:
        for plane in STACK:
            file.write(plane, compression="zlib")


WRITERS = {
    "plain.tif": lambda path: tifffile.imwrite(path, STACK, metadata=None, **GREY),
    "shaped.tif": lambda path: tifffile.imwrite(path, STACK, **GREY),
    "zlib.tif": lambda path: tifffile.imwrite(path, STACK, compression="zlib", **GREY),
    "lzw.tif": lambda path: tifffile.imwrite(path, STACK, compression="lzw", metadata=None, **GREY),
    "jpeg.tif": lambda path: tifffile.imwrite(path, STACK[0], compression="jpeg"),
    "tiled.tif": lambda path: tifffile.imwrite(path, STACK[0], tile=(16, 16), compression="jpeg"),
    "imagej.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True, metadata={"axes": "ZYX"}),
    "a.ome.tif": lambda path: tifffile.imwrite(path, STACK, metadata={"axes": "ZYX"}, **GREY),
    "appended.tif": page_by_page,
    "a.png": lambda path: PIL.Image.fromarray(STACK[0]).save(path),
    "a.jpg": lambda path: PIL.Image.fromarray(STACK[0]).save(path),
    "progressive.jpg": lambda path: PIL.Image.fromarray(STACK[0]).save(path, progressive=True),
    "a.czi": czi,
}


# Windows sets a copy's size first, so one that stops ends in zeros. In one raw plane, that looks like black.
@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_no_part_passes_for_the_whole(tmp_path, name, padded):
    WRITERS[name](path := tmp_path / name)
    choice = {"series": 2, "time": 1, "channel": 1} if name == "a.czi" else {}
    content, whole = path.read_bytes(), read_image(path, **choice).pixels
    for end in np.linspace(1, len(content) - 1, 40, dtype=int):
        path.write_bytes(content[:end].ljust(len(content) * padded, b"\0"))
        with suppress(InputError):
            assert np.array_equal(read_image(path, **choice).pixels, whole), f"cut at {end} of {len(content)}"


@pytest.mark.parametrize(
    ("per", "dots", "size"),
    [
        ("CENTIMETER", 20_000, (0.5, 0.5)),
        ("INCH", 50_800, (0.5, 0.5)),
        ("CENTIMETER", 2, (0.5, 0.5)),
        ("INCH", 300, None),
    ],
)
def test_microns_beside_tags_in_another_unit(tmp_path, per, dots, size):
    described = {"description": "ImageJ=1.53t\nunit=um\n", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", STACK[0], resolution=(dots, dots), resolutionunit=per, **described)
    assert read_image(tmp_path / "a.tif").pixel_size == size
