"""What a row left out of a table of counts means: a zero, a missing value, or a question for the user."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.sheets.numbers import is_number
from shollkit.limits import MAX_ROWS, require_at_most

# A profile looks cut off if the cells that go on suggest this many intersections at its next ring.
_HIGH_COUNT = 3.0


def fill_zeros(table: pd.DataFrame, cell_columns: Sequence[str], *, true_ends: bool = False) -> pd.DataFrame:
    """A long table, sorted by cell and radius, with zeros from each profile's end to the last radius of all.

    Rows before a profile starts stay absent. So do those inside it, unless the table holds no zero at all.
    Without `true_ends`, profiles that look cut off are refused.
    """
    profile = table.groupby(list(cell_columns), sort=False, dropna=False, observed=True).ngroup().to_numpy()
    radii, ring = np.unique(table["radius"].to_numpy(float), return_inverse=True)
    order = np.lexsort([ring, profile])
    table, profile, ring = table.iloc[order].reset_index(drop=True), profile[order], ring[order]
    _require_one_grid(profile, radii[ring])

    last = is_last(profile)
    absent = np.where(last, len(radii), np.roll(ring, -1)) - ring - 1  # after each row
    if not absent.any():
        return table
    counts = pd.to_numeric(table.get("intersections", pd.Series(0, table.index)), errors="coerce").to_numpy(float)
    if not true_ends:
        _require_true_ends(profile, radii[ring], counts)
    return with_rows_added(table, profile, absent * last if (counts == 0).any() else absent, 0.0)


def with_rows_added(table: pd.DataFrame, profile: np.ndarray, added: np.ndarray, value: float) -> pd.DataFrame:
    """A sorted table with so many more rings after each row. Their measurements are `value`; their labels, its own."""
    require_at_most(len(table) + int(added.sum()), MAX_ROWS, "rows", "use fewer radii")
    source = np.repeat(np.arange(len(table)), added + 1)
    ahead = np.arange(len(source)) - ((added + 1).cumsum() - added - 1)[source]
    radii, ring = np.unique(table["radius"].to_numpy(float), return_inverse=True)
    longer = table.iloc[source].reset_index(drop=True)
    changed = {"radius": radii[ring[source] + ahead]}
    for name in per_ring_columns(table, profile):
        column = longer[name]
        if column.dtype.kind in "iuf":
            changed[name] = np.where(ahead, value, column)
        else:
            is_measure = value == 0 and all(is_number(str(text)) for text in table[name].unique() if str(text))
            changed[name] = np.where(ahead, "0" if is_measure else "", column.to_numpy(object))
    return longer.assign(**changed)


def per_ring_columns(table: pd.DataFrame, profile: np.ndarray) -> list[str]:
    """The counts, and any other column whose values change along a profile. Flags such as `cut` hold on."""
    within = profile[1:] == profile[:-1]
    names = [name for name in table if isinstance(name, str) and name not in ("radius", "cut", "ring_outside")]
    return [name for name in names if name == "intersections" or np.diff(table[name].factorize()[0])[within].any()]


def is_last(profile: np.ndarray) -> np.ndarray:
    """Which of the sorted rows end their profile."""
    return np.append(profile[1:] != profile[:-1], True)


def _require_one_grid(profile: np.ndarray, radius: np.ndarray) -> None:
    """Refuse cells that were counted on different radii."""
    radii, ring = np.unique(radius, return_inverse=True)
    within = profile[1:] == profile[:-1]
    steps = np.bincount(profile[1:][within])
    skips = np.bincount(profile[1:][within], np.diff(ring)[within] > 1)
    uneven = len(radii) > 2 and np.ptp(np.diff(radii)) > 0.05 * np.diff(radii).min()
    if (off_grid := (2 * skips > steps) & ((skips > 1) | uneven)).any():
        own = radius[profile == off_grid.argmax()]
        other = radii[(radii > own[0]) & ~np.isin(radii, own)][0]
        raise InputError(
            f"the cells were not counted on the same radii: one has {', '.join(f'{value:g}' for value in own[:3])}, "
            f"another has {other:g}; count them again with one step, or interpolate them with --regrid STEP"
        )


def _require_true_ends(profile: np.ndarray, radius: np.ndarray, counts: np.ndarray) -> None:
    """Ask where several profiles stop at one radius with counts as high as those of the cells that go on."""
    last = is_last(profile)
    following = np.append(counts[1:], np.nan)
    stops, sizes = np.unique(radius[last & (counts >= _HIGH_COUNT) & (radius < radius.max())], return_counts=True)
    for stop in stops[sizes > 1]:
        here = (radius == stop) & (counts > 0)
        going_on = here & ~last & ~np.isnan(following)
        if not going_on.any():
            continue
        stopped = counts[here & last]
        expected = stopped * following[going_on].sum() / counts[going_on].sum()
        high = (expected >= _HIGH_COUNT) & (stopped >= 0.7 * np.median(counts[going_on]))
        # Among many cells that end at a ring, a few do so abruptly by chance.
        if high.sum() >= max(2, 0.3 * len(stopped)) and expected[high].sum() >= 5 * _HIGH_COUNT:
            raise InputError(
                f"{high.sum()} profiles stop at {stop:g} µm with high counts (up to {stopped.max():g}) while others "
                f"go on, so zeros would be wrong if an export ended there; say so with --end {stop:g}, or use "
                "--true-ends if the cells really end there"
            )
