"""Tests of the fixed effects that hold their level with few blocks.

With units of equal size these are Welch's tests on the units' means (paired, when blocks hold several units).
The two constants below were set by simulation, to give the most power that keeps 5% (docs/validation.md).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from shollkit.mixed.batched.data import Nesting, Summary
from shollkit.mixed.batched.likelihood import Fits, Likelihood
from shollkit.mixed.batched.reml import maximize, variance_covariance

# REML cannot take a variance below 0, so it overstates the error of units that happen to agree closely. The test uses
# the unbounded estimate instead, but never less than this share of the bounded one.
LEAST_VARIANCE_SHARE = 0.6
# Welch's df are too many when a small group happens to look tight. 1/df may fall only this far below its value for
# groups of equal variance.
MOST_DF_GAIN = 0.05

_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Estimates:
    """Each response's REML fit, with what its tests need."""

    variances: np.ndarray  # (r, k): the classes' in the order of `Nesting.patterns`, then the residual
    coefficients: np.ndarray  # (r, p)
    covariance: np.ndarray  # (r, p, p), as other software reports it
    unbounded: np.ndarray  # (r, p, p): the same if variances could be negative
    weighting_error: np.ndarray  # (r, p, p)
    fitted: np.ndarray  # (r, units): each unit's predicted mean, random effects included
    # For the df, the units of a class are given one size. The second axis has the fitted variances, then equal ones.
    even_covariance: np.ndarray  # (r, 2, p, p)
    even_slopes: np.ndarray  # (r, 2, k, p, p)
    even_uncertainty: np.ndarray  # (r, 2, k, k)


def fit_many(summary: Summary, nesting: Nesting) -> Estimates:
    """Fit every response. Each must vary, and its units must determine all the fixed effects."""
    at_once = max(1, _VALUES_AT_ONCE // (nesting.patterns.size * (summary.fixed.shape[2] + 1)))
    parts = [_fit(summary.take(slice(i, i + at_once)), nesting) for i in range(0, len(summary.mean), at_once)]
    return Estimates(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def _fit(summary: Summary, nesting: Nesting) -> Estimates:
    fits, held = maximize(summary, nesting)
    uncertainty = variance_covariance(fits, held)
    # One more scoring step, with no bounds. It is zero unless a variance lies on its bound.
    step = (uncertainty @ fits.score[..., None])[..., None]
    noise = fits.variances[:, -1:] / np.where(summary.size > 0, summary.size, np.inf)
    even = _with_even_sizes(summary, nesting, fits.variances)
    even_uncertainty = variance_covariance(even, np.repeat(held, 2, axis=0))
    return Estimates(
        fits.variances,
        fits.coefficients,
        fits.covariance,
        fits.covariance + (step * fits.slopes).sum(axis=1),
        Likelihood.of(summary, nesting).weighting_error(fits, uncertainty),
        summary.mean - noise * fits.whitened[:, nesting.block, nesting.place],
        *(part.reshape(-1, 2, *part.shape[1:]) for part in (even.covariance, even.slopes, even_uncertainty)),
    )


def _with_even_sizes(summary: Summary, nesting: Nesting, variances: np.ndarray) -> Fits:
    """Each response twice: at its own variances with one size in each class, then with all classes alike."""
    member, present = nesting.membership, summary.size > 0
    twice = summary.take(np.repeat(np.arange(len(variances)), 2))
    sizes, both = twice.size, np.repeat(variances, 2, axis=0)
    sizes[::2] = present * ((summary.size @ member / np.maximum(present @ member, 1)) @ member.T)
    sizes[1::2] = present * np.mean(summary.size, axis=1, where=present, keepdims=True)
    both[1::2] = nesting.alike(variances)
    return Likelihood.of(replace(twice, size=sizes), nesting).at(both)


def capped_df(df: np.ndarray, df_if_alike: np.ndarray) -> np.ndarray:
    return 1 / np.maximum(1 / df, 1 / df_if_alike - MOST_DF_GAIN)


@dataclass(frozen=True)
class Test:
    """One hypothesis for each response. With one df it is a t test; otherwise an F test, with no single estimate."""

    estimate: np.ndarray
    se: np.ndarray
    df: np.ndarray
    statistic: np.ndarray
    df_num: np.ndarray
    p: np.ndarray


def wald_test(estimates: Estimates, hypothesis: np.ndarray) -> Test:
    """Test that `hypothesis` (q, p) times the coefficients is 0, by Johansen's extension of Welch's test."""
    q = len(hypothesis)

    def project(covariance: np.ndarray) -> np.ndarray:
        return hypothesis @ covariance @ hypothesis.T

    effect = estimates.coefficients @ hypothesis.T
    root = np.linalg.cholesky(project(estimates.covariance))
    whiten = np.linalg.inv(root)
    shares, axes = np.linalg.eigh(whiten @ project(estimates.unbounded) @ whiten.mT)
    floored = (axes * np.maximum(shares, LEAST_VARIANCE_SHARE)[:, None]) @ axes.mT
    widened = np.eye(q) + whiten @ project(estimates.weighting_error) @ whiten.mT / 2
    covariance = root @ widened @ floored @ widened @ root.mT

    relative = np.linalg.solve(project(estimates.even_covariance)[:, :, None], project(estimates.even_slopes))
    traces = np.einsum("...ii->...", relative)
    products = traces[..., None] * traces[..., None, :] + np.einsum("rskij,rslji->rskl", relative, relative)
    both = q * (q + 2) / (0.75 * (estimates.even_uncertainty * products).sum(axis=(2, 3)))
    df = capped_df(both[:, 0], both[:, 1])

    numerator = np.full(len(df), float(q))
    if q == 1:
        se = np.sqrt(covariance[:, 0, 0])
        t = effect[:, 0] / se
        return Test(effect[:, 0], se, df, t, numerator, 2 * special.stdtr(df, -np.abs(t)))
    wald = (effect * np.linalg.solve(covariance, effect[..., None])[..., 0]).sum(axis=1)
    f = wald / (q + 2 * q * (q - 1) / (3 * df))
    return Test(np.full(len(df), np.nan), np.full(len(df), np.nan), df, f, numerator, special.fdtrc(q, df, f))
