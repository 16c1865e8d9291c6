"""What a row left out of a table of counts means: a zero, a missing value, or a question for the user."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.sheets.numbers import is_number
from shollkit.limits import MAX_ROWS, require_at_most

_HIGH_COUNT = 4
# Profiles look cut off only if the others suggest this many intersections at their next ring, in all.
_LOST_INTERSECTIONS = 14


def fill_zeros(table: pd.DataFrame, cell_columns: Sequence[str], *, true_ends: bool = False) -> pd.DataFrame:
    """A long table, sorted by cell and radius, with zeros from each profile's end to the last radius of all.

    Rows before a profile starts stay absent. So do those inside it, unless the table holds no zero at all.
    Without `true_ends`, profiles that look cut off are refused.
    The last of `cell_columns` names the cell, and the others its animal.
    """
    profile = group_codes(table, cell_columns)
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
        _require_true_ends(profile, group_codes(table, cell_columns[:-1]), radii[ring], counts)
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


def group_codes(table: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """A number for each combination of some columns' values, in order of appearance."""
    if not names:
        return np.zeros(len(table), np.intp)
    return table.groupby(list(dict.fromkeys(names)), sort=False, dropna=False, observed=True).ngroup().to_numpy()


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
    if not skips.any():
        return
    # A long cell's coarser step skips rings only as far as the finer cells reach.
    gap = pd.Series(np.diff(radius)[within]).groupby(profile[1:][within]).agg(["min", "max"]).reindex(range(len(steps)))
    is_coarser = (gap["max"] < 1.05 * gap["min"]).to_numpy() & (skips >= 4)
    if (off_grid := is_coarser | ((2 * skips > steps) & ((skips > 1) | uneven))).any():
        own = radius[profile == off_grid.argmax()]
        other = radii[(radii > own[0]) & ~np.isin(radii, own)][0]
        raise InputError(
            f"the cells were not counted on the same radii: one has {', '.join(f'{value:g}' for value in own[:3])}, "
            f"another has {other:g}; count them again with one step, or interpolate them with --regrid STEP"
        )


def _require_true_ends(profile: np.ndarray, animal: np.ndarray, radius: np.ndarray, counts: np.ndarray) -> None:
    """Ask where several profiles stop at one radius with high counts, while others go on."""
    last = is_last(profile)
    following = np.append(counts[1:], np.nan)
    stops, sizes = np.unique(radius[last & (counts >= _HIGH_COUNT)], return_counts=True)
    for stop in stops[sizes > 1]:
        here = (radius == stop) & (counts > 0)
        going_on = here & ~last & ~np.isnan(following)
        if not going_on.any():
            continue
        others = counts[going_on], following[going_on]
        whole_animal = here & ~np.isin(animal, animal[going_on])
        if cut := _cut_off(counts[here & last], *others) or _animals_cut_off(counts[whole_animal], *others):
            raise InputError(
                f"{cut} profiles stop at {stop:g} µm with high counts (up to {counts[here & last].max():g}) while "
                f"others go on, so zeros would be wrong if an export ended there; say so with --end {stop:g}, or use "
                "--true-ends if the cells really end there"
            )


def _cut_off(stopped: np.ndarray, going_on: np.ndarray, following: np.ndarray) -> int:
    """How many profiles look cut off at a ring, by their counts there and the others' counts there and at the next."""
    high = max(_HIGH_COUNT, 0.7 * np.median(going_on))
    abrupt = stopped[stopped >= high]
    kept = following.sum() / going_on.sum()
    # Where cells really end within one step, about as many others nearly do.
    nearly_ended = np.count_nonzero((going_on >= high) & (following <= np.maximum(1, going_on / 4)))
    if len(abrupt) < 2 or len(abrupt) <= 2 * nearly_ended or abrupt.sum() * kept < _LOST_INTERSECTIONS:
        return 0
    # On the falling side of the profiles, the cells that really end are the ones with the lower counts.
    like_the_others = stopped.mean() >= 0.85 * going_on.mean() or len(abrupt) >= 10
    return len(abrupt) if kept >= 0.7 or (kept >= 0.4 and like_the_others) else 0


def _animals_cut_off(stopped: np.ndarray, going_on: np.ndarray, following: np.ndarray) -> int:
    """The same, for animals of which no cell goes on. Exports are made by animal, so less evidence is needed."""
    kept = following.sum() / going_on.sum()
    abrupt = stopped[stopped >= max(_HIGH_COUNT, 0.7 * np.median(going_on))]
    like_the_others = len(abrupt) >= max(3, len(stopped) / 2)
    return len(abrupt) if like_the_others and kept >= 0.4 and abrupt.sum() * kept >= _LOST_INTERSECTIONS else 0
