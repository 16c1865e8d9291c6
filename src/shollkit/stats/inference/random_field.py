"""The t statistics along the radius as a smooth random field (Worsley 1994; Telschow and Schwartzman 2022)."""

import numpy as np
from scipy import special


def count_resels(residuals: np.ndarray) -> float:
    """The length of the range in widths at half maximum of the noise, from (units, radii) residuals."""
    unit = residuals / np.maximum(np.sqrt((residuals**2).sum(axis=0)), 1e-300)
    angles = 2 * np.arcsin(np.minimum(np.sqrt((np.diff(unit, axis=1) ** 2).sum(axis=0)) / 2, 1))
    return float(angles.sum() / np.sqrt(4 * np.log(2)))


def by_resels(p: np.ndarray, resels: float) -> np.ndarray:
    """Bonferroni's rule with resels in place of radii.

    One test per resel is too few: a smooth profile has peaks between them. At the usual thresholds the random field
    formula counts about two per resel, and one for the first radius.
    """
    return np.asarray(np.minimum(p * min(1 + 2 * resels, np.count_nonzero(~np.isnan(p))), 1))


def expected_peaks(p: np.ndarray, df: np.ndarray, resels: float | np.ndarray) -> np.ndarray:
    """The expected Euler characteristic of a two-sided t field along a line, at the height of each p."""
    share = special.betaincinv(df / 2, 0.5, p)  # df / (df + t²)
    return np.asarray(p + resels * np.sqrt(4 * np.log(2)) / np.pi * share ** ((df - 1) / 2))


def threshold(alpha: float, df: np.ndarray, resels: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The two-sided p at each radius that the whole field passes with a chance of alpha; Bonferroni's, if higher."""
    low, high = alpha / np.maximum(radii, 1) + 0 * df, alpha + 0 * df
    for _ in range(16):
        middle = np.sqrt(low * high)
        too_many = expected_peaks(middle, df, resels) > alpha
        low, high = np.where(too_many, low, middle), np.where(too_many, middle, high)
    return low
