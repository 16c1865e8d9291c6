"""What the likelihoods share: each holds many responses on one design, and evaluates many parameter rows at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shollkit.mixed.estimation.newton import FLAT, neighbours
from shollkit.mixed.model.covariances import Start
from shollkit.mixed.model.structure import Structure

# Batches of about this many numbers stay in the processor's cache.
BATCH_ENTRIES = 150_000
CENTRAL_STEP = 1e-4


@dataclass(frozen=True)
class Uncertainty:
    """The coefficients' covariance (batch, p, p), and its change (batch, axes, p, p) for a standard error along each
    of the independent axes in which the variances are uncertain. `flat` counts axes that the data say nothing about."""

    covariance: np.ndarray
    changes: np.ndarray
    flat: np.ndarray


class Likelihood(ABC):
    """`usable` marks the responses that can be fitted. `vanishing` marks parameters that are 0 on the boundary."""

    model: Structure
    usable: np.ndarray
    vanishing: np.ndarray
    entries: int

    def __call__(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The deviance, up to a constant for each response, and its gradient."""
        value, gradient = self.in_batches(self.evaluate, x, problems)[:2]
        return value, gradient

    def rounding(self, x: np.ndarray) -> np.ndarray:
        """Eliminating a group cancels as many digits as its variance times its rows is large."""
        model = self.model
        largest = np.abs(x[:, : model.rest + model.noise_parameters]).max(axis=1, initial=0)
        groups = min((len(effects.groups) for effects in model.terms), default=model.rows)
        return np.asarray(np.finfo(float).eps * model.rows / groups * np.cosh(np.minimum(largest, 100)) ** 2)

    def in_batches(
        self, work: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, ...]], x: np.ndarray, problems: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        size = max(1, BATCH_ENTRIES // self.entries)
        with np.errstate(all="ignore"):  # a trial step may overflow; its NaN makes the search step back
            parts = [work(x[start : start + size], problems[start : start + size]) for start in range(0, len(x), size)]
        return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))

    def with_slopes(self, x: np.ndarray, problems: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Everything that `evaluate` gives, each with its central differences, of shape (batch, parameters, ...)."""
        steps, moved = np.maximum(CENTRAL_STEP, np.cbrt(self.rounding(x))), problems.repeat(x.shape[1])
        points = np.vstack([x, neighbours(x, steps), neighbours(x, -steps)])
        found = []
        for result in self.in_batches(self.evaluate, points, np.concatenate([problems, moved, moved])):
            ahead, behind = result[len(x) :].reshape(2, *x.shape, *result.shape[1:])
            found.append((result[: len(x)], ((ahead - behind).T / (2 * steps)).T))
        return found

    def guesses(self, near: np.ndarray) -> np.ndarray:
        """A row of parameters for each response to start from, given some that are expected to be near."""
        return np.array(np.broadcast_to(near, (len(self.usable), near.shape[-1])))

    def random_start(self, start: Start) -> np.ndarray:
        return np.concatenate([np.zeros(0), *(effects.covariance.start(start) for effects in self.model.terms)])

    def random_vanishing(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, bool), *(effects.covariance.vanishing for effects in self.model.terms)])

    @abstractmethod
    def start(self, start: Start) -> np.ndarray:
        """Parameters to begin the search for the first response at."""

    @abstractmethod
    def evaluate(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, ...]: ...

    @abstractmethod
    def estimates(self, x: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, ...]:
        """The deviance on R's scale, the coefficients on the orthonormal basis, and the residual variance."""

    @abstractmethod
    def uncertainty(self, x: np.ndarray, problems: np.ndarray) -> Uncertainty: ...


def standard_axes(hessian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns a with a aᵀ = 2 H⁻¹, leaving out flat directions, and how many of those there are."""
    curvatures, axes = np.linalg.eigh(np.nan_to_num(hessian + hessian.mT) / 2)
    curved = curvatures > FLAT + 1e-8 * curvatures.max(axis=1, keepdims=True, initial=0)
    return axes * np.sqrt(2 / np.where(curved, curvatures, np.inf))[:, None], (~curved).sum(axis=1)
