"""Cluster-robust errors of type CR2, with Satterthwaite's df, as R's clubSandwich gives them.

Bell and McCaffrey (2002), Survey Methodology 28, 169; Pustejovsky and Tipton (2018), doi:10.1080/07350015.2016.1247004.
The fitted covariance V only weights the clusters. The errors come from how the clusters really differ.
Arrays run over r (response), j (cluster), m (row of a cluster), p (fixed effect) and c (contrast).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shollkit.mixed.algebra.stacks import times

# A leverage this near 1 means that one cluster alone fixes a combination of the coefficients.
_NO_ROOM = 1e-9


@dataclass(frozen=True)
class Contrasts:
    """Each is (r, c), but for `scores`, which is (r, j, c): each cluster's share of the error."""

    estimate: np.ndarray
    se: np.ndarray
    df: np.ndarray  # NaN where one cluster alone fixes part of the contrast, so that nothing shows its error
    scores: np.ndarray


class Sandwich:
    """Generalised least squares on (j, m, p) `fixed`, for (r, j, m) `responses` with (r, j, m, m) `covariances`."""

    def __init__(self, fixed: np.ndarray, covariances: np.ndarray, responses: np.ndarray) -> None:
        self._is_scalar = fixed.shape[1] == 1  # Elementwise arithmetic is many times quicker than 1 x 1 matrices.
        self._root = np.sqrt(covariances) if self._is_scalar else np.linalg.cholesky(covariances)
        self._whiten = 1 / self._root if self._is_scalar else np.linalg.inv(self._root)
        x, y = times(self._whiten, fixed), times(self._whiten, responses[..., None])
        flat = x.reshape(len(x), -1, x.shape[-1])
        # `_forward` takes coefficients on the orthonormal `_basis` to those on `fixed`.
        self._forward = np.linalg.inv(np.linalg.cholesky(flat.mT @ flat)).mT
        basis = flat @ self._forward
        projected = basis.mT @ y.reshape(len(y), -1, 1)
        self._basis = basis.reshape(x.shape)
        self._errors = y - (basis @ projected).reshape(y.shape)
        self.coefficients = (self._forward @ projected)[..., 0]

    @cached_property
    def _influence(self) -> np.ndarray:
        """(r, j, m, p): how the whitened residuals, enlarged to undo their shrinkage, move the estimates."""
        basis = self._basis
        if self._is_scalar:
            room = 1 - (basis**2).sum(axis=-1, keepdims=True)
            return basis / np.sqrt(np.where(room > _NO_ROOM, room, np.inf))
        room, square = np.eye(basis.shape[2]) - basis @ basis.mT, self._root.mT @ self._root
        values, axes = np.linalg.eigh(square @ room @ square)
        empty = (np.linalg.eigvalsh(room) <= _NO_ROOM) | (values <= 0)
        return np.asarray(square @ (axes / np.sqrt(np.where(empty, np.inf, values))[..., None, :]) @ axes.mT @ basis)

    def _parts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The contrasts on the basis (r, p, c), their influence (r, j, m, c), and its fitted part (r, j, c, p)."""
        turned, influence = self._forward.mT @ weights.T, self._influence
        moved = (influence.reshape(len(turned), -1, turned.shape[1]) @ turned).reshape(*influence.shape[:3], -1)
        return turned, moved, times(moved.mT, self._basis)

    def contrasts(self, weights: np.ndarray) -> Contrasts:
        """A t test's parts for each row of (c, p) weights."""
        turned, moved, fitted = self._parts(weights)
        scores = (moved * self._errors).sum(axis=2)
        overlap = np.einsum("rjcp,rjcp->rjc", fitted, fitted)
        own = (moved**2).sum(axis=2) - overlap
        by_contrast = fitted.transpose(0, 2, 1, 3)
        across = ((by_contrast.mT @ by_contrast) ** 2).sum(axis=(2, 3))
        expected = own.sum(axis=1)
        unbiased = expected > (1 - 1e-6) * (turned**2).sum(axis=1)
        df = expected**2 / np.where(unbiased, across + (own**2 - overlap**2).sum(axis=1), np.nan)
        return Contrasts(self.coefficients @ weights.T, np.sqrt((scores**2).sum(axis=1)), df, scores)

    def model_errors(self, weights: np.ndarray) -> np.ndarray:
        """(r, c): the standard errors if the covariances were exactly right."""
        return np.asarray(np.linalg.norm(self._forward.mT @ weights.T, axis=1))

    def covariance(self) -> np.ndarray:
        """(r, p, p), of the coefficients."""
        scores = (self._influence * self._errors).sum(axis=2) @ self._forward.mT
        return np.asarray(scores.mT @ scores)

    def hotelling_df(self, weights: np.ndarray) -> float:
        """For the first response: the df of the Wishart with the same total variance as the contrasts' covariance."""
        turned = self._forward[0].T @ weights.T
        _, moved, fitted = (
            part[0] for part in self._parts(np.linalg.solve(np.linalg.cholesky(turned.T @ turned), weights))
        )
        overlap = fitted @ fitted.mT
        own = moved.mT @ moved - overlap
        flat = fitted.reshape(len(fitted), -1)
        across = (flat.T @ flat).reshape(*fitted.shape[1:], *fitted.shape[1:])

        def spread(matrices: np.ndarray) -> float:
            return float((matrices**2).sum() + (np.einsum("jcc->j", matrices) ** 2).sum())

        total = (across * (across + across.transpose(2, 1, 0, 3))).sum() + spread(own) - spread(overlap)
        return float(len(weights) * (len(weights) + 1) / total)

    def weighted_errors(self) -> np.ndarray:
        """(r, j, m): V⁻¹ times the residuals. A random term's covariance turns that into its predicted effects."""
        return np.asarray(times(self._whiten.mT, self._errors)[..., 0])
