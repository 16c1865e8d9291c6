"""The deviance of counts by the Laplace approximation, with its exact gradient.

A row of parameters holds the random terms', then the dispersion's if there is one, then the coefficients.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from shollkit.mixed.algebra.crossproducts import mirrored, row_products
from shollkit.mixed.algebra.elimination import Elimination
from shollkit.mixed.estimation.counts import CountTerms, rising
from shollkit.mixed.estimation.likelihood import CENTRAL_STEP, Likelihood, Uncertainty, standard_axes
from shollkit.mixed.estimation.newton import neighbours
from shollkit.mixed.formulas.matrices import least_squares
from shollkit.mixed.model.checks import are_counts
from shollkit.mixed.model.covariances import Start
from shollkit.mixed.model.structure import Structure

MOST_INNER_STEPS = 100


@dataclass(frozen=True)
class Mode:
    """The most likely random effects b. `pull` is G⁻¹b."""

    terms: CountTerms
    elimination: Elimination
    effects: np.ndarray
    pull: np.ndarray


class Laplace(Likelihood):
    def __init__(self, model: Structure, responses: np.ndarray) -> None:
        self.model = model
        self.dispersed = model.options.family == "negative-binomial"
        self.first_coefficient = model.rest + self.dispersed
        self.entries = model.layout.entries + 4 * model.rows
        self.usable = are_counts(responses).all(axis=0) & (responses.sum(axis=0) > 0)
        self.counts = np.ascontiguousarray(np.where(self.usable, responses, 1).T)
        self._values, codes = np.unique(self.counts, return_inverse=True)
        owners = np.repeat(np.arange(len(self.counts)), model.rows)
        self._tally = sparse.csr_array((np.ones(codes.size), (owners, codes.ravel())))
        self._factorials = self._tally @ gammaln(self._values + 1)
        self._products = row_products(model.layout, model.random, model.random)
        self._to_leverage = (self._products * mirrored(model.layout)[:, None]).T.tocsr()
        self._transposed = model.random.T.tocsr()
        self._last_column = model.layout.position(np.arange(model.layout.columns), model.layout.columns)
        # Each response's last mode starts the search for its next.
        self._last_effects = np.zeros((len(self.counts), model.layout.columns))
        self.vanishing = np.concatenate([self.random_vanishing(), [True] * self.dispersed, [False] * model.rank]) > 0

    def start(self, start: Start) -> np.ndarray:
        coefficients, _ = least_squares(self.model.fixed, np.log(self.counts[0] + 0.5) - self.model.offset)
        return np.concatenate(
            [self.random_start(start._replace(size=start.size / 2)), [0.5] * self.dispersed, coefficients]
        )

    def alpha(self, x: np.ndarray) -> np.ndarray | None:
        return np.sinh(x[:, self.model.rest, None]) ** 2 if self.dispersed else None

    def _solve(
        self, weight: np.ndarray, target: np.ndarray, covariances: list[np.ndarray]
    ) -> tuple[Elimination, np.ndarray]:
        """(G⁻¹ + ZᵀWZ)⁻¹ Zᵀ target."""
        entries = np.ascontiguousarray((self._products @ weight.T).T)
        entries[:, self._last_column] = self._to_columns(target)
        elimination = Elimination(self.model.layout, entries, covariances)
        return elimination, elimination.regress(np.ones((len(weight), 1, 1)))[..., 0]

    def _to_rows(self, effects: np.ndarray) -> np.ndarray:
        return (self.model.random @ effects.T).T

    def _to_columns(self, rows: np.ndarray) -> np.ndarray:
        return (self._transposed @ rows.T).T

    def mode(self, x: np.ndarray, problems: np.ndarray, covariances: list[np.ndarray]) -> Mode:
        fixed = x[:, self.first_coefficient :] @ self.model.fixed.T + self.model.offset
        counts, alpha, effects = self.counts[problems], self.alpha(x), self._last_effects[problems]
        random = self._to_rows(effects)
        for _ in range(MOST_INNER_STEPS):
            terms = CountTerms(counts, fixed + random, alpha)
            elimination, proposed = self._solve(terms.weight, terms.weight * random + terms.score, covariances)
            change = self._to_rows(proposed) - random
            longest = np.abs(change).max(axis=1, keepdims=True)
            # The curvature changes by at most e in a step of 1, so steps that short cannot overshoot far.
            share = 1 / np.maximum(longest, 1)
            effects, random = effects + share * (proposed - effects), random + share * change
            if not (longest > 1e-6).any():
                break
        found = longest[:, 0] <= 1e-6
        self._last_effects[problems[found]] = effects[found]
        effects[~found] = np.nan
        pull = self._to_columns(terms.score - terms.weight * change)
        return Mode(CountTerms(counts, fixed + random, alpha), elimination, effects, pull)

    def evaluate(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, ...]:
        model = self.model
        covariances, pullbacks = model.covariances(x)
        mode = self.mode(x, problems, covariances)
        terms, no_tail = mode.terms, np.zeros((len(x), 1, 1))
        elimination, _ = self._solve(terms.weight, terms.score, covariances)
        value = elimination.logdet + (mode.effects * mode.pull).sum(axis=1) - 2 * terms.log_kernel().sum(axis=1)
        of_covariances, inverse = elimination.gradients(no_tail)

        # The determinant depends on the weights, and they on the mode, which moves with every parameter.
        leverage = (self._to_leverage @ inverse.T).T
        push = leverage * terms.weight_slope()
        moved = self._to_rows(self._solve(terms.weight, push, covariances)[1])
        push -= terms.weight * moved
        against = self._to_columns(push) - mode.pull
        parts = []
        for index, (pullback, gradient) in enumerate(zip(pullbacks, of_covariances, strict=True)):
            columns = model.layout.term_columns(index)
            parts.append(pullback(gradient + against[:, columns].mT @ mode.pull[:, columns]))
        if terms.alpha is not None:
            tally = self._tally[problems].toarray()
            constant, constant_slope = ((part * tally).sum(axis=1) for part in rising(self._values, terms.alpha))
            kernel, score, weight = terms.alpha_slopes(terms.alpha)
            value -= 2 * constant
            by_alpha = (leverage * weight + moved * score - 2 * kernel).sum(axis=1) - 2 * constant_slope
            parts.append((by_alpha * np.sinh(2 * x[:, model.rest]))[:, None])
        return value + 2 * self._factorials[problems], np.hstack([*parts, (push - 2 * terms.score) @ model.fixed])

    def estimates(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, ...]:
        return self.evaluate(x, problems)[0], x[:, self.first_coefficient :], np.ones(len(x))

    def uncertainty(self, x: np.ndarray, problems: np.ndarray) -> Uncertainty:
        """As in glmmTMB, the covariance allows for the variances being estimated."""
        first = self.first_coefficient
        hessian = self.with_slopes(x, problems)[1][1]
        axes, flat = standard_axes(hessian[:, :first, :first])
        shared = hessian[:, first:, :first] @ axes
        curvatures, directions = np.linalg.eigh(np.nan_to_num(hessian[:, first:, first:] - shared @ shared.mT / 2))
        covariance = 2 * directions / np.maximum(curvatures, 1e-12)[:, None] @ directions.mT
        changes = np.zeros((len(x), first, *covariance.shape[1:]))
        if first and self.model.options.df == "satterthwaite":
            ahead, behind = (self._working_covariances(x, problems, step) for step in (CENTRAL_STEP, -CENTRAL_STEP))
            changes = np.einsum("bma,bmpq->bapq", axes, (ahead - behind) / (2 * CENTRAL_STEP))
        return Uncertainty(covariance, changes, flat)

    def _working_covariances(self, x: np.ndarray, problems: np.ndarray, step: float) -> np.ndarray:
        """(XᵀV⁻¹X)⁻¹ of the linearised model, with each variance parameter moved in turn."""
        fixed, first = self.model.fixed, self.first_coefficient
        points = neighbours(x, np.full(len(x), step)).reshape(*x.shape, -1)[:, :first].reshape(-1, x.shape[1])
        found = []
        for point, problem in zip(points, np.repeat(problems, first), strict=True):
            weight, _, shifts = self.linearised(point, problem)
            found.append(np.linalg.pinv((fixed * weight[:, None]).T @ (fixed - self.model.random @ shifts)))
        return np.reshape(found, (len(x), first, self.model.rank, self.model.rank))

    def linearised(self, x: np.ndarray, problem: int) -> tuple[np.ndarray, Mode, np.ndarray]:
        """The rows' weights, the mode, and how far each coefficient's column is taken up by the random effects."""
        covariances, _ = self.model.covariances(x[None])
        mode = self.mode(x[None], np.array([problem]), covariances)
        weight = mode.terms.weight
        shifts = [self._solve(weight, weight * column, covariances)[1][0] for column in self.model.fixed.T]
        return weight[0], mode, np.column_stack(shifts)
