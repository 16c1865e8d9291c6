"""A model with its estimates: what every table of results is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from shollkit.mixed.algebra.crossproducts import mirrored, row_products
from shollkit.mixed.estimation.designs import Design
from shollkit.mixed.estimation.gaussian import Eliminated, Gaussian
from shollkit.mixed.estimation.laplace import Laplace
from shollkit.mixed.estimation.likelihood import Likelihood, Uncertainty
from shollkit.mixed.estimation.search import Estimates, estimate, likelihood_of
from shollkit.mixed.inference.containment import Containment
from shollkit.mixed.inference.degrees import Asymptotic, Degrees, Satterthwaite
from shollkit.mixed.inference.kenward_roger import KenwardRoger
from shollkit.mixed.inference.robust import Robust
from shollkit.mixed.model.model import Model

# A likelihood holds many responses, and a solution's is its first and only one.
ONLY = np.zeros(1, int)


@dataclass(frozen=True)
class Predictions:
    """Predicted random effects b, for scaled columns, and what their errors need.

    `inverse` is the stored part of (G⁻¹ + ZᵀR⁻¹Z)⁻¹, relative to the residual variance. `shifts` is -db/dβ.
    `precision` is R⁻¹; for counts, it holds the weights of the linearised model.
    """

    effects: np.ndarray
    inverse: np.ndarray
    shifts: np.ndarray
    precision: sparse.csr_array


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    model: Model
    likelihood: Likelihood = field(repr=False)
    estimates: Estimates

    @classmethod
    def of(cls, model: Model) -> Self:
        likelihood = likelihood_of(model, model.response[:, None])
        return cls(model, likelihood, estimate(model, likelihood))

    @property
    def x(self) -> np.ndarray:
        """The variance parameters, laid out as `Model` says."""
        return self.estimates.x[0]

    @property
    def beta(self) -> np.ndarray:
        """The coefficients on the model's orthonormal basis."""
        return self.estimates.coefficients[0]

    @property
    def scale(self) -> float:
        """The variance that the others are relative to."""
        return float(self.estimates.scale[0])

    @property
    def alpha(self) -> float:
        """The overdispersion of counts, whose variance is μ + αμ²."""
        return float(np.sinh(self.x[self.model.rest]) ** 2) if self.model.options.family == "negative-binomial" else 0.0

    @property
    def reml(self) -> bool:
        """Whether `loglik` is a REML criterion. That of a plain regression is not, as in R."""
        return self.model.options.reml and not self.model.is_regression

    @property
    def loglik(self) -> float:
        return -self.deviance(self.reml) / 2

    def deviance(self, reml: bool) -> float:
        """Minus twice the largest log likelihood of either kind, from a refit if need be."""
        if not isinstance(self.likelihood, Gaussian) or self.likelihood.reml == reml:
            return float(self.estimates.deviance[0])
        return self._other_deviance

    @cached_property
    def _other_deviance(self) -> float:
        other = not (self.model.options.reml or self.model.is_regression)
        likelihood = likelihood_of(self.model, self.model.response[:, None], other)
        return float(estimate(self.model, likelihood).deviance[0])

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return self.likelihood.uncertainty(self.estimates.x, ONLY)

    @cached_property
    def degrees(self) -> Degrees:
        method = self.model.options.df
        if method == "kenward-roger":
            return KenwardRoger(self.model, self.x, self.scale)
        if method == "cr2":
            return Robust(self.model, self.x)
        covariance = self.uncertainty.covariance[0]
        if method == "satterthwaite":
            return Satterthwaite(covariance, self.uncertainty.changes[0])
        return Containment(self.model, covariance) if method == "containment" else Asymptotic(covariance)

    @cached_property
    def covariances(self) -> list[np.ndarray]:
        """Each term's covariance, for its scaled columns."""
        return [self.scale * matrix[0] for matrix in self.model.covariances(self.estimates.x)[0]]

    @cached_property
    def predictions(self) -> Predictions:
        tail = self.model.layout.tail
        if isinstance(self.likelihood, Laplace):
            weight, mode, shifts = self.likelihood.linearised(self.x, 0)
            elimination, effects, precision = mode.elimination, mode.effects[0], sparse.diags_array(weight).tocsr()
        else:
            whole = Eliminated(Design(self.model), self.model.response[:, None], self.model.options.reml)
            state = whole.state(self.estimates.x, ONLY)
            elimination = whole.eliminate(self.estimates.x, ONLY)[0]
            precision = self.model.noise.inverse(self.x[self.model.rest :])
            regressed = elimination.regress(np.eye(tail)[None])[0]
            effects, shifts = regressed @ state.residual[0] * whole.sizes[0], regressed[:, :-1]
        return Predictions(effects, elimination.gradients(np.zeros((1, tail, tail)))[1][0], shifts, precision)

    def marginal(self) -> np.ndarray:
        """Each row's fixed part, on the model's scale."""
        return self.model.fixed @ self.beta + self.model.offset

    def conditional(self) -> np.ndarray:
        return self.marginal() + self.model.random @ self.predictions.effects

    def between_rows(self, left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
        """The diagonal of left (G⁻¹ + ZᵀR⁻¹Z)⁻¹ rightᵀ, where row i of both lies on one path of the layout."""
        layout = self.model.layout
        one_way = row_products(layout, left, right)
        both_ways = 2 * one_way if right is left else one_way + row_products(layout, right, left)
        return np.asarray((self.predictions.inverse * mirrored(layout)) @ both_ways / 2)
