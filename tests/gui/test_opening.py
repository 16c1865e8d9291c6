from pathlib import Path

import numpy as np
import pytest
import tifffile
from npe2 import PluginManifest

import shollkit
from shollkit.gui.opening import get_reader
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


def test_a_drop_asks_which_time_point_and_the_reader_says_which_it_shows(user, tmp_path):
    write_stack(path := tmp_path / "film.tif", (4, 20, 30), "TYX")
    user.drop(path)
    form = user.window.findChild(SettingsForm)
    assert "more than one time point" in form.message.text()
    user.type(form.controls["reading", "time"], "3")
    user.wait()
    np.testing.assert_array_equal(user.viewer.layers[0].data, tifffile.imread(path)[2])
    assert user.viewer.open(path, plugin="shollkit")[0].name == "film (time point 1 of 4)"


def test_another_image_starts_its_own_tracing_and_the_first_comes_back(user, forked_tiff, tmp_path):
    shollkit.write_swc(FORKED, tmp_path / "forked.swc")
    write_stack(tmp_path / "other.tif", (200, 240), "YX")
    user.drop(tmp_path / "forked.swc", forked_tiff)
    user.drop(tmp_path / "other.tif")
    assert not user.stage.document.cells
    user.choose(user.tab("Trace").image, "forked")
    assert counts(user) == FORKED_COUNTS


def test_a_damaged_file_gives_a_notification(user, tmp_path):
    (tmp_path / "broken.tif").write_bytes(b"II*\0 no image")
    user.drop(tmp_path / "broken.tif")
    assert "broken.tif" in user.notifications.pop()
    assert not user.viewer.layers


@pytest.mark.parametrize(("key", "dimensions"), [("neuron", 2), ("stack", 3)])
def test_the_samples_are_calibrated(user, key, dimensions):
    user.viewer.open_sample("shollkit", key)
    assert len(user.stage.image().spacing()) == dimensions
