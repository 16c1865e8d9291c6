"""A model as matrices, whether they came from a formula or from arrays."""

from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from shollkit.mixed.algebra.crossproducts import CrossProducts
from shollkit.mixed.algebra.layout import Layout
from shollkit.mixed.formulas.factors import Factor
from shollkit.mixed.formulas.matrices import Basis
from shollkit.mixed.formulas.terms import INTERCEPT
from shollkit.mixed.model.correlations import Independent
from shollkit.mixed.model.covariances import Pullback
from shollkit.mixed.model.noise import Noise
from shollkit.mixed.model.random_terms import RandomEffects
from shollkit.settings.model import ModelOptions


class Structure:
    """All that a likelihood needs. What is slow to make is made when it is first needed.

    `fixed` is an orthonormal basis of the fixed effects' columns; `basis` leads from it to the coefficients.
    A row of parameters holds those of each random term, in `spans`, and then the rest, from `rest` on.
    Without `noise`, the residuals are independent and equally variable.
    """

    def __init__(
        self,
        basis: Basis,
        fixed: np.ndarray,
        terms: list[RandomEffects],
        options: ModelOptions,
        offset: np.ndarray | None = None,
        noise: Noise | None = None,
    ) -> None:
        self.basis, self.fixed, self.terms, self.options = basis, fixed, terms, options
        self.rows, self.rank = fixed.shape
        self.offset = np.zeros(self.rows) if offset is None else offset
        self.noise_parameters = noise.count if noise else 0
        self._noise = noise
        ends = list(accumulate((len(effects.covariance.vanishing) for effects in terms), initial=0))
        self.spans = [slice(start, stop) for start, stop in pairwise(ends)]
        self.rest = ends[-1]

    @property
    def has_intercepts_only(self) -> bool:
        """Whether the covariance is that of random intercepts and plain residuals."""
        return not self.noise_parameters and all(effects.owners == (INTERCEPT,) for effects in self.terms)

    @cached_property
    def noise(self) -> Noise:
        return self._noise or Noise(Independent(self.rows), Factor.constant(self.rows))

    @cached_property
    def layout(self) -> Layout:
        groups, sizes = [e.groups.codes for e in self.terms], [len(e.names) for e in self.terms]
        return Layout(groups, sizes, 1 if self.options.counts else self.rank + 1, self.noise.correlation.series)

    @cached_property
    def random(self) -> sparse.csr_array:
        groups = [effects.groups.codes for effects in self.terms]
        return self.layout.random_matrix(self.rows, groups, [effects.scaled() for effects in self.terms])

    @cached_property
    def cross_products(self) -> CrossProducts:
        return CrossProducts(self.layout, self.random, self.fixed, self.noise.pairs)

    def covariances(self, x: np.ndarray) -> tuple[list[np.ndarray], list[Pullback]]:
        """Each term's covariance, for scaled effects and relative to the residual variance."""
        found = [effects.covariance(x[:, span]) for effects, span in zip(self.terms, self.spans, strict=True)]
        return [matrix for matrix, _ in found], [pullback for _, pullback in found]
