"""A fit's tests with cluster-robust errors."""

import numpy as np
from scipy import linalg, sparse

from shollkit.errors import InputError
from shollkit.mixed.algebra.clusters import Clusters
from shollkit.mixed.formulas.factors import is_nested, members
from shollkit.mixed.inference.degrees import Degrees
from shollkit.mixed.inference.sandwich import Sandwich
from shollkit.mixed.model.model import Model

# Slopes and structured residuals need each cluster's whole covariance matrix.
MOST_DENSE_ENTRIES = 30_000_000


class Robust(Degrees):
    """CR2 errors. F tests are the approximate Hotelling test, HTZ, of Pustejovsky and Tipton (2018)."""

    def __init__(self, model: Model, x: np.ndarray) -> None:
        cluster, response = clusters_of(model)[1], model.response - model.offset
        if model.has_intercepts_only:
            clusters = Clusters.of(model.fixed, [effects.groups.codes for effects in model.terms], cluster)
            covariances = clusters.covariances(np.sinh(x[None]) ** 2)
            self._sandwich = Sandwich(clusters.fixed, covariances, clusters.rotate(response[:, None]))
        else:
            self._sandwich = _dense(model, x, cluster, response)
        self.covariance = self._sandwich.covariance()[0]

    def df(self, weights: np.ndarray) -> np.ndarray:
        return np.array([self._sandwich.contrasts(row[None]).df[0, 0] for row in weights])

    def joint(self, weights: np.ndarray) -> tuple[float, float]:
        if np.isnan(self.df(weights)).any():
            return np.nan, np.nan
        wishart = self._sandwich.hotelling_df(weights)
        df = wishart - len(weights) + 1
        return (df, df / wishart) if df > 1e-6 else (np.nan, np.nan)


def clusters_of(model: Model) -> tuple[str, np.ndarray]:
    """The name and the codes of the outermost grouping. In a regression, each row is a cluster."""
    groupings = {effects.grouping: effects.groups.codes for effects in model.terms}
    if (series := model.noise.correlation.series) is not None:
        groupings.setdefault(model.series_name, series)
    name, outer = min(groupings.items(), key=lambda item: item[1].max(), default=("row", np.arange(model.rows)))
    if crossed := [other for other, codes in groupings.items() if not is_nested(codes, outer)]:
        raise InputError(
            f"CR2 needs independent clusters, and {crossed[0]} is crossed with {name}; make one of them a fixed "
            "effect, or use kenward-roger"
        )
    if not outer.max():
        raise InputError("CR2 needs several independent clusters, and all the rows are one series; use satterthwaite")
    return name, outer


def _dense(model: Model, x: np.ndarray, cluster: np.ndarray, response: np.ndarray) -> Sandwich:
    own_rows = members(cluster)
    size = max(map(len, own_rows))
    if len(own_rows) * size**2 > MOST_DENSE_ENTRIES:
        raise InputError(
            f"clusters of up to {size:,} rows are too large for CR2 with random slopes or structured residuals; "
            "keep random intercepts alone, or use satterthwaite"
        )
    precision = model.noise.inverse(x[model.rest :])
    columns = [sparse.csr_array(effects.scaled()) for effects in model.terms]
    matrices = [matrix[0] for matrix in model.covariances(x[None])[0]]
    fixed, responses = np.zeros((len(own_rows), size, model.rank)), np.zeros((1, len(own_rows), size))
    covariances = np.tile(np.eye(size), (1, len(own_rows), 1, 1))
    for index, own in enumerate(own_rows):
        covariance = linalg.inv(precision[own][:, own].toarray())
        for effects, scaled, matrix in zip(model.terms, columns, matrices, strict=True):
            z, codes = scaled[own].toarray(), effects.groups.codes[own]
            covariance += (codes[:, None] == codes) * (z @ matrix @ z.T)
        covariances[0, index, : len(own), : len(own)] = covariance
        fixed[index, : len(own)], responses[0, index, : len(own)] = model.fixed[own], response[own]
    return Sandwich(fixed, covariances, responses)
