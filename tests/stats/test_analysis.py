import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from shollkit import analyze, fit
from shollkit.stats.analysis import Analysis
from tests.stats.tables import by_hand, numbers_of, simulated, six_mice

RESULTS = [name for name in vars(Analysis) if not name.startswith("_")]
MAIN = ("per_radius", "overall", "endpoints")


def assert_same_tests(one, other, columns=("estimate", "se", "df", "p", "q")):
    for name in MAIN:
        first, second = (getattr(result, name).dropna(subset="p").filter(columns) for result in (one, other))
        np.testing.assert_allclose(numbers_of(first), numbers_of(second), rtol=1e-5, atol=1e-9)


def test_one_radius_by_hand():
    result = analyze(six_mice(), "group", transform="none")
    row, se = result.per_radius.iloc[0], np.sqrt(4 / 3 + 4 / 3)
    assert (row["term"], row["contrast"], row["radius"]) == ("group", "KO - WT", 10)
    assert list(row[["estimate", "se", "df", "p"]]) == pytest.approx([5, se, 4, 2 * stats.t.sf(5 / se, 4)])
    assert list(row[["lower", "upper"]]) == pytest.approx([5 - 2.776445 * se, 5 + 2.776445 * se])
    assert list(row[["mean_WT", "mean_KO", "animals", "cells"]]) == [7, 12, 6, 12]
    assert result.summary == "2 groups, 6 animals, 12 cells"


def test_means_count_each_animal_once():
    table = by_hand({"a": {"m1": [[2], [2], [2]], "m2": [[6]]}, "b": {"m3": [[1]], "m4": [[3], [5]]}})
    result = analyze(table, "group")
    assert list(result.animal_means["mean"]) == [2, 6, 1, 4]
    assert list(result.per_radius.loc[0, ["mean_a", "mean_b"]]) == [4, 2.5]
    first = result.group_means.iloc[0]
    assert list(first[["mean", "upper", "animals", "cells"]]) == pytest.approx([4, 4 + 12.706205 * 2, 2, 4])


@given(st.integers(0, 10_000))
@settings(max_examples=10)
def test_row_order_names_and_empty_radii_change_nothing(seed):
    table = simulated((4, 5), seed=seed, radii=9)
    empty = [table[table["radius"] == 20].assign(radius=radius, intersections=0) for radius in (0, 200, 220)]
    changed = pd.concat([table, *empty]).sample(frac=1, random_state=seed)
    changed["group"] = changed["group"].map({"a": "WT", "b": "KO"})
    changed["animal"] = changed["animal"].map(lambda name: f"{int(name[1:]) * 7 % 11:03}")
    assert_same_tests(analyze(table, "group"), analyze(changed, "group"))


def test_the_reference_changes_only_the_sign():
    table = simulated((3, 5, 4), sexes=True, seed=1)
    one, other = (analyze(table, ["group", "sex"], interactions=False, reference=x) for x in ("a", ["c", "sex=M"]))
    assert other.levels == {"group": ["c", "a", "b"], "sex": ["M", "F"]}
    assert_same_tests(one, other, ("se", "df", "p", "q"))
    assert other.overall["estimate"][2] == pytest.approx(-one.overall["estimate"][2])


def test_an_ended_profile_is_zero_and_stays_cut():
    full = simulated(fields=(170, 170), seed=2).drop(columns="ring_outside")
    result = analyze(full[full["intersections"] > 0].query("radius <= 150"), "group")
    assert result.profiles.groupby(["animal", "cell"])["radius"].max().eq(150).all()
    table = six_mice()
    assert_same_tests(analyze(table, "group"), analyze(table[table["intersections"] > 0], "group"))


def test_a_frame_as_it_was_typed_gives_the_same_tests():
    table = six_mice()
    typed = table.astype(str).rename(columns={"group": "Group ", "radius": "Radius (µm)", "animal": "ANIMAL"})
    typed.loc[:3, "Group "] = " wt"
    typed.loc[len(typed)] = None
    result = analyze(typed, "group")
    assert result.levels == {"Group ": ["WT", "KO"]}
    assert_same_tests(result, analyze(table, "group"))


