import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shollkit.arbor import Frame
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.measure.cell import measure_cell
from shollkit.settings.measures import Measures
from shollkit.settings.rings import Rings
from tests.measure.cells import cell_of, forked_cell


def profile_of(arbor, rings=None, image=None, **measures):
    return measure_cell(arbor, rings, Measures(**measures), image=image).profile


def test_by_default_a_profile_is_the_counts_up_to_the_last_ring_reached():
    assert {name: list(column) for name, column in profile_of(forked_cell()).items()} == {
        "radius": [10, 20],
        "intersections": [2, 2],
    }


def test_shells_hold_the_cable_forks_and_tips_inside_each_ring():
    profile = profile_of(forked_cell(), shells=("cable", "forks", "tips"))
    assert_array_equal(profile["radius"], [10, 20, 30])
    assert_array_equal(profile["intersections"], [2, 2, 0])
    assert_allclose(profile["cable"], [20, 32, 10])
    assert_array_equal(profile["forks"], [0, 2, 0])
    assert_array_equal(profile["tips"], [0, 2, 2])


def test_a_chord_leaves_its_middle_in_the_inner_shell():
    chord = cell_of((-12, 6, 0, -1, 3), (12, 6, 0, 0, 3))
    profile = measure_cell(chord, None, Measures(shells=("cable",)), center=(0, 0)).profile
    assert_allclose(profile["cable"], [16, 8])


def test_a_cone_is_cut_into_exact_slices():
    cone = cell_of((0, 0, 0, -1, 3, 3), (15, 0, 0, 0, 3, 0.75))  # its radius is 1.5 at the ring
    profile = profile_of(cone, shells=("surface", "volume"))
    assert_allclose(profile["volume"], np.pi / 3 * np.array([10 * (9 + 4.5 + 2.25), 5 * (2.25 + 1.125 + 0.5625)]))
    assert_allclose(profile["surface"], np.pi * np.array([4.5 * np.hypot(10, 1.5), 2.25 * np.hypot(5, 0.75)]))


def test_shells_keep_their_width_between_a_start_and_an_end():
    profile = profile_of(forked_cell(), Rings(step=5, start=8, end=10), shells=("cable",))
    assert_allclose([profile["radius"], profile["cable"]], [[10], [10]])


def test_a_cell_smaller_than_the_first_ring_keeps_its_cable():
    assert_allclose(profile_of(cell_of((0, 0, 0, -1, 1), (3, 0, 0, 0, 3)), shells=("cable",))["cable"], [3])


def test_counts_by_type_order_and_side():
    profile = profile_of(forked_cell(), Rings(step=7), split=("type", "order", "side"), orders=3)
    expected = {
        "axon": [1, 1, 1],
        "basal": [1, 3, 1],
        "apical": [0, 0, 0],
        "other": [0, 0, 0],
        "order_1": [2, 1, 1],
        "order_2": [0, 1, 1],
        "order_3_up": [0, 2, 0],
        "above": [1, 1, 1],
        "below": [1, 3, 1],
        "left": [0, 0, 0],
        "right": [2, 4, 2],
    }
    assert {part: list(profile[f"intersections_{part}"]) for part in expected} == expected


def test_path_distance_follows_a_neurite_that_turns_back():
    hairpin = cell_of((0, 0, 0, -1, 1), (15, 0, 0, 0, 3), (15, 2, 0, 1, 3), (1, 2, 0, 2, 3))
    assert_array_equal(profile_of(hairpin)["intersections"], [2])
    along = profile_of(hairpin, distance="path", shells=("cable",))
    assert_array_equal(along["intersections"], [1, 1, 1, 0])
    assert_allclose(along["cable"], [10, 10, 10, 1])


def test_scaled_radii_are_percentages_of_the_reach():
    profile = profile_of(forked_cell(), Rings(step=28), scale_to_reach=True)  # 7, 14 and 21 µm
    assert_array_equal([profile["radius"], profile["intersections"]], [[28, 56, 84], [2, 4, 2]])


def test_directions_run_clockwise_from_the_top_of_the_image():
    metrics = measure_cell(forked_cell(), None, Measures(sectors=4)).metrics  # two crossings up and two right
    assert [metrics[f"sector_{angle}"] for angle in (45, 135, 225, 315)] == [2, 2, 0, 0]
    assert metrics["preferred_direction"] == pytest.approx(45)
    assert metrics["direction_strength"] == pytest.approx(np.sqrt(0.5))
    assert metrics["orientation_strength"] == pytest.approx(0)


def test_a_bipolar_cell_has_an_orientation_but_no_direction():
    metrics = measure_cell(cell_of((0, 0, 0, -1, 1), (25, 0, 0, 0, 3), (-25, 0, 0, 0, 3))).metrics
    assert np.isnan(metrics["preferred_direction"])
    assert (metrics["preferred_orientation"], metrics["orientation_strength"]) == pytest.approx((90, 1))


def test_the_edge_of_the_image_does_not_give_a_cut_cell_a_direction():
    nodes = (15, 50, 0, -1, 1), (0, 50, 0, 0, 3), (80, 50, 0, 0, 3)
    cut = cell_of(*nodes, frame=Frame((100, 100), (1, 1)))
    measured = measure_cell(cut)
    assert (measured.cut_radius, measured.field_radius) == (15, 15.5)
    assert measured.metrics["direction_strength"] == pytest.approx(0)
    assert measure_cell(cut, None, Measures(scale_to_reach=True)).cut_radius == 0


@pytest.mark.parametrize("stack", [False, True])
def test_intensity_is_the_cells_own_signal_over_the_whole_shell(stack):
    pixels = np.zeros((3, 120, 120))
    pixels[1, 60, 60:90] = 100  # the neurite: 20 pixels in the first shell, 10 in the second
    pixels[1, 45, 55:65] = 900  # another cell
    image = Image(pixels, (0.5, 0.5, 2)) if stack else Image(pixels[1], (0.5, 0.5))
    cell = cell_of((30, 30, 2, -1, 1), (44.5, 30, 2, 0, 3))
    shell_pixels = 4 / 3 * np.pi * np.array([1000, 7000]) / 0.5 if stack else np.pi * np.array([100, 300]) / 0.25
    assert_allclose(profile_of(cell, image=image, shells=("intensity",))["intensity"], [2000, 1000] / shell_pixels)


def test_a_measure_that_the_file_cannot_give_is_refused():
    with pytest.raises(InputError, match="needs the cell's image"):
        profile_of(forked_cell(), shells=("intensity",))
    with pytest.raises(InputError, match="thickness"):
        profile_of(cell_of((0, 0, 0, -1, 1, 0), (9, 0, 0, 0, 3, 0)), shells=("volume",))


@pytest.mark.parametrize(
    "wrong", [{"shells": ("length",)}, {"shells": "cable"}, {"sectors": 1}, {"polynomial_degree": 0}, {"orders": 1}]
)
def test_wrong_settings_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Measures(**wrong)


@pytest.mark.parametrize("response", ["intersections", "tips", "intersections_apical", "intersections_order_4_up"])
def test_naming_a_response_is_enough_to_measure_it(response):
    assert response in measure_cell(forked_cell(), None, Measures().providing(response)).profile
