"""Corrections for many tests that need only their p values."""

import numpy as np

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


def simes(p: np.ndarray) -> np.ndarray:
    """For each row, the p value that none of its tests has an effect (Simes 1986). A NaN is not a test."""
    ranked = np.sort(p, axis=1) / np.arange(1, p.shape[1] + 1)
    return np.asarray(np.fmin.reduce(ranked, axis=1) * (p >= 0).sum(axis=1))
