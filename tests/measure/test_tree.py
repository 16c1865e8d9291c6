import numpy as np
import pytest

from shollkit.measure.cell import measure_cell
from shollkit.settings.measures import Measures
from shollkit.settings.rings import Rings
from tests.measure.cells import cell_of, forked_cell


def assert_measures(arbor, expected, rings=None, measures=None):
    metrics = measure_cell(arbor, rings, measures).metrics
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def test_a_forked_cell_by_hand():
    expected = {
        "total_length": 62,
        "dendrite_length": 37,
        "mean_dendrite_length": 37,
        "axon_length": 25,
        "basal_length": 37,
        "apical_length": 0,
        "total_surface": 2 * np.pi * 62,
        "total_volume": np.pi * 62,
        "stems": 2,
        "dendrites": 1,
        "total_tips": 4,
        "tips_per_dendrite": 3,
        "total_forks": 2,
        "branches": 6,
        "mean_branch_length": 62 / 6,
        "max_branch_order": 3,
        "mean_branch_order": (1 + 1 + 2 + 2 + 3 + 3) / 6,
        "strahler_order": 2,
        "tortuosity": 1,
        "max_distance": 25,
        "max_path_distance": 25,
        "hull_area": 25 * 25 / 2 + 25 * 9 / 2,
        "hull_perimeter": 25 + np.hypot(25, 25) + np.hypot(13, 9) + 15,
        "hull_volume": np.nan,
        "soma_radius": 4,
        "soma_area": 16 * np.pi,
    }
    assert_measures(forked_cell(), expected)


def test_only_the_chosen_neurites_are_measured():
    assert_measures(forked_cell(), {"total_length": 37, "stems": 1, "total_tips": 3}, Rings(neurites=("basal",)))
    no_dendrites = {"total_length": 25, "total_forks": 0, "mean_dendrite_length": np.nan}
    assert_measures(forked_cell(), no_dendrites, Rings(neurites=("axon",)))


def test_lengths_and_branches_by_order():
    expected = {"length_order_1": 37, "length_order_2_up": 25, "branches_order_1": 2, "branches_order_2_up": 4}
    assert_measures(forked_cell(), expected, measures=Measures(split=("order",), orders=2))


@pytest.mark.parametrize("levels", [1, 2, 3, 5])
def test_a_full_binary_tree_has_as_many_strahler_orders_as_levels(levels):
    nodes = [(0, 0, 0, -1, 1)] + [(node, node % 3, 0, node // 2, 3) for node in range(1, 2**levels)]
    expected = {"strahler_order": levels, "max_branch_order": levels, "total_tips": 2 ** (levels - 1)}
    assert_measures(cell_of(*nodes), expected)


def test_a_bent_branch_is_as_tortuous_as_its_detour():
    bent = cell_of((0, 0, 0, -1, 1), (3, 0, 0, 0, 3), (3, 4, 0, 1, 3))
    assert_measures(bent, {"tortuosity": 7 / 5, "max_distance": 5, "max_path_distance": 7})


def test_the_hull_of_three_axes_is_a_tetrahedron_until_it_is_flattened():
    axes = cell_of((0, 0, 0, -1, 1), (3, 0, 0, 0, 3), (0, 4, 0, 0, 3), (0, 0, 5, 0, 3))
    assert_measures(axes, {"hull_volume": 10, "hull_area": 6, "total_length": 12})
    assert_measures(axes, {"hull_volume": np.nan, "hull_area": 6, "total_length": 7}, Rings(project=True))


def test_a_soma_of_three_points_adds_no_length_stems_or_tips():
    cell = cell_of((0, 0, 0, -1, 1, 2), (0, 2, 0, 0, 1, 2), (0, -2, 0, 0, 1, 2), (9, 0, 0, 0, 3))
    assert_measures(cell, {"total_length": 9, "stems": 1, "total_tips": 1, "total_forks": 0})


def test_a_loose_piece_adds_length_but_no_stem():
    cell = cell_of((0, 0, 0, -1, 1), (9, 0, 0, 0, 3), (12, 0, 0, -1, 3), (17, 0, 0, 2, 3))
    assert_measures(cell, {"total_length": 14, "stems": 1, "max_path_distance": 17})


def test_a_tracing_that_starts_at_a_tip_is_measured_from_its_soma():
    cell = cell_of((20, 0, 0, -1, 3), (8, 0, 0, 0, 3), (0, 0, 0, 1, 1), (8, 6, 0, 1, 3), (-5, 0, 0, 2, 3))
    assert_measures(cell, {"stems": 2, "total_tips": 3, "total_forks": 1, "max_path_distance": 20})


def test_what_a_tracing_lacks_is_missing_and_not_zero():
    bare = cell_of((0, 0, 0, -1, 0, 0), (9, 0, 0, 0, 0, 0))
    assert_measures(bare, {"total_volume": np.nan, "soma_area": np.nan, "mean_dendrite_length": 9, "hull_area": np.nan})
    assert_measures(cell_of((0, 0, 0, -1, 1)), {"total_length": 0, "tortuosity": np.nan, "strahler_order": 0})
