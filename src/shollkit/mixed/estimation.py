"""Finding the variances: several starts, the boundary, and the refusal of a fit that did not converge."""

from dataclasses import dataclass

import numpy as np

from shollkit.errors import InputError
from shollkit.mixed.designs import quickest_design
from shollkit.mixed.gaussian import Gaussian
from shollkit.mixed.laplace import Laplace
from shollkit.mixed.likelihood import Likelihood
from shollkit.mixed.model import Model
from shollkit.mixed.newton import CONVERGED, Minimum, minimise

# Small studies can have a second minimum on the boundary, so they start from several sizes of random effect.
STARTS = (0.7, 0.12, 3.0)
SMALL_STUDY = 40_000
NEARLY_ZERO = 0.01


class ConvergenceError(InputError):
    """The search for the variances ended somewhere that is not a maximum of the likelihood."""


@dataclass(frozen=True)
class Estimates:
    """A row for each response, NaN where it did not converge. `coefficients` are on the orthonormal basis."""

    x: np.ndarray
    deviance: np.ndarray
    coefficients: np.ndarray
    scale: np.ndarray
    converged: np.ndarray


def likelihood_of(model: Model, responses: np.ndarray, reml: bool | None = None) -> Likelihood:
    if model.options.counts:
        return Laplace(model, responses)
    return Gaussian(
        quickest_design(model), responses, model.options.reml or model.is_regression if reml is None else reml
    )


def estimate(likelihood: Likelihood) -> Estimates:
    """Fit the first response, keeping the best of several starts."""
    starts = np.array([likelihood.start(size) for size in STARTS])
    at_once = len(starts) if likelihood.entries * starts.shape[1] < SMALL_STUDY and likelihood.model.terms else 1
    for some in np.split(starts, len(starts) // at_once):
        found = minimise(likelihood, some, np.zeros(len(some), int))
        best = np.nan_to_num(found.value, nan=np.inf) + np.where(found.converged, 0, 1e-3)
        # A start that ran off to a higher likelihood shows that the others are only local maxima.
        if found.converged[chosen := [int(best.argmin())]]:
            return _finish(likelihood, Minimum(found.x[chosen], found.value[chosen], found.converged[chosen]))
    raise ConvergenceError(_why_not(likelihood.model, found.x[chosen[0]]))


def estimate_many(likelihood: Likelihood, near: np.ndarray) -> Estimates:
    """Fit every response, starting from parameters that are expected to be near."""
    # Zero is a stationary point of every standard deviation, so a start there would tell nothing.
    start = np.where(likelihood.vanishing & (near == 0), likelihood.start(STARTS[1]), near)
    problems = np.arange(len(likelihood.usable))
    found = minimise(likelihood, np.tile(start, (len(problems), 1)), problems)
    for size in STARTS:
        if len(failed := np.flatnonzero(~found.converged & likelihood.usable)):
            again = minimise(likelihood, np.tile(likelihood.start(size), (len(failed), 1)), failed)
            found.x[failed], found.value[failed], found.converged[failed] = again.x, again.value, again.converged
    return _finish(likelihood, found)


def _finish(likelihood: Likelihood, found: Minimum) -> Estimates:
    converged = found.converged & likelihood.usable
    x = _snapped(likelihood, found)
    results = likelihood.in_batches(likelihood.estimates, x, np.arange(len(x)))
    deviance, coefficients, scale, x = (np.where(converged, result.T, np.nan).T for result in (*results, x))
    return Estimates(x, deviance, coefficients, scale, converged)


def _snapped(likelihood: Likelihood, found: Minimum) -> np.ndarray:
    """Set small standard deviations to exactly zero wherever the likelihood does not mind."""
    x = found.x.copy()
    small = likelihood.vanishing & (np.abs(x) < NEARLY_ZERO)
    for column in np.flatnonzero(small.any(axis=0)):
        rows = np.flatnonzero(small[:, column])
        trial = x[rows]
        trial[:, column] = 0
        harmless = likelihood(trial, rows)[0] <= found.value[rows] + 10 * CONVERGED
        x[rows[harmless], column] = 0
    # What is left in a Cholesky column under a zero is rounding.
    x[:, : likelihood.model.rest][(np.abs(x) < 1e-7)[:, : likelihood.model.rest] & (x == 0).any(axis=1)[:, None]] = 0
    return x


def _why_not(model: Model, x: np.ndarray) -> str:
    opening = f"the model of {model.formula.response} did not converge"
    runaway = [str(effects.term) for effects, span in zip(model.terms, model.spans, strict=True) if abs(x[span][0]) > 7]
    if runaway and not model.options.counts:
        return (
            f"{opening}: {' and '.join(runaway)} leaves no residual variance. Look for repeated rows, "
            "or keep one row for each level and take the term out"
        )
    structure = model.options.along or model.options.variance_by
    culprit = f"the residual structure along {structure}" if structure else ", ".join(map(str, model.formula.random))
    return f"{opening}: the data are too few for {culprit or 'these terms'}; simplify that part"
