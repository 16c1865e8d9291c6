import math
from itertools import combinations, permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from statsmodels.stats.multitest import multipletests

from shollkit import analyze
from shollkit.stats.inference.corrections import adjust, fdr_level, simes
from shollkit.stats.inference.labelling import Labelling
from shollkit.stats.inference.random_field import count_resels, expected_peaks
from tests.stats.tables import by_hand, simulated


def test_the_published_table_of_q_values():
    # The mixed-model p values at 18 radii of Wilson et al. 2017 (J Neurosci Methods 279:33), Table 6.
    p = np.array([19, 52, 31, 86, 46, 18, 13, 8, 3, 7, 5, 4, 3, 1, 10, 18, 18, 16]) / 100
    q = np.array([24, 55, 37, 86, 52, 24, 24, 21, 18, 21, 18, 18, 18, 18, 22.5, 24, 24, 24]) / 100
    assert adjust(p, "bh") == pytest.approx(q, abs=0.005)


@given(
    st.lists(st.floats(0, 1), min_size=1, max_size=12),
    st.sampled_from([("bh", "fdr_bh"), ("by", "fdr_by"), ("holm", "holm"), ("bonferroni", "bonferroni")]),
)
def test_corrections_agree_with_statsmodels_and_skip_gaps(p, methods):
    q = adjust(np.array([np.nan, *p]), methods[0])
    assert np.isnan(q[0])
    with np.errstate(divide="ignore"):
        assert q[1:] == pytest.approx(multipletests(p, method=methods[1], is_sorted=False)[1])


def test_the_fdr_levels():
    assert list(fdr_level(np.array([0.01, 0.05, 0.07, 0.2, 0.3, np.nan]))) == pytest.approx(
        [0.05, 0.05, 0.1, 0.2, np.nan, np.nan], nan_ok=True
    )


def test_resels_measure_the_smoothing():
    smooth = ndimage.gaussian_filter1d(np.random.default_rng(0).normal(size=(400, 201)), 5, mode="wrap")
    assert count_resels(smooth) == pytest.approx(200 / (5 * math.sqrt(8 * math.log(2))), rel=0.03)


def test_the_random_field_formula_for_a_t_field():
    t, df, resels = 3.5, 9, 6
    one_tail = stats.t.sf(t, df) + resels * math.sqrt(4 * math.log(2)) / (2 * math.pi) * (1 + t**2 / df) ** (
        (1 - df) / 2
    )
    found = expected_peaks(np.array([2 * stats.t.sf(t, df)]), np.array([df]), resels)
    assert found[0] == pytest.approx(2 * one_tail)


def test_six_scans():
    # Nichols and Holmes 2002 (Hum Brain Mapp 15:1): of 20 labellings, the true one has the largest difference.
    scans = {"A": [103.00, 99.93, 99.76], "B": [90.48, 87.83, 96.06]}
    table = by_hand({name: {f"{name}{i}": [[x]] for i, x in enumerate(values)} for name, values in scans.items()})
    settings = {"reference": "B", "transform": "none", "correction": "max"}
    result = analyze(table, "group", alternative="greater", **settings)
    assert result.per_radius["estimate"][0] == pytest.approx(9.44, abs=0.005)
    assert result.per_radius["q"][0] == 1 / 20
    assert list(result.clusters.iloc[0][["labellings", "exact"]]) == [20, True]
    assert result.warnings == []
    assert analyze(table, "group", **settings).per_radius["q"][0] == 2 / 20
    assert analyze(table, "group", alternative="less", **settings).per_radius["q"][0] == 1


def normal_scores(test):
    return np.sign(test.statistic) * np.sqrt((test.df - 0.5) * np.log1p(test.statistic**2 / test.df))


def cluster_masses(z):
    parts = [ndimage.label(side > stats.norm.isf(0.025)) for side in (z, -z)]
    return [np.abs(z)[labels == i + 1].sum() for labels, count in parts for i in range(count)]


def assert_matches_enumeration(result, scores):
    """`scores` has a row for each labelling, and the true one first."""
    highest = np.abs(scores).max(axis=1)
    assert list(result.corrections["max"]) == pytest.approx([(highest >= z - 1e-9).mean() for z in np.abs(scores[0])])
    masses = [cluster_masses(z) for z in scores]
    heaviest = np.array([max(row, default=0) for row in masses])
    assert masses[0]
    found = result.clusters.query("test == 'cluster'").sort_values("mass")
    assert list(found["p"]) == pytest.approx([(heaviest >= mass - 1e-9).mean() for mass in sorted(masses[0])])
    assert result.clusters["p"].iloc[-1] == pytest.approx(np.mean([len(row) >= len(masses[0]) for row in masses]))


