"""The Gaussian deviance, REML or ML, with the coefficients and the residual variance profiled out."""

from dataclasses import dataclass

import numpy as np

from shollkit.mixed.checks import exact_fits, least_squares
from shollkit.mixed.covariances import Pullback
from shollkit.mixed.elimination import Elimination
from shollkit.mixed.likelihood import Likelihood, Uncertainty, standard_axes
from shollkit.mixed.model import Model
from shollkit.mixed.stacks import invert


@dataclass(frozen=True)
class State:
    """Generalised least squares at given variances. `residual` is [-β, 1], so [X y] residual = y - Xβ."""

    elimination: Elimination
    inverse: np.ndarray
    residual: np.ndarray
    squares: np.ndarray
    value: np.ndarray
    pullbacks: list[Pullback]


class Gaussian(Likelihood):
    """Works on least-squares residuals of unit size, which makes the response's level and units irrelevant."""

    def __init__(self, model: Model, responses: np.ndarray, reml: bool) -> None:
        self.model, self.reml = model, reml
        self.freedom = model.rows - reml * model.rank
        self.entries = model.layout.entries + model.noise.kinds * 4
        self._level, residuals = least_squares(model.fixed, responses - model.offset[:, None])
        sizes = np.sqrt(np.einsum("rc,rc->c", residuals, residuals) / model.rows)
        self.usable = ~exact_fits(responses, residuals) & np.isfinite(sizes)
        self.sizes = np.where(self.usable, sizes, 1)
        residuals /= self.sizes
        self._first_residuals = residuals[:, 0].copy()
        self.sums = model.cross_products.response_sums(residuals)
        self.vanishing = np.concatenate([self.random_vanishing(), np.zeros(model.noise.count, bool)])

    def start(self, size: float) -> np.ndarray:
        return np.concatenate([self.random_start(size), self.model.noise.start(self._first_residuals)])

    def state(self, x: np.ndarray, problems: np.ndarray) -> State:
        model = self.model
        covariances, pullbacks = model.covariances(x)
        weights, noise_logdet, noise_pullback = model.noise.precision(x[:, model.rest :])
        elimination = Elimination(model.layout, model.cross_products.entries(weights, self.sums[problems]), covariances)
        tail = elimination.tail
        inverse, fixed_logdet = invert(tail[:, :-1, :-1])
        residual = np.hstack([-(inverse @ tail[:, :-1, -1:])[..., 0], np.ones((len(x), 1))])
        squares = (tail[:, -1] * residual).sum(axis=1)
        value = (
            noise_logdet + elimination.logdet + self.reml * fixed_logdet + self.freedom * np.log(squares / model.rows)
        )
        return State(elimination, inverse, residual, squares, value, [*pullbacks, noise_pullback])

    def evaluate(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, ...]:
        """The deviance, its gradient, and the covariance of the coefficients for a response of unit size."""
        state, structured = self.state(x, problems), self.model.noise.count > 0
        variance = (state.squares / self.freedom)[:, None, None]
        of_tail = state.residual[:, :, None] * state.residual[:, None, :] / variance
        if self.reml:
            of_tail[:, :-1, :-1] += state.inverse
        gradients, of_entries = state.elimination.gradients(of_tail, with_entries=structured)
        if structured:
            gradients.append(self.model.cross_products.weight_gradient(of_entries, self.sums[problems]))
        parts = [pullback(gradient) for pullback, gradient in zip(state.pullbacks, gradients, strict=False)]
        return state.value, np.hstack([x[:, :0], *parts]), state.inverse * variance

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
        covariance = self.in_batches(self.evaluate, x, problems)[2] * squared_sizes
        # The profiled residual variance is independent of the other parameters, with a relative variance of 2 / freedom.
        changes = [covariance[:, None] * np.sqrt(2 / self.freedom)]
        flat = np.zeros(len(x), int)
        if x.shape[1]:
            _, hessian, slopes = self.slopes(x, problems)
            axes, flat = standard_axes(hessian)
            changes.append(np.einsum("bma,bmpq->bapq", axes, slopes, optimize=x.shape[1] > 10) * squared_sizes[:, None])
        return Uncertainty(covariance, np.concatenate(changes, axis=1), flat)
