from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import shollkit
from shollkit import Arbor, InputError
from shollkit.arbor import Frame

seeds = st.integers(0, 2**32 - 1)


def cell(*nodes, soma_radius=1.0):
    """From (type, x, y, z, parent index) rows."""
    rows = np.array(nodes, float)
    return Arbor(rows[:, 1:4], rows[:, 4], rows[:, 0], np.where(rows[:, 0] == 1, soma_radius, 0.5))


def path(*points):
    """A soma at the origin, and one dendrite through the x, y points."""
    return cell((1, 0, 0, 0, -1), *[(3, x, y, 0, index) for index, (x, y) in enumerate(points)])


def counts(arbor, **settings):
    return shollkit.profile(arbor, **settings)["intersections"].tolist()


def random_cell(seed, nodes=40):
    """Long edges between random points, so that many cut a sphere twice."""
    rng = np.random.default_rng(seed)
    parent = np.array([-1, *(rng.integers(node) for node in range(1, nodes))])
    return Arbor(rng.normal(0, 25, (nodes, 3)), parent, np.where(parent < 0, 1, 3), np.ones(nodes))


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(35, 0)], [1, 1, 1]),
        ([(10, 0), (20, 0)], [1, 1]),
        ([(6, 8), (1, 1)], [2]),
        ([(0, 15), (0, 10), (5, 15)], [1]),
        ([(-12, 5), (12, 5)], [3]),
        ([(-12, 10), (12, 10)], [1]),
        ([(10 * (1 - 1e-10), 0)], [1]),
        ([(10 * (1 - 1e-8), 0)], []),
        ([(15, 0), (15, 0), (25, 0)], [1, 1]),
    ],
    ids=[
        "one edge through three rings",
        "a node and a tip on rings",
        "a touch from inside",
        "a touch from outside",
        "a chord",
        "a tangent",
        "within the tolerance",
        "just short",
        "an edge of no length",
    ],
)
def test_counting_rules(points, expected):
    assert counts(path(*points)) == expected
    assert len(shollkit.crossings(path(*points))) == sum(expected)


def test_a_fork_on_a_ring_counts_once():
    assert counts(cell((1, 0, 0, 0, -1), (3, 10, 0, 0, 0), (3, 22, 0, 0, 1), (3, 20, 9, 0, 1))) == [1, 2]


def test_the_soma_outline_gives_the_centre_and_is_not_counted():
    outline = [(1, 112, 0, 0, -1), (1, 100, 12, 0, 0), (1, 88, 0, 0, 1), (1, 100, -12, 0, 2)]
    assert counts(cell(*outline, (3, 131, 0, 0, 0))) == [0, 1, 1]


def test_projection_flattens_along_z():
    steep = cell((1, 0, 0, 0, -1), (3, 12, 0, 35, 0))
    assert counts(steep) == [1, 1, 1]
    assert counts(steep, project=True) == [1]


def test_start_and_end_narrow_the_same_grid():
    arbor = cell((1, 0, 0, 0, -1), (3, 75, 0, 0, 0), soma_radius=12)
    assert shollkit.profile(arbor, start=25, end=50)["radius"].tolist() == [30, 40, 50]
    assert shollkit.profile(arbor, start="soma", end=30)["radius"].tolist() == [20, 30]
    assert shollkit.profile(arbor, step=0.1, end=0.3)["radius"].tolist() == [0.1, 0.2, 0.3]


def test_neurite_types_narrow_the_count():
    arbor = cell((1, 0, 0, 0, -1), (2, 31, 0, 0, 0), (3, 0, 11, 0, 0), (4, 0, 0, 21, 0))
    assert counts(arbor, neurites=("Dendrites",)) == [2, 1]
    assert counts(arbor, neurites=("axon", "3")) == [2, 1, 1]
    assert counts(arbor, neurites="apical") == [1, 1]


def test_untyped_neurites_cannot_be_picked_by_type():
    with pytest.raises(InputError, match="set their types"):
        counts(cell((1, 0, 0, 0, -1), (0, 31, 0, 0, 0)), neurites=("basal",))


def test_counts_are_cut_from_where_a_neurite_leaves_the_side():
    arbor = cell((1, 24, 50, 5, -1), (3, 0, 50, 5, 0), (3, 70, 50, 5, 0), (3, 24, 62, 9, 0))
    curve = shollkit.profile(replace(arbor, frame=Frame((100, 100, 10), (1, 1, 1))))
    assert curve["cut"].tolist() == [False, False, True, True]


