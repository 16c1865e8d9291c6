import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shollkit import InputError, analyze, fit
from shollkit.settings.design import Design
from shollkit.stats.checks import check_sheet, sheet_summary
from tests.stats.tables import simulated, six_mice


def levels_of(table, *keys):
    """The mean of ln(n + 1) for each combination of the keys."""
    return np.log1p(table.set_index(list(keys))["intersections"]).groupby(level=list(keys)).mean()


def level(table, *group, **settings):
    overall = analyze(table, list(group), **settings).overall
    return overall[overall["test"] == "level"].set_index("term")


def test_a_factorial_effect_is_averaged_over_the_other_factor():
    table = simulated((8, 8), ((3, 3),), sexes=True, animal_sd=0.4, radii=4).query("radius < 150")
    means = levels_of(table, "group", "sex").unstack()
    found = level(table, "group", "sex")
    assert found["estimate"]["group"] == pytest.approx((means.loc["b"] - means.loc["a"]).mean())
    assert found["estimate"]["group:sex"] == pytest.approx((means.loc["b"] - means.loc["a"]).diff()["M"])
    assert found["contrast"]["group:sex"] == "(b - a) × (M - F)"

    simple = analyze(table, ["group", "sex"]).pairwise.query("outcome == 'level'").set_index("contrast")
    assert simple["estimate"]["b - a | sex = M"] == pytest.approx(means["M"]["b"] - means["M"]["a"])


def test_three_groups_get_one_test_and_their_pairs():
    table = simulated((4, 4, 4), ((3, 3),), animal_sd=0.4, radii=4, seed=1).query("radius < 150")
    result, means = analyze(table, "group"), levels_of(table, "group", "animal")
    assert result.per_radius["estimate"].isna().all()
    assert (result.per_radius["df_num"] == 2).all()
    pairs = result.pairwise.query("outcome == 'level'").set_index("contrast")
    assert list(pairs.index) == ["b - a", "c - a", "c - b"]
    assert pairs["p"]["c - b"] == pytest.approx(
        stats.ttest_ind(means["c"], means["b"], equal_var=False).pvalue, rel=1e-4
    )
    assert list(pairs["q"]) == pytest.approx(stats.false_discovery_control(pairs["p"]))


def test_a_factor_within_animals_gets_the_paired_test():
    table = simulated((6,), ((8, 8),), sides=2, animal_sd=0.4, radii=4, seed=2).query("radius < 150")
    means = levels_of(table, "side", "animal")
    found = level(table, "side", within="side").loc["side"]
    assert [found["df"], found["p"]] == pytest.approx([5, stats.ttest_rel(means["R"], means["L"]).pvalue], rel=1e-4)


def test_litters_are_the_units_when_they_are_declared():
    table = simulated((4, 4), litters="nested", seed=3)
    assert level(table, "group", above="litter")["df"]["group"] <= 6.001 < level(table, "group")["df"]["group"]
    assert analyze(table, "group", above="litter").summary.startswith("2 groups, 8 litters, ")


def test_images_agree_with_the_three_level_model():
    table = simulated((6, 6), ((1, 6),), images=(2, 5), animal_sd=0.25, radii=3, seed=4).query("radius == 60")
    ours = analyze(table, "group", below="image").per_radius.iloc[0]
    logs = table.assign(y=np.log1p(table["intersections"]))
    expected = fit("y ~ group + diag(0 + group | animal) + (1 | animal:image)", logs).coefficients().iloc[1]
    assert ours["estimate"] == pytest.approx(expected["estimate"], abs=0.1 * expected["se"])
    assert ours["se"] == pytest.approx(expected["se"], rel=0.05)


@pytest.mark.parametrize(
    ("settings", "formula"),
    [({"covariates": "age"}, "age"), ({"batches": "rig"}, "factor(rig)"), ({"covariates": "batch"}, "factor(batch)")],
)
def test_covariates_agree_with_the_general_engine(settings, formula):
    table = simulated((7, 7), age_effect=0.3, animal_sd=0.3, radii=3, seed=5).query("radius == 60")
    rig = table["animal"].str[1:].astype(int) % 3
    table = table.assign(rig=rig, batch=rig, y=np.log1p(table["intersections"]))
    expected = fit(f"y ~ group + {formula} + diag(0 + group | animal)", table).coefficients()["estimate"][1]
    as_text = table.assign(age=table["age"].astype(str).str.replace(".", ","))
    assert analyze(as_text, "group", **settings).per_radius["estimate"][0] == pytest.approx(expected, rel=1e-3)


