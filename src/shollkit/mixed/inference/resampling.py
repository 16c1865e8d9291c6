"""Simulating from a fit, and fitting many responses on its design together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shollkit.errors import InputError, Progress
from shollkit.mixed.estimation.counts import draw_counts
from shollkit.mixed.estimation.search import Estimates, estimate_many, likelihood_of
from shollkit.mixed.inference.components import components
from shollkit.mixed.inference.degrees import quadratic, satterthwaite_df
from shollkit.mixed.inference.hypotheses import check_level, linear, t_columns
from shollkit.mixed.inference.solution import Solution
from shollkit.mixed.model.model import Model
from shollkit.settings.model import CONFIDENCE

Seed = int | np.random.Generator | None

MOST_DRAWS = 1_000_000
VALUES_AT_ONCE = 2_000_000


def simulate(solution: Solution, draws: int = 1, *, seed: Seed = None) -> np.ndarray:
    """New responses on the model's scale, of shape (rows, draws), with new random effects."""
    model, rng = solution.model, np.random.default_rng(seed)
    _check_draws(draws)
    effects = np.zeros((model.layout.columns, draws))
    for index, covariance in enumerate(solution.covariances):
        columns = model.layout.term_columns(index)
        values, vectors = np.linalg.eigh(covariance)
        effects[columns] = vectors * np.sqrt(np.maximum(values, 0)) @ rng.standard_normal((*columns.shape, draws))
    responses = model.random @ effects
    responses += solution.marginal()[:, None]
    if model.options.counts:
        return draw_counts(rng, np.exp(responses), solution.alpha)
    noise = model.noise.simulate(solution.x[model.rest :], rng.standard_normal(responses.shape))
    noise *= np.sqrt(solution.scale)
    return np.add(responses, noise, out=responses)


def _check_draws(draws: int) -> None:
    if not isinstance(draws, int | np.integer) or not 1 <= draws <= MOST_DRAWS:
        raise InputError(f"the number of draws must be a whole number from 1 to {MOST_DRAWS:,}, not {draws}")


def _batches(model: Model, count: int, progress: Progress | None) -> Iterator[slice]:
    size = max(1, VALUES_AT_ONCE // max(model.rows, model.parameter_count**2))
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))
        if progress:
            progress(min(start + size, count), count)


def simulated_batches(solution: Solution, draws: int, seed: Seed, progress: Progress | None) -> Iterator[np.ndarray]:
    _check_draws(draws)
    rng = np.random.default_rng(seed)
    for batch in _batches(solution.model, draws, progress):
        yield simulate(solution, batch.stop - batch.start, seed=rng)


def _parameters(model: Model, found: Estimates) -> pd.DataFrame:
    parts = components(model, found.x, found.scale)
    values = np.column_stack([found.coefficients @ model.to_coefficients.T, *(part.values for part in parts)])
    return pd.DataFrame(values, columns=[*model.names, *(part.name for part in parts)])


def bootstrap(
    solution: Solution, draws: int = 1000, *, seed: Seed = None, progress: Progress | None = None
) -> pd.DataFrame:
    """The parametric bootstrap: a row of coefficients and variance components for each draw.

    A draw whose fit did not converge is a row of NaN.
    """
    model = solution.model
    batches = simulated_batches(solution, draws, seed, progress)
    tables = [_parameters(model, estimate_many(likelihood_of(model, batch), solution.x)) for batch in batches]
    return pd.concat(tables, ignore_index=True).rename_axis("draw")


def bootstrap_intervals(
    solution: Solution,
    draws: int = 1000,
    *,
    seed: Seed = None,
    level: float = CONFIDENCE,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Percentile intervals of every coefficient and variance component. `draws` counts the fits that gave a value."""
    check_level(level)
    replicates = bootstrap(solution, draws, seed=seed, progress=progress)
    with np.errstate(invalid="ignore"):  # theta can be infinite, so no interpolation either
        lower, upper = replicates.quantile([(1 - level) / 2, (1 + level) / 2], interpolation="nearest").to_numpy()
        se = replicates.std().to_numpy()
    estimate = _parameters(solution.model, solution.estimates).to_numpy()[0]
    columns = {"estimate": estimate, "se": se, "lower": lower, "upper": upper, "draws": replicates.count().to_numpy()}
    return pd.DataFrame({"term": replicates.columns, **columns})


def refit(
    solution: Solution, responses: ArrayLike, *, level: float = CONFIDENCE, progress: Progress | None = None
) -> pd.DataFrame:
    """Fit this design to each column of `responses`, which has a row for each fitted row and is not transformed.

    The result has a row for each response and coefficient. One that cannot be fitted is NaN, with `converged` false.
    """
    model, values = solution.model, np.asarray(responses, float)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or len(values) != model.rows or not values.size or not np.isfinite(values).all():
        raise InputError(f"responses need a column each, of {model.rows} numbers with none missing")
    names = np.asarray(responses.columns if isinstance(responses, pd.DataFrame) else range(values.shape[1]))
    tables = []
    for batch in _batches(model, len(names), progress):
        found, se, df = _tested(solution, values[:, batch])
        tests = t_columns((found.coefficients @ model.to_coefficients.T).ravel(), se.ravel(), df.ravel(), level)
        table = pd.DataFrame({"response": names[batch].repeat(model.rank), "term": model.names * len(se), **tests})
        tables.append(table.assign(converged=found.converged.repeat(model.rank)))
    return pd.concat(tables, ignore_index=True)


def _tested(solution: Solution, responses: np.ndarray) -> tuple[Estimates, np.ndarray, np.ndarray]:
    model, weights = solution.model, solution.model.to_coefficients
    likelihood = likelihood_of(model, responses)
    found = estimate_many(likelihood, solution.x)
    se, df = np.full((2, responses.shape[1], model.rank), np.nan)
    good = np.flatnonzero(found.converged)
    if model.options.df in ("kenward-roger", "cr2"):
        for index in good:
            _, se[index], df[index] = linear(Solution.of(model.with_response(responses[:, index])), weights)
    elif len(good):
        uncertainty = likelihood.uncertainty(found.x[good], good)
        se[good] = np.sqrt(quadratic(weights, uncertainty.covariance))
        if model.options.df == "satterthwaite":
            df[good] = satterthwaite_df(weights, uncertainty.covariance, uncertainty.changes)
        else:
            df[good] = solution.degrees.df(weights)
    return found, se, df
