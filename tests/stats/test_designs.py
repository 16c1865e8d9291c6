import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from shollkit import InputError, analyze, fit
from shollkit.settings.design import Design
from shollkit.stats.checks import check_sheet, sheet_summary
from tests.stats.tables import simulated, six_mice


def levels_of(table, *keys):
    """The mean sum of a cell's counts, for each combination of the keys."""
    return (
        table.groupby(list(dict.fromkeys([*keys, "animal", "cell"])))["intersections"].sum().groupby(list(keys)).mean()
    )


def level(table, *group, **settings):
    overall = analyze(table, list(group), **settings).overall
    return overall[overall["test"] == "level"].set_index("term")


def test_a_factorial_effect_is_averaged_over_the_other_factor():
    table = simulated((8, 8), ((1, 1),), sexes=True, animal_sd=0.4, radii=4).query("radius < 150")
    means = np.log(levels_of(table, "group", "sex", "animal")).groupby(level=[0, 1]).mean().unstack()
    found = level(table, "group", "sex")
    assert found["estimate"]["group"] == pytest.approx((means.loc["b"] - means.loc["a"]).mean())
    assert found["estimate"]["group:sex"] == pytest.approx((means.loc["b"] - means.loc["a"]).diff()["M"])
    assert found["contrast"]["group:sex"] == "(b - a) × (M - F)"

    simple = analyze(table, ["group", "sex"]).pairwise.query("outcome == 'level'").set_index("contrast")
    assert simple["estimate"]["b - a | sex = M"] == pytest.approx(means["M"]["b"] - means["M"]["a"])


def test_three_groups_get_one_test_and_their_pairs():
    table = simulated((4, 4, 4), ((1, 1),), animal_sd=0.4, radii=4, seed=1).query("radius < 150")
    result, means = analyze(table, "group"), levels_of(table, "group", "animal")
    assert result.per_radius["estimate"].isna().all()
    assert (result.per_radius["comparisons"] == 3).all()
    pairs = result.pairwise.query("outcome == 'level'").set_index("contrast")
    assert list(pairs.index) == ["b - a", "c - a", "c - b"]
    assert pairs["p"]["c - b"] == pytest.approx(stats.ttest_ind(np.log(means["c"]), np.log(means["b"])).pvalue)
    assert list(pairs["q"]) == pytest.approx(stats.false_discovery_control(pairs["p"]))
    assert result.overall["p"][0] == pytest.approx(pairs["q"].min())


@pytest.mark.parametrize(
    ("groups", "versus", "comparisons"), [(4, "auto", 6), (4, "reference", 3), (9, "auto", 8), (9, "all", 36)]
)
def test_treatments_can_be_compared_with_the_control_alone(groups, versus, comparisons):
    result = analyze(simulated((3,) * groups, radii=3), "group", reference="b", versus=versus)
    contrasts = result.pairwise.query("outcome == 'level'")["contrast"]
    assert len(contrasts) == result.overall["comparisons"][0] == comparisons
    assert contrasts.str.endswith(" - b").sum() == groups - 1


def test_a_screen_pools_its_spread_so_that_a_single_well_is_tested():
    table = simulated((8, *[1] * 9), ((6, 6),), animal_sd=0.4, radii=4).query("radius == 45")
    result, means = analyze(table, "group", transform="none"), levels_of(table, "group", "animal")
    row = result.pairwise.query("outcome == 'radius'").iloc[0]
    se = means["a"].std() * np.sqrt(1 + 1 / 8)
    assert list(row[["estimate", "se", "df"]]) == pytest.approx(
        [means["b"].item() - means["a"].mean(), se, 7], rel=1e-3
    )
    assert result.procedure.pooled
    with pytest.raises(InputError, match="has 1 animal"):
        analyze(table, "group", spread="own")


def test_a_factor_within_animals_gets_the_paired_test():
    table = simulated((6,), ((8, 8),), sides=2, animal_sd=0.4, radii=4, seed=2).query("radius == 45")
    means = levels_of(table, "side", "animal")
    found = analyze(table, "side", within="side", transform="none").per_radius.iloc[0]
    assert [found["df"], found["p"]] == pytest.approx([5, stats.ttest_rel(means["R"], means["L"]).pvalue])


def test_two_factors_within_six_animals_have_five_df():
    table = simulated((6,), ((3, 3),), sides=4, radii=4)
    table = table.assign(layer=table["side"].isin(["L", "R"]), side=table["side"].isin(["L", "X"]))
    assert list(level(table, "side", "layer", within=["side", "layer"])["df"]) == pytest.approx([5, 5, 5])


def test_the_same_cells_measured_again_are_counted_once():
    table = simulated((4, 4), ((3, 3),), sides=3, same_cells=True, radii=4)
    result = analyze(table, "group", repeated="side")
    assert result.summary == "6 groups, 8 animals, 24 cells, 72 profiles"
    assert result.procedure.random == [["animal"], ["animal", "side"], ["animal", "cell"]]
    assert result.per_radius["cells"][0] == 24


def test_compartments_are_a_factor_inside_each_cell():
    long = simulated((4, 4), sides=2, same_cells=True, radii=6).replace({"side": {"L": "basal", "R": "apical"}})
    wide = long.pivot_table("intersections", ["group", "animal", "cell", "radius"], "side").add_prefix("intersections_")
    wide = wide.assign(intersections=wide.sum(axis=1)).reset_index()
    result, expected = analyze(wide, "group", compartments=["basal", "apical"]), analyze(long, "group", repeated="side")
    assert list(result.overall["term"][::2]) == ["group", "compartment", "group:compartment"]
    assert list(result.overall["p"]) == pytest.approx(expected.overall["p"])
    with pytest.raises(InputError, match="no cell has any apical"):
        analyze(wide.assign(intersections_apical=0), "group", compartments=["basal", "apical"])