def renumbered():
    table = six_mice()
    return table.assign(animal=table["animal"].map(lambda name: int(name[1]) % 3))


def test_two_columns_can_name_the_animal():
    result = analyze(renumbered(), "group", animal=["group", "animal"])
    assert list(result.per_radius["p"]) == pytest.approx(analyze(six_mice(), "group").per_radius["p"])
    assert result.profiles["animal"][0] == "WT/0"


def changed(column, rows, value):
    table = six_mice().astype({column: object})
    table.loc[rows, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "settings", "words"),
    [
        (six_mice().query("animal < 'm5'"), {}, "group KO has 1 animal"),
        (six_mice().query("group == 'WT'"), {}, "nothing to compare"),
        (six_mice().drop(columns="animal"), {}, "cells cannot stand in for animals"),
        (renumbered(), {}, "animal 0 is listed under group WT and KO.*--animal group --animal animal.*--within"),
        (pd.concat([six_mice(), six_mice().tail(3)]), {}, "cell c1 of animal m6 has more than one row"),
        (six_mice().assign(batch=lambda t: t["group"] + "1"), {"batches": "batch"}, "'batch' is confounded with group"),
        (six_mice().assign(cage=lambda t: t["group"]), {"above": "cage"}, "has 1 cage"),
        (six_mice().assign(sex=lambda t: t["group"] + "x"), {"group": ["group", "sex"]}, "has 0 animals"),
        (
            six_mice().assign(x=lambda t: t["group"] + "x"),
            {"group": ["group", "x"], "interactions": False},
            "confounded",
        ),
        (six_mice().assign(rig=lambda t: t["animal"].replace("m4", "m1")), {"batches": "rig"}, "too few animals"),
        (six_mice().assign(age=lambda t: t["radius"]), {"covariates": "age"}, "'age' changes along cell"),
        (six_mice().assign(age=lambda t: t["animal"].str[1].replace("2", "n/a")), {"covariates": "age"}, "'n/a'"),
        (changed("animal", [0, 1, 2], None), {}, "'animal' is empty in 3 rows"),
        (changed("intersections", 4, "many"), {}, "must hold numbers, but it has 'many'"),
        (changed("intersections", 4, -1), {}, "negative"),
        (changed("intersections", 4, np.inf), {}, "infinite"),
        (changed("radius", 4, None), {}, "every row needs a radius"),
        (six_mice().assign(cut="perhaps"), {}, "true or false"),
        (six_mice().assign(cut=True), {"cut_rule": "drop-rings"}, "ring_outside"),
        (six_mice().head(0), {}, "no rows"),
        ("counts.csv", {}, "read_counts"),
        (six_mice(), {"group": None}, "say which column"),
        (six_mice(), {"group": "genotype"}, "no column 'genotype'"),
        (six_mice(), {"group": "radius"}, "'radius' cannot"),
        (six_mice(), {"reference": "het"}, "'het' is not a level"),
        (six_mice(), {"covariates": "group"}, "two roles"),
        (six_mice(), {"corection": "bh"}, "unknown setting 'corection'"),
        (six_mice(), {"transform": "cube"}, "use one of log1p"),
        (six_mice(), {"transform": "log"}, "use log1p"),
        (six_mice(), {"alpha": 5}, "between 0 and 1"),
        (six_mice().assign(intersections=lambda t: t["intersections"] / 2), {"model": "poisson"}, "whole counts"),
    ],
)
def test_what_cannot_be_tested_is_refused_with_the_reason(table, settings, words):
    with pytest.raises(InputError, match=words):
        _ = analyze(table, **{"group": "group"} | settings).per_radius


def test_a_sheet_is_checked_before_there_are_counts():
    sheet = six_mice().drop_duplicates(["animal", "cell"])[["group", "animal"]]
    assert check_sheet(sheet, Design("Group")) == []
    assert sheet_summary(sheet, Design("group"), "file") == "2 groups, 6 animals, 12 files"
    with pytest.raises(InputError, match="has 1 animal"):
        check_sheet(sheet.query("animal < 'm5'"), Design("group"))
