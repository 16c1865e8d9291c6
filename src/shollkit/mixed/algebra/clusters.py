"""The rows of each independent cluster, turned into the few that its fixed effects depend on.

Least squares and its sandwich covariance see a cluster only in the smallest space that holds its columns of X and that
its covariance maps into itself. A cluster of thousands of cells often shrinks to one row: its mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shollkit.mixed.algebra.stacks import Matrix, matrix_of, summing
from shollkit.mixed.formulas.factors import members

_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Clusters:
    """Smaller clusters are padded with rows of zeros, to m each."""

    rotation: Matrix  # (clusters × m, rows), with orthonormal rows
    fixed: np.ndarray  # (clusters, m, p)
    patterns: np.ndarray  # (groupings, clusters, m, m): what a unit variance of each intercept adds to the covariance

    @classmethod
    def of(cls, fixed: np.ndarray, groupings: Sequence[np.ndarray], cluster: np.ndarray) -> "Clusters":
        """For random intercepts on `groupings`, which lie inside the clusters. All codes count from 0, with no gaps."""
        rows = np.bincount(cluster)
        means = matrix_of((len(rows), len(cluster)), rows[cluster] ** -0.5, cluster, np.arange(len(cluster)))
        between = means @ fixed
        varies = np.abs(fixed - means.T @ between).max() > _NEGLIGIBLE
        if not varies and all(codes.max() + 1 == len(rows) for codes in groupings):
            return cls(means, between[:, None], np.ones((len(groupings), 1, 1, 1)) * rows[:, None, None])

        own_rows = members(cluster)
        parts = [_reduce(fixed[own], [codes[own] for codes in groupings]) for own in own_rows]
        size = max(basis.shape[1] for basis, _ in parts)
        patterns = np.zeros((len(groupings), len(rows), size, size))
        values, places, columns = [], [], []
        for index, (own, (basis, added)) in enumerate(zip(own_rows, parts, strict=True)):
            kept = basis.shape[1]
            patterns[:, index, :kept, :kept] = added
            values.append(basis.T.ravel())
            places.append(np.repeat(index * size + np.arange(kept), len(own)))
            columns.append(np.tile(own, kept))
        rotation = matrix_of((len(rows) * size, len(cluster)), *map(np.concatenate, (values, places, columns)))
        return cls(rotation, (rotation @ fixed).reshape(len(rows), size, -1), patterns)

    def rotate(self, responses: np.ndarray) -> np.ndarray:
        """From (rows, responses) to (responses, clusters, m)."""
        return (self.rotation @ responses).T.reshape(-1, *self.fixed.shape[:2])

    def restore(self, rotated: np.ndarray) -> np.ndarray:
        return np.asarray(self.rotation.T @ rotated.reshape(len(rotated), -1).T)

    def covariances(self, variances: np.ndarray) -> np.ndarray:
        """(responses, clusters, m, m), from (responses, groupings) variances relative to the residuals'."""
        count, size = self.fixed.shape[:2]
        added = variances @ self.patterns.reshape(-1, count * size * size)
        return added.reshape(-1, count, size, size) + np.eye(size)


def _reduce(fixed: np.ndarray, groupings: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One cluster's orthonormal basis, grown by the block Lanczos method, and each grouping's pattern on it."""
    local = [np.unique(codes, return_inverse=True)[1] for codes in groupings]
    adders = [summing(codes, codes.max() + 1) for codes in local]
    basis, new = np.zeros((len(fixed), 0)), fixed
    while new.size and basis.shape[1] < len(fixed):
        scale = np.abs(new).max() * np.sqrt(len(fixed))
        for _ in range(2):  # the second pass removes what rounding left
            new = new - basis @ (basis.T @ new)
        axes, sizes, _ = np.linalg.svd(new, full_matrices=False)
        added = axes[:, sizes > _NEGLIGIBLE * scale]
        basis = np.hstack([basis, added])
        new = np.hstack([added[:, :0], *((adder @ added)[codes] for adder, codes in zip(adders, local, strict=True))])
    sums = [adder @ basis for adder in adders]
    return basis, np.reshape([each.T @ each for each in sums], (len(sums), basis.shape[1], basis.shape[1]))
