"""TIFF, PNG, JPEG and folders of slices, and the choices that hold for every image format."""

import zipfile

import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from roifile import ROI_TYPE, ImagejRoi

from shollkit import read_image
from shollkit.errors import InputError
from shollkit.io.formats import source_files

RNG = np.random.default_rng(0)
DATA = RNG.integers(0, 256, (2, 5, 3, 6, 7), dtype=np.uint8)  # T, Z, C, Y, X
STACK, PLANE = DATA[0, :, 0], DATA[0, 0, 0]
GREY = {"photometric": "minisblack"}


def fiji(path, pixels, axes, size=0.5, unit="micron", colormap=None, **metadata):
    described = {"axes": axes, "unit": unit, **metadata}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / size, 1 / size), metadata=described, colormap=colormap)
    return path


@pytest.mark.parametrize("storage", [{}, {"compression": "zlib"}, {"truncate": True}, {"byteorder": ">"}])
def test_a_hyperstack_gives_the_chosen_planes(tmp_path, storage):
    described = {"axes": "TZCYX", "unit": "um", "spacing": 2.0}
    tifffile.imwrite(
        path := tmp_path / "a.tif", DATA.astype("u2"), imagej=True, resolution=(2, 4), metadata=described, **storage
    )
    image = read_image(path, time=2, channel=3, nuclear_channel="1")
    assert np.array_equal(image.pixels, DATA[1, :, 2])
    assert np.array_equal(image.nuclei, DATA[1, :, 0])
    assert (image.name, image.pixel_size) == ("a", (0.5, 0.25, 2.0))


@given(st.permutations("TZC"), st.integers(0, 1), st.integers(0, 2))
def test_ome_axes_come_from_the_metadata_in_any_order(tmp_path_factory, order, time, channel):
    path, names = tmp_path_factory.getbasetemp() / "order.ome.tif", ["DAPI", "GFP", "Iba1"]
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.25, "PhysicalSizeZ": 1.0}
    described = {"axes": "".join(order) + "YX", "Channel": {"Name": names}, **sizes}
    tifffile.imwrite(path, DATA.transpose(*map("TZC".index, order), 3, 4), metadata=described, **GREY)
    image = read_image(path, time=time + 1, channel=names[channel].lower())
    assert np.array_equal(image.pixels, DATA[time, :, channel])
    assert (image.name, image.pixel_size) == ("order", (0.25, 0.25, 1.0))


def test_series_are_chosen_by_name_or_number(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        file.write(PLANE, metadata={"Name": "overview", "PhysicalSizeX": 4.0})
        file.write(STACK, metadata={"Name": "cell", "axes": "ZYX", "PhysicalSizeX": 0.5})
    assert np.array_equal(read_image(path, series="Cell").pixels, STACK)
    assert read_image(path, series=1).pixel_size == (4.0, 4.0)
    with pytest.raises(InputError, match="1 overview, 2 cell"):
        read_image(path)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"time": 1}, "more than one channel"),
        ({"channel": 1}, "more than one time point"),
        ({"time": 1, "channel": 0}, "no single channel 0"),
        ({"time": 3, "channel": 1}, "no single time point 3"),
        ({"time": 1, "channel": "GFP"}, "no single channel 'GFP'"),
        ({"time": 1, "channel": 1, "nuclear_channel": 1}, "nuclear channel is the channel of the cells"),
    ],
)
def test_nothing_is_chosen_for_the_user(tmp_path, choice, message):
    with pytest.raises(InputError, match=message):
        read_image(fiji(tmp_path / "a.tif", DATA, "TZCYX"), **choice)


def test_unlabelled_pages_are_slices_without_a_z_step_until_the_user_names_the_axes(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, metadata=None)
    with pytest.raises(InputError, match="z step"):
        read_image(path, pixel_size=0.5).spacing()
    with pytest.raises(InputError, match="--axes"):
        read_image(path, channel=2)
    assert np.array_equal(read_image(path, axes="cyx", channel=2).pixels, STACK[1])
    tifffile.imwrite(path, DATA[0], **GREY)
    with pytest.raises(InputError, match="--axes"):
        read_image(path)
    assert np.array_equal(read_image(path, axes="ZCYX", channel=1).pixels, STACK)


def test_pages_appended_one_by_one_are_a_stack(tmp_path):
    for plane in STACK:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, STACK)


