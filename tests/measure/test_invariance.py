"""Moving, turning, scaling or subdividing a cell changes nothing that it should not."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from shollkit.arbor import SOMA, Arbor
from shollkit.measure.cell import measure_cell
from shollkit.measure.profiles import profile
from shollkit.settings.measures import Measures
from shollkit.settings.rings import Rings

SHELLS = ("cable", "surface", "volume", "forks", "tips")
# These are measured in the plane of the image.
PLANAR = (
    "hull_area",
    "hull_perimeter",
    "direction",
    "orientation",
    "harmonic",
    "sector",
    "above",
    "below",
    "left",
    "right",
)

seeds = st.integers(0, 2**32 - 1)
settings = st.builds(
    Measures,
    shells=st.just(SHELLS),
    split=st.just(("type", "order", "side")),
    sectors=st.just(12),
    distance=st.sampled_from(["straight", "path"]),
    scale_to_reach=st.booleans(),
)


def random_cell(rng):
    """Long edges in any direction, so that chords and edges across several rings are common."""
    size = rng.integers(5, 60)
    parent = np.array([-1, *(rng.integers(max(0, node - 4), node) for node in range(1, size))])
    xyz = np.zeros((size, 3))
    for node in range(1, size):
        xyz[node] = xyz[parent[node]] + rng.normal(0, 12, 3)
    return Arbor(xyz, parent, np.append(SOMA, rng.integers(2, 6, size - 1)), rng.uniform(0.2, 2, size))


def subdivided(cell, rng):
    child = cell.edges
    parent, share = cell.parent[child], rng.uniform(0.05, 0.95, len(child))
    start_radius = np.where(cell.kind[parent] == SOMA, cell.radius[child], cell.radius[parent])
    links = cell.parent.copy()
    links[child] = len(cell) + np.arange(len(child))
    return Arbor.from_links(
        np.vstack([cell.xyz, cell.xyz[parent] + share[:, None] * (cell.xyz[child] - cell.xyz[parent])]),
        np.append(links, parent),
        np.append(cell.kind, cell.kind[child]),
        np.append(cell.radius, start_radius + share * (cell.radius[child] - start_radius)),
    )


def assert_same(first, second, measures, but=()):
    one, other = (measure_cell(cell, Rings(step=7), measures) for cell in (first, second))
    expected = one.profile | one.metrics
    for name, value in (other.profile | other.metrics).items():
        if not any(word in name for word in but):
            assert_allclose(value, expected[name], rtol=1e-6, atol=1e-6, err_msg=name)


@given(seeds, settings)
def test_moving_changes_nothing(seed, measures):
    rng = np.random.default_rng(seed)
    cell = random_cell(rng)
    assert_same(cell, replace(cell, xyz=cell.xyz + rng.normal(0, 2000, 3)), measures)


@given(seeds, settings)
def test_subdividing_changes_nothing(seed, measures):
    rng = np.random.default_rng(seed)
    cell = random_cell(rng)
    assert_same(cell, subdivided(cell, rng), measures)


@given(seeds, settings)
def test_turning_changes_only_what_is_measured_in_the_image_plane(seed, measures):
    rng = np.random.default_rng(seed)
    cell = random_cell(rng)
    assert_same(
        cell, replace(cell, xyz=Rotation.from_quat(rng.normal(size=4)).apply(cell.xyz.copy())), measures, PLANAR
    )


@given(seeds, st.floats(0, 360))
def test_turning_in_the_image_plane_turns_the_preferred_direction(seed, degrees):
    cell = random_cell(np.random.default_rng(seed))
    turned = replace(cell, xyz=Rotation.from_euler("z", degrees, degrees=True).apply(cell.xyz.copy()))
    before, after = (measure_cell(one, Rings(step=3)).metrics for one in (cell, turned))
    for name in ("direction_strength", "orientation_strength", "hull_area"):
        assert after[name] == pytest.approx(before[name])
    turn = after["preferred_direction"] - before["preferred_direction"]
    assert (turn - degrees + 180) % 360 == pytest.approx(180)


@given(seeds, st.floats(0.1, 10))
def test_a_profile_scaled_to_reach_ignores_the_cells_size(seed, factor):
    cell = random_cell(np.random.default_rng(seed))
    small, large = (
        measure_cell(replace(cell, xyz=cell.xyz * size), None, Measures(scale_to_reach=True)) for size in (1, factor)
    )
    assert list(small.profile["radius"]) == list(range(10, 101, 10))
    assert list(small.profile["intersections"]) == list(large.profile["intersections"])


@given(seeds, settings, st.floats(0.5, 40), st.booleans())
def test_shells_and_parts_add_up_to_the_whole(seed, measures, step, project):
    measured = measure_cell(random_cell(np.random.default_rng(seed)), Rings(step, project=project), measures)
    columns, metrics = measured.profile, measured.metrics
    for name in SHELLS:
        assert columns[name].sum() == pytest.approx(metrics["total_length" if name == "cable" else f"total_{name}"])
    types, orders = ("axon", "basal", "apical", "other"), ("order_1", "order_2", "order_3", "order_4_up")
    for parts in (types, orders, ("above", "below"), ("left", "right")):
        assert_allclose(sum(columns[f"intersections_{part}"] for part in parts), columns["intersections"])


@given(seeds)
def test_counts_are_those_of_profile_and_cable_is_that_of_dense_samples(seed):
    cell = random_cell(np.random.default_rng(seed))
    columns = measure_cell(cell, None, Measures(shells=("cable",))).profile
    assert list(columns["intersections"]) == [*profile(cell)["intersections"], 0]
    start, end = cell.xyz[cell.parent[1:]], cell.xyz[1:]
    points = start + (np.arange(2000)[:, None, None] + 0.5) / 2000 * (end - start)
    weights = np.tile(np.linalg.norm(end - start, axis=1) / 2000, (2000, 1))
    sampled, _ = np.histogram(np.linalg.norm(points, axis=2), [0, *columns["radius"]], weights=weights)
    assert_allclose(columns["cable"], sampled, atol=0.2)
