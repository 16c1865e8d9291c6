"""Published figures, from synthetic tables that are built to have the published sums of squares."""

import numpy as np
import pandas as pd
import pytest

from shollkit import fit


def pattern(size, squares, shape=1):
    """Numbers that add up to 0, with this sum of squares. Different shapes are orthogonal."""
    values = np.cos(shape * np.pi * (np.arange(size) + 0.5) / size)
    return values * np.sqrt(squares / np.sum(values**2))


def tablets():
    """Brockhoff, "Introduction to mixed models" (DTU course 02429): ten tablets, each measured in two ways."""
    between, within = pattern(10, 2.0005 / 2), pattern(10, 0.3925 / 2, shape=2)
    content = np.concatenate([10.34 + between + within, 10.39 + between - within])
    return pd.DataFrame({"tablet": np.tile(range(10), 2), "method": np.repeat(["HPLC", "NIR"], 10), "content": content})


def test_paired_tablets():
    model = fit("content ~ method + (1 | tablet)", tablets())
    row = model.coefficients().iloc[1]
    assert [row["estimate"], row["se"], row["df"], row["p"]] == pytest.approx([0.05, 0.0934, 9, 0.6054], abs=5e-5)
    assert list(model.variances()["estimate"]) == pytest.approx([0.0894, 0.0436], abs=1e-4)
    assert model.marginal_means("method")["se"][1] == pytest.approx(0.115, abs=5e-4)


def test_tablets_as_fixed_blocks():
    model = fit("content ~ factor(tablet) + method", tablets())
    assert list(model.anova()["statistic"]) == pytest.approx([5.10, 0.29], abs=5e-3)
    assert list(model.anova()["p"]) == pytest.approx([0.0118, 0.6054], abs=5e-5)
    assert model.marginal_means("method")["se"][1] == pytest.approx(0.066, abs=5e-4)


def test_partly_paired_tablets():
    content = np.concatenate([10.22 + pattern(5, 4 * 0.4658**2), 10.00 + pattern(5, 4 * 0.2739**2)])
    single = pd.DataFrame({"tablet": range(10, 20), "method": np.repeat(["HPLC", "NIR"], 5), "content": content})
    # The slides' difference of -0.05 is NIR's lead in the pairs, so the single tablets lead the same way.
    single["method"] = single["method"].to_numpy()[::-1]
    model = fit("content ~ method + (1 | tablet)", pd.concat([tablets(), single]))
    assert list(model.coefficients().loc[1, ["estimate", "se"]]) == pytest.approx([0.0721, 0.0870], abs=5e-5)
    assert list(model.variances()["estimate"]) == pytest.approx([0.1019, 0.0435], abs=1e-4)


def test_fit_statistics_as_sas_prints_them():
    """For 66 cells of 10 mice, the Sholl mixed-model paper's 22.221 gives 26.2, 26.4 and 26.8."""
    animal = np.arange(66) % 10
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"animal": animal, "sex": animal % 2, "y": rng.normal(size=10)[animal] + rng.normal(size=66)})
    found = fit("y ~ sex + (1 | animal)", table).criteria("sas")
    shifted = [found[name] - found["minus_2_loglik"] + 22.221 for name in ("aic", "aicc", "bic")]
    assert shifted == pytest.approx([26.2, 26.4, 26.8], abs=0.05)
