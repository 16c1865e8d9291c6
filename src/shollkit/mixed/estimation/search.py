"""Finding the variances: several starts, the boundary, and the refusal of a fit that did not converge."""

from dataclasses import dataclass

import numpy as np

from shollkit.errors import InputError
from shollkit.mixed.estimation.designs import quickest_design
from shollkit.mixed.estimation.gaussian import Eliminated
from shollkit.mixed.estimation.laplace import Laplace
from shollkit.mixed.estimation.likelihood import Likelihood
from shollkit.mixed.estimation.newton import CONVERGED, Minimum, minimise
from shollkit.mixed.estimation.one_intercept import OneIntercept
from shollkit.mixed.model.covariances import Start
from shollkit.mixed.model.model import Model
from shollkit.mixed.model.structure import Structure

# A small study's likelihood can have several maxima, often one on the boundary, so it starts from several places.
STARTS = (Start(0.7, 0.6), Start(0.12, 0.9), Start(1.5, 0.9))
STARTS_FOR_CURVES = (Start(0.12, -0.7), Start(0.3, 0.1), Start(0.7, 0.98))
SMALL_STUDY = 500_000
DWARFING = 10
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


def likelihood_of(model: Structure, responses: np.ndarray, reml: bool | None = None) -> Likelihood:
    if model.options.counts:
        return Laplace(model, responses)
    if reml is None:
        reml = model.options.reml or not (model.terms or model.noise_parameters)
    if len(model.terms) == 1 and model.has_intercepts_only:
        return OneIntercept(model, responses, reml)
    return Eliminated(quickest_design(model), responses, reml)


def estimate(model: Model, likelihood: Likelihood) -> Estimates:
    """Fit the first response, keeping the best of several starts."""
    curves = any(term.structure == "ar1" for term in model.formula.random)
    starts = np.array([likelihood.start(start) for start in STARTS + STARTS_FOR_CURVES * curves])
    small = likelihood.entries * starts.shape[1] < SMALL_STUDY and model.terms
    for some in np.split(starts, 1 if small else len(starts)):
        best = _best(likelihood, some)
        # Beside a huge variance, a small one sits on a plateau and cannot tell that it should grow.
        if (size := _largest_size(likelihood, best.x)[0]) > DWARFING:
            best = _best(likelihood, np.vstack([best.x, likelihood.start(STARTS[0]._replace(size=size))]))
        if best.converged[0]:
            return _finish(likelihood, best)
    raise ConvergenceError(_why_not(model, best.x[0]))


def _best(likelihood: Likelihood, starts: np.ndarray) -> Minimum:
    """A search that ran off to a higher likelihood wins too: it shows that the others are only local maxima."""
    found = minimise(likelihood, starts, np.zeros(len(starts), int))
    chosen = [np.argmin(np.nan_to_num(found.value, nan=np.inf) + np.where(found.converged, 0, 1e-3))]
    return Minimum(found.x[chosen], found.value[chosen], found.converged[chosen])


def _largest_size(likelihood: Likelihood, x: np.ndarray) -> np.ndarray:
    """The largest standard deviation in each row, relative to the residuals' and counting theirs."""
    return np.asarray(np.sinh(np.abs(x[:, likelihood.vanishing])).max(axis=1, initial=1))


def estimate_many(likelihood: Likelihood, near: np.ndarray) -> Estimates:
    """Fit every response, starting from parameters that are expected to be near."""
    return _finish(likelihood, search_many(likelihood, near))


def search_many(likelihood: Likelihood, near: np.ndarray) -> Minimum:
    """Where each response's search ends. `near` is one row of parameters, or one for each response."""
    # Zero is a stationary point of every standard deviation, so a start there would tell nothing.
    size = STARTS[1].size * _largest_size(likelihood, np.atleast_2d(near))[:, None]
    start = np.where(likelihood.vanishing & (np.abs(near) < 1e-4), np.arcsinh(size), near)
    found = minimise(likelihood, likelihood.guesses(start), np.arange(len(likelihood.usable)))
    for guess in STARTS:
        if len(failed := np.flatnonzero(~found.converged & likelihood.usable)):
            again = minimise(likelihood, np.tile(likelihood.start(guess), (len(failed), 1)), failed)
            found.x[failed], found.value[failed], found.converged[failed] = again.x, again.value, again.converged
    return found


def _finish(likelihood: Likelihood, found: Minimum) -> Estimates:
    converged = found.converged & likelihood.usable
    x = _snapped(likelihood, found.x.copy())
    results = likelihood.in_batches(likelihood.estimates, x, np.arange(len(x)))
    deviance, coefficients, scale, x = (np.where(converged, result.T, np.nan).T for result in (*results, x))
    return Estimates(x, deviance, coefficients, scale, converged)


def _snapped(likelihood: Likelihood, x: np.ndarray) -> np.ndarray:
    """Set small standard deviations to exactly zero wherever the likelihood does not mind."""
    small = likelihood.vanishing & (np.abs(x) < np.arcsinh(NEARLY_ZERO * _largest_size(likelihood, x))[:, None])
    for column in np.flatnonzero(small.any(axis=0)):
        rows = np.flatnonzero(small[:, column])
        trial = x[rows]
        trial[:, column] = 0
        with_zero, without = likelihood(np.vstack([trial, x[rows]]), np.tile(rows, 2))[0].reshape(2, -1)
        harmless = with_zero <= without + 10 * (CONVERGED + likelihood.rounding(trial))
        x[rows[harmless], column] = 0
    return x


def _why_not(model: Model, x: np.ndarray) -> str:
    opening = f"the model of {model.formula.response} did not converge"
    runaway = [str(effects.term) for effects, span in zip(model.terms, model.spans, strict=True) if abs(x[span][0]) > 7]
    if runaway and not model.options.counts:
        return (
            f"{opening}: next to no residual variance is left beside {' and '.join(runaway)}. Look for repeated rows, "
            "or keep one row for each level and take the term out"
        )
    structure = model.options.along or model.options.variance_by
    culprit = f"the residual structure along {structure}" if structure else ", ".join(map(str, model.formula.random))
    return f"{opening}: the data are too few for {culprit or 'these terms'}; simplify that part"
