"""Corrections for testing many radii that need only the p values and how smooth the residuals are."""

import numpy as np
from scipy import special

FDR_LEVELS = (0.05, 0.1, 0.2)
BY_P_ALONE = ("bh", "by", "bonferroni", "holm")


def adjust(p: np.ndarray, method: str) -> np.ndarray:
    """Corrected p values by one of BY_P_ALONE. A NaN is not a test, and stays NaN."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    tests, rank = len(order), np.arange(1, len(order) + 1)
    if method == "bonferroni":
        rising = p[order] * tests
    elif method == "holm":
        rising = np.maximum.accumulate(p[order] * rank[::-1])
    else:
        dependence = (1 / rank).sum() if method == "by" else 1
        rising = np.minimum.accumulate((p[order] * dependence * tests / rank)[::-1])[::-1]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum(rising, 1)
    return q


def method_for_lists(correction: str) -> str:
    """Endpoints and contrasts do not lie along the radius, so Holm stands in for the corrections that need that."""
    return correction if correction in BY_P_ALONE else "holm"


def fdr_level(q: np.ndarray) -> np.ndarray:
    """The strictest of FDR_LEVELS that each q passes."""
    return np.array([*FDR_LEVELS, np.nan])[np.searchsorted(FDR_LEVELS, q)]


def count_resels(residuals: np.ndarray) -> float:
    """The length of the range in widths at half maximum of the noise, from (units, radii) residuals."""
    unit = residuals / np.maximum(np.sqrt((residuals**2).sum(axis=0)), 1e-300)
    return float(np.sqrt((np.diff(unit, axis=1) ** 2).sum(axis=0)).sum() / np.sqrt(4 * np.log(2)))


def by_resels(p: np.ndarray, resels: float) -> np.ndarray:
    """Bonferroni's rule with resels in place of radii.

    One test per resel is too few: a smooth profile has peaks between them. At the usual thresholds the random field
    formula counts about two per resel, and one for the first radius.
    """
    return np.minimum(p * min(1 + 2 * resels, np.count_nonzero(~np.isnan(p))), 1)


def expected_peaks(p: np.ndarray, df_num: np.ndarray, df: np.ndarray, resels: float) -> np.ndarray:
    """The expected Euler characteristic of an F field along a line (Worsley 1994), at the height of each p.

    A two-sided t test is an F test with one df.
    """
    share = special.betaincinv(df / 2, df_num / 2, p)  # df / (df + df_num F)
    constant = special.gammaln((df + df_num - 1) / 2) - special.gammaln(df / 2) - special.gammaln(df_num / 2)
    density = np.exp(constant) * share ** ((df - 1) / 2) * (1 - share) ** ((df_num - 1) / 2)
    return p + resels * np.sqrt(4 * np.log(2) / np.pi) * density
