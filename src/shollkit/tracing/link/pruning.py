"""Keep the branches that are probably neurites, and probably this cell's. The rest belong to nobody."""

import numpy as np
from numba import njit

from shollkit.arbor import sum_to_root
from shollkit.tracing.detect.detection import Soma
from shollkit.tracing.link.forest import Forest
from shollkit.tracing.link.segments import Lines, norm, point_search

_EVEN_ODDS = 0.45  # a voxel of line more probable than this speaks for its branch, and one less probable against it
_GAP_COST, _BRANCH_COST = 0.2, 1.0  # in that evidence
_FAINTEST = 0.25  # of a cell's typical neurite; below it, a line may be the glow of an unlabelled cell
# What counts as a break in a neurite: a gap, a sharp turn or a faint stretch.
_BREAK_COST = 0.3  # radians for each voxel
_SHARP, _CLEAR = 0.8, 0.7  # radians, and a probability
# A break may lead to another cell's cable. The risk grows with the square of its distance past the cell's heartland.
_BREAK_RISK = 12.0
_HEARTLAND, _MOST_REMOTE = 0.3, 2.0  # as shares of its territory
_SHADOW = np.array([5, 2, 2])  # voxels; the microscope blurs a neurite so far, and a line within that is its ghost


def believed(
    forest: Forest, lines: Lines, somata: list[Soma], territory: np.ndarray, sensitivity: float
) -> tuple[Forest, np.ndarray]:
    """The subtrees whose evidence outweighs their gaps, and the probability of each of their nodes."""
    points, step = lines.points, forest.steps(lines.grid)
    length, probability = norm(step) * (forest.gap == 0), points.probability[forest.point]
    radius, center = np.array([soma.radius for soma in somata]), np.array([soma.center for soma in somata])
    outside = norm(points.position.take(forest.point, axis=0) - center.take(forest.soma, axis=0)) - radius[forest.soma]

    breaks = _BREAK_COST * forest.gap + (forest.bend - _SHARP).clip(0)
    breaks += length * (_CLEAR - probability).clip(0) / 2
    remote = (outside / territory[forest.soma] - _HEARTLAND).clip(0, _MOST_REMOTE)
    probability = probability * np.exp(-_BREAK_RISK * sum_to_root(forest.parent, breaks * remote**2))

    height = points.height[forest.point]
    light = probability * height + 1e-200
    typical = np.exp(np.bincount(forest.soma, light * np.log(height)) / np.bincount(forest.soma, light).clip(1e-200))
    probability *= np.minimum(height / typical[forest.soma] / _FAINTEST, 1)

    gain = length * (probability - _EVEN_ODDS / sensitivity) - _GAP_COST * forest.gap + 1e-9
    kept = _worthwhile(forest.parent, gain, np.full(len(gain), _BRANCH_COST))
    return forest.keeping(kept), probability[kept]


def past_twigs(forest: Forest, lines: Lines, min_branch: float) -> np.ndarray:
    """The nodes that are left without the twigs that stand out less than `min_branch` from what they grow on."""
    # Along z, where the blur is long, a plane counts as a pixel.
    length = norm(forest.steps(lines.grid)) * lines.voxel[2] + 1e-9
    if len(length):
        pairs = point_search(lines.grid[forest.point] / _SHADOW).query_pairs(1, output_type="ndarray")
        first, second = _branch_lengths(forest.parent, length)[pairs.T]
        length[pairs[first < second, 0]] = length[pairs[first > second, 1]] = 1e-9
    return _worthwhile(forest.parent, length, min_branch + lines.points.radius[forest.bases()])


@njit(cache=True, nogil=True)
def _branch_lengths(parent: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The length of each node's branch, where a branch runs on through each fork towards the farthest tip."""
    total, longest = length.copy(), np.zeros(len(parent))
    for node in range(len(parent) - 1, -1, -1):
        total[node] += longest[node]
        if parent[node] >= 0:
            longest[parent[node]] = max(longest[parent[node]], total[node])
    for node in range(len(parent)):
        if parent[node] >= 0 and total[node] == longest[parent[node]]:
            total[node] = total[parent[node]]
    return total


@njit(cache=True, nogil=True)
def _worthwhile(parent: np.ndarray, gain: np.ndarray, branch_cost: np.ndarray) -> np.ndarray:
    """The nodes of the subtrees of greatest gain. A node's best child is free, and other branches have a cost."""
    total, best = gain.copy(), np.full(len(parent), -1)
    for node in range(len(parent) - 1, -1, -1):
        child = best[node]
        if child >= 0:
            total[node] += max(total[child], 0) - max(total[child] - branch_cost[child], 0)
        if parent[node] >= 0:
            total[parent[node]] += max(total[node] - branch_cost[node], 0)
            if best[parent[node]] < 0 or total[node] > total[best[parent[node]]]:
                best[parent[node]] = node
    kept = np.zeros(len(parent), np.bool_)
    for node in range(len(parent)):
        is_free = parent[node] >= 0 and best[parent[node]] == node
        kept[node] = (parent[node] < 0 or kept[parent[node]]) and total[node] > (0 if is_free else branch_cost[node])
    return np.flatnonzero(kept)