def curves_of(table, *keys):
    return np.log1p(table.pivot_table("intersections", list(keys), "radius", aggfunc="mean"))


def test_relabelling_animals_agrees_with_plain_enumeration():
    table = simulated((4, 4), ((1, 1),), effect=(0.9, 0.9, 0.2), seed=1).query("radius <= 80")
    table["intersections"] += np.random.default_rng(0).random(len(table))  # no ties
    curves = curves_of(table, "animal").to_numpy()
    chosen = [np.isin(range(8), first) for first in combinations(range(8), 4)]
    scores = [normal_scores(stats.ttest_ind(curves[~a], curves[a], equal_var=False)) for a in chosen]
    assert_matches_enumeration(analyze(table, "group"), np.array(scores))


def test_pairs_are_relabelled_inside_each_animal():
    table = simulated((7,), ((1, 1),), sides=2, side_effect=(0.5, 0.5, 0.2), seed=2).query("radius <= 80")
    curves = curves_of(table, "side", "animal")
    differences = (curves.loc["R"] - curves.loc["L"]).to_numpy()
    scores = [normal_scores(stats.ttest_1samp(differences * np.c_[list(s)], 0)) for s in product([1, -1], repeat=7)]
    assert_matches_enumeration(analyze(table, "side", within="side"), np.array(scores))


@pytest.mark.parametrize("number", [100, 10_000])
def test_labels_stay_inside_their_strata(number):
    result = analyze(simulated((6, 6), sexes=True, radii=3), ["group", "sex"], permutations=number)
    labelling = Labelling.of(result.layout, "group")
    labels = np.vstack(list(labelling.relabellings(result.settings, 64)))
    assert labelling.count == math.comb(6, 3) ** 2
    assert len(labels) == min(number, 400)
    assert len(np.unique(labels, axis=0)) > 0.8 * len(labels)
    assert (labels.reshape(-1, 2, 6).sum(axis=2) == 3).all()
    assert labelling.smallest_p(result.settings) == max(2 / 400, 1 / number)


def test_sampled_labellings_come_near_the_exact_p_and_repeat():
    table = simulated((7, 7), effect=(0.2, 0.2, 0.1), radii=6, seed=3)
    exact, sampled, again = (analyze(table, "group", permutations=n, correction="max") for n in (5000, 2000, 2000))
    assert [result.clusters["exact"][0] for result in (exact, sampled)] == [True, False]
    assert list(sampled.per_radius["q"]) == pytest.approx(exact.per_radius["q"], abs=0.04, nan_ok=True)
    assert sampled.per_radius.equals(again.per_radius)


def test_a_trend_is_relabelled_by_its_correlation():
    scores, counts = [1.0, 2.0, 4.0, 7.0, 8.0], [3.0, 9.0, 4.0, 12.0, 11.0]
    table = by_hand({"a": {f"m{i}": [[x]] for i, x in enumerate(counts)}}).assign(score=scores)
    r = np.abs([np.corrcoef(order, counts)[0, 1] for order in permutations(scores)])
    found = analyze(table, trend="score", transform="none", correction="max").per_radius["q"][0]
    assert found == pytest.approx((r >= r[0] - 1e-9).mean())


def test_simes_by_hand():
    p = np.array([[0.03, 0.02, 0.5], [0.01, np.nan, 0.9], [np.nan] * 3])
    assert simes(p) == pytest.approx([0.045, 0.02, np.nan], nan_ok=True)


def test_the_band_lies_between_the_interval_and_bonferronis():
    result = analyze(simulated((8, 8), radii=60), "group")
    tests, band = (table[result.per_radius["p"].notna()] for table in (result.per_radius, result.band))
    widths = (band["upper"] - band["estimate"]) / tests["se"]
    assert (widths > stats.t.isf(0.025, tests["df"])).all()
    assert (widths < stats.t.isf(0.025 / len(tests), tests["df"]) + 1e-9).all()
    one = analyze(simulated(radii=3).query("radius == 60"), "group")
    assert one.band["upper"][0] == pytest.approx(one.per_radius["upper"][0])
