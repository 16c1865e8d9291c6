"""Cells through time: the frames of a file, and one name for each cell in all of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from shollkit.arbor import Arbor
from shollkit.errors import InputError, naming
from shollkit.io.reconstructions import read
from shollkit.limits import MAX_PLANES
from shollkit.study.source import Source

# In µm: how far a soma may move on its own from one frame to the next, at least, and if it has no neighbour.
_LEAST_MOVE, _MOST_MOVE = 15.0, 50.0
# So many somata must move alike, to within so many µm, for that to be the stage's drift.
_DRIFT_VOTES, _DRIFT_AGREEMENT = 3, 3.0
_MOST_VOTERS = 200


def frames_of(source: Source) -> list[Source]:
    """The file at each of its time points, with no centre."""

    def at(time: int) -> Source:
        return replace(source, reading=replace(source.reading, time=time), center=None)

    if source.is_image:
        from shollkit.io.pixels.choosing import choose
        from shollkit.io.pixels.contents import image_contents

        with naming(source.path):
            found = image_contents(source.path, source.reading.axes)
            series = found[choose("series", source.reading.series, len(found), [series.name for series in found])]
        return [at(time) for time in range(1, series.time_points + 1)]
    frames, left = [], len(read(source.path, replace(source.reading, time=None)))
    for time in range(1, MAX_PLANES):
        with suppress(InputError):  # nothing is traced in this one
            left -= len(at(time).cells())
            frames.append(at(time))
        if left <= 0:
            break
    return frames


def named_through_time(frames: Sequence[Sequence[Arbor]], stem: str) -> list[list[Arbor]]:
    """Each frame's cells, named so that a cell has one name in all."""
    names = track_names([np.reshape([cell.center for cell in cells], (-1, 3)) for cells in frames], stem)
    return [
        [replace(cell, name=name) for cell, name in zip(cells, own, strict=True)]
        for cells, own in zip(frames, names, strict=True)
    ]


def track_names(somata: Sequence[np.ndarray], stem: str) -> list[list[str]]:
    """A name for each of the (n, 3) somata of each frame. A cell that is missed for a while gets its name back."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    expected, was_seen = np.empty((0, 3)), np.empty(0, bool)  # for each cell so far
    tracks = []
    for found in somata:
        track = np.full(len(found), -1)
        if len(found) and len(expected):
            expected, limit = expected + _drift(expected[was_seen], found), _largest_move(found)
            # Those of the last frame choose first, so that a cell that has gone cannot take a neighbour's place.
            for known in (np.flatnonzero(was_seen), np.flatnonzero(~was_seen)):
                free = np.flatnonzero(track < 0)
                distance = cdist(expected[known], found[free])
                old, new = linear_sum_assignment(np.minimum(distance, limit) ** 2)
                near = distance[old, new] < limit
                track[free[new[near]]] = known[old[near]]
        is_new = track < 0
        track[is_new] = len(expected) + np.arange(np.count_nonzero(is_new))
        expected = np.vstack([expected, found[is_new]])
        expected[track] = found
        was_seen = np.isin(np.arange(len(expected)), track) if len(found) else was_seen
        tracks.append(track)
    return [[stem if len(expected) == 1 else f"{stem}_{number + 1}" for number in track] for track in tracks]


def _drift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The shift that the most pairs of somata agree on; the smallest of equals."""
    from scipy.spatial import KDTree

    voters = before[:: len(before) // _MOST_VOTERS + 1]
    _, nearest = KDTree(after).query(voters, k=[*range(1, min(len(after), 20) + 1)])
    shifts = (after[nearest] - voters[:, None]).reshape(-1, 3)
    shifts = shifts[np.argsort(np.linalg.norm(shifts, axis=1), kind="stable")]
    best = shifts[KDTree(shifts).query_ball_point(shifts, _DRIFT_AGREEMENT, return_length=True).argmax()]
    agreeing = shifts[np.linalg.norm(shifts - best, axis=1) <= _DRIFT_AGREEMENT]
    is_drift = len(agreeing) >= max(_DRIFT_VOTES, len(voters) / 4)
    return np.median(agreeing, axis=0) if is_drift else np.zeros(3)


def _largest_move(somata: np.ndarray) -> float:
    """Half the usual distance between neighbours."""
    from scipy.spatial import KDTree

    return float(np.clip(np.median(KDTree(somata).query(somata, k=[2])[0]) / 2, _LEAST_MOVE, _MOST_MOVE))
