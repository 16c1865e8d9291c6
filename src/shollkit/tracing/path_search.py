"""A* search through pixels. Costs are worked out only where it goes, so its time follows the path, not the image."""

import heapq
from collections.abc import Callable
from functools import cache

import numpy as np
from numba import from_dtype, njit, types

# Crossing background costs this many times more than following a clear neurite.
BACKGROUND_COST = 40.0
_EMPTY = -1


@cache
def search_for(dtype: np.dtype) -> Callable[..., np.ndarray]:
    """`cheapest_path` compiled once for a pixel type, not again for each memory layout that a crop may have."""
    pixels = types.Array(from_dtype(dtype), 4, "A", readonly=True)
    real, whole = types.float64, types.int64
    signature = (pixels, real, real[:, :], whole, real, real, real[:], whole[:, :], real, whole)
    return njit([signature], cache=True, nogil=True)(cheapest_path)


def cheapest_path(
    pixels: np.ndarray,
    sign: float,
    background: np.ndarray,
    block: int,
    faint: float,
    clear: float,
    spacing: np.ndarray,
    ends: np.ndarray,
    greed: float,
    budget: int,
) -> np.ndarray:
    """The (n, 3) pixels from ends[0] to ends[1], or none if that takes looking at more than `budget` pixels.

    `pixels` runs z, y, x, colour, and `background` has a value per square `block`. A contrast of `faint` halves
    the cost, and one above `clear` lowers it no further. With `greed` above 1, the search is quicker and the path
    may cost that many times the least.
    """
    depth, height, width = pixels.shape[:3]
    least = greed * _cost(clear, faint)
    # A hash table of the pixels seen, at most half full.
    slots = 2 ** int(np.ceil(np.log2(2 * budget + 64)))
    keys = np.full(slots, _EMPTY, np.int64)
    cost, total = np.empty(slots, np.float32), np.empty(slots, np.float32)
    came_from, settled = np.empty(slots, np.int32), np.zeros(slots, np.bool_)

    start, goal = (ends[:, 0] * height + ends[:, 1]) * width + ends[:, 2]
    here = _slot(keys, start)
    keys[here], total[here], came_from[here] = start, 0, _EMPTY
    waiting, seen = [(0.0, here)], 1
    while seen < budget:
        here = heapq.heappop(waiting)[1]
        if keys[here] == goal:
            return _walk_back(keys, came_from, here, height, width)
        if settled[here]:
            continue
        settled[here] = True
        z0, y0, x0 = keys[here] // (height * width), keys[here] // width % height, keys[here] % width
        for z in range(max(z0 - 1, 0), min(z0 + 2, depth)):
            for y in range(max(y0 - 1, 0), min(y0 + 2, height)):
                for x in range(max(x0 - 1, 0), min(x0 + 2, width)):
                    key = (z * height + y) * width + x
                    there = _slot(keys, key)
                    if keys[there] == _EMPTY:
                        contrast = sign * _smoothed(pixels, z, y, x) - background[y // block, x // block]
                        keys[there], cost[there], total[there] = key, _cost(min(contrast, clear), faint), np.inf
                        seen += 1
                    elif settled[there]:
                        continue
                    through = total[here] + cost[there] * _length(z - z0, y - y0, x - x0, spacing)
                    if through < total[there]:
                        total[there], came_from[there] = through, here
                        left = least * _length(z - ends[1, 0], y - ends[1, 1], x - ends[1, 2], spacing)
                        heapq.heappush(waiting, (through + left, there))
    return np.empty((0, 3), np.int64)


@njit(cache=True)
def _cost(contrast: float, faint: float) -> float:
    # The comparison also makes a NaN pixel background.
    return 1 + BACKGROUND_COST / (1 + (contrast / faint) ** 3) if contrast > 0 else 1 + BACKGROUND_COST


@njit(cache=True)
def _length(z: int, y: int, x: int, spacing: np.ndarray) -> float:
    return np.sqrt((z * spacing[0]) ** 2 + (y * spacing[1]) ** 2 + (x * spacing[2]) ** 2)


@njit(cache=True)
def _smoothed(pixels: np.ndarray, z: int, y: int, x: int) -> float:
    """The sum of the colours, averaged over 3 × 3 pixels of one plane with weights 1, 2, 1."""
    height, width, colours = pixels.shape[1:]
    total = 0.0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            for colour in range(colours):
                value = pixels[z, min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1), colour]
                total += (2.0 - abs(dy)) * (2.0 - abs(dx)) * value
    return total / 16


@njit(cache=True)
def _slot(keys: np.ndarray, key: int) -> int:
    """Where `key` is in the table, or where it would go."""
    # Runs of 8 pixels stay together, which keeps a pixel's neighbours in few cache lines.
    slot = (((key >> 3) * 2654435761 >> 12 << 3) + (key & 7)) & (len(keys) - 1)
    while keys[slot] != _EMPTY and keys[slot] != key:
        slot = (slot + 9) & (len(keys) - 1)
    return slot


@njit(cache=True)
def _walk_back(keys: np.ndarray, came_from: np.ndarray, here: int, height: int, width: int) -> np.ndarray:
    way = []
    while here != _EMPTY:
        way.append((keys[here] // (height * width), keys[here] // width % height, keys[here] % width))
        here = came_from[here]
    return np.array(way[::-1])
