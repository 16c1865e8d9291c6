import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from shollkit.measure.profile_measures import profile_measures
from shollkit.settings.measures import Measures

EXAMPLE = [2, 4, 6, 6, 3, 0]
profiles = st.lists(st.integers(0, 40), min_size=1, max_size=25)


def measured(counts, measures=None, **options):
    columns = profile_measures(10.0 * np.arange(1, len(counts) + 1), np.array([counts], float), measures, **options)
    return {name: column[0] for name, column in columns.items()}


def assert_measures(found, **expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=5e-5, nan_ok=True)


def test_the_numbers_of_snts_formulas_come_out():
    assert_measures(
        measured(EXAMPLE, Measures(trailing_zeros=True)),
        sum_intersections=21,
        mean_intersections=3.5,
        median_intersections=3.5,
        peak=6,
        peak_radius=35,
        intersecting_radii=5,
        enclosing_radius=50,
        centroid_radius=35,
        skewness=-0.3489,
        kurtosis=-0.8496,
        ramification_index=3,
        branching_index=6,
        decay_semilog_area=0.06608,
        decay_semilog_r2=0.9661,
        decay_loglog_area=1.5622,
        decay_loglog_r2=0.8724,
        determination_ratio=1.1074,
    )


def test_by_default_a_profile_ends_at_its_last_crossing():
    assert_measures(
        measured(EXAMPLE),
        mean_intersections=4.2,
        median_intersections=4,
        centroid_radius=30,
        weighted_radius=670 / 21,
        skewness=stats.skew(EXAMPLE[:5], bias=False),
        kurtosis=stats.kurtosis(EXAMPLE[:5], bias=False),
    )


@given(profiles, profiles)
def test_a_cell_is_measured_the_same_beside_any_other(counts, other):
    width = max(len(counts), len(other))
    both = np.array([row + [0] * (width - len(row)) for row in (counts, other)], float)
    together = {name: column[0] for name, column in profile_measures(10.0 * np.arange(1, width + 1), both).items()}
    assert together == pytest.approx(measured(counts), nan_ok=True, abs=1e-6)


def test_rings_past_the_cut_enter_only_the_enclosing_radius():
    found = measured([2, 4, 6, 9, 9, 1], up_to=30)
    assert found == pytest.approx(measured([2, 4, 6]) | {"enclosing_radius": 60}, nan_ok=True)


def test_rings_inside_the_start_are_not_zeros():
    assert_measures(measured([np.nan, 2, 4, 6]), mean_intersections=4, ramification_index=3, branching_index=6)


def test_the_ramification_index_uses_the_stems_of_the_tree():
    assert_measures(measured(EXAMPLE, stems=np.array([4])), ramification_index=1.5)


def test_the_enclosing_radius_takes_a_cutoff():
    assert_measures(measured(EXAMPLE, Measures(enclosing_cutoff=4)), enclosing_radius=40)


def test_a_parabola_gives_its_vertex_between_the_rings():
    counts = 30 - (np.arange(10, 90, 10) - 43.21) ** 2 / 100
    mean = 30 - (36.79**3 + 33.21**3) / 300 / 70
    assert_measures(
        measured(list(counts)), polynomial_degree=2, critical_radius=43.21, critical_value=30, polynomial_mean=mean
    )


@pytest.mark.parametrize("degree", [None, 1, 3, 6])
def test_polynomials_agree_with_numpy(degree):
    counts, radii = np.array([4, 9, 17, 22, 21, 23, 15, 11, 9, 4, 2, 1]), np.arange(10, 130, 10)
    fits = {
        tried: np.polynomial.Polynomial.fit(radii, counts, tried) for tried in ([degree] if degree else range(2, 9))
    }
    best = min(fits, key=lambda tried: ((fits[tried](radii) - counts) ** 2).sum() / (11 - tried))
    grid, curve = fits[best].linspace(200_001)
    found = measured(counts, Measures(polynomial_degree=degree))
    assert_measures(found, polynomial_degree=best, critical_value=curve.max())
    assert found["critical_radius"] == pytest.approx(grid[curve.argmax()], abs=0.01)


@pytest.mark.parametrize(
    ("normalizer", "size"),
    [
        ("area", lambda r: np.pi * r**2),
        ("perimeter", lambda r: 2 * np.pi * r),
        ("annulus", lambda r: 20 * np.pi * r),
        ("volume", lambda r: 4 / 3 * np.pi * r**3),
        ("surface", lambda r: 4 * np.pi * r**2),
        ("shell", lambda r: 4 / 3 * np.pi * (30 * r**2 + 250)),
    ],
)
def test_each_normaliser_recovers_a_planted_decay(normalizer, size):
    radii, settings = np.arange(10.0, 90, 10), Measures(normalizer=normalizer)
    semilog = {f"decay_semilog_{normalizer}": 0.07, "decay_semilog_intercept": -2, "decay_semilog_r2": 1}
    assert_measures(measured(size(radii) * np.exp(-2 - 0.07 * radii), settings), **semilog)
    assert_measures(measured(size(radii) * radii**-1.3, settings), **{f"decay_loglog_{normalizer}": 1.3})


def test_profiles_too_poor_to_measure_give_missing_values():
    assert_measures(measured([0, 0, 0]), sum_intersections=0, peak=0, peak_radius=np.nan, mean_intersections=np.nan)
    assert_measures(measured([3]), mean_intersections=3, skewness=np.nan, decay_loglog_area=np.nan)
    assert_measures(measured([2, 2, 2, 2]), polynomial_degree=0, critical_value=2, critical_radius=25, kurtosis=np.nan)
    assert_measures(measured([np.nan, np.nan]), sum_intersections=np.nan, branching_index=np.nan)
