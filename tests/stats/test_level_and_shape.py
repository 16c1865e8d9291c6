import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from shollkit import analyze
from tests.stats.tables import by_hand, simulated, six_mice


@given(st.integers(0, 10_000), st.floats(0.05, 20))
@settings(max_examples=10)
def test_height_moves_the_level_by_its_logarithm_and_nothing_else(seed, factor):
    table = simulated((4, 6), seed=seed, radii=9)
    taller = table.assign(intersections=table["intersections"] * np.where(table["group"] == "b", factor, 1))
    before, after = (analyze(one, "group").overall.set_index("test") for one in (table, taller))
    assert after["estimate"]["level"] == pytest.approx(before["estimate"]["level"] + np.log(factor), abs=1e-4)
    assert after["se"]["level"] == pytest.approx(before["se"]["level"], rel=1e-3)
    assert after["p"]["shape"] == pytest.approx(before["p"]["shape"])


def test_with_one_cell_an_animal_the_level_is_the_t_test_of_logarithms():
    expected = stats.ttest_ind(np.log([21, 27, 22]), np.log([12, 12, 11]))
    row = analyze(six_mice().query("cell == 'c0'"), "group").overall.iloc[0]
    assert list(row[["ratio", "df", "p"]]) == pytest.approx([(21 * 27 * 22 / 1584) ** (1 / 3), 4, expected.pvalue])
    assert row["ratio_upper"] == pytest.approx(np.exp(expected.confidence_interval().high))


def test_an_animal_with_only_zeros_stays_in_the_ratio_of_means():
    # The animals' mean sums are 0, 15 and 14 in WT, and 18.5, 26 and 24 in KO.
    table, wt, ko = six_mice(), np.array([0, 15, 14]), np.array([18.5, 26, 24])
    table.loc[table["animal"] == "m1", "intersections"] = 0
    result = analyze(table, "group")
    se = np.sqrt(sum(own.var(ddof=1) / 3 / own.mean() ** 2 for own in (wt, ko)))
    assert list(result.overall.loc[0, ["ratio", "se", "df"]]) == pytest.approx([68.5 / 29, se, 4], rel=1e-4)
    assert result.procedure.level_method == "marginal"


def test_cells_with_no_area_stay_in_the_level_and_have_no_shape():
    full = simulated((5,), ((4, 4),), radii=6)
    empty = full.assign(cell=full["cell"] + "x", intersections=0)
    both = [full, full.assign(cell=full["cell"] + "x")]
    both += [half.assign(group="b", animal=half["animal"] + "b") for half in (full, empty)]
    result = analyze(pd.concat(both), "group")
    assert result.overall["ratio"][0] == pytest.approx(0.5, abs=0.005)
    assert result.overall["p"][1] == pytest.approx(1)
    assert result.procedure.empty_cells == 20


def test_a_group_of_zeros_has_no_ratio_and_spares_the_others():
    table = simulated((4, 4, 4), radii=6)
    table.loc[table["group"] == "c", "intersections"] = 0
    pairs = analyze(table, "group").pairwise.query("outcome == 'level'")
    assert list(pairs["p"]) == pytest.approx(
        [analyze(table.query("group != 'c'"), "group").overall["p"][0], np.nan, np.nan], nan_ok=True
    )
    assert analyze(table.query("group != 'b'"), "group").overall["note"][0] == "a group has only zeros"


def test_means_and_variances_that_chase_each_other_still_converge():
    areas = {
        "a": [
            [109, 82, 154, 6, 120, 99],
            [100, 4, 27, 160, 75, 158, 30],
            [8, 3, 71, 33, 22, 206, 59],
            [38, 133, 121, 128],
            [519],
        ],
        "b": [[142, 822, 383, 120, 39], [101, 41, 91, 260], [38], [199, 286, 247, 94, 145], [254, 227, 87]],
    }
    table = by_hand({g: {f"{g}{i}": [[x] for x in own] for i, own in enumerate(cells)} for g, cells in areas.items()})
    row = analyze(table, "group").overall.iloc[0]
    assert (row["note"], 1 < row["ratio"] < 2.5) == ("", True)


def test_shape_is_the_share_of_the_area_within_a_radius():
    result = analyze(six_mice(), "group")
    shares = result.counts.cumsum(axis=1) / result.counts.sum(axis=1, keepdims=True)
    is_ko = (result.cells["group"] == "KO").to_numpy()
    assert list(result.shape["radius"]) == [10, 20]
    assert list(result.shape["estimate"]) == pytest.approx((shares[is_ko].mean(0) - shares[~is_ko].mean(0))[:2])
    assert result.overall["p"][1] == pytest.approx(result.shape["q"].min())


def test_identical_cells_in_each_animal_give_the_test_of_the_animals():
    one_each = six_mice().query("cell == 'c0'")
    twice = pd.concat([one_each, one_each.assign(cell="c1"), one_each.head(3).assign(cell="c2")])
    for name in ("per_radius", "overall"):
        expected, found = (getattr(analyze(table, "group"), name) for table in (one_each, twice))
        assert list(found["p"]) == pytest.approx(expected["p"], rel=1e-3)
        assert not found["note"].any()
