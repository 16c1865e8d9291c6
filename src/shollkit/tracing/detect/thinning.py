"""Thin a set of voxels to lines, weakest voxel first, without cutting or joining any.

Only the set's own voxels are held, so time and memory follow the neurites and not the stack. scikit-image's
`skeletonize` cannot follow a ridge, and in 3D it erases a bar of even width.
"""

from itertools import product

import numpy as np
from numba import njit

_STEPS = np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)])
_IN_PLANE = _STEPS[:, 0] == 0


def steps_of(neighbours: np.ndarray) -> np.ndarray:
    """The (z, y, x) step to each column of a table of neighbours. The column opposite `k` is `-1 - k`."""
    return _STEPS if neighbours.shape[1] == len(_STEPS) else _STEPS[_IN_PLANE]


def neighbour_table(voxels: np.ndarray, flat: bool) -> np.ndarray:
    """For each of (n, 3) voxels in raster order, its 8 or 26 neighbours' indices, or -1."""
    size = voxels.max(axis=0, initial=0).astype(np.int64) + 3
    strides = np.array([size[1] * size[2], size[2], 1])
    return _neighbours((voxels * strides).sum(axis=1), (_STEPS[_IN_PLANE] if flat else _STEPS) @ strides)


def thinned(neighbours: np.ndarray, strength: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the `kept` voxels are left on the lines, and the (m, 2) edges among those."""
    steps = steps_of(neighbours)
    apart, length = np.abs(steps[:, None] - steps), np.abs(steps).sum(axis=1)
    bits = 1 << np.arange(len(steps), dtype=np.int64)
    touching = (apart.max(axis=2) == 1) @ bits
    facing = ((apart.sum(axis=2) == 1) & (length <= 2)) @ bits
    order = np.flatnonzero(kept)
    order = order[np.argsort(strength[order])]
    left = _thin(neighbours, order, touching, facing, int((length == 1) @ bits))
    edges = _edges(neighbours, left, (steps**2).sum(axis=1), ((steps[:, None] - steps) ** 2).sum(axis=2))
    return np.flatnonzero(left), (np.cumsum(left) - 1)[edges]


@njit(cache=True, nogil=True)
def _neighbours(keys: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    table = np.full((len(keys), len(offsets)), -1, np.int32)
    cursor = np.zeros(len(offsets), np.int64)
    for voxel in range(len(keys)):
        for column in range(len(offsets)):
            wanted = keys[voxel] + offsets[column]
            while cursor[column] < len(keys) - 1 and keys[cursor[column]] < wanted:
                cursor[column] += 1
            if keys[cursor[column]] == wanted:
                table[voxel, column] = cursor[column]
    return table


@njit(cache=True, nogil=True)
def _flooded(seeds: int, within: int, adjacent: np.ndarray) -> int:
    """The neighbours, as bits, that can be reached from the lowest of `seeds`."""
    reached, before = seeds & -seeds, 0
    while reached != before:
        before = reached
        for bit in range(len(adjacent)):
            reached |= adjacent[bit] & within & -(reached >> bit & 1)
    return reached


@njit(cache=True, nogil=True)
def _thin(
    neighbours: np.ndarray, order: np.ndarray, touching: np.ndarray, facing: np.ndarray, faces: int
) -> np.ndarray:
    """Remove simple voxels (Bertrand and Malandain 1994) that do not end a line, until there are none."""
    left = np.zeros(len(neighbours) + 1, np.bool_)
    left[order] = True
    stale = left.copy()
    while stale[order].any():
        for voxel in order:
            if not stale[voxel]:
                continue
            stale[voxel], inside = False, 0
            for bit in range(neighbours.shape[1]):
                inside |= left[neighbours[voxel, bit]] * (1 << bit)
            open_faces = faces & ~inside
            if inside & (inside - 1) == 0 or open_faces == 0 or _flooded(inside, inside, touching) != inside:
                continue
            if _flooded(open_faces, ~inside, facing) & faces == open_faces:
                left[voxel] = False
                for other in neighbours[voxel]:
                    stale[other] = left[other]
    return left[:-1]


@njit(cache=True, nogil=True)
def _edges(neighbours: np.ndarray, left: np.ndarray, length: np.ndarray, between: np.ndarray) -> np.ndarray:
    """Join neighbours, unless a third voxel is nearer to both."""
    edges = []
    for voxel in np.flatnonzero(left):
        around = neighbours[voxel]
        for column in range(len(around) // 2):
            if around[column] >= 0 and left[around[column]]:
                direct = True
                for third in range(len(around)):
                    if around[third] >= 0 and left[around[third]]:
                        direct &= max(length[third], between[third, column]) >= length[column]
                if direct:
                    edges.append(voxel)
                    edges.append(np.int64(around[column]))
    return np.array(edges).reshape(-1, 2)
