import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtWidgets import QInputDialog

import shollkit
from tests.gui.cells import FORKED_COUNTS, SOMA_AT
from tests.study.test_marks import pixels
from tests.study.test_time_lapse import areas, write_movie

CALIBRATED = {"imagej": True, "resolution": (2, 2)}


@pytest.fixture
def pair(user, tmp_path):
    """The Image dock on two cells: the upper has the profile 2, 1, 1, and the lower 2, 2."""
    tifffile.imwrite(tmp_path / "pair.tif", pixels(), metadata={"unit": "um"}, **CALIBRATED)
    user.drop(tmp_path / "pair.tif")
    return user.tab("Image")


def analysed(user, dock):
    user.press(dock.analyse)
    user.wait()
    profiles = dock.results.measured.profiles
    return sorted(np.trim_zeros(rows["intersections"].tolist(), "b") for _, rows in profiles.groupby("cell"))


def test_from_a_dropped_image_to_an_exported_profile_in_two_buttons(user, forked_tiff, tmp_path):
    user.drop(forked_tiff)
    dock = user.viewer.window.dock_widgets["Image (shollkit)"]
    user.press(dock.analyse)
    user.wait()
    assert user.stage.rings.layer.visible
    for name in ("out.xlsx", "out.csv"):
        user.press(dock.export, choosing=tmp_path / name)
        user.wait()
    book = pd.read_excel(tmp_path / "out.xlsx", sheet_name=None, engine="calamine")
    assert (
        book["profiles"]["intersections"].tolist()
        == pd.read_csv(tmp_path / "out.csv")["intersections"].tolist()
        == FORKED_COUNTS
    )
    assert (
        book["measures"]["sum_intersections"].tolist()
        == pd.read_csv(tmp_path / "out measures.csv")["sum_intersections"].tolist()
        == [8]
    )


def test_the_channel_is_chosen_by_its_picture(user, tmp_path):
    channels = np.stack([np.random.default_rng(0).permutation(pixels().ravel()).reshape(200, 200), pixels()])
    tifffile.imwrite(tmp_path / "two.tif", channels, metadata={"unit": "um", "axes": "CYX"}, **CALIBRATED)
    user.drop(tmp_path / "two.tif")
    dock = user.tab("Image")
    assert "Click the channel" in dock.state.text()
    user.click_row(dock.channels, 1)
    assert [layer.visible for layer in user.viewer.layers] == [False, True]
    assert analysed(user, dock) == [[2, 1, 1], [2, 2]]


def test_the_pixel_size_comes_from_two_clicks_on_a_scale_bar(user, forked_tiff):
    layer = user.viewer.add_image(tifffile.imread(forked_tiff))
    dock = user.tab("Image")
    user.press(dock.scale_bar)
    assert "scale bar" in user.notifications.pop()
    user.click((20, 180))
    user.click((220, 180))
    box = dock.findChild(QInputDialog)
    box.setDoubleValue(100)
    user.key("Return", on=box)
    assert layer.scale == pytest.approx([0.5, 0.5], rel=0.01)
    user.notifications[:] = [text for text in user.notifications if "Inconsistent units" not in text]


def test_a_setting_is_tried_on_the_part_in_view_and_changes_nothing(user, pair):
    user.stage.look_at(np.array([[15, 20, 0], [65, 30, 0]]))
    user.tab("How")
    user.type(pair.tuning.numbers["min_branch"], "3")
    user.wait()
    preview = user.stage.preview.layer
    y, x = (preview.data[:, 0] * preview.scale).T
    assert (x.max(), np.median(y), y.max() < 60) == (pytest.approx(65, abs=3), pytest.approx(25, abs=1), True)
    assert not user.stage.document.cells


def test_points_shapes_and_labels_direct_the_tracing(user, pair):
    user.tab("Where")
    user.press(pair.where.draw["points"])
    user.click((74, 75))
    assert analysed(user, pair) == [[2, 2]]

    user.tab("Where")
    user.choose(pair.where.layers["points"], "none")
    area = np.zeros((100, 100), np.uint8)
    area[:50, :55] = 1
    user.viewer.add_labels(area, name="area", units="um")  # on another grid than the image's
    user.choose(pair.where.layers["inside"], "area")
    assert analysed(user, pair) == [[2, 1]]

    user.tab("Where")
    user.viewer.add_shapes([[15, 45], [35, 75]], shape_type="rectangle", name="debris", units="um")
    user.choose(pair.where.layers["blanks"], "debris")
    assert analysed(user, pair) == [[2]]


