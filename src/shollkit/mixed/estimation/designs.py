"""The cross-products that a Gaussian likelihood works on, and how its parameters weight them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shollkit.mixed.algebra.crossproducts import CrossProducts
from shollkit.mixed.algebra.layout import Layout
from shollkit.mixed.algebra.stacks import summing
from shollkit.mixed.formulas.terms import INTERCEPT
from shollkit.mixed.model.structure import Structure

# A strip with more crossed columns than this is mostly zeros.
WIDE = 40


@dataclass(frozen=True)
class Weighting:
    """`pullback` takes the gradients of the covariances, then of the weights if they vary, to the parameters'."""

    covariances: list[np.ndarray]
    weights: np.ndarray
    logdet: np.ndarray
    pullback: Callable[[Sequence[np.ndarray]], np.ndarray]


class Design:
    """Every random term in the elimination, and the residual structure in the weights."""

    def __init__(self, model: Structure) -> None:
        self.model = model
        self.products = model.cross_products
        self.weights_vary = model.noise.count > 0

    def response_sums(self, responses: np.ndarray) -> np.ndarray:
        return self.products.response_sums(responses)

    def __call__(self, x: np.ndarray) -> Weighting:
        covariances, pullbacks = self.model.covariances(x)
        weights, logdet, of_weights = self.model.noise.precision(x[:, self.model.rest :])

        def pullback(gradients: Sequence[np.ndarray]) -> np.ndarray:
            parts = [back(gradient) for back, gradient in zip([*pullbacks, of_weights], gradients, strict=False)]
            return np.hstack([x[:, :0], *parts])

        return Weighting(covariances, weights, logdet, pullback)


class Absorbed(Design):
    """For crossed factors with many levels: the largest random intercept moves into the weights.

    With a relative variance g, a group of n rows takes g / (1 + n g) times the square of its rows' sum from the
    cross-products. So each group's sum is one more row, of a kind for each n, and the products stay sparse.
    """

    def __init__(self, model: Structure, term: int) -> None:
        self.model, self.term, self.weights_vary = model, term, True
        groups, others = model.terms[term].groups, [e for index, e in enumerate(model.terms) if index != term]
        self._to_groups = sparse.csr_array(summing(groups.codes, len(groups)))
        self._sizes, kinds, self._counts = np.unique(np.bincount(groups.codes), return_inverse=True, return_counts=True)
        codes = [effects.groups.codes for effects in others]
        layout = Layout(codes, [len(effects.names) for effects in others], model.layout.tail, series=groups.codes)
        random = layout.random_matrix(model.rows, codes, [effects.scaled() for effects in others])
        rows = np.arange(model.rows + len(groups))
        self.products = CrossProducts(
            layout,
            sparse.vstack([random, self._to_groups @ random], format="csr"),
            self._with_sums(model.fixed),
            (rows, rows, np.concatenate([np.zeros(model.rows, int), kinds + 1])),
        )

    def _with_sums(self, rows: np.ndarray) -> np.ndarray:
        return np.vstack([rows, self._to_groups @ rows])

    def response_sums(self, responses: np.ndarray) -> np.ndarray:
        return self.products.response_sums(self._with_sums(responses))

    def __call__(self, x: np.ndarray) -> Weighting:
        covariances, pullbacks = self.model.covariances(x)
        variance = covariances.pop(self.term)[:, 0]
        grown = 1 + variance * self._sizes

        def pullback(gradients: Sequence[np.ndarray]) -> np.ndarray:
            *of_terms, of_weights = gradients
            own = (self._counts * self._sizes / grown - of_weights[:, 1:] / grown**2).sum(axis=1)
            of_terms.insert(self.term, own[:, None, None])
            return np.hstack([back(gradient) for back, gradient in zip(pullbacks, of_terms, strict=True)])

        weights = np.hstack([np.ones_like(variance), -variance / grown])
        return Weighting(covariances, weights, np.log(grown) @ self._counts, pullback)


def quickest_design(model: Structure) -> Design:
    finest = model.layout.levels[0]
    crossed = model.layout.width - model.layout.tail - finest.size
    if crossed > WIDE and finest.size == 1 and not model.noise.count:
        term = finest.blocks[0].term
        if model.terms[term].term.effects == (INTERCEPT,):
            return Absorbed(model, term)
    return Design(model)
