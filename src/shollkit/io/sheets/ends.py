"""Bringing a file's profiles to one grid of radii, with the user's word on where they end."""

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.zeros import fill_zeros, is_last, per_ring_columns, with_rows_added
from shollkit.limits import MAX_ROWS, require_at_most
from shollkit.settings.tables import TableLayout

# Radii that agree this closely, relatively, are one radius printed with more or fewer digits.
_SAME_RADIUS = 1e-4


def settle_ends(table: pd.DataFrame, profile: np.ndarray, layout: TableLayout) -> tuple[pd.DataFrame, list[str]]:
    """The long table on one grid of radii with its zeros filled in, and notes on what that took."""
    table = table.assign(radius=merged_radii(table["radius"].to_numpy()), _profile=pd.factorize(profile)[0])
    table, notes = _without_padding(table.sort_values(["_profile", "radius"], ignore_index=True)), []
    if layout.regrid:
        table = _regridded(table, layout.regrid)
        notes.append(f"The counts were interpolated to radii {layout.regrid:g} µm apart, as requested.")
    for end in layout.ends:
        table = _missing_past(table, end, notes)
    animal = [name for name in (*layout.group, *layout.animal, "animal") if name in table]
    filled = fill_zeros(table, [*animal, "_profile"], true_ends=layout.true_ends)
    if added := len(filled) - len(table):
        notes.append(f"{added:,} counts that the table leaves out, as after a profile's end, were taken as 0.")
    return filled.drop(columns="_profile"), notes


def merged_radii(radius: np.ndarray) -> np.ndarray:
    radii, ring = np.unique(radius.round(9), return_inverse=True)
    starts = np.diff(radii, prepend=-np.inf) > np.minimum(_SAME_RADIUS * radii + 6e-4, 0.01)
    return radii[starts][starts.cumsum() - 1][ring]


def _without_padding(table: pd.DataFrame) -> pd.DataFrame:
    """Empty counts at a profile's end pad it, unless the table's habit is to write zeros there."""
    empty = table["intersections"].isna()
    if not empty.any():
        return table
    tail = empty[::-1].groupby(table["_profile"]).cummin()[::-1].astype(bool)
    final = table["intersections"][is_last(table["_profile"].to_numpy()) & (table["radius"] == table["radius"].max())]
    if (final == 0).sum() > final.isna().sum():
        tail &= empty.groupby(table["_profile"]).transform("all")
    if "cut" in table:
        tail &= ~table["cut"]
    return table[~tail].reset_index(drop=True)


def _missing_past(table: pd.DataFrame, end: float, notes: list[str]) -> pd.DataFrame:
    """Profiles that reach an export's end radius are unknown past it, and count as cut."""
    radii = np.unique(table["radius"])
    kept = int(np.searchsorted(radii, end * (1 + _SAME_RADIUS), side="right"))
    if kept in (0, len(radii)):
        return table
    profile = table["_profile"].to_numpy()
    stopped = is_last(profile) & ((table["radius"] == radii[kept - 1]) & (table["intersections"] != 0)).to_numpy()
    notes.append(f"{stopped.sum()} profiles stop at the end radius, {end:g} µm: past it they are missing, not 0.")
    table = with_rows_added(table, profile, stopped * (len(radii) - kept), np.nan)
    unknown = table["_profile"].isin(profile[stopped]) & (table["radius"] > radii[kept - 1])
    return table.assign(cut=unknown | table.get("cut", False))


def _regridded(table: pd.DataFrame, step: float) -> pd.DataFrame:
    """Each profile interpolated in straight lines, between its own first and last radius."""
    starts = np.flatnonzero(np.roll(is_last(table["_profile"].to_numpy()), 1))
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
    rows = table.drop(columns=per_ring_columns(table, table["_profile"].to_numpy())).iloc[np.concatenate(sources)]
    return rows.assign(radius=np.concatenate(radii), intersections=np.concatenate(counts)).reset_index(drop=True)