def test_the_table_is_not_changed():
    table = six_mice().query("intersections > 0")
    before = table.copy()
    assert len(analyze(table, "group").profiles) == 36
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize(
    ("names", "reference"),
    [
        (("KO", "WT"), "WT"),
        (("3xKXA", "3xSaline"), "3xSaline"),
        (("shAbc", "shCtrl"), "shCtrl"),
        (("mutant", "Wild type"), "Wild type"),
        (("condition_1", "control"), "control"),
        (("-/-", "+/+"), "+/+"),
        (("Beta", "alpha"), "alpha"),
        ((10, 5), "5"),
        (("P14", "P7"), "P7"),
    ],
)
def test_the_default_reference(names, reference):
    table = six_mice()
    table["group"] = table["group"].map(dict(zip(("WT", "KO"), names, strict=True)))
    assert analyze(table, "group").levels["group"][0] == reference


@pytest.mark.parametrize(
    "names", [("d0", "d7", "d14"), ("0.5 uM", "0.75 uM", "10 uM"), ("-20", "-3", "4"), ("a2b", "A2c", "a10a")]
)
def test_levels_come_in_their_natural_order(names):
    table = simulated((3, 3, 3), radii=3)
    table["group"] = table["group"].map(dict(zip("cab", names, strict=True)))
    assert analyze(table, "group").groups == list(names)


def test_sparse_radii_are_left_out_whatever_the_labels():
    table = simulated((6, 6), effect=(0, 0, -0.3), seed=3)
    result = analyze(table, "group").per_radius
    untested = result["note"] != ""
    assert 0 < untested.sum() < 9
    assert result.loc[untested, ["p", "q"]].isna().all(axis=None)
    assert list(result["q"][~untested]) == pytest.approx(stats.false_discovery_control(result["p"][~untested]))
    relabelled = table.assign(group=table["animal"].map(lambda name: "ab"[int(name[1:]) % 2]))
    assert list(analyze(relabelled, "group").per_radius["note"]) == list(result["note"])


def test_a_radius_that_only_one_group_reaches_is_tested():
    table = six_mice()
    table.loc[(table["group"] == "WT") & (table["radius"] == 30), "intersections"] = 0
    row = analyze(table, "group", transform="none").per_radius.iloc[2]
    assert row["estimate"] == pytest.approx(2.5)
    assert 0 < row["p"] < 0.1


def test_the_ar1_model_agrees_with_the_general_engine():
    table = simulated(cells=((3, 6),), animal_sd=0.25, radii=10, seed=5).query("radius < 130")
    ours = analyze(table, "group").nested.iloc[0]
    table = table.assign(y=np.log1p(table["intersections"]), ring=table["radius"] / 18)
    model = fit("y ~ group + factor(radius) + diag(0 + group | animal) + (1 | animal:cell)", table, ar1="ring")
    variances, effect = model.variances(), model.coefficients().iloc[1]
    assert ours["rho"] == pytest.approx(variances.loc[variances["kind"] == "correlation", "estimate"].item(), abs=0.02)
    assert ours["estimate"] == pytest.approx(effect["estimate"], abs=0.05 * effect["se"])
    assert ours["se"] == pytest.approx(effect["se"], rel=0.03)
    assert ours["df"] <= 8.001


def test_profile_measures_are_of_the_intersections_whatever_is_tested():
    table = six_mice().assign(cable=lambda t: 12.5 * t["intersections"] + 1)
    metrics = analyze(table, "group", response="cable", enclosing_cutoff=5).metrics
    assert list(metrics.loc[0, ["sum_intersections", "enclosing_radius"]]) == [12, 20]  # from 4, 6, 2
    assert "peak" not in analyze(table.drop(columns="intersections"), "group", response="cable").metrics


