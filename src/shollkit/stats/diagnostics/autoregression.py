"""A second look at the profiles' height, in a model whose residuals are AR(1) along the radius."""

import numpy as np
import pandas as pd

from shollkit.stats.codes import combine, means_by
from shollkit.stats.design.ranges import Ranges
from shollkit.stats.frames import stacked
from shollkit.stats.inference.model import TEST_COLUMNS, Model


def nested_table(ranges: Ranges, model: Model) -> pd.DataFrame:
    """With intercepts for animal and cell. Effects are on the scale of the tests at each radius, not ratios of areas.

    Given the correlation, all that this model learns of a cell's height is in one weighted mean of its radii.
    """
    curves, layout = ranges.scaled_curves, model.layout
    complete = ~np.isnan(curves).any(axis=1)
    if curves.shape[1] < 3 or not layout.coding.terms or not (curves[complete] != curves[complete][:1]).any():
        return stacked([], ["term", "contrast", *TEST_COLUMNS, "rho"])
    rho = _ar1_correlation(curves[complete], combine(layout.unit[complete]))
    weights = _ar1_weights(np.array([rho]), curves.shape[1])
    fitted = model.fit(curves @ weights.T / weights.sum())
    return stacked(
        {"term": term.name, "contrast": term.contrast} | fitted.test(term) | {"rho": rho}
        for term in layout.coding.terms
    )


def _ar1_weights(rho: np.ndarray, radii: int) -> np.ndarray:
    """(len(rho), radii): the row sums of the inverse correlation matrix."""
    weights = np.repeat(((1 - rho) / (1 + rho))[:, None], radii, axis=1)
    weights[:, [0, -1]] = (1 / (1 + rho))[:, None]
    return weights


def _ar1_correlation(curves: np.ndarray, unit: np.ndarray) -> float:
    """The REML estimate to three decimals, from how radii vary inside cells and cells inside units."""
    cells, radii = curves.shape
    rho = np.arange(-999, 1000) / 1000
    weights = _ar1_weights(rho, radii)
    total = weights.sum(axis=1)

    def along_level(rows: np.ndarray) -> np.ndarray:
        return ((weights @ (rows.T @ rows)) * weights).sum(axis=1) / total

    e = curves - curves.mean(axis=0)
    squares = ((e**2).sum() + rho**2 * (e[:, 1:-1] ** 2).sum() - 2 * rho * (e[:, 1:] * e[:, :-1]).sum()) / (1 - rho**2)
    inside, inside_df = np.maximum(squares - along_level(e), 1e-300), (cells - 1) * (radii - 1)
    between, between_df = along_level(curves - means_by(unit, curves)[0][unit]), cells - unit.max() - 1
    # The cells' own variance cannot be negative. Where it would be, both sums estimate the residual's.
    pooled = (inside + between) / (inside_df + between_df)
    deviance = inside_df * np.log(np.minimum(inside / inside_df, pooled))
    deviance += between_df * np.log(np.maximum(between / max(between_df, 1), pooled))
    deviance += (cells - 1) * (radii - 1) * np.log1p(-(rho**2)) + (cells - 1 - between_df) * np.log(total)
    return float(rho[deviance.argmin()])
