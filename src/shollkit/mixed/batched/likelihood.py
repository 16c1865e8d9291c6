"""The restricted likelihood and its derivatives, for many responses at once."""

from dataclasses import dataclass, replace

import numpy as np

from shollkit.mixed.batched.data import Nesting, Summary


@dataclass(frozen=True)
class Fits:
    """Each response's model at given variances: the classes' in the order of `Nesting.patterns`, then the residual."""

    variances: np.ndarray  # (r, k)
    coefficients: np.ndarray  # (r, p)
    covariance: np.ndarray  # (r, p, p), of the coefficients
    slopes: np.ndarray  # (r, k, p, p): how that covariance grows with each variance
    deviance: np.ndarray  # (r,): -2 restricted log-likelihood, up to a constant
    score: np.ndarray  # (r, k)
    information: np.ndarray  # (r, k, k), expected
    curvature: np.ndarray  # (r, k, k), observed
    precision: np.ndarray  # (r, b, m, m): the inverse covariance of each block's unit means
    whitened: np.ndarray  # (r, b, m): precision times residuals

    def put(self, responses: np.ndarray, other: "Fits", which: np.ndarray) -> None:
        for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            mine[responses] = theirs[which]


@dataclass(frozen=True)
class Likelihood:
    patterns: np.ndarray  # (r, k, b, m, m), with the residual's last
    padding: np.ndarray  # (r, b, m, m): 1 on the diagonal for an absent unit, which then adds nothing
    data: np.ndarray  # (r, b, m, p + 1): [x, y]
    scatter: np.ndarray
    scatter_df: np.ndarray

    @classmethod
    def of(cls, summary: Summary, nesting: Nesting) -> "Likelihood":
        size = nesting.by_block(summary.size)
        present, identity = size > 0, np.eye(nesting.shape[1])
        random = nesting.patterns * (present[..., None] & present[..., None, :])[:, None]
        residual = (present / np.where(present, size, 1))[..., None] * identity
        data = nesting.by_block(np.concatenate([summary.fixed, summary.mean[..., None]], axis=2))
        patterns = np.concatenate([random, residual[:, None]], axis=1)
        return cls(patterns, ~present[..., None] * identity, data, summary.scatter, summary.scatter_df)

    def take(self, responses: np.ndarray) -> "Likelihood":
        if len(responses) == len(self.data):
            return self
        return replace(self, **{name: part[responses] for name, part in vars(self).items()})

    def at(self, variances: np.ndarray) -> Fits:
        """The deviance and its derivatives (Harville 1977, doi:10.1080/01621459.1977.10480998, section 5)."""
        r, k, b, m, _ = self.patterns.shape
        p = self.data.shape[-1] - 1
        # Multiplying 1 x 1 matrices elementwise is many times quicker.
        times = np.multiply if m == 1 else np.matmul
        total = (variances[:, None] @ self.patterns.reshape(r, k, -1)).reshape(r, b, m, m) + self.padding
        precision = 1 / total if m == 1 else np.linalg.inv(total)
        log_det = np.log(total if m == 1 else np.linalg.det(total)).reshape(r, -1).sum(axis=1)
        residual = variances[:, -1]
        within = self.scatter / residual[:, None, None]

        weighted = times(precision, self.data)
        cross = self.data.reshape(r, -1, p + 1).mT @ weighted.reshape(r, -1, p + 1) + within
        covariance = np.linalg.inv(cross[:, :p, :p])
        # `to_errors` turns [x, y] into [x, y - xβ].
        to_errors = np.tile(np.eye(p + 1), (r, 1, 1))
        to_errors[:, :p, p:] = -covariance @ cross[:, :p, p:]
        errors = self.data.reshape(r, -1, p + 1) @ to_errors
        weighted = times(precision, errors.reshape(r, b, m, p + 1))
        within = to_errors.mT @ within @ to_errors
        squares = (errors[..., p] * weighted[..., p].reshape(r, -1)).sum(axis=1) + within[:, p, p]
        deviance = log_det + self.scatter_df * np.log(residual) - np.linalg.slogdet(covariance)[1] + squares

        # With W the precision, G a pattern and z = [x, errors]: once = z'W G W z, and twice = z'W G W G' W z.
        spread = times(self.patterns, weighted[:, None])
        once = weighted.reshape(r, 1, -1, p + 1).mT @ spread.reshape(r, k, -1, p + 1)
        once[:, -1] += within / residual[:, None, None]
        respread = times(precision[:, None], spread).reshape(r, k, -1, p + 1)
        spread = spread.reshape(r, k, -1, p + 1)
        twice_errors = spread[..., p] @ respread[..., p].mT
        twice_fixed = (spread[..., :p] @ covariance[:, None]).reshape(r, k, -1) @ respread[..., :p].reshape(r, k, -1).mT
        twice_errors[:, -1, -1] += within[:, p, p] / residual**2
        twice_fixed[:, -1, -1] += (covariance * within[:, :p, :p]).sum(axis=(1, 2)) / residual**2

        shares = times(precision[:, None], self.patterns)
        absorbed = covariance[:, None] @ once[..., :p, :p]
        score = once[..., p, p] + _trace(absorbed) - _trace(shares).sum(axis=2)
        score[:, -1] -= self.scatter_df / residual
        unrestricted = _product_traces(shares)
        information = unrestricted - 2 * twice_fixed + _product_traces(absorbed)
        information[:, -1, -1] += self.scatter_df / residual**2
        # Where the fixed effects absorb a variance, only rounding error is left of its information.
        information[np.abs(information) < 1e-11 * unrestricted] = 0
        pull = once[..., :p, p]
        return Fits(
            variances=variances.copy(),
            coefficients=-to_errors[:, :p, p],
            covariance=covariance,
            slopes=absorbed @ covariance[:, None],
            deviance=deviance,
            score=score / 2,
            information=information / 2,
            curvature=twice_errors - pull @ covariance @ pull.mT - information / 2,
            precision=precision,
            whitened=weighted[..., p],
        )

    def weighting_error(self, fits: Fits, uncertainty: np.ndarray) -> np.ndarray:
        """(r, p, p): what estimated weights add to the coefficients' covariance (Kackar and Harville's term)."""
        r, k = uncertainty.shape[:2]
        p = self.data.shape[-1] - 1
        weighted = fits.precision @ self.data[..., :p] @ fits.covariance[:, None]
        spread = self.patterns @ weighted[:, None]
        # Each variance moves the weights; only the part that the fixed effects cannot take up moves the estimate.
        once = weighted.reshape(r, 1, -1, p).mT @ spread.reshape(r, k, -1, p)
        once[:, -1] += fits.covariance @ self.scatter[:, :p, :p] @ fits.covariance / fits.variances[:, -1:, None] ** 2
        left = spread - self.data[:, None, ..., :p] @ once[:, :, None]
        mixed = (uncertainty @ left.reshape(r, k, -1)).reshape(left.shape)
        return left.reshape(r, -1, p).mT @ (fits.precision[:, None] @ mixed).reshape(r, -1, p)


def _trace(matrices: np.ndarray) -> np.ndarray:
    return np.einsum("...ii->...", matrices)


def _product_traces(matrices: np.ndarray) -> np.ndarray:
    """(r, k, k): the trace of the product of each pair of (r, k, ..., n, n) matrices."""
    r, k = matrices.shape[:2]
    return matrices.reshape(r, k, -1) @ matrices.mT.reshape(r, k, -1).mT
