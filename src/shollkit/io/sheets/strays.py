"""Rows of a long table whose animal, cell or group is mistyped, and which would pass for a cell of their own."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.sheets.ends import merged_radii

_MOST_COMPARED = 100


def require_no_stray_rows(labels: pd.DataFrame, profile: np.ndarray, radius: np.ndarray) -> None:
    """Refuse two profiles that differ in one label, share no radius, and fit together into one."""
    if labels.empty or profile.max() == 0:
        return
    ring = np.unique(merged_radii(radius), return_inverse=True)[1]
    _, first, profile = np.unique(profile, return_index=True, return_inverse=True)
    rings = pd.Series(ring).groupby(profile).agg(["min", "max", "size"]).to_numpy()
    names = labels.iloc[first].to_numpy()
    for a, b in _suspects(profile, ring, rings, names):
        own = [ring[profile == each] for each in (a, b)]
        gaps = np.abs(np.subtract.outer(*(each[:2_000] for each in own)))
        # Profiles whose radii take turns were counted with different steps, which has a message of its own.
        take_turns = min(map(len, own)) > 1 and all(np.diff(np.sort(each)).min() > 1 for each in own)
        if (names[a] != names[b]).sum() == 1 and gaps.min() == 1 and not take_turns:
            stray, rest = (a, b) if len(own[0]) <= len(own[1]) else (b, a)
            column = int(np.argmax(names[a] != names[b]))
            name, radii = labels.columns[column], ", ".join(f"{value:g}" for value in radius[profile == stray][:5])
            raise InputError(
                f"row {labels.index[first[stray]]}: {name} '{names[stray, column]}' has counts only at {radii} µm, "
                f"where the same cell under {name} '{names[rest, column]}' has none, so one of them looks mistyped; "
                "correct it. If they are two cells, give each its rows from the first radius, with counts of 0"
            )


def _suspects(profile: np.ndarray, ring: np.ndarray, rings: np.ndarray, names: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs of profiles of which one starts late or has a gap."""
    start, end, size = rings.T
    has_gap, is_late = end - start + 1 > size, start > np.bincount(start).argmax()
    odd = np.flatnonzero(has_gap | is_late)
    if len(odd) <= max(3, len(start) // 5):
        for a in odd[np.argsort(size[odd], kind="stable")][:_MOST_COMPARED]:
            touching = (
                (start <= end[a] + 1)
                & (end >= start[a] - 1)
                & (size + size[a] <= np.maximum(end, end[a]) - np.minimum(start, start[a]) + 1)
            )
            others = np.flatnonzero(touching)
            yield from ((a, b) for b in others[(names[others] != names[a]).sum(axis=1) == 1][:_MOST_COMPARED])
        return
    # Where zeros are left out, or counting starts at each soma's edge, such profiles are usual. Then it takes a row
    # that carries on from the one above it, and either lies in that profile's gap or starts later than all others.
    rows = np.flatnonzero((np.diff(profile) != 0) & (np.diff(ring) == 1))
    above, below = profile[rows], profile[rows + 1]
    is_latest = (start[below] == start.max()) & (np.count_nonzero(start >= start.max() - 1) == 1)
    fits = (end[above] > end[below]) | is_latest
    yield from list(zip(above[fits], below[fits], strict=True))[:_MOST_COMPARED]
