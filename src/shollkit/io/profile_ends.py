"""What it means where a table has no count: a zero, a missing value, or a question for the user.

The statistics count the rows left out after a profile's end as 0. This module makes sure that they may.
"""

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.limits import MAX_ROWS, require_at_most
from shollkit.settings.tables import TableLayout

# Radii that agree this closely, relatively, are one radius printed with more or fewer digits.
_SAME_RADIUS = 1e-4
# A profile looks cut off if the cells that go on suggest this many intersections at its next ring.
_HIGH_COUNT = 3.0


def settle_ends(table: pd.DataFrame, profile: np.ndarray, layout: TableLayout) -> tuple[pd.DataFrame, list[str]]:
    """A long table on one grid of radii, in which only true zeros are left out after a profile's last row."""
    table = table.assign(radius=_merged_radii(table["radius"].to_numpy()), _profile=pd.factorize(profile)[0])
    table, notes = _without_padding(table.sort_values(["_profile", "radius"], ignore_index=True)), []
    if layout.regrid:
        table = _regridded(table, layout.regrid)
        notes.append(f"The counts were interpolated to radii {layout.regrid:g} µm apart, as requested.")
    require_one_grid(table["_profile"].to_numpy(), table["radius"].to_numpy())
    table = _with_inner_zeros(table, notes)
    for end in layout.ends:
        table = _missing_past(table, end, notes)
    table = table.sort_values(["_profile", "radius"], ignore_index=True)
    if not layout.true_ends:
        require_true_ends(*(table[name].to_numpy() for name in ("_profile", "radius", "intersections")))
    if table["radius"][_is_last(table["_profile"].to_numpy())].nunique() > 1:
        notes.append("Past the end of each profile, the count is 0.")
    return table.drop(columns="_profile"), notes


def require_one_grid(profile: np.ndarray, radius: np.ndarray) -> None:
    """Refuse cells that were counted on different radii. The rows are sorted by profile, a number, then by radius."""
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


def require_true_ends(profile: np.ndarray, radius: np.ndarray, counts: np.ndarray) -> None:
    """Ask where several profiles stop at one radius with counts as high as those of the cells that go on.

    The rows are sorted as for `require_one_grid`.
    """
    last = _is_last(profile)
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


def _is_last(profile: np.ndarray) -> np.ndarray:
    return np.append(profile[1:] != profile[:-1], True)


def _merged_radii(radius: np.ndarray) -> np.ndarray:
    radii, ring = np.unique(radius.round(9), return_inverse=True)
    starts = np.diff(radii, prepend=-np.inf) > np.minimum(_SAME_RADIUS * radii + 6e-4, 0.01)
    return radii[starts][starts.cumsum() - 1][ring]


def _without_padding(table: pd.DataFrame) -> pd.DataFrame:
    """Empty counts at a profile's end pad it, unless the table's habit is to write zeros there."""
    empty = table["intersections"].isna()
    if not empty.any():
        return table
    tail = empty[::-1].groupby(table["_profile"]).cummin()[::-1].astype(bool)
    final = table["intersections"][_is_last(table["_profile"].to_numpy()) & (table["radius"] == table["radius"].max())]
    if (final == 0).sum() > final.isna().sum():
        tail &= empty.groupby(table["_profile"]).transform("all")
    if "cut" in table:
        tail &= ~table["cut"]
    return table[~tail].reset_index(drop=True)


def _with_inner_zeros(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """In a table that holds no zero at all, a ring left out inside a profile is a zero too."""
    radii, ring = np.unique(table["radius"], return_inverse=True)
    gaps = np.where(_is_last(table["_profile"].to_numpy()), 0, np.diff(ring, append=0) - 1)
    if not gaps.any() or (table["intersections"] == 0).any():
        return table
    notes.append(f"The table holds no zeros, so {gaps.sum()} rows left out inside profiles were read as 0.")
    return pd.concat([table, _rows_after(table, gaps, radii).assign(intersections=0.0)], ignore_index=True)


def _missing_past(table: pd.DataFrame, end: float, notes: list[str]) -> pd.DataFrame:
    """Profiles that reach an export's end radius are unknown past it, and count as cut."""
    radii = np.unique(table["radius"])
    kept = int(np.searchsorted(radii, end * (1 + _SAME_RADIUS), side="right"))
    if kept in (0, len(radii)):
        return table
    is_last = table["radius"] == table.groupby("_profile")["radius"].transform("max")
    stopped = (is_last & (table["radius"] == radii[kept - 1]) & (table["intersections"] != 0)).to_numpy()
    notes.append(f"{stopped.sum()} profiles stop at the end radius, {end:g} µm: past it they are missing, not 0.")
    table = table if "cut" in table else table.assign(cut=False)
    unknown = _rows_after(table, stopped * (len(radii) - kept), radii).assign(intersections=np.nan, cut=True)
    return pd.concat([table, unknown], ignore_index=True)


def _rows_after(table: pd.DataFrame, rings: np.ndarray, radii: np.ndarray) -> pd.DataFrame:
    """Copies of each row at so many of the following rings, without the measurements of the row's own ring."""
    require_at_most(len(table) + int(rings.sum()), MAX_ROWS, "rows", "use fewer radii")
    source = np.repeat(np.arange(len(table)), rings)
    ahead = np.arange(len(source)) - (rings.cumsum() - rings)[source] + 1
    copies = table.iloc[source].assign(**dict.fromkeys(_per_ring_columns(table), ""))
    return copies.assign(radius=radii[radii.searchsorted(copies["radius"]) + ahead])


def _per_ring_columns(table: pd.DataFrame) -> list[str]:
    others = [name for name in table if table[name].dtype.kind not in "bif"]
    varying = table.groupby("_profile")[others].nunique().max() > 1
    return list(varying.index[varying])


def _regridded(table: pd.DataFrame, step: float) -> pd.DataFrame:
    """Each profile interpolated in straight lines, between its own first and last radius."""
    starts = np.flatnonzero(np.roll(_is_last(table["_profile"].to_numpy()), 1))
    reach = table.groupby("_profile")["radius"].max().sum()
    require_at_most(int(min(reach / step, 1e18)), MAX_ROWS, "rows", "regrid to a larger step")
    sources, radii, counts = [], [], []
    for start, own in zip(starts, np.split(table[["radius", "intersections"]].to_numpy(), starts[1:]), strict=True):
        first, last = np.ceil(own[0, 0] / step - 1e-6), np.floor(own[-1, 0] / step + 1e-6)
        grid = (step * np.arange(max(first, 1), last + 1)).round(9)
        if not len(grid):
            raise InputError(f"a cell ends at {own[-1, 0]:g} µm, between two rings; regrid to a smaller step")
        sources.append(start + np.minimum(own[:, 0].searchsorted(grid - 1e-9), len(own) - 1))
        radii.append(grid)
        counts.append(np.interp(grid, own[:, 0], own[:, 1]))
    rows = table.drop(columns=_per_ring_columns(table)).iloc[np.concatenate(sources)]
    return rows.assign(radius=np.concatenate(radii), intersections=np.concatenate(counts)).reset_index(drop=True)