def test_modes_are_the_principal_components():
    result = analyze(simulated(seed=6), "group")
    variances = np.linalg.eigvalsh(np.cov(np.log1p(result.counts).T))[::-1]
    assert list(result.modes["variance_share"]) == pytest.approx(variances[:3] / variances.sum())
    assert list(result.mode_scores.filter(like="mode_").var()) == pytest.approx(variances[:3])
    scores = result.mode_scores.assign(radius=1, score=result.mode_scores["mode_2"])
    assert analyze(scores, "group", response="score", transform="none").per_radius["p"][0] == pytest.approx(
        result.modes["p"][1]
    )


def test_two_stages_give_the_t_test_on_animal_means():
    table = simulated(seed=7)
    means = (
        np.log1p(table[table["radius"] == 50].set_index(["group", "animal"])["intersections"])
        .groupby(level=[0, 1])
        .mean()
    )
    expected = stats.ttest_ind(means["b"], means["a"])
    row = analyze(table, "group", model="two-stage").per_radius.set_index("radius").loc[50]
    assert [row["df"], row["p"]] == pytest.approx([expected.df, expected.pvalue], rel=1e-5)


@pytest.mark.parametrize("model", ["poisson", "negative-binomial"])
def test_count_models_estimate_the_log_ratio_of_means(model):
    counts = [[12, 15, 11], [17, 19], [9, 12, 10, 13, 8], [14]]
    counts += [[20, 23, 21, 19], [13, 15], [27, 25, 28], [18, 16, 19, 21, 17, 20], [24, 22]]
    animals = [(f"m{i}", [[count] for count in cells]) for i, cells in enumerate(counts)]
    result = analyze(by_hand({"a": dict(animals[:4]), "b": dict(animals[4:])}), "group", model=model)
    # MASS::glmmPQL with a variance by group gives 0.4105. Its standard error, 0.1455, is from ML, so is smaller.
    row = result.per_radius.iloc[0]
    assert row["estimate"] == pytest.approx(0.4105, abs=0.01)
    assert 0.1455 < row["se"] < 0.18
    assert row["df"] <= 7
    assert result.scale == "ln(mean count)"


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ({"animals": (4, 4, 4), "sexes": True}, {"group": ["group", "sex"], "correction": "max"}),
        ({"animals": (3, 3), "sides": 3, "lost_sides": 0.3}, {"within": "side", "correction": "rft"}),
        ({"litters": "shared", "images": (1, 2)}, {"above": "litter", "below": "image", "covariates": "age"}),
        ({"fields": (90, 150)}, {"cut_rule": "drop-rings", "log_endpoints": "all"}),
        ({"fields": (5, 5)}, {}),
        ({"animals": (3, 3)}, {"model": "negative-binomial", "correction": "cluster", "alternative": "less"}),
        ({"animals": (2, 2), "cells": ((1, 1),)}, {}),
        ({"radii": 1}, {}),
        ({"doses": (0, 1, 5)}, {"group": None, "trend": "dose", "correction": "max"}),
        ({"sides": 3, "doses": (0, 7, 14), "same_cells": True}, {"trend": "dose", "repeated": "dose"}),
        ({"sides": 2, "same_cells": True}, {"repeated": "side", "model": "two-stage"}),
        ({"empty": 0.5}, {"model": "poisson"}),
        ({}, {"group": None}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_every_result_can_be_had_for_every_kind_of_design(scenario, settings):
    table = simulated(**{"radii": 6} | scenario)
    result = analyze(table, **{"group": "group", "permutations": 200} | settings)
    for name in RESULTS:
        found = getattr(result, name)
        if isinstance(found, pd.DataFrame) and "p" in found:
            assert found["p"].dropna().between(0, 1).all(), name
    assert (result.per_radius["p"].isna() == (result.per_radius["note"] != "")).all()
    assert len(result.per_radius) == len(result.radii) * len(result.procedure.terms)


def test_a_table_with_no_crossings_has_no_tests_and_says_so():
    result = analyze(simulated(images=(1, 2), radii=3).assign(intersections=0), "group", below="image")
    assert result.modes.empty
    assert result.overall["p"].isna().all()
    assert "No radius could be tested: no cell reaches this radius." in result.warnings
