"""Ratios of means: the same model with a log link, by quasi-likelihood (Breslow and Clayton 1993).

Each round fits the linear model to the values linearised about the last round's means, so zeros are ordinary values.
The level is linearised about each block's own predicted mean (penalised quasi-likelihood), as animals differ by
factors. A block of zeros has no such mean. Then, and for counts, the groups' means serve (marginal quasi-likelihood).
"""

import numpy as np

from shollkit.errors import InputError
from shollkit.mixed.many import Fits
from shollkit.stats.codes import combine
from shollkit.stats.inference.model import NO_SPREAD, NOT_CONVERGED, Fitted, Model, Part

COUNT_MODELS = ("poisson", "negative-binomial")

# If the variances still move after this many rounds, they are held, and only the means are solved for.
_ROUNDS_FOR_VARIANCES, _MOST_ROUNDS = 30, 80
_TOLERANCE = 3e-5  # in the logarithm of any mean


def fit_counts(model: Model, counts: np.ndarray) -> Fitted:
    known = np.nan_to_num(counts)
    if (known < 0).any() or (known != known.round()).any():
        raise InputError(f"the model {model.settings.model} needs whole counts; use the model mixed for these data")
    return fit_means(model, counts, model.settings.model)


def fit_means(model: Model, values: np.ndarray, family: str = "gamma") -> Fitted:
    """Fit each column of (cells, responses). Effects are logarithms of ratios of means.

    The variance is proportional to the mean squared, or else to that of one of COUNT_MODELS.
    """
    values = model.by_row(values)
    notes, working, parts = model.notes_on(values), np.full(values.shape, np.nan), []
    notes[(values < 0).any(axis=0)] = "some values are negative, so they have no ratio"
    group = combine(model.codes_by_row(model.layout.group))
    for response in np.flatnonzero(notes == ""):
        column = values[:, response]
        rows = ~np.isnan(column)
        # A mean of 0 has no logarithm. The other groups can still be compared.
        empty = rows & (np.bincount(group, column > 0) == 0)[group]
        if empty.any() and (model.layout.design.interactions or len(model.layout.coding.terms) == 1):
            rows &= ~empty
            if len(np.unique(group[rows])) < 2:
                notes[response] = "a group has only zeros"
                continue
        if (solved := _solve(model, rows, column[rows, None], family)) is None:
            notes[response] = NOT_CONVERGED
            continue
        fits, working[rows, response] = solved
        notes[response] = "" if fits.varies[0] else NO_SPREAD
        parts.append(Part(np.array([response]), rows, fits))
    return Fitted(model, working, parts, notes)


def link_method(model: Model, rows: np.ndarray, y: np.ndarray) -> str:
    """How the level is fitted. A block's only value is its mean, so with one for each they are just logged."""
    block = combine(model.codes_by_row(model.layout.block)[rows])
    if not np.bincount(block, y.ravel()).all():
        return "marginal"
    return "penalised" if block.max() + 1 < len(block) else "logarithms"


def _solve(model: Model, rows: np.ndarray, y: np.ndarray, family: str) -> tuple[Fits, np.ndarray] | None:
    linear, method = model.on(rows), link_method(model, rows, y) if family == "gamma" else "marginal"
    if method == "logarithms":
        return linear.fit(np.log(y)), np.log(y[:, 0])
    basis = linear.structure.fixed

    def project(column: np.ndarray) -> np.ndarray:
        return np.asarray(basis @ (basis.T @ column) / len(y))

    # Rounds that ignore the blocks cost next to nothing, and end near the answer.
    log_mean = project(np.log((y + y.mean()) / 2))
    for _ in range(4):
        log_mean = log_mean + _bounded(project(y * np.exp(-log_mean) - 1))
    fits, last, length = None, np.zeros_like(y), 1.0
    for done in range(_MOST_ROUNDS):
        hold = done >= _ROUNDS_FOR_VARIANCES
        mean = np.exp(log_mean)
        working = log_mean + y / mean - 1
        if family == "gamma":
            fits = linear.fit(working, near=fits, hold=hold)
            step = fits.marginal() + (fits.first_effects() if method == "penalised" else 0) - log_mean
        else:
            excess = max(((y - mean) ** 2 - mean).sum(), 0) / (mean**2).sum() * (family == "negative-binomial")
            scaling = np.sqrt(mean / (1 + excess * mean))
            fits = model.on(rows, scaling).fit(working * scaling, near=fits, hold=hold)
            step = fits.marginal() / scaling - log_mean
        if np.abs(step).max() < _TOLERANCE:
            return fits, working[:, 0]
        # The means and the variances can chase each other in circles. The secant finds the point between.
        along = np.vdot(step, last) / np.vdot(last, last) if done else 0
        length, last = min(length / (1 - min(along, 0.5)), 1.5), step
        log_mean = log_mean + _bounded(length * step)
        if np.ptp(log_mean) > 25:  # Some mean is on its way to 0.
            break
    return None


def _bounded(step: np.ndarray) -> np.ndarray:
    return np.asarray(step / max(np.abs(step).max(), 1))
