"""The Gaussian deviance, REML or ML, with the coefficients and the residual variance profiled out."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shollkit.mixed.algebra.elimination import Elimination
from shollkit.mixed.algebra.stacks import invert
from shollkit.mixed.estimation.designs import Design, Weighting
from shollkit.mixed.estimation.likelihood import Likelihood, Uncertainty, standard_axes
from shollkit.mixed.formulas.matrices import exact_fits, least_squares
from shollkit.mixed.model.covariances import Start
from shollkit.mixed.model.structure import Structure

# [X y]ᵀV⁻¹[X y], log|V|, and a function from weights on that matrix to the gradient of log|V| plus the weighted sum.
Products = tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]]


@dataclass(frozen=True)
class State:
    """Generalised least squares at given variances. `residual` is [-β, 1], so [X y] residual = y - Xβ."""

    inverse: np.ndarray
    residual: np.ndarray
    squares: np.ndarray
    value: np.ndarray
    gradient: Callable[[np.ndarray], np.ndarray]


class Gaussian(Likelihood):
    """Works on least-squares residuals of unit size, which makes the response's level and units irrelevant."""

    def __init__(self, model: Structure, responses: np.ndarray, reml: bool) -> None:
        self.model, self.reml = model, reml
        self.freedom = model.rows - reml * model.rank
        self._level, residuals = least_squares(model.fixed, responses - model.offset[:, None])
        sizes = np.sqrt(np.einsum("rc,rc->c", residuals, residuals) / model.rows)
        self.usable = ~exact_fits(responses, residuals) & np.isfinite(sizes)
        self.sizes = np.where(self.usable, sizes, 1)
        residuals /= self.sizes
        self._noise_start = np.zeros(model.noise_parameters)
        if model.noise_parameters and self.usable[0]:
            self._noise_start = model.noise.start(residuals[:, 0])
        self.vanishing = np.concatenate([self.random_vanishing(), np.zeros(model.noise_parameters, bool)])
        self._sum_up(residuals)

    @abstractmethod
    def _sum_up(self, residuals: np.ndarray) -> None:
        """Keep what `products` needs of the rows, and set `entries`."""

    @abstractmethod
    def products(self, x: np.ndarray, problems: np.ndarray) -> Products: ...

    def start(self, start: Start) -> np.ndarray:
        return np.concatenate([self.random_start(start), self._noise_start])

    def state(self, x: np.ndarray, problems: np.ndarray) -> State:
        tail, logdet, gradient = self.products(x, problems)
        inverse, fixed_logdet = invert(tail[:, :-1, :-1])
        residual = np.concatenate([-(inverse @ tail[:, :-1, -1:])[..., 0], np.ones((len(x), 1))], axis=1)
        squares = (tail[:, -1] * residual).sum(axis=1)
        value = logdet + self.reml * fixed_logdet + self.freedom * np.log(squares / self.model.rows)
        return State(inverse, residual, squares, value, gradient)

    def evaluate(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, ...]:
        """The deviance, its gradient, and the covariance of the coefficients for a response of unit size."""
        state = self.state(x, problems)
        variance = (state.squares / self.freedom)[:, None, None]
        of_tail = state.residual[:, :, None] * state.residual[:, None, :] / variance
        if self.reml:
            of_tail[:, :-1, :-1] += state.inverse
        return state.value, state.gradient(of_tail), state.inverse * variance

    def estimates(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, ...]:
        model, state, sizes = self.model, self.state(x, problems), self.sizes[problems]
        constant = self.freedom * (1 + np.log(2 * np.pi * sizes**2 * model.rows / self.freedom))
        coefficients = self._level.T[problems] - sizes[:, None] * state.residual[:, :-1]
        return (
            state.value + constant + self.reml * model.basis.logdet,
            coefficients,
            sizes**2 * state.squares / self.freedom,
        )

    def uncertainty(self, x: np.ndarray, problems: np.ndarray) -> Uncertainty:
        squared_sizes = self.sizes[problems, None, None] ** 2
        _, (_, hessian), (covariance, slopes) = self.with_slopes(x, problems)
        covariance = covariance * squared_sizes
        # The profiled residual variance is independent of the other parameters; its relative variance is 2 / freedom.
        changes = [covariance[:, None] * np.sqrt(2 / self.freedom)]
        flat = np.zeros(len(x), int)
        if x.shape[1]:
            axes, flat = standard_axes(hessian)
            changes.append(np.einsum("bma,bmpq->bapq", axes, slopes, optimize=x.shape[1] > 10) * squared_sizes[:, None])
        return Uncertainty(covariance, np.concatenate(changes, axis=1), flat)


class Eliminated(Gaussian):
    """Any random terms and residual structure, by block elimination."""

    def __init__(self, design: Design, responses: np.ndarray, reml: bool) -> None:
        self.design = design
        super().__init__(design.model, responses, reml)

    def _sum_up(self, residuals: np.ndarray) -> None:
        self.entries = self.design.products.layout.entries + 4 * self.model.noise.kinds
        self.sums = self.design.response_sums(residuals)

    def eliminate(self, x: np.ndarray, problems: np.ndarray) -> tuple[Elimination, Weighting]:
        weighting, products = self.design(x), self.design.products
        entries = products.entries(weighting.weights, self.sums[problems])
        return Elimination(products.layout, entries, weighting.covariances), weighting

    def products(self, x: np.ndarray, problems: np.ndarray) -> Products:
        elimination, weighting = self.eliminate(x, problems)

        def gradient(of_tail: np.ndarray) -> np.ndarray:
            gradients, of_entries = elimination.gradients(of_tail, with_entries=self.design.weights_vary)
            if self.design.weights_vary:
                gradients.append(self.design.products.weight_gradient(of_entries, self.sums[problems]))
            return weighting.pullback(gradients)

        return elimination.tail, weighting.logdet + elimination.logdet, gradient
