"""t and F tests of the fixed effects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from shollkit.errors import InputError
from shollkit.mixed.formulas.matrices import model_matrix, orthonormal_coding
from shollkit.mixed.formulas.terms import term_name
from shollkit.mixed.formulas.variables import Variables
from shollkit.mixed.inference.contrasts import Contrast, read_contrast
from shollkit.mixed.inference.degrees import quadratic
from shollkit.mixed.inference.scales import with_ratios
from shollkit.mixed.inference.solution import Solution
from shollkit.settings.model import CONFIDENCE


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"the confidence level must lie between 0 and 1, such as 0.95, not {level:g}")


def t_columns(
    estimate: np.ndarray,
    se: np.ndarray,
    df: np.ndarray,
    level: float = CONFIDENCE,
    value: ArrayLike = 0.0,
    side: str = "two-sided",
) -> dict[str, np.ndarray]:
    check_level(level)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = (estimate - np.asarray(value)) / se
    if side == "two-sided":
        p, margin = 2 * stdtr(df, -np.abs(statistic)), se * stdtrit(df, (1 + level) / 2)
    else:
        p, margin = stdtr(df, statistic if side == "less" else -statistic), se * stdtrit(df, level)
    lower = estimate - (np.inf if side == "less" else margin)
    upper = estimate + (np.inf if side == "greater" else margin)
    return {"estimate": estimate, "se": se, "df": df, "statistic": statistic, "p": p, "lower": lower, "upper": upper}


def f_p(statistic: ArrayLike, numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    limit = chdtrc(numerator, np.multiply(statistic, numerator))
    return np.where(np.isinf(denominator), limit, fdtrc(numerator, denominator, statistic))


def linear(solution: Solution, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Estimates, standard errors and df, for rows of weights on the orthonormal basis."""
    degrees = solution.degrees
    return weights @ solution.beta, np.sqrt(quadratic(weights, degrees.covariance)), degrees.df(weights)


def coefficients(solution: Solution, *, level: float = CONFIDENCE, back_transform: bool = False) -> pd.DataFrame:
    """A t test and an interval for each coefficient. `back_transform` adds ratios, after a logarithm."""
    model = solution.model
    table = pd.DataFrame({"term": model.names, **t_columns(*linear(solution, model.to_coefficients), level)})
    return with_ratios(table, model) if back_transform else table


def covariance(solution: Solution) -> pd.DataFrame:
    """The coefficients' covariance."""
    forward, names = solution.model.to_coefficients, solution.model.names
    return pd.DataFrame(forward @ solution.degrees.covariance @ forward.T, names, names)


def contrast(
    solution: Solution,
    weights: Contrast,
    *,
    value: float = 0.0,
    alternative: str = "two-sided",
    level: float = CONFIDENCE,
    back_transform: bool = False,
) -> pd.DataFrame:
    """Test a weighted sum of coefficients against `value`. `alternative` is "two-sided", "less" or "greater".

    The text "log(mass) < 1" gives the weights, the alternative and the value at once.
    """
    model = solution.model
    test = read_contrast(model.names, weights, value, alternative)
    columns = t_columns(*linear(solution, test.weights[None] @ model.to_coefficients), level, test.value, test.side)
    table = pd.DataFrame({"contrast": test.name, "value": test.value, "alternative": test.side, **columns})
    return with_ratios(table, model) if back_transform else table


def joint_test(solution: Solution, contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """An F test that several contrasts are all zero."""
    if not len(contrasts):
        raise InputError("a joint test needs at least one contrast")
    tests = [read_contrast(solution.model.names, weights) for weights in contrasts]
    if any(test.value or test.side != "two-sided" for test in tests):
        raise InputError("a joint test is two-sided and against 0; give its contrasts without a value")
    rows = np.array([test.weights for test in tests]) @ solution.model.to_coefficients
    directions = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    _, sizes, axes = np.linalg.svd(directions, full_matrices=False)
    independent = sizes > 1e-9
    return pd.DataFrame([_f_test(solution, rows if independent.sum() == len(rows) else axes[independent])])


def anova(solution: Solution) -> pd.DataFrame:
    """Type III F tests. Each term is averaged evenly over the other factors' levels, with covariates at 0.

    Where combinations of levels have no data, only the part of a term that can be estimated is tested.
    """
    model = solution.model
    columns = model_matrix(model.formula.fixed, Variables(model.table, model.learned), orthonormal_coding)
    to_basis = model.fixed.T @ columns.values / model.rows
    lengths = np.linalg.norm(to_basis, axis=0)
    lengths[lengths == 0] = 1
    left, sizes, right = np.linalg.svd(to_basis / lengths)
    from_basis = (right[: model.rank].T / sizes @ left.T) / lengths[:, None]
    tests = []
    for term in filter(None, model.formula.fixed):
        own = np.array([owner == term for owner in columns.terms])
        estimable = _null_space(right[model.rank :, own], lengths[own])
        tests.append({"term": term_name(term), **_f_test(solution, estimable @ from_basis[own])})
    return pd.DataFrame(tests, columns=["term", "num_df", "den_df", "statistic", "p"])


def _null_space(aliases: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Orthonormal combinations of a term's coefficients that no alias touches."""
    _, sizes, axes = np.linalg.svd(aliases)
    return np.linalg.qr((axes[int(np.sum(sizes > 1e-7)) :] * lengths).T)[0].T


def _f_test(solution: Solution, weights: np.ndarray) -> dict[str, float]:
    if not len(weights):
        return {"num_df": 0, "den_df": np.nan, "statistic": np.nan, "p": np.nan}
    df, factor = solution.degrees.joint(weights)
    if np.isnan(df):
        return {"num_df": len(weights), "den_df": df, "statistic": np.nan, "p": np.nan}
    axes = np.linalg.qr(weights.T)[0].T
    estimates = axes @ solution.beta
    statistic = factor * estimates @ np.linalg.solve(axes @ solution.degrees.covariance @ axes.T, estimates) / len(axes)
    return {"num_df": len(axes), "den_df": df, "statistic": statistic, "p": float(f_p(statistic, len(axes), df))}
