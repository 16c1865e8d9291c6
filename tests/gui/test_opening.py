from pathlib import Path

import numpy as np
import pytest
import tifffile
from npe2 import PluginManifest

import shollkit
from shollkit.gui.hooks import get_reader
from shollkit.gui.settings_form import SettingsForm
from shollkit.io.formats import IMAGE_SUFFIXES, RECONSTRUCTION_SUFFIXES
from tests.gui.cells import FORKED, FORKED_COUNTS, PIXEL_SIZE, SOMA_AT, counts


def write_stack(path, shape, axes):
    metadata = {"unit": "um", "spacing": 2.0, "axes": axes}
    pixels = np.random.default_rng(0).integers(0, 200, shape, np.uint8)
    tifffile.imwrite(path, pixels, imagej=True, resolution=(4, 4), metadata=metadata)


def test_the_manifest_lists_every_format_and_the_reader_declines_others(tmp_path):
    manifest = PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml")
    manifest.validate_imports()
    patterns = manifest.contributions.readers[0].filename_patterns
    assert sorted(patterns) == sorted(f"*{suffix}" for suffix in (*IMAGE_SUFFIXES, *RECONSTRUCTION_SUFFIXES))
    assert [get_reader(path) for path in ("notes.pdf", str(tmp_path), ["a.tif", "b.tif"])] == [None] * 3


@pytest.mark.parametrize("order", [1, -1])
def test_an_image_and_its_tracing_are_in_register_in_either_order(user, forked_tiff, tmp_path, order):
    shollkit.write_swc(FORKED, tmp_path / "forked.swc")
    for path in [forked_tiff, tmp_path / "forked.swc"][::order]:
        user.viewer.open(path, plugin="shollkit")
    image, tracing = user.viewer.layers
    assert (image.scale.tolist(), str(image.units[0])) == ([PIXEL_SIZE] * 2, "micrometer")
    soma = tracing.data_to_world(tracing.data[0, 0])
    assert soma == pytest.approx(SOMA_AT)
    assert image.get_value(soma, world=True) > 3 * np.median(image.data)

    image.translate = (7, 0)
    assert tracing.data_to_world(tracing.data[0, 0]) == pytest.approx((57, 50))
    tracing.save(str(tmp_path / "saved.swc"), plugin="shollkit")
    np.testing.assert_array_equal(shollkit.read(tmp_path / "saved.swc")[0].xyz, FORKED.xyz)


def test_each_channel_is_a_layer_and_none_is_chosen_for_the_user(user, tmp_path):
    write_stack(tmp_path / "two.tif", (3, 2, 20, 30), "ZCYX")
    user.drop(tmp_path / "two.tif")
    assert [(layer.name, layer.scale.tolist()) for layer in user.viewer.layers] == [
        ("two channel 1", [2, 0.25, 0.25]),
        ("two channel 2", [2, 0.25, 0.25]),
    ]
    assert user.stage.image_layer is None
    user.choose(user.tab("Trace").image, "two channel 1")
    assert user.stage.image().shape == (3, 20, 30)


def test_a_drop_asks_which_series_and_the_reader_says_which_it_shows(user, tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "wells.ome.tif") as file:
        for level in range(4):
            file.write(np.full((20, 30), level, np.uint8))
    user.drop(path)
    form = user.window.findChild(SettingsForm)
    assert "more than one series" in form.message.text()
    user.type(form.controls["reading", "series"], "3")
    user.wait()
    np.testing.assert_array_equal(user.viewer.layers[0].data, np.full((20, 30), 2))
    assert user.viewer.open(path, plugin="shollkit")[0].name == "wells (series 1 of 4)"


def test_another_image_starts_its_own_tracing_and_the_first_comes_back(user, forked_tiff, tmp_path):
    shollkit.write_swc(FORKED, tmp_path / "forked.swc")
    write_stack(tmp_path / "other.tif", (200, 240), "YX")
    user.drop(tmp_path / "forked.swc", forked_tiff)
    user.drop(tmp_path / "other.tif")
    assert not user.stage.document.cells
    user.choose(user.tab("Trace").image, "forked")
    assert counts(user) == FORKED_COUNTS


def test_a_damaged_file_gives_a_notification(user, tmp_path):
    (tmp_path / "broken--1.tif").write_bytes(b"II*\0 no image")
    user.drop(tmp_path / "broken--1.tif")
    assert "broken--1.tif" in user.notifications.pop()
    assert not user.viewer.layers


@pytest.mark.parametrize(("key", "dimensions"), [("neuron", 2), ("stack", 3)])
def test_the_samples_are_calibrated(user, key, dimensions):
    user.viewer.open_sample("shollkit", key)
    assert len(user.stage.image().spacing()) == dimensions


def test_a_folder_of_pictures_is_a_stack_unless_it_is_meant_as_a_study(user, tmp_path):
    for number in (1, 2, 3):
        write_stack(tmp_path / f"cell{number}.tif", (20, 30), "YX")
    user.tab("Trace")
    user.drop(tmp_path)
    assert user.viewer.layers[0].data.shape == (3, 20, 30)

    user.tab("Study")
    user.drop(tmp_path)
    assert len(user.session.study.sheet) == 3

    user.session.study = None
    (tmp_path / "WT/mouse1").mkdir(parents=True)
    write_stack(tmp_path / "WT/mouse1/cell.tif", (20, 30), "YX")
    user.tab("Trace")
    user.drop(tmp_path)
    assert "WT/mouse1/cell.tif" in user.session.study.sheet["file"].tolist()


@pytest.mark.parametrize("part", [np.s_[50:, 20:], np.s_[::-1]], ids=["cropped", "flipped"])
def test_the_pixels_on_show_are_the_ones_traced(user, forked_tiff, part):
    user.drop(forked_tiff)
    (layer,) = user.viewer.layers
    layer.data = layer.data[part]
    np.testing.assert_array_equal(user.stage.image().pixels, tifffile.imread(forked_tiff)[part])


def test_giving_the_z_step_leaves_the_files_own_pixel_size_alone(user, tmp_path):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.103174, "PhysicalSizeY": 0.206348}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.zeros((5, 20, 30), np.uint8), metadata=metadata)
    dock = user.tab("Trace")
    user.drop(tmp_path / "a.ome.tif")
    user.type(dock.size_z, "2")
    user.press(dock.set_size)
    assert user.stage.image().pixel_size == (0.103174, 0.206348, 2)


def test_a_name_with_no_suffix_gets_one_and_replaces_nothing_unasked(user, tmp_path):
    shollkit.write_swc(FORKED, tmp_path / "forked.swc")
    dock = user.tab("Trace")
    user.drop(tmp_path / "forked.swc")
    user.press(dock.save, choosing=tmp_path / "copy")
    assert len(shollkit.read(tmp_path / "copy.swc")[0]) == len(FORKED)
    (tmp_path / "older.swc").write_text("kept")
    user.press(dock.save, choosing=tmp_path / "older")
    assert "older.swc exists already" in user.notifications.pop()
    assert (tmp_path / "older.swc").read_text() == "kept"
