"""The commonest model, (1 | group), whose likelihood needs only one sum for each size of group.

With a relative variance g, a group of n rows keeps 1 / (1 + n g) of its mean's share of the cross-products.
"""

import numpy as np

from shollkit.mixed.algebra.stacks import invert, summing
from shollkit.mixed.estimation.gaussian import Gaussian, Products

# Where every response is tried first, as ln(1 + n g) for the average n. The deviance is nearly quadratic in that.
_GRID = np.linspace(0, 9, 130)


class OneIntercept(Gaussian):
    def _sum_up(self, residuals: np.ndarray) -> None:
        """The parts of the cross-products: first what lies within groups, as a size of 0, then each size's."""
        model, groups = self.model, self.model.terms[0].groups
        rows = np.bincount(groups.codes)
        counts = np.bincount(rows)
        self._rows = np.append(0, np.flatnonzero(counts))
        self._groups = counts[self._rows]
        # With the groups in order of size, each size's sum is that of a run of them.
        order = np.argsort(rows, kind="stable")
        adding, root = summing(np.argsort(order)[groups.codes], len(rows)), np.sqrt(rows[order])[:, None]
        fixed, responses = adding @ model.fixed / root, adding @ residuals / root
        ends = np.cumsum(self._groups)
        fixed_parts = np.array([fixed[a:b].T @ fixed[a:b] for a, b in zip(ends - self._groups, ends, strict=True)])
        self._mixed = np.zeros((residuals.shape[1], len(self._rows), model.rank + 1))
        self._mixed[:, 1:, -1] = np.add.reduceat(responses**2, ends[:-1]).T
        for column in range(model.rank):
            self._mixed[:, 1:, column] = np.add.reduceat(responses * fixed[:, [column]], ends[:-1]).T
        # The basis is orthonormal, and the residuals are orthogonal to it and of unit size.
        fixed_parts[0] = model.rows * np.eye(model.rank) - fixed_parts.sum(axis=0)
        self._mixed[:, 0] = -self._mixed.sum(axis=1)
        self._mixed[:, 0, -1] += model.rows
        self._fixed = fixed_parts.reshape(len(self._rows), -1)
        self.entries = (model.rank + 1) * (model.rank + 1 + len(self._rows))

    def products(self, x: np.ndarray, problems: np.ndarray) -> Products:
        rank, mixed = self.model.rank, self._mixed[problems]
        kept = 1 / (1 + np.sinh(x) ** 2 * self._rows)
        tail = np.empty((len(x), rank + 1, rank + 1))
        tail[:, :-1, :-1] = (kept @ self._fixed).reshape(-1, rank, rank)
        tail[:, -1] = tail[:, :, -1] = (kept[:, None] @ mixed)[:, 0]

        def gradient(of_tail: np.ndarray) -> np.ndarray:
            last = 2 * of_tail[:, -1]
            last[:, -1] /= 2
            of_kept = of_tail[:, :-1, :-1].reshape(len(x), -1) @ self._fixed.T + (mixed @ last[..., None])[..., 0]
            return np.sinh(2 * x) * ((kept * (self._groups - kept * of_kept)) @ self._rows)[:, None]

        return tail, -np.log(kept) @ self._groups, gradient

    def guesses(self, near: np.ndarray) -> np.ndarray:
        """The lowest point of a grid, refined by a parabola. It finds the best of several maxima, wherever that is."""
        rank, typical = self.model.rank, self.model.rows / self._groups.sum()
        kept = 1 / (1 + np.expm1(_GRID)[:, None] / typical * self._rows)
        with np.errstate(all="ignore"):
            inverse, logdet = invert((kept @ self._fixed).reshape(-1, rank, rank))
            mixed = (kept @ self._mixed.transpose(1, 2, 0).reshape(len(self._rows), -1)).reshape(
                len(kept), rank + 1, -1
            )
            squares = mixed[:, -1] - ((inverse @ mixed[:, :-1]) * mixed[:, :-1]).sum(axis=1)
            value = (self.reml * logdet - np.log(kept) @ self._groups)[:, None] + self.freedom * np.log(squares)
            lowest = value.argmin(axis=0)
            middle = np.minimum(np.maximum(lowest, 1), len(_GRID) - 2)
            before, at, after = value[middle + np.arange(-1, 2)[:, None], np.arange(len(middle))]
            bend = before - 2 * at + after
            best = np.where(bend > 0, middle + np.minimum(np.maximum((before - after) / (2 * bend), -1), 1), lowest)
        return np.arcsinh(np.sqrt(np.expm1(best * _GRID[1]) / typical))[:, None]