def test_a_chord_crosses_at_the_hand_calculated_points():
    found = shollkit.crossings(cell((3, -12, 6, 0, -1), (3, 12, 6, 0, 0)), center=(0, 0))
    assert sorted(found[["x", "y", "z"]].to_numpy().round(9).tolist()) == [[-8, 6, 0], [8, 6, 0]]


@pytest.mark.parametrize("settings", [{"step": 0}, {"step": 1e-9}, {"start": 30, "end": 20}, {"center": (1,)}])
def test_impossible_rings_are_refused(settings):
    with pytest.raises(InputError):
        counts(path((35, 0)), **settings)


@given(seeds)
def test_counts_equal_the_roots_of_each_edges_quadratic(seed):
    arbor = random_cell(seed)
    start, along = arbor.xyz[arbor.parent[1:]] - arbor.center, arbor.xyz[1:] - arbor.xyz[arbor.parent[1:]]
    a, b = (along**2).sum(axis=1), 2 * (start * along).sum(axis=1)
    for radius, found in shollkit.profile(arbor)[["radius", "intersections"]].to_numpy():
        root = np.emath.sqrt(b**2 - 4 * a * ((start**2).sum(axis=1) - radius**2))
        t = np.concatenate([(-b - root) / (2 * a), (-b + root) / (2 * a)])
        assert found == ((t.imag == 0) & (t.real > 0) & (t.real < 1)).sum()


@given(seeds)
def test_each_crossing_lies_on_its_sphere(seed):
    arbor = random_cell(seed)
    found = shollkit.crossings(arbor)
    assert np.allclose(np.linalg.norm(found[["x", "y", "z"]] - arbor.center, axis=1), found["radius"])
    assert found.groupby("radius").size().tolist() == counts(arbor)


@given(seeds)
def test_turning_and_moving_a_cell_changes_no_count(seed):
    arbor = random_cell(seed)
    elsewhere = Rotation.random(random_state=seed).apply(arbor.xyz.copy()) + 5000
    assert counts(replace(arbor, xyz=elsewhere)) == counts(arbor)


def test_a_large_cell_is_counted_whole():
    """200 straight stems of 400 nodes each, the last at 100 µm: every ring up to there is crossed 200 times."""
    stems, nodes = 200, 400
    directions = np.random.default_rng(0).normal(size=(stems, 1, 3))
    xyz = directions / np.linalg.norm(directions, axis=2, keepdims=True) * np.arange(1, nodes + 1)[:, None] / 4
    parent = np.append(-1, np.where(np.arange(stems * nodes) % nodes, np.arange(stems * nodes), 0))
    star = Arbor(np.vstack([(0, 0, 0), *xyz]), parent, np.where(parent < 0, 1, 3), np.ones(len(parent)))
    assert shollkit.profile(star, step=0.5)["intersections"].tolist() == [stems] * 200
    assert shollkit.profile(star, step=7.3)["intersections"].tolist() == [stems] * 13


# From the soma: an axon with a fork point (5) and an end point (6), and neurites of types 0, 7 and 4.
TYPED = shollkit.Arbor(
    np.array([[0, 0, 0], [11, 0, 0], [21, 0, 0], [31, 0, 0], [0, 11, 0], [0, -21, 0], [-11, 0, 0], [-41, 0, 0]]),
    np.array([-1, 0, 1, 2, 0, 0, 0, 6]),
    np.array([1, 2, 5, 6, 0, 7, 4, 6]),
    np.ones(8),
)


@pytest.mark.parametrize(
    ("neurites", "expected"),
    [
        ("dendrite", [3, 2, 1, 1]),
        ("basal,apical", [3, 2, 1, 1]),
        ("axon", [1, 1, 1]),
        ("apical", [1] * 4),
        ("7", [1, 1]),
    ],
)
def test_a_dendrite_is_any_neurite_that_is_not_axon(neurites, expected):
    assert shollkit.profile(TYPED, neurites=neurites)["intersections"].tolist() == expected


def test_untyped_and_custom_neurites_are_dendrite_length():
    metrics = shollkit.measure_cell(TYPED).metrics
    assert (metrics["dendrite_length"], metrics["axon_length"], metrics["dendrites"]) == (11 + 21 + 41, 31, 3)


def test_a_surface_is_not_given_for_a_cell_that_partly_lacks_thickness():
    partly = replace(TYPED, radius=np.array([1, 1, 1, 1, 1, 0, 1, 1]))
    assert np.isnan(shollkit.measure_cell(partly).metrics["total_surface"])
