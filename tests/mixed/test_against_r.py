"""Every kind of model and of inference beside R's stored results (reference/reference.R)."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shollkit import fit
from tests.mixed.studies import agree, columns_agree, fitted, r_results, stored

R = r_results()
MAIN = R["formula"]
NEW = pd.DataFrame({"dose": ["low", "high"], "sex": ["F", "M"], "x": [0.5, 3], "animal": ["a2", "stranger"]})


@pytest.mark.parametrize("case", R["models"], ids=lambda case: f"{case['formula']} {case['options'] or ''}")
def test_model(case):
    model = fitted(case["formula"], **dict(case["options"]))
    table = model.coefficients()
    assert list(table["term"]) == case["terms"]
    assert model.loglik == pytest.approx(case["loglik"], abs=1e-4)
    assert model.criteria()["parameters"] == case["parameters"]
    columns_agree(table, case["coefficients"], 2e-3)
    if case["variances"]:
        agree(sorted(model.variances().query("kind == 'variance'")["estimate"]), case["variances"], 1e-3)
    if "mean_df" in case:
        agree(model.marginal_means("dose")["df"], case["mean_df"], 1e-2)


def test_the_stored_models_include_singular_fits():
    assert fitted("noise ~ dose + (1 | animal/cell) + (1 | batch)").singular
    assert fitted("noise ~ dose + x + (x | animal)").singular
    assert not fitted(MAIN).singular


def test_random_curve():
    model = fitted("y ~ dose + ar1(0 + radius | animal) + (1 | animal:cell)")
    assert model.loglik == pytest.approx(R["curve"]["loglik"], abs=1e-4)
    agree(model.coefficients()["estimate"], R["curve"]["estimate"], 1e-3)
    agree(model.variances()["estimate"][:2], [R["curve"]["variance"], R["curve"]["rho"]], 1e-3)


def test_variances_by_group_give_welch():
    agree(fitted("y ~ sex", variance_by="sex").coefficients().loc[1, ["df", "p"]], R["welch"])


def test_type_three():
    table, theirs = fitted(MAIN).anova(), R["anova"]
    assert list(table["term"]) == ["dose", "sex", "x", "dose:sex"]
    agree(table["statistic"], theirs["statistic"])
    single = table["num_df"] == 1
    agree(table["den_df"][single], np.array(theirs["den_df"])[single], 1e-3)
    # With more df, lmerTest's denominator moves a little with the reference level, and ours does not.
    agree(table["den_df"], theirs["den_df"], 0.03)
    columns_agree(fitted(MAIN, df="kenward-roger").anova(), R["anova_roger"])


def test_contrasts():
    model = fitted(MAIN)
    columns_agree(model.joint_test(["dosehigh", "doselow"]), R["joint"], 1e-3)
    columns_agree(model.contrast({"dosehigh": 1, "doselow": -0.5}, value=1), R["against_one"], 1e-3)
    below, above = (model.contrast(f"dosehigh - 0.5 * doselow {sign} 1").iloc[0] for sign in "<>")
    agree([below["p"], 1 - above["p"]], R["against_one"]["p"] / 2, 1e-2)
    assert below["lower"] == -np.inf
    agree(below["upper"], below["estimate"] + stats.t.ppf(0.95, below["df"]) * below["se"])


def test_containment():
    table = fitted("y ~ dose + x + (1 | animal/cell)", df="containment").coefficients()
    columns_agree(table[1:], R["containment"])
    assert table["df"][0] == 12 - 3  # as in SAS, the intercept is tested on the animals
    assert list(fitted("y ~ dose * x + (x | animal)", df="containment").anova()["den_df"]) == [9, 9, 9]
    assert list(fitted("y ~ dose + diag(0 + sex | animal)", df="containment").anova()["den_df"]) == [9]
    assert list(fitted("y ~ dose + ar1(0 + radius | animal)", df="containment").anova()["den_df"]) == [9]


def test_marginal_means():
    model = fitted(MAIN)
    columns_agree(model.marginal_means("dose", back_transform=True), R["means"] | R["means_raw"], 1e-3)
    columns_agree(model.marginal_means("dose", by="sex", at={"x": 1}), R["means_at"], 1e-3)


@pytest.mark.parametrize("adjust", R["comparisons"])
def test_comparisons(adjust):
    table = fitted(MAIN).comparisons("dose", adjust=adjust)
    assert list(table["contrast"]) == ["high - control", "low - control", "low - high"]
    columns_agree(table, R["comparisons"][adjust], 1e-3)


def test_comparisons_by_level_and_as_ratios():
    columns_agree(fitted(MAIN).comparisons("dose", by="sex"), R["tukey_by_sex"], 1e-3)
    columns_agree(fitted(MAIN).comparisons("dose", back_transform=True), R["ratios"], 1e-3)


def test_dunnett():
    table = fitted("y ~ dose + x").comparisons("dose", adjust="dunnett", reference="low")
    assert list(table["contrast"]) == ["control - low", "high - low"]
    columns_agree(table, R["dunnett"], 3e-3)


def test_random_effects_and_prediction():
    model, theirs = fitted(MAIN), pd.DataFrame(R["random_effects"]).set_index(["level", "term"])
    columns_agree(model.random_effects().set_index(["level", "term"]).loc[theirs.index], theirs)
    agree(model.variances().query("kind == 'correlation'")["estimate"], R["correlation"], 1e-3)
    agree(model.predict(NEW)["estimate"], R["predicted"])
    agree(model.predict(NEW.drop(columns="animal"), random=False)["estimate"], R["predicted_population"])


def test_plain_regression():
    model, theirs = fitted("y ~ dose + x"), R["regression"]
    columns_agree(model.predict(NEW), theirs["predicted"])
    agree(model.compare("y ~ x").loc[1, ["statistic", "p"]], theirs["f"], floor=0)
    agree(model.r_squared()["adjusted_r_squared"], theirs["adjusted"])
    agree(model.influence()["cooks_distance"], theirs["cooks"])


def test_criteria_and_likelihood_ratios():
    model = fitted(MAIN)
    columns_agree(model.criteria(), R["criteria"])
    fixed = model.compare("log(size) ~ sex + x + (x | animal)").iloc[1]
    assert fixed["method"] == "ML"
    agree(fixed[["statistic", "df", "p"]], R["ratio_fixed"], 1e-3)
    statistic, df = R["ratio_slope"]
    mixture = (stats.chi2.sf(statistic, 1) + stats.chi2.sf(statistic, 2)) / 2
    agree(model.variance_tests().loc[0, ["statistic", "df", "p"]], [statistic, df, mixture], 1e-3, 0)


def test_simulated_variance_test_is_the_exact_one():
    statistic, p = R["exact_variance"]
    test = fitted("noise ~ x + (1 | batch:dose)").variance_tests(draws=10_000, seed=0).iloc[0]
    assert statistic > 0
    agree(test["statistic"], statistic, 1e-3)
    assert test["bootstrap_p"] == pytest.approx(p, abs=0.015)


def test_bootstrap_test():
    test = fitted("y ~ dose + (1 | animal)").compare("y ~ 1 + (1 | animal)", draws=5000, seed=0).iloc[1]
    assert test["bootstrap_p"] == pytest.approx(R["bootstrap_test"], abs=0.03)
    assert test["draws"] == 5000


def test_bootstrap_intervals():
    table = fitted("log(size) ~ dose * sex + x + (1 | animal)").bootstrap_intervals(10_000, seed=0)
    theirs = pd.DataFrame(R["bootstrap"])
    agree(table["se"], theirs["se"], 0.06)
    for end in ("lower", "upper"):
        assert (abs(table[end] - theirs[end]) < 0.25 * theirs["se"]).all()


def test_residuals_and_their_normality():
    model = fitted(MAIN)
    columns_agree(model.residuals(), R["residuals"])
    tests = model.normality().set_index("sample").loc["standardised residuals"]
    agree(tests[["shapiro_w", "shapiro_p", "ks_d", "ks_p"]], R["normality"], 1e-3)
    agree(model.normal_quantiles()["expected"][: model.rows_used], R["quantiles"])


def test_leverage_and_influence():
    agree(fitted(MAIN).leverage()["h"], R["leverage"])
    # lme4 multiplies the distance by (animals - coefficients) / animals.
    model = fitted("log(size) ~ dose * sex + x + (1 | animal)")
    ours = model.influence("animal").loc[list(R["animal_cooks"]), "cooks_distance"]
    agree(ours * (12 - 7) / 12, list(R["animal_cooks"].values()), 5e-3)


def test_serial_residuals():
    whole = stored().groupby(["animal", "cell"]).filter(lambda rows: len(rows) == 5)
    model = fit("y ~ dose", whole, ar1="radius", within="animal:cell", variance_by="sex")
    pooled = fit("y ~ dose", whole, ar1="radius", within="animal:cell")
    agree(pooled.marginal_means("dose")["df"], R["serial"]["df"], 1e-2)
    agree(model.variances()["estimate"].iloc[-1], R["serial"]["rho"], 1e-3)
    agree(model.residuals()["standardised"], R["serial"]["standardised"], 1e-3, 1e-3)


def test_counts():
    model, theirs = fitted("n ~ dose + x + (1 | animal)", family="negative-binomial", df="asymptotic"), R["counts"]
    agree(model.variances()["estimate"].iloc[-1], theirs["theta"], 1e-3)
    agree(model.random_effects()["estimate"], theirs["effects"], 1e-3, 1e-4)
    agree(model.predict()["response"], theirs["fitted"], 1e-3)
    agree(model.residuals()["standardised"], theirs["pearson"], 1e-3, 1e-4)
    agree(model.coefficients()["p"], theirs["p"], 1e-2, 0)
