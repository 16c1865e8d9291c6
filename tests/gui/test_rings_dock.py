import io

import numpy as np
import pandas as pd
import pytest
from qtpy.QtWidgets import QApplication

import shollkit
from shollkit.gui import shapes
from shollkit.study.study import open_study
from tests.gui.cells import FORKED, FORKED_COUNTS, SOMA_AT, cell


@pytest.fixture
def dock(user, tmp_path):
    shollkit.write_swc(FORKED, tmp_path / "forked.swc")
    user.drop(tmp_path / "forked.swc")
    return user.tab("Rings")


def plotted(dock):
    return dict(zip(*(axis.tolist() for axis in dock.plot.curve.get_data()), strict=True))


def crossing_radii(user, center=SOMA_AT):
    return sorted(np.linalg.norm(user.stage.crossings.layer.data[::2, 0, ::-1] - center, axis=1).round(6))


def test_rings_crossings_and_colours_show_the_counts(user, dock):
    assert plotted(dock) == dict(zip([10, 20, 30, 40], FORKED_COUNTS, strict=True))
    assert crossing_radii(user) == [10, 10, 20, 20, 30, 30, 30, 40]
    # The upper tip is nearest the ring with 1 crossing; the fork, at 25 µm, is between rings with more.
    colors = shapes.count_colors(np.array(FORKED_COUNTS))
    np.testing.assert_allclose(user.stage.tracing.layer.edge_color[1], colors[3], atol=1e-6)
    user.tab("Trace")
    assert not user.stage.rings.layer.visible


def test_a_dragged_centre_and_new_rings_give_the_command_s_counts(user, dock, command, tmp_path):
    view = user.viewer.scene.camera.center
    user.drag(np.array(SOMA_AT), np.array([62, 44]))
    assert dock.center[:2] == pytest.approx((62, 44), abs=0.4)
    assert user.viewer.scene.camera.center == view
    for control, value in ((dock.step, "4"), (dock.start, "8"), (dock.end, "40")):
        user.type(control, value)

    center = ",".join(map(str, dock.center))
    printed = command("profile", tmp_path / "forked.swc", "--step", 4, "--start", 8, "--end", 40, "--center", center)
    expected = pd.read_csv(io.StringIO(printed.stdout))
    assert plotted(dock) == dict(zip(expected["radius"], expected["intersections"], strict=True))
    user.press(dock.copy)
    assert QApplication.clipboard().text().splitlines()[1] == f"8.0\t{expected['intersections'][0]}"
    user.press(dock.keep)
    assert user.stage.document.arbors[0].center[:2] == pytest.approx((62, 44), abs=0.4)


def test_picking_a_radius_lights_up_its_crossings(user, dock):
    user.click_plot(dock.plot, 31, 2)
    assert dock.reading.text() == "3 intersections at 30 µm"
    assert crossing_radii(user) == [30, 30, 30]


def test_a_start_beyond_the_end_is_explained_in_place(user, dock):
    user.type(dock.end, "20")
    user.type(dock.start, "30")
    assert "lies beyond the end" in dock.reading.text()
    assert not plotted(dock)


def test_deleted_layers_come_back(user, dock):
    for name in ("rings", "crossings"):
        user.viewer.layers.remove(name)
    user.type(dock.step, "20")
    assert crossing_radii(user) == [20, 20, 40]


def test_spheres_in_3d_and_circles_when_flattened(user, tmp_path):
    shollkit.write_swc(cell([(0, 0, 0), (15, 0, 30)], [-1, 0]), tmp_path / "steep.swc")
    user.drop(tmp_path / "steep.swc")
    dock = user.tab("Rings")
    user.viewer.dims.ndisplay = 3
    assert plotted(dock) == {10: 1, 20: 1, 30: 1}
    assert user.stage.rings.layer.data[:, 0, 0].max() == pytest.approx(30)
    user.press(dock.project)
    assert plotted(dock) == {10: 1}


def test_the_rings_can_be_kept_for_the_study(user, dock, tracings):
    user.drop(tracings)
    user.tab("Rings")
    user.type(dock.step, "5")
    user.press(dock.use)
    assert open_study(tracings).settings.rings.step == 5