def test_a_trend_is_the_regression_of_the_animals_means():
    table = simulated((9,), ((4, 4),), doses=(0, 1, 5), radii=4).query("radius == 45")
    means = levels_of(table, "dose", "animal")
    found = analyze(table, trend="dose", transform="none").per_radius.iloc[0]
    expected = smf.ols("intersections ~ dose", means.reset_index()).fit(cov_type="HC2")
    assert (found["term"], found["contrast"]) == ("dose", "per unit of dose")
    assert [found["estimate"], found["se"]] == pytest.approx([expected.params["dose"], expected.bse["dose"]])


def test_each_group_gets_its_own_slope_and_days_may_be_labels():
    table = simulated((6, 6), ((1, 1),), doses=(0, 7, 14), radii=4)
    own = np.where(table["animal"].str[1:].astype(int) % 6 < 3, 0.1, -0.1)  # each day has one animal of either kind
    table["intersections"] = np.exp(own + table["dose"] * table["group"].map({"a": 0.02, "b": 0.05}))
    result = analyze(table.assign(dose="d" + table["dose"].astype(str)), "group", trend="dose")
    assert list(result.pairwise.query("outcome == 'level'")["estimate"]) == pytest.approx([0.02, 0.05])
    found = result.overall.query("test == 'level'").set_index("term")["estimate"]
    assert found.to_dict() == pytest.approx({"group": 7 * 0.03, "dose": 0.035, "group:dose": 0.03})


def test_animals_means_are_not_called_cells():
    means = six_mice().query("cell == 'c0'").assign(cell="mean")
    assert analyze(means, "group").summary == "2 groups, 6 animals, 6 mean profiles"


def test_with_no_groups_the_cells_are_measured_and_nothing_is_tested():
    table = six_mice().assign(cell=lambda t: t["animal"] + t["cell"])
    for given, summary in (
        (table, "6 animals, 12 cells"),
        (table.drop(columns="animal"), "12 cells"),
        (table.head(3).assign(animal=None), "1 cell"),
    ):
        result = analyze(given)
        assert (result.summary, result.warnings) == (summary, [])
        assert result.overall.empty and result.per_radius.empty and result.endpoints.empty
        assert result.metrics["sum_intersections"][0] == 12
    assert analyze(table.drop(columns="animal")).group_means["mean"][0] == 9.5


@pytest.mark.parametrize(
    ("column", "words"), [("culture", "6 cultures"), ("Fly_ID", "6 flies"), ("MouseID", "6 mice"), ("ID", "6 animals")]
)
def test_the_unit_is_called_by_its_name(column, words):
    assert (
        analyze(six_mice().rename(columns={"animal": column}), "group", animal=column).summary
        == f"2 groups, {words}, 12 cells"
    )


def test_litters_are_the_units_when_they_are_declared():
    table = simulated((4, 4), litters="nested", seed=3)
    assert level(table, "group", above="litter")["df"]["group"] <= 6.001 < level(table, "group")["df"]["group"]
    assert analyze(table, "group", above="litter").summary.startswith("2 groups, 8 litters, ")


def test_images_agree_with_the_three_level_model():
    table = simulated((6, 6), ((1, 6),), images=(2, 5), animal_sd=0.25, radii=3, seed=4).query("radius == 60")
    ours = analyze(table, "group", below="image").per_radius.iloc[0]
    logs = table.assign(y=np.log1p(table["intersections"]))
    expected = fit("y ~ group + (1 | animal/image)", logs, df="cr2").coefficients().iloc[1]
    assert list(ours[["estimate", "se", "df"]]) == pytest.approx(list(expected[["estimate", "se", "df"]]), rel=1e-4)


@pytest.mark.parametrize(
    ("settings", "formula"),
    [({"covariates": "age"}, "age"), ({"batches": "rig"}, "factor(rig)"), ({"covariates": "batch"}, "factor(batch)")],
)
def test_covariates_agree_with_the_general_engine(settings, formula):
    table = simulated((7, 7), age_effect=0.3, animal_sd=0.3, radii=3, seed=5).query("radius == 60")
    rig = table["animal"].str[1:].astype(int) % 3
    table = table.assign(rig=rig, batch=rig, y=np.log1p(table["intersections"]))
    expected = fit(f"y ~ group + {formula} + (1 | animal)", table).coefficients()["estimate"][1]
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
        (six_mice(), {"group": "animal", "spread": "pooled"}, "some group needs several"),
        (six_mice().assign(dose=1), {"trend": "dose"}, "has no trend"),
        (
            six_mice().assign(dose=lambda t: 1 * (t["group"] == "KO")),
            {"trend": "dose"},
            "does not vary inside each group",
        ),
        (six_mice().assign(dose=lambda t: t["animal"].replace("m2", "2 mg")), {"trend": "dose"}, "numbers in one unit"),
        (pd.concat([six_mice().assign(day=day) for day in (0, 7)]), {"trend": "day"}, "--repeated day"),
        (six_mice(), {"compartments": ["basal", "apical"]}, "no column 'intersections_basal'"),
        (six_mice().assign(is_3d=lambda t: t["cell"] == "c0"), {}, "2D and 3D"),
        (six_mice(), {"group": "genotype"}, "no column 'genotype'"),
        (six_mice(), {"group": "radius"}, "'radius' cannot"),
        (six_mice(), {"reference": "het"}, "'het' is not a level"),
        (six_mice(), {"covariates": "group"}, "two roles"),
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
