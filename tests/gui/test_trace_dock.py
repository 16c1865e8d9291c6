import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QScrollBar

import shollkit
from scripts.synthetic import render
from scripts.user import LEFT, PLAIN, RIGHT
from shollkit.arbor import APICAL, AXON
from shollkit.gui import shapes
from tests.gui.cells import FORK, FORKED, FORKED_COUNTS, LEFT_TIP, LOWER_TIP, SOMA_AT, UPPER_TIP, cell, counts

ON_UPPER, ON_LEFT = (84, 38), (35, 50)


@pytest.fixture
def imported(user, tmp_path):
    """The Trace dock, with an imported tracing of two cells and no image."""
    shollkit.write_swc([FORKED, cell([(125, 10), (96, 24)], [-1, 0])], tmp_path / "two.swc")
    user.drop(tmp_path / "two.swc")
    return user.tab("Trace")


def pick_tool(user, key):
    user.key(key)
    user.wait()


def test_automatic_tracing_gives_the_command_s_cell(user, forked_tiff, command, tmp_path):
    dock = user.tab("Trace")
    user.drop(forked_tiff)
    user.press(dock.trace_all)
    user.wait()
    assert counts(user) == FORKED_COUNTS
    user.press(dock.save, choosing=tmp_path / "docks.swc")
    assert command("trace", forked_tiff, "-o", tmp_path).returncode == 0
    assert (tmp_path / "docks.swc").read_text() == (tmp_path / "forked.swc").read_text()


def test_a_click_on_a_soma_traces_its_cell_once(user, forked_tiff):
    user.tab("Trace")
    user.drop(forked_tiff)
    user.key("S")
    for _ in range(2):
        user.click(SOMA_AT)
        user.wait()
    assert len(user.stage.document.cells) == 1
    assert counts(user) == FORKED_COUNTS


def test_drawing_by_hand_with_a_preview(user, forked_tiff):
    user.tab("Trace")
    user.drop(forked_tiff)
    pick_tool(user, "D")
    user.click(SOMA_AT)
    user.hover(UPPER_TIP)
    preview = user.stage.preview.layer
    assert np.linalg.norm(preview.data[:, 0, ::-1] * preview.scale - FORK, axis=1).min() < 2
    assert len(user.stage.document.arbors[0]) == 1
    user.click(UPPER_TIP)
    user.key("Esc")
    # From the soma again: the stem that both tips share must not be traced twice.
    user.click(SOMA_AT)
    user.hover(LOWER_TIP)
    assert (preview.data[:, 0, 1] * preview.scale[1]).min() > FORK[0] - 3
    user.click(LOWER_TIP)
    user.click(LOWER_TIP, RIGHT)
    user.click(LEFT_TIP)
    assert counts(user) == FORKED_COUNTS
    assert user.stage.document.arbors[0].frame.pixels == (240, 200)


def test_a_drag_moves_the_view_and_edits_nothing(user, imported):
    user.key("R")
    before = user.viewer.scene.camera.center
    user.drag(np.array(ON_LEFT), np.array([45, 40]))
    assert user.viewer.scene.camera.center != before
    assert not user.stage.document.past


@pytest.mark.parametrize(("key", "after"), [("R", [2, 2, 2]), ("K", [2, 2, 3])])
def test_delete_and_trim_with_undo_and_redo(user, imported, key, after):
    user.key(key)
    user.hover(ON_UPPER)
    assert len(user.stage.preview.layer.data) == 1
    user.click(ON_UPPER)
    assert counts(user) == after
    user.key("Ctrl+Z")
    assert counts(user) == FORKED_COUNTS
    user.key("Ctrl+Shift+Z")
    assert counts(user) == after


@pytest.mark.parametrize("clicks", [[(20, 50), (44, 50)], [(44, 50), (20, 50)]])
def test_cut_and_join(user, imported, clicks):
    user.key("C")
    user.click(ON_LEFT)
    assert "1 loose piece" in imported.summary.text()
    user.key("J")
    for point in clicks:
        user.click(point)
    assert "loose" not in imported.summary.text()
    assert counts(user)[1:] == FORKED_COUNTS[1:]


def test_a_loop_is_refused_with_a_notification(user, imported):
    user.key("J")
    user.click(ON_LEFT)
    user.click(ON_UPPER)
    assert "would make a loop" in user.notifications.pop()
    assert counts(user) == FORKED_COUNTS


def test_reroot_and_set_type(user, imported):
    user.key("T")
    user.click(ON_LEFT)
    user.choose(imported.kind, "apical")
    user.click(ON_UPPER)
    assert user.stage.document.arbors[0].kind[[4, 2]].tolist() == [AXON, APICAL]
    user.key("O")
    user.click(ON_LEFT)
    assert user.stage.document.arbors[0].center[:2] == pytest.approx(ON_LEFT, abs=0.3)


def test_a_branch_moves_to_the_other_cell(user, imported):
    user.key("M")
    user.click(ON_UPPER)
    user.click((96, 24))
    assert (counts(user, 0), counts(user, 1)) == ([2, 2, 2], [1, 1, 1, 1])
    user.key("L")
    user.click(ON_LEFT)
    assert imported.summary.text().startswith("Cell 1 of 2")


AROUND_UPPER_TIP = [(85, 25), (93, 27), (94, 36), (85, 36)]


def test_a_lasso_deletes_the_branches_of_several_cells_in_one_step(user, imported):
    user.key("X")
    before = user.viewer.scene.camera.center
    user.loop((85, 18), (100, 18), (100, 36), (85, 36))
    assert (counts(user, 0), counts(user, 1), user.viewer.scene.camera.center) == ([2, 2, 2], [], before)
    user.key("Ctrl+Z")
    assert (counts(user, 0), counts(user, 1)) == (FORKED_COUNTS, [1, 1, 1])