def test_limits_apply_at_once_and_a_click_on_the_plot_goes_to_that_cell_and_ring(user, pair):
    analysed(user, pair)
    user.click_plot(pair.plot, 20, 2)
    assert user.stage.document.cell.arbor.center[:2] == pytest.approx((74, 75), abs=2)
    assert len(user.stage.crossings.layer.data) == 2 * 2
    user.tab("Where")
    user.press(pair.where.skip_edge)
    user.wait()
    assert pair.state.text().startswith("1 cell, and 1 left out")
    user.type(pair.where.radius, "12")
    user.wait()
    assert pair.results.measured.metrics["max_distance"].tolist() == pytest.approx([12, 12])


def test_cells_go_out_as_layers_with_their_measures(user, forked_tiff):
    user.drop(forked_tiff)
    analysed(user, dock := user.tab("Image"))
    user.press(dock.as_layers)
    user.wait()
    labels, somata = user.viewer.layers["forked cells"], user.viewer.layers["forked somata"]
    assert [labels.get_value(at, world=True) for at in ((50, 50), (52, 52), (20, 20))] == [1, 1, 0]
    assert labels.data[98:103, 60].any()
    assert somata.data_to_world(somata.data[0]) == pytest.approx(SOMA_AT, abs=1)
    assert labels.features["stems"].tolist() == somata.features["stems"].tolist() == [2]


def test_an_image_joins_a_study_with_its_regions_and_edits(user, pair, tmp_path):
    user.tab("Where")
    for name, top in (("L2", 5), ("L5", 55)):
        user.type(pair.where.region_name, name)
        user.press(pair.where.draw["regions"])
        user.loop((5, top), (50, top), (95, top), (95, top + 40), (5, top + 40), (5, top + 3))
    analysed(user, pair)
    assert sorted(pair.results.measured.metrics["region"]) == ["L2", "L5"]
    user.viewer.layers.selection.active = user.stage.tracing.layer
    user.tab("Trace")
    user.key("R")
    user.click((55, 25))
    (tmp_path / "study").mkdir()
    user.press(user.tab("Image").add, choosing=tmp_path / "study")
    user.wait()
    metrics = shollkit.run(tmp_path / "study", tables_only=True).analysis.metrics
    assert metrics.set_index("region")["sum_intersections"].to_dict() == {"L2": 1, "L5": 4}
    assert not user.session.unsaved.documents


def test_another_plugins_pixels_join_a_study_as_a_tiff(user, tmp_path):
    user.viewer.add_image(pixels(), name="denoised", scale=(0.5, 0.5), units="um")
    user.press(user.tab("Image").add, choosing=tmp_path)
    user.wait()
    (file,) = pd.read_csv(tmp_path / "cells.csv")["file"]
    image = shollkit.read_image(tmp_path / file)
    assert (image.pixel_size, np.array_equal(image.pixels, pixels())) == ((0.5, 0.5), True)


def test_a_time_lapse_is_traced_whole_and_the_tracing_follows_the_slider(user, tmp_path):
    user.drop(write_movie(tmp_path / "movie.tif"))
    dock = user.tab("Image")
    analysed(user, dock)
    assert areas(dock.results.measured.profiles) == [[2, 3, 4], [3, 3, 3]]
    user.viewer.dims.set_point(0, 0)
    user.click((20, 36))
    name = dock.results.measured.name_of(user.stage.document)
    user.viewer.dims.set_point(0, 2)
    assert user.stage.document.cell.arbor.center[:2] == pytest.approx((20, 46), abs=1.5)
    assert dock.results.measured.name_of(user.stage.document) == name

    (tmp_path / "study").mkdir()
    user.press(dock.add, choosing=tmp_path / "study")
    user.wait()
    assert pd.read_csv(tmp_path / "study/cells.csv")[["frame", "time"]].to_numpy().tolist() == [[1, 1], [2, 2], [3, 3]]
    assert user.session.study.settings.design.repeated == ("time",)
