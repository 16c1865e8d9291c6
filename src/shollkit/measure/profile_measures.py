"""Measures of Sholl profiles, for many cells at once. docs/measures.md defines each."""

import numpy as np

from shollkit.measure.profile_fits import decay_measures, polynomial_measures
from shollkit.settings.measures import Measures


def profile_measures(
    radii: np.ndarray,
    counts: np.ndarray,
    measures: Measures | None = None,
    *,
    stems: np.ndarray | None = None,
    up_to: float = np.inf,
) -> dict[str, np.ndarray]:
    """A column per measure, from rising `radii` and (cells, radii) `counts` that are NaN where not observed.

    All but the enclosing radius use only the radii `up_to` the last where few cells are cut. Where `stems` is
    missing, the ramification index takes the first count above 0 in its place.
    """
    measures = measures or Measures()
    radii, counts = np.asarray(radii, float), np.atleast_2d(np.asarray(counts, float))
    enclosing = np.where(counts >= measures.enclosing_cutoff, radii, 0).max(axis=1, initial=0)
    unfinished = _until_last_crossing(counts)
    counts = np.where(radii <= up_to, counts, np.nan)
    # The empty rings past a cell's end are there only because another cell is longer.
    own = counts if measures.trailing_zeros else np.where(unfinished, counts, np.nan)

    with np.errstate(divide="ignore", invalid="ignore"):
        columns = _totals(radii, counts) | {"enclosing_radius": enclosing} | _moments(radii, own)
        columns |= _indices(counts, columns["peak"], stems)
        columns |= polynomial_measures(radii, own, measures.polynomial_degree)
        columns |= decay_measures(radii, counts, measures.normalizer)
    return {name: np.where(np.isfinite(column), column, np.nan) for name, column in columns.items()}


def _until_last_crossing(counts: np.ndarray) -> np.ndarray:
    return np.logical_or.accumulate(counts[:, ::-1] > 0, axis=1)[:, ::-1]


def _totals(radii: np.ndarray, counts: np.ndarray) -> dict[str, np.ndarray]:
    peak = np.fmax.reduce(counts, axis=1)
    at_peak = (counts == peak[:, None]) & (counts > 0)
    unobserved = np.where(np.isnan(peak), np.nan, 0)
    return {
        "sum_intersections": np.nansum(counts, axis=1) + unobserved,
        "intersecting_radii": (counts > 0).sum(axis=1) + unobserved,
        "peak": peak,
        "peak_radius": (at_peak * radii).sum(axis=1) / at_peak.sum(axis=1),
    }


def _moments(radii: np.ndarray, counts: np.ndarray) -> dict[str, np.ndarray]:
    observed = ~np.isnan(counts)
    n = observed.sum(axis=1)
    mean = np.nansum(counts, axis=1) / n
    deviation = np.where(observed, counts - mean[:, None], 0)
    z = deviation / np.sqrt((deviation**2).sum(axis=1) / (n - 1))[:, None]
    z2 = z * z
    skewness = n * (z2 * z).sum(axis=1) / ((n - 1) * (n - 2))
    kurtosis = (n * (n + 1) * (z2 * z2).sum(axis=1) / (n - 1) - 3 * (n - 1) ** 2) / ((n - 2) * (n - 3))
    middle = np.take_along_axis(np.sort(counts, axis=1), np.column_stack([(n - 1) // 2, n // 2]), axis=1)
    return {
        "mean_intersections": mean,
        "median_intersections": middle.mean(axis=1),
        "centroid_radius": (observed * radii).sum(axis=1) / n,
        "weighted_radius": np.nansum(counts * radii, axis=1) / np.nansum(counts, axis=1),
        "skewness": np.where(n > 2, skewness, np.nan),
        "kurtosis": np.where(n > 3, kurtosis, np.nan),
    }


def _indices(counts: np.ndarray, peak: np.ndarray, stems: np.ndarray | None) -> dict[str, np.ndarray]:
    observed = ~np.isnan(counts)
    first_count = counts[np.arange(len(counts)), (counts > 0).argmax(axis=1)]
    primary = first_count if stems is None else np.where(np.isnan(stems), first_count, stems)
    ring_number = observed.cumsum(axis=1)[:, :-1]
    rises = np.nansum(ring_number * np.maximum(np.diff(counts, axis=1), 0), axis=1)
    return {"ramification_index": peak / primary, "branching_index": np.where(np.isnan(peak), np.nan, rises)}
