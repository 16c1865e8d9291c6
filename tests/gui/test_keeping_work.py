"""Nothing that a person did in the docks is lost without their saying so."""

import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QDialog

import shollkit
from tests.gui.cells import FORKED, FORKED_COUNTS, LEFT_TIP, SOMA_AT, UPPER_TIP, counts

ON_UPPER, ON_LEFT = (84, 38), (35, 50)


@pytest.fixture
def edited(user, forked_tiff, tmp_path):
    """The Trace dock, with a tracing over its image, less its upper branch."""
    shollkit.write_swc(FORKED, tmp_path / "forked.swc")
    dock = user.tab("Trace")
    user.drop(forked_tiff, tmp_path / "forked.swc")
    user.key("R")
    user.click(ON_UPPER)
    return dock


def test_closing_the_window_asks_about_unsaved_edits(user, edited):
    user.window.close()
    assert "forked tracing" in user.answer("Cancel")
    assert user.window.isVisible()
    user.key("Ctrl+Z")
    assert not user.session.unsaved.documents


def test_deleting_an_edited_layer_asks_and_can_put_it_back_or_save_it(user, edited, tmp_path):
    user.viewer.layers.remove("forked tracing")
    user.answer("Put it back")
    assert counts(user) == [2, 2, 2]
    user.viewer.layers.clear()
    user.answer("Save", choosing=tmp_path / "kept.swc")
    assert shollkit.profile(shollkit.read(tmp_path / "kept.swc")[0])["intersections"].tolist() == [2, 2, 2]


def test_a_saved_tracing_goes_without_a_question(user, edited, tmp_path):
    user.press(edited.save, choosing=tmp_path / "kept.swc")
    user.viewer.layers.clear()
    assert user.question() is None


def test_opening_another_study_asks_about_the_edits_to_this_one(user, tracings):
    user.drop(tracings)
    study = user.session.study
    study.add_column("scorer")
    user.session.study_edited()
    user.drop(tracings / "wildtype")
    user.answer("Save")
    user.wait()
    assert "scorer" in (tracings / "cells.csv").read_text()
    assert user.session.study is not study


@pytest.mark.parametrize(("answer", "after"), [("Cancel", [2, 2, 2]), ("Keep", [2, 2, 2]), ("Replace", FORKED_COUNTS)])
def test_tracing_again_replaces_edits_only_on_request(user, edited, answer, after):
    user.key("G")
    user.answer(answer)
    user.wait()
    assert (len(user.stage.document.cells), counts(user)) == (1, after)


def test_an_imported_tracing_its_history_and_the_points_follow_a_corrected_pixel_size(user, edited):
    points = user.viewer.add_points([[100, 100]], scale=(0.5, 0.5), units="um")
    user.type(edited.size_xy, "1")
    user.press(edited.set_size)
    user.press(edited.undo)
    assert user.stage.document.arbors[0].xyz.tolist() == (2 * FORKED.xyz).tolist()
    assert points.scale.tolist() == [1, 1]


@pytest.mark.parametrize("per_micron", [1, 2], ids=["in µm", "in pixels"])
def test_a_tracing_over_an_image_of_unknown_scale_ends_up_on_its_cell(user, forked_tiff, tmp_path, per_micron):
    user.viewer.add_image(tifffile.imread(forked_tiff))
    shollkit.write_swc(FORKED.scaled(np.full(3, per_micron)), tmp_path / "forked.swc")
    dock = user.tab("Trace")
    user.drop(tmp_path / "forked.swc")
    user.type(dock.size_xy, "0.5")
    user.press(dock.set_size)
    assert user.stage.document.arbors[0].xyz.tolist() == FORKED.xyz.tolist()
    user.notifications[:] = [text for text in user.notifications if "Inconsistent units" not in text]


def test_a_hand_tracing_has_a_thickness_counts_as_dendrite_and_keeps_no_stray_click(user, forked_tiff, tmp_path):
    dock = user.tab("Trace")
    user.drop(forked_tiff)
    for point in ((20, 20), SOMA_AT):
        user.key("W")
        user.wait()
        user.click(point)
    user.click(LEFT_TIP)
    user.key("W")
    user.wait()
    user.click((100, 90))
    user.press(dock.save, choosing=tmp_path / "drawn.swc")
    (drawn,) = shollkit.read(tmp_path / "drawn.swc")
    assert drawn.radius[0] == pytest.approx(4, abs=1)
    assert 0.3 < drawn.radius[1:].min() <= drawn.radius[1:].max() < 1.5
    assert shollkit.profile(drawn, neurites="dendrite")["intersections"].tolist() == [1, 1, 1]


def test_keys_are_napari_s_in_a_layer_of_the_user_s_own(user, edited):
    user.key("L")
    shapes = user.viewer.add_shapes(units="um")
    user.key("R")
    user.key("Ctrl+Z")
    assert (shapes.mode, edited.tools["Look"].native.isChecked(), counts(user)) == ("add_rectangle", True, [2, 2, 2])
    user.viewer.layers.selection.active = user.stage.tracing.layer
    user.key("Ctrl+Z")
    assert counts(user) == FORKED_COUNTS


def test_a_flag_and_a_message_go_with_the_edit_that_cures_them(user, tmp_path):
    frame = shollkit.arbor.Frame((91, 200), (1.0, 1.0))  # the upper tip lies on its last column
    flagged = shollkit.Arbor(
        FORKED.xyz, FORKED.parent, FORKED.kind, FORKED.radius, frame=frame, flags=("leaves the image",)
    )
    shollkit.write_swc(flagged, tmp_path / "flagged.swc")
    dock = user.tab("Trace")
    user.drop(tmp_path / "flagged.swc")
    assert "leaves the image" in dock.summary.text()
    user.key("J")
    user.click(ON_LEFT)
    user.click(UPPER_TIP)
    user.notifications.pop()
    user.settle()
    (message,) = [box for box in user.window.findChildren(QDialog) if box.isVisible() and "loop" in box.message.text()]
    user.key("R")
    user.click(ON_UPPER)
    user.settle(500)
    assert "leaves" not in dock.summary.text()
    assert message not in filter(QDialog.isVisible, user.window.findChildren(QDialog))


@pytest.mark.parametrize("content", ["flat image", "flat tracing", "stack"])
@pytest.mark.parametrize("first", ["3D", "Rings"])
def test_rings_in_the_3d_view(user, forked_tiff, tmp_path, content, first):
    shollkit.write_swc(FORKED, tmp_path / "forked.swc")
    if content == "stack":
        user.viewer.add_image(np.stack([tifffile.imread(forked_tiff)] * 3), scale=(2, 0.5, 0.5), units="um")
    user.drop(*[forked_tiff] * (content == "flat image"), tmp_path / "forked.swc")
    if first == "Rings":
        user.click_plot(user.tab("Rings").plot, 20, 1)
        user.tab("Trace")  # which hides the rings, with their slice of the 2D view
    user.viewer.dims.ndisplay = 3
    dock = user.tab("Rings")
    user.click_plot(dock.plot, 30, 1)
    user.hover(SOMA_AT)
    user.drag(np.array(SOMA_AT), np.array([52, 50]))
    user.press(dock.reset)
    user.viewer.dims.ndisplay = 2
    assert dock.counts.tolist() == FORKED_COUNTS
