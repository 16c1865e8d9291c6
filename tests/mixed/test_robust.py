"""CR2 errors beside clubSandwich's stored results (reference/robust.R)."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shollkit import InputError
from shollkit.mixed.many import InterceptModel
from tests.mixed.studies import agree, fitted

FOLDER = Path(__file__).with_name("reference")
R = pd.read_csv(FOLDER / "robust.csv", keep_default_na=False)


@pytest.mark.parametrize(("formula", "ar1"), R[["formula", "ar1"]].drop_duplicates().to_numpy().tolist())
def test_t_and_f_tests(formula, ar1):
    model, theirs = fitted(formula, df="cr2", ar1=ar1 or None), R[R["formula"] == formula]
    for column in ("estimate", "se", "df"):
        agree(model.coefficients()[column], theirs[column], 1e-3)
    agree(
        model.joint_test(["dosehigh", "doselow"]).loc[0, ["statistic", "den_df"]], theirs[["f", "den_df"]].iloc[0], 1e-3
    )


def test_the_summary_names_the_clusters():
    assert "CR2 errors clustered by animal" in str(fitted("y ~ dose + (1 | animal/cell)", df="cr2"))


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("y ~ dose + (1 | animal) + (1 | batch)", None, "is crossed with"),
        ("n ~ dose + (1 | animal)", "poisson", "not defined"),
    ],
)
def test_what_has_no_cr2_is_refused(formula, family, words):
    with pytest.raises(InputError, match=words):
        fitted(formula, df="cr2", family=family).coefficients()


def test_many_responses_are_fitted_as_each_one_alone():
    table = pd.read_csv(FOLDER / "study.csv")
    animal, fixed = pd.factorize(table["animal"])[0], np.column_stack([np.ones(len(table)), table["x"]])
    found = InterceptModel(fixed, [animal], animal).fit(table[["y", "noise", "size"]].to_numpy()).contrasts(np.eye(2))
    for row, name in enumerate(["y", "noise", "size"]):
        alone = fitted(f"{name} ~ x + (1 | animal)", df="cr2").coefficients()
        for column in ("estimate", "se", "df"):
            agree(getattr(found, column)[row], alone[column], 1e-4)


def test_a_contrast_that_rests_on_one_cluster_has_no_df():
    animal = np.repeat(np.arange(5), 3)
    fixed = np.eye(3)[np.array([0, 0, 1, 1, 2])[animal]]
    fits = InterceptModel(fixed, [animal], animal).fit(np.random.default_rng(0).normal(size=(15, 1)))
    assert fits.contrasts(np.array([[-1.0, 1, 0], [-1, 0, 1]])).df[0] == pytest.approx([2, np.nan], nan_ok=True)