@pytest.mark.parametrize(
    ("written", "size"),
    [
        ({}, None),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (118.11, 118.11), "resolutionunit": "centimeter"}, None),
        ({"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}, (0.5, 0.5)),
        ({"imagej": True, "resolution": (300, 300), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "pixel"}}, None),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "\\u00B5m"}}, (1.0, 1.0)),
        ({"imagej": True, "resolution": (0.004, 0.004), "metadata": {"unit": "nm"}}, (0.25, 0.25)),
        ({"ome": True, "metadata": {"PhysicalSizeX": 1.0, "PhysicalSizeY": 1.0}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeXUnit": "pixel"}}, None),
    ],
)
def test_only_a_real_calibration_counts(tmp_path, written, size):
    tifffile.imwrite(tmp_path / "a.tif", PLANE, **written)
    assert read_image(tmp_path / "a.tif").pixel_size == size


def test_the_user_s_pixel_size_keeps_the_file_s_z_step(tmp_path):
    path = fiji(tmp_path / "a.tif", STACK, "ZYX", spacing=2.0)
    assert read_image(path, pixel_size=0.25).pixel_size == (0.25, 0.25, 2.0)
    assert read_image(path, shrinkage=(1, 1, 1.5)).pixel_size == (0.5, 0.5, 3.0)


def test_palettes_and_inverted_tables_are_applied(tmp_path):
    path, ramp, shuffled = tmp_path / "a.tif", np.arange(256, dtype=np.uint16), RNG.permutation(256).astype(np.uint16)
    tifffile.imwrite(path, PLANE, photometric="miniswhite")
    assert np.array_equal(read_image(path).pixels, 255 - PLANE)
    hi_lo = np.array([ramp, ramp, ramp])
    hi_lo[:, 0], hi_lo[:, 255] = (0, 0, 255), (255, 0, 0)
    for palette, shown in [
        ([shuffled] * 3, shuffled[PLANE]),
        ([255 - ramp] * 3, 255 - PLANE),
        ([0 * ramp, ramp, 0 * ramp], PLANE),
        (hi_lo, PLANE),
    ]:
        tifffile.imwrite(path, PLANE, colormap=np.array(palette) * 256)
        assert np.array_equal(read_image(path).pixels, shown)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_merge_of_stains_in_indexed_colour_needs_a_channel(tmp_path, name):
    indices = np.zeros((40, 40), np.uint8)
    indices[5:8], indices[20:30, 20:30] = 1, 2
    indexed = PIL.Image.fromarray(indices).convert("P")
    indexed.putpalette([0, 0, 0, 0, 200, 0, 0, 0, 250])
    indexed.save(tmp_path / name)
    with pytest.raises(InputError, match="different stains"):
        read_image(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name, channel="green").pixels, 200 * (indices == 1))


def test_png_and_jpeg(tmp_path):
    PIL.Image.fromarray(PLANE.astype(np.uint16) * 200).save(tmp_path / "deep.png", dpi=(96, 96))
    image = read_image(tmp_path / "deep.png")
    assert np.array_equal(image.pixels, PLANE.astype(np.uint16) * 200)
    assert image.pixel_size is None
    indexed = PIL.Image.fromarray(PLANE % 3).convert("P")
    indexed.putpalette([200, 200, 200, 0, 0, 0, 90, 90, 90])
    indexed.save(tmp_path / "indexed.png")
    assert np.array_equal(read_image(tmp_path / "indexed.png").pixels, np.array([200, 0, 90])[PLANE % 3])
    PIL.Image.fromarray(PLANE).save(tmp_path / "a.JPG", quality=100)
    assert np.abs(read_image(tmp_path / "a.JPG").pixels.astype(int) - PLANE).max() <= 2


