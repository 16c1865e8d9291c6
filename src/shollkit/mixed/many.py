"""Many responses on one design of random intercepts, fitted together by REML and tested with CR2 errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shollkit.mixed.algebra.clusters import Clusters
from shollkit.mixed.algebra.stacks import times
from shollkit.mixed.estimation.likelihood import Likelihood
from shollkit.mixed.estimation.newton import Minimum
from shollkit.mixed.estimation.search import STARTS, likelihood_of, search_many
from shollkit.mixed.formulas.matrices import orthonormalise
from shollkit.mixed.inference.sandwich import Contrasts, Sandwich
from shollkit.mixed.model.random_terms import intercepts
from shollkit.mixed.model.structure import Structure
from shollkit.settings.model import ModelOptions

_REML = ModelOptions()
# Where the rows of a group are identical, its relative variance has no maximum. At this one the weights have long
# stopped changing, and the covariances are still safe to invert.
_LARGEST_VARIANCE = 1e5
_VALUES_AT_ONCE = 4_000_000


class InterceptModel:
    """`fixed` is (rows, effects). Each of `groupings` lies inside `cluster`. Codes count from 0, with no gaps."""

    def __init__(self, fixed: np.ndarray, groupings: Sequence[np.ndarray], cluster: np.ndarray) -> None:
        self.basis = orthonormalise(fixed)
        self.structure = Structure(self.basis, fixed @ self.basis.forward, list(map(intercepts, groupings)), _REML)
        self.clusters = Clusters.of(self.structure.fixed, groupings, cluster)

    def fit(self, responses: np.ndarray, near: "Fits | None" = None, *, hold: bool = False) -> "Fits":
        """Fit each column of (rows, responses).

        `near` is a fit to similar responses, to start from. With `hold` its variances are kept, as not converged.
        """
        likelihood = likelihood_of(self.structure, responses)
        start = likelihood.start(STARTS[0]) if near is None else near.x
        if hold and near:
            found = Minimum(start, np.full(len(start), np.nan), np.zeros(len(start), bool))
        else:
            found = search_many(likelihood, start)
        variances = np.minimum(np.sinh(np.where(np.isfinite(found.x), found.x, 0)) ** 2, _LARGEST_VARIANCE)
        converged = found.converged | (variances == _LARGEST_VARIANCE).any(axis=1)
        covariances = self.clusters.covariances(variances)
        sandwich = Sandwich(self.clusters.fixed, covariances, self.clusters.rotate(responses))
        return Fits(
            self, likelihood, np.arcsinh(np.sqrt(variances)), converged, np.abs(responses).max(axis=0), sandwich
        )


@dataclass(frozen=True)
class Fits:
    """Arrays have a row for each response, unless they are said to have a column."""

    model: InterceptModel
    likelihood: Likelihood
    x: np.ndarray
    converged: np.ndarray
    sizes: np.ndarray  # the largest value of each response
    sandwich: Sandwich

    @property
    def varies(self) -> np.ndarray:
        """Whether the fixed effects leave any residual."""
        return self.likelihood.usable

    def contrasts(self, weights: np.ndarray, *, robust: bool = True) -> Contrasts:
        """Tests of (contrasts, effects) weights. One that the rows cannot estimate has NaN df.

        The errors are CR2's, or if not `robust` the model's own, with the df that the fixed effects leave the clusters.
        """
        basis = self.model.basis
        turned, size = weights @ basis.forward, len(self.x) * self.model.clusters.fixed.size
        step = max(1, _VALUES_AT_ONCE // size)
        parts = [self.sandwich.contrasts(turned[start : start + step]) for start in range(0, len(turned), step)]
        found = parts[0]
        if len(parts) > 1:
            found = Contrasts(
                *(np.concatenate(x, axis=-1) for x in zip(*(vars(p).values() for p in parts), strict=True))
            )
        if not robust:
            clusters = self.model.clusters
            se = np.sqrt(self.variances[:, -1:]) * self.sandwich.model_errors(turned)
            found = replace(found, se=se, df=np.full(se.shape, float(len(clusters.fixed) - self.model.structure.rank)))
        # Where the clusters agree exactly, only rounding error is left of a standard error.
        found.se[found.se < 1e-10 * self.sizes[:, None] * np.linalg.norm(turned, axis=1)] = 0
        if not basis.kept.all():
            found.df[:, ~basis.is_estimable(weights)] = np.nan
        return found

    def marginal(self) -> np.ndarray:
        """What the fixed effects predict, a column for each response."""
        return np.asarray(self.model.structure.fixed @ self.sandwich.coefficients.T)

    def first_effects(self) -> np.ndarray:
        """Each row's predicted intercept of the first grouping, or 0 if there is none; a column for each response."""
        clusters = self.model.clusters
        if not len(clusters.patterns):
            return np.zeros((self.model.structure.rows, len(self.x)))
        summed = times(clusters.patterns[0], self.sandwich.weighted_errors()[..., None])[..., 0]
        return np.asarray(clusters.restore(summed) * np.sinh(self.x[:, 0]) ** 2)

    @cached_property
    def variances(self) -> np.ndarray:
        """Each grouping's variance, and then the residuals'."""
        scale = self.likelihood.in_batches(self.likelihood.estimates, self.x, np.arange(len(self.x)))[2]
        return np.asarray(np.column_stack([np.sinh(self.x) ** 2, np.ones(len(scale))]) * scale[:, None])
