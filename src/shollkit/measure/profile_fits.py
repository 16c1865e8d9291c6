"""Curves fitted to each cell's profile: the polynomial, and the Sholl decay."""

import numpy as np
from numpy.polynomial.legendre import legvander

BEST_DEGREES = range(2, 9)
POLYNOMIAL_COLUMNS = ("polynomial_degree", "polynomial_r2", "critical_value", "critical_radius", "polynomial_mean")
_GRID = np.linspace(-1, 1, 401)
_TIE = 1e-9


def polynomial_measures(radii: np.ndarray, counts: np.ndarray, degree: int | None) -> dict[str, np.ndarray]:
    """The least-squares polynomial through each row's observed counts, and its highest point within their range."""
    columns = np.full((len(POLYNOMIAL_COLUMNS), len(counts)), np.nan)
    observed = ~np.isnan(counts)
    # Cells that span the same radii share one factorisation.
    alike: dict[bytes, list[int]] = {}
    for cell, pattern in enumerate(observed):
        alike.setdefault(pattern.tobytes(), []).append(cell)
    for cells in alike.values():
        span = observed[cells[0]]
        degrees = _degrees_to_try(int(span.sum()), degree)
        if len(degrees):
            columns[:, cells] = _fit_polynomials(radii[span], counts[cells][:, span], degrees)
    return dict(zip(POLYNOMIAL_COLUMNS, columns, strict=True))


def _degrees_to_try(points: int, degree: int | None) -> np.ndarray:
    """A curve through every point has R² = 1 whatever the cell, so the choice leaves a point spare where it can."""
    if degree is not None:
        return np.array([degree] if degree < points else [], int)
    return np.array([tried for tried in BEST_DEGREES if tried <= points - 2 or (tried, points) == (2, 3)], int)


def _fit_polynomials(radii: np.ndarray, counts: np.ndarray, degrees: np.ndarray) -> tuple[np.ndarray, ...]:
    middle, half = (radii[-1] + radii[0]) / 2, (radii[-1] - radii[0]) / 2
    # In an orthonormal basis, the fit of each lower degree is the first few terms of the highest.
    basis, triangle = np.linalg.qr(legvander((radii - middle) / half, degrees[-1]))
    terms = counts @ basis
    total = counts.var(axis=1, keepdims=True) * len(radii)
    r2 = np.minimum((terms[:, 1:] ** 2).cumsum(axis=1)[:, degrees - 1] / total, 1)
    loss = np.nan_to_num((1 - r2) / np.maximum(len(radii) - degrees - 1, 1))
    best = (loss <= loss.min(axis=1, keepdims=True) + _TIE).argmax(axis=1)
    flat = np.ptp(counts, axis=1) == 0
    degree = np.where(flat, 0, degrees[best])

    coefficients = np.linalg.solve(triangle, (terms * (np.arange(terms.shape[1]) <= degree[:, None])).T).T
    place = np.where(flat, 0, _highest_place(coefficients))
    value = (coefficients * legvander(place, degrees[-1])).sum(axis=1)
    chosen_r2 = np.where(flat, np.nan, r2[np.arange(len(r2)), best])
    return degree, chosen_r2, value, middle + half * place, coefficients[:, 0]


def _highest_place(coefficients: np.ndarray) -> np.ndarray:
    """Where in [-1, 1] each Legendre series is highest: the best of a grid, refined by a parabola through three."""
    curve = coefficients @ legvander(_GRID, coefficients.shape[1] - 1).T
    top = (curve >= curve.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
    inner = top.clip(1, len(_GRID) - 2)
    before, at, after = np.take_along_axis(curve, inner[:, None] + [-1, 0, 1], axis=1).T
    bend = before - 2 * at + after
    vertex = _GRID[inner] + (before - after) / (2 * bend) * (_GRID[1] - _GRID[0])
    return np.where(bend < 0, vertex.clip(-1, 1), _GRID[top])


def decay_measures(radii: np.ndarray, counts: np.ndarray, normalizer: str) -> dict[str, np.ndarray]:
    """The slope k of ln(count / normaliser) = m - k·r (semi-log) or m - k·ln r (log-log), over rings with crossings."""
    counts, radii = counts[:, radii > 0], radii[radii > 0]
    used = (counts > 0).astype(float)
    logs = np.log(np.where(counts > 0, counts, 1))
    distances = {"semilog": radii, "loglog": np.log(radii)}
    columns, details = {}, {}
    for name, size in _normalizers(radii).items():
        y, mean_y = _centered(logs - np.log(size), used)
        for method, distance in distances.items():
            x, mean_x = _centered(distance, used)
            xx, xy = np.einsum("ij,ij->i", x, x), np.einsum("ij,ij->i", x, y)
            slope = np.where(used.sum(axis=1) > 1, xy / xx, np.nan)
            columns[f"decay_{method}_{name}"] = -slope
            if name == normalizer:
                details[f"decay_{method}_intercept"] = mean_y - slope * mean_x
                details[f"decay_{method}_r2"] = slope * xy / np.einsum("ij,ij->i", y, y)
    return columns | details | {"determination_ratio": details["decay_semilog_r2"] / details["decay_loglog_r2"]}


def _centered(values: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = (values * used).sum(axis=1) / used.sum(axis=1)
    return (values - mean[:, None]) * used, mean


def _normalizers(radii: np.ndarray) -> dict[str, np.ndarray]:
    """The size of each ring. An annulus or a shell is one step wide, and centred on the ring."""
    step = np.diff(radii).min() if len(radii) > 1 else 1.0
    inner, outer = np.maximum(radii - step / 2, 0), radii + step / 2
    return {
        "area": np.pi * radii**2,
        "perimeter": 2 * np.pi * radii,
        "annulus": np.pi * (outer**2 - inner**2),
        "volume": 4 / 3 * np.pi * radii**3,
        "surface": 4 * np.pi * radii**2,
        "shell": 4 / 3 * np.pi * (outer**3 - inner**3),
    }