def test_rgb_gives_one_stain_or_asks(tmp_path):
    def read(*colors, **choice):
        PIL.Image.fromarray(np.dstack(colors)).save(tmp_path / "a.png")
        return read_image(tmp_path / "a.png", **choice)

    cell, other, black = np.zeros((3, 20, 20), np.uint8)
    cell[5], other[:, 9] = 200, 200
    assert np.array_equal(read(cell, cell, cell, black + 255).pixels, cell)
    assert np.array_equal(read(black, cell, black).pixels, cell)
    assert np.array_equal(read(black, black, black, cell).pixels < 100, cell > 0)
    assert np.array_equal(read(other, cell, black, channel="green").pixels, cell)
    assert read(250 - cell // 2, 240 - cell, 230 - cell).rgb
    with pytest.raises(InputError, match=r"channel .*red, green"):
        read(other, cell, black)


def test_a_fiji_roi_marks_the_centre(tmp_path):
    point = ImagejRoi(roitype=ROI_TYPE.POINT, left=4, top=2, n_coordinates=1, integer_coordinates=np.array([[0, 0]]))
    line = ImagejRoi(roitype=ROI_TYPE.LINE, x1=3, y1=1, x2=6, y2=5, z_position=3)
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=1, top=2, right=4, bottom=5)
    path = tmp_path / "a.tif"
    assert read_image(fiji(path, PLANE, "YX", ROI=point.tobytes())).center == (2.0, 1.0)
    assert read_image(fiji(path, STACK, "ZYX", spacing=2.0, ROI=line.tobytes())).center == (1.5, 0.5, 4.0)
    assert read_image(fiji(path, PLANE, "YX", ROI=oval.tobytes(), Overlays=[line.tobytes()])).center is None
    oval.tofile(tmp_path / "a.roi")
    [outline] = read_image(path).outlines
    assert (*outline.mean(axis=0), *np.ptp(outline, axis=0)) == pytest.approx((1.0, 1.5, 1.5, 1.5))
    assert source_files(path) == [path, tmp_path / "a.roi"]


def test_a_folder_of_slices_is_read_in_the_order_of_their_numbers(tmp_path):
    for z, channel in np.ndindex(5, 2):
        fiji(tmp_path / f"cell2_z{z + 8}_ch0{channel}.tif", DATA[0, z, channel], "YX")
    (tmp_path / "._cell2_z8_ch00.tif").write_bytes(b"resource fork")
    image = read_image(tmp_path, channel=2)
    assert np.array_equal(image.pixels, DATA[0, :, 1])
    assert image.pixel_size == (0.5, 0.5)
    fiji(tmp_path / "cell2_z9_ch01.tif", PLANE[1:], "YX")
    with pytest.raises(InputError, match=r"cell2_z9_ch01\.tif: its size"):
        read_image(tmp_path, channel=2)
    for file in tmp_path.glob("*z9*"):
        file.unlink()
    with pytest.raises(InputError, match="gap"):
        read_image(tmp_path, channel=2)


def test_each_slice_is_shown_through_its_own_palette(tmp_path):
    for z, greys in enumerate([(0, 200), (200, 0)]):
        indexed = PIL.Image.fromarray(PLANE % 2).convert("P")
        indexed.putpalette(np.repeat(greys, 3).tolist())
        indexed.save(tmp_path / f"z{z}.png")
    assert np.array_equal(read_image(tmp_path).pixels, [PLANE % 2 * 200, 200 - PLANE % 2 * 200])


def test_a_zipped_tiff(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.tif.zip", "w") as archive:
        archive.write(fiji(tmp_path / "a.tif", STACK, "ZYX"), "a.tif")
    image = read_image(tmp_path / "a.tif.zip")
    assert image.name == "a"
    assert np.array_equal(image.pixels, STACK)


def test_ome_metadata_do_not_lead_to_another_file(tmp_path):
    tifffile.imwrite(tmp_path / "other.ome.tif", PLANE)
    tifffile.imwrite(path := tmp_path / "a.ome.tif", PLANE)
    elsewhere = '<TiffData FirstZ="1" IFD="0"><UUID FileName="other.ome.tif">urn:uuid:1</UUID></TiffData></Pixels>'
    tifffile.tiffcomment(
        path, tifffile.tiffcomment(path).replace('SizeZ="1"', 'SizeZ="2"').replace("</Pixels>", elsewhere)
    )
    with pytest.raises(InputError, match="other files are not opened"):
        read_image(path)


@pytest.mark.parametrize(
    "written", [{"imagej": True}, {"imagej": True, "compression": "zlib"}, {"ome": True}, {}, {"metadata": None}]
)
def test_a_stack_that_was_cut_short_is_refused(tmp_path, written):
    options = {"metadata": {"axes": "ZYX"}, **written}
    tifffile.imwrite(path := tmp_path / "a.tif", RNG.integers(0, 256, (10, 64, 64), dtype=np.uint8), **options)
    path.write_bytes(path.read_bytes()[:25_000])
    with pytest.raises(InputError, match=r"a\.tif"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".tif", ".png", ".jpg", ".czi", ".nd2", ".lif", ".ims", ".zarr", ".bmp"])
def test_a_file_that_is_no_image_is_refused(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(b"not an image at all")
    with pytest.raises(InputError, match=f"a{suffix}"):
        read_image(path)
