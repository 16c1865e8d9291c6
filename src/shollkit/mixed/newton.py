"""Newton's method on many problems at once, from exact gradients.

The Hessian comes from differences of the gradient, with BFGS updates in between. A problem has converged only when a
fresh Hessian promises no further gain and shows no way down from a saddle.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

MOST_STEPS = 200
LONGEST_STEP = 1.0
DIFFERENCE = 1e-5
FLAT = 1e-6
# Gains in the deviance: too small to pursue, and small enough to accept when rounding blocks the way.
CONVERGED = 1e-8
ROUNDING = 1e-4


class Objective(Protocol):
    def __call__(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values and gradients at rows of parameters, given the problem that each row belongs to."""

    def rounding(self, x: np.ndarray) -> np.ndarray:
        """About how large their rounding errors are at each row."""


@dataclass(frozen=True)
class Minimum:
    x: np.ndarray
    value: np.ndarray
    converged: np.ndarray


def neighbours(x: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each row moved by its step along each axis in turn, as rows."""
    return (x[:, None] + steps[:, None, None] * np.eye(x.shape[1])).reshape(-1, x.shape[1])


def minimise(objective: Objective, start: np.ndarray, problems: np.ndarray) -> Minimum:
    search = _Search(objective, start, problems)
    for _ in range(MOST_STEPS + 10 * start.shape[1]):
        if not len(search.active):
            break
        search.advance()
    return Minimum(search.x, search.value, search.converged & (objective.rounding(search.x) < ROUNDING))


class _Search:
    def __init__(self, objective: Objective, start: np.ndarray, problems: np.ndarray) -> None:
        self.objective, self.problems = objective, problems
        self.x = start.copy()
        count, self.size = start.shape
        self.value, self.gradient = objective(self.x, problems)
        self.hessian = np.zeros((count, self.size, self.size))
        self.patience = 2 * self.size + 2
        self.age = np.full(count, self.patience)  # steps since the Hessian was measured
        self.converged = np.isfinite(self.value) & (self.size == 0)
        self.active = np.flatnonzero(np.isfinite(self.value) & ~self.converged)

    def advance(self) -> None:
        rows = self.active
        self._measure(rows[self.age[rows] >= self.patience])
        step, promise, at_saddle = self._propose(rows)
        fresh = self.age[rows] == 0
        rounding = self.objective.rounding(self.x[rows])
        arrived = (promise < CONVERGED + 10 * rounding) & ~at_saddle
        # With one parameter, the last update was itself a measurement of the curvature.
        finished = arrived & (fresh | (self.size == 1))
        self.age[rows[arrived]] = self.patience
        polish = finished & (np.abs(step).max(axis=1) < 1e-3)
        self.x[rows[polish]] += step[polish]
        self.converged[rows[finished]] = True

        gain = np.full(len(rows), np.inf)
        gain[~arrived] = self._descend(rows[~arrived], step[~arrived])
        stuck = fresh & (gain < CONVERGED / 10)
        self.converged[rows[stuck & (promise < ROUNDING)]] = True
        self.active = rows[~finished & ~stuck & (rounding < 100 * ROUNDING)]

    def _measure(self, rows: np.ndarray) -> None:
        if len(rows):
            steps = np.maximum(DIFFERENCE, np.sqrt(self.objective.rounding(self.x[rows])))
            _, moved = self.objective(neighbours(self.x[rows], steps), np.repeat(self.problems[rows], self.size))
            slopes = (moved.reshape(-1, self.size, self.size) - self.gradient[rows, None]) / steps[:, None, None]
            self.hessian[rows], self.age[rows] = np.nan_to_num(slopes + slopes.mT, posinf=0, neginf=0) / 2, 0

    def _propose(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The Newton step with every curvature made positive, the gain it promises, and whether this is a saddle."""
        curvatures, axes = np.linalg.eigh(self.hessian[rows])
        slopes = (self.gradient[rows, None] @ axes)[:, 0]
        positive = np.maximum(np.maximum(np.abs(curvatures), FLAT), np.abs(slopes) / LONGEST_STEP)
        moves = -slopes / positive
        promise = -(moves * slopes).sum(axis=1)
        at_saddle = (curvatures[:, 0] < -ROUNDING) & (promise < 100 * ROUNDING)
        moves[at_saddle, 0] = np.copysign(np.maximum(0.2, np.abs(moves[at_saddle, 0])), moves[at_saddle, 0])
        self.hessian[rows] = (axes * positive[:, None]) @ axes.mT
        return (axes @ moves[:, :, None])[:, :, 0], promise, at_saddle

    def _descend(self, rows: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Shorten each step until it goes down, take it, and return the gain."""
        before, waiting = self.value[rows], np.arange(len(rows))
        for _ in range(12):
            if not len(waiting):
                break
            some = rows[waiting]
            value, gradient = self.objective(self.x[some] + step[waiting], self.problems[some])
            slope = (self.gradient[some] * step[waiting]).sum(axis=1)
            rise = value - self.value[some]
            good = (rise <= 1e-4 * slope) & np.isfinite(gradient).all(axis=1)
            self._accept(some[good], step[waiting[good]], value[good], gradient[good])
            waiting, slope, rise = waiting[~good], slope[~good], rise[~good]
            with np.errstate(all="ignore"):
                step[waiting] *= np.clip(np.nan_to_num(-slope / (2 * (rise - slope))), 0.2, 0.5)[:, None]
        self.age[rows[waiting]] = self.patience
        return before - self.value[rows]

    def _accept(self, rows: np.ndarray, step: np.ndarray, value: np.ndarray, gradient: np.ndarray) -> None:
        change, expected = gradient - self.gradient[rows], (self.hessian[rows] @ step[:, :, None])[:, :, 0]
        found, assumed = (change * step).sum(axis=1), (expected * step).sum(axis=1)
        curved = (found > 0.05 * assumed) & (assumed > 0)
        for vector, size in ((change, found), (expected, -assumed)):
            self.hessian[rows[curved]] += vector[curved, :, None] * vector[curved, None, :] / size[curved, None, None]
        self.age[rows] = np.where(curved, self.age[rows] + 1, self.patience)
        self.x[rows] += step
        self.value[rows], self.gradient[rows] = value, gradient