def test_a_lasso_gives_branches_to_the_selected_cell(user, imported):
    user.key("V")
    user.click((110, 17))
    user.loop(*AROUND_UPPER_TIP)
    assert (counts(user, 0), counts(user, 1)) == ([2, 2, 2], [1, 1, 1, 1])  # the tip is 40.3 µm from that soma


def test_a_node_is_dragged_and_the_list_of_paths_follows(user, imported):
    assert sorted(imported.paths.rows.frame["length (µm)"]) == [15, 25, 25, 35]
    user.key("P")
    user.drag(np.array(LEFT_TIP), np.array([35, 50]))
    assert counts(user) == [2, 1, 2, 1]
    assert sorted(imported.paths.rows.frame["length (µm)"]) == pytest.approx([15, 15, 25, 25], abs=0.3)
    user.click_row(imported.paths, 0)
    assert user.stage.preview.layer.data[0, :, ::-1].tolist() == [[50, 50], [25, 0]]


def test_in_a_large_field_only_some_cells_are_drawn_whole_and_any_can_be_picked(user, imported, monkeypatch):
    monkeypatch.setattr(shapes, "_MOST_SEGMENTS", 1)
    user.stage.document.select(0)
    assert len(user.stage.tracing.layer.data) == 4 + 96 + 4  # four edges and a soma's circle, and one diamond
    user.click((110, 17))
    assert len(user.stage.tracing.layer.data) == 1 + 96 + 4


def test_side_views_show_the_depth_under_the_mouse(user):
    pixels = np.zeros((10, 100, 100), np.uint8)
    pixels[8, 48:53, 48:53] = 200
    user.viewer.add_image(pixels, scale=(2, 0.5, 0.5), units="um")
    views = user.tab("Trace").side_views
    user.tab("Side")
    for point, is_seen in (((24.4, 25), True), ((10, 10), False)):
        user.hover(point)
        picture = views.grab().toImage()
        high, low = (
            picture.pixelColor(views.width() // 4 + 2, int(share * views.height())).value() for share in (0.5, 0.85)
        )
        assert (high, low > 150) == (0, is_seen)
    user.tab("Paths")


@pytest.mark.parametrize("view", ["3D", "all planes", "one plane"])
def test_drawing_in_a_stack_finds_the_depth(user, view):
    sloping = cell([(10, 15, 4), (40, 25, 12), (60, 15, 16)], [-1, 0, 1])
    pixels = render(np.random.default_rng(0), [sloping], (12, 80, 140), (0.5, 0.5, 2.0), snr=12)
    user.viewer.add_image(pixels, scale=(2, 0.5, 0.5), units="um")
    dock = user.tab("Trace")
    if view == "3D":
        user.viewer.dims.ndisplay = 3
        user.viewer.scene.camera.angles = (10, 25, 20)
    elif view == "one plane":
        slider = next(filter(QScrollBar.isVisible, user.window.centralWidget().findChildren(QScrollBar)))
        at = slider.mapTo(user.window, QPoint(40, slider.height() // 2))
        QTest.mouseMove(user.window.windowHandle(), at)
        QTest.mouseClick(user.window.windowHandle(), LEFT, PLAIN, at)
        assert not dock.all_planes.value
    pick_tool(user, "D")
    for point in sloping.xyz[[0, 2]]:
        user.viewer.dims.set_point(0, point[2] if view == "one plane" else 0)
        user.click(point)
    drawn = user.stage.document.arbors[0].xyz
    assert drawn[-1] == pytest.approx(sloping.xyz[2], abs=2.5)
    assert np.linalg.norm(drawn - sloping.xyz[1], axis=1).min() < 2


def test_another_plugin_s_labels_in_nanometres_and_shifted(user, forked_tiff):
    mask = (tifffile.imread(forked_tiff) > 48).astype(np.uint8)
    user.viewer.add_labels(mask * 7, scale=(500, 500), translate=(20_000, 5_000), units="nm")
    user.tab("Trace")
    user.key("G")
    user.wait()
    assert counts(user) == FORKED_COUNTS
    stem = user.stage.tracing.layer
    assert stem.data_to_world(stem.data[0, 0]) == pytest.approx((70, 55), abs=1)


def test_a_pixel_size_is_asked_for_and_never_guessed(user, forked_tiff):
    layer = user.viewer.add_image(tifffile.imread(forked_tiff), scale=(2, 2))
    dock = user.tab("Trace")
    user.press(dock.trace_all)
    assert "states no pixel size" in user.notifications.pop()
    user.type(dock.size_xy, "0.5")
    user.press(dock.set_size)
    user.press(dock.trace_all)
    user.wait()
    assert (layer.scale.tolist(), counts(user)) == ([0.5, 0.5], FORKED_COUNTS)

    user.type(dock.size_xy, "1")
    user.press(dock.set_size)
    assert user.stage.document.arbors[0].center[:2] == pytest.approx((100, 100), abs=2)


def test_cancelling_a_tracing_and_deleting_its_layer_meanwhile(user, forked_tiff):
    dock = user.tab("Trace")
    user.drop(forked_tiff)
    user.key("G")
    user.session.jobs.cancel_all()
    user.wait(seconds=5)
    assert not user.stage.document.cells

    user.key("G")
    user.viewer.layers.clear()
    user.wait()
    assert ([layer.name for layer in user.viewer.layers], counts(user)) == (["forked tracing"], FORKED_COUNTS)
    assert not dock.trace_all.enabled
