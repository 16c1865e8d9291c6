from itertools import combinations

import numpy as np
import pytest

from shollkit import analyze
from tests.stats.tables import by_hand, simulated


def test_independent_components_find_the_sources_that_were_mixed():
    rng = np.random.default_rng(0)
    sources = np.array([[1, 2, 1, 0, 0, 0], [0, 1, 2, 2, 1, 0], [0, 0, 0, 1, 2, 2]], float)
    weights = rng.exponential(size=(2, 6, 100, 3))
    weights[1, ..., 2] += 1
    groups = {"ab"[g]: {f"m{g}{m}": weights[g, m] @ sources for m in range(6)} for g in range(2)}
    result = analyze(by_hand(groups), "group", transform="none")
    shapes = result.component_shapes.pivot_table("loading", "component", "radius").to_numpy()
    likeness = sources / np.linalg.norm(sources, axis=1, keepdims=True) @ shapes.T
    assert likeness.max(axis=1).min() > 0.97
    assert result.components["q"][likeness[2].argmax()] == 2 / 924


def test_partial_least_squares_of_two_groups_is_their_difference():
    result = analyze(simulated((4, 4), effect=(0, 0.3, 0), radii=9).query("radius < 130"), "group", transform="none")
    means = result.animal_means.pivot_table("mean", "animal", "radius").to_numpy()
    sides = [np.isin(range(8), chosen) for chosen in combinations(range(8), 4)]
    gaps = np.array([means[~first].mean(axis=0) - means[first].mean(axis=0) for first in sides])
    sizes = np.linalg.norm(gaps, axis=1)
    assert list(result.pls_saliences["salience"]) == pytest.approx(gaps[0] / sizes[0])
    assert result.pls["p"][0] == pytest.approx((sizes >= sizes[0] - 1e-9).mean())


def test_partial_least_squares_follows_a_score():
    table = simulated((12,), ((8, 8),), doses=(0, 1, 2, 3), dose_effect=(0.3, 0.3, 0), animal_sd=0.03)
    result = analyze(table, trend="dose")
    assert result.pls["p"][0] < 0.01
    assert (result.pls_saliences.query("radius < 100")["salience"] > 0).all()


def test_the_spectrum_finds_the_harmonic_that_differs():
    table, rng = simulated((5, 5), radii=3), np.random.default_rng(0)
    cells = table.drop_duplicates(["animal", "cell"])[["group", "animal", "cell"]]
    power = {f"harmonic_{k}": rng.normal(0.5 * (k == 2) * (cells["group"] == "b"), 0.05) for k in (1, 2, 3)}
    spectrum = analyze(table, "group", metrics=cells.assign(**power)).spectrum
    assert list(spectrum.query("q < 0.05")["harmonic"]) == [2]
    assert spectrum["mean_b"][1] == pytest.approx(0.5, abs=0.05)
    assert analyze(table, "group").spectrum.empty
