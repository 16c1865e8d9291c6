"""Centre lines as segments, which meet in junctions.

Segment `s` has the ends `2 * s` and `2 * s + 1`, so `end ^ 1` is its other end. A junction takes in the short stretches
between forks that lie close together, since a crossing thins to two such forks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree

from shollkit.tracing.detect.detection import Points

_LOOK = 9  # points along a line that give its heading
_SPUR = 3  # points; a shorter dead end is a flaw of thinning
_JUNCTION_RADII, _JUNCTION_FORKS = 2.0, 4
_LEAST_PIECE = 1.5  # the summed probability of a loose piece


@dataclass(frozen=True, eq=False)
class Lines:
    """Points joined to their neighbours."""

    points: Points
    edges: np.ndarray
    voxel: np.ndarray

    @cached_property
    def graph(self) -> csr_array:
        first, second = np.vstack([self.edges, self.edges[:, ::-1]]).T.astype(np.int32)
        return csr_array((np.ones(len(first)), (first, second)), shape=(len(self.points),) * 2)

    @cached_property
    def degree(self) -> np.ndarray:
        return np.diff(self.graph.indptr)

    @cached_property
    def grid(self) -> np.ndarray:
        """Positions in voxels, in which the blur is about the same along every axis."""
        return self.points.position / self.voxel

    @cached_property
    def piece(self) -> np.ndarray:
        return csgraph.connected_components(self.graph, directed=False)[1]

    def keeping(self, kept: np.ndarray) -> "Lines":
        edges = self.edges[kept[self.edges[:, 0]] & kept[self.edges[:, 1]]]
        return Lines(self.points[np.flatnonzero(kept)], (np.cumsum(kept) - 1)[edges], self.voxel)

    def chains(self, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The runs between forks, tips and stops: all their points, and where each run starts among those."""
        return _chains(self.graph.indptr, self.graph.indices, stops | (self.degree != 2))

    def ahead(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each line is that sets out from a point by way of its neighbour, and its unit heading."""
        trail = self.grid[_walk(self.graph.indptr, self.graph.indices, first.astype(np.int64), second.astype(np.int64))]
        near, far = trail[:, :3].mean(axis=1), trail[:, -4:].mean(axis=1)
        return (near + far) / 2, unit(far - (near + trail[:, 0]) / 2)

    def substantial(self) -> np.ndarray:
        """Whether each point is more than part of a speck or a spur."""
        kept = (np.bincount(self.piece, self.points.probability)[self.piece] >= _LEAST_PIECE) & (self.degree > 0)
        point, start = self.chains(np.zeros(len(kept), bool))
        degrees = np.sort(self.degree[[point[start[:-1]], point[start[1:] - 1]]], axis=0)
        spur = (np.diff(start) <= _SPUR) & (degrees[0] == 1) & (degrees[1] > 2)
        kept[point[np.repeat(spur, np.diff(start)) & (self.degree[point] <= 2)]] = False
        return kept


class Segments:
    def __init__(self, lines: Lines, stops: np.ndarray) -> None:
        """Segments also end at the points in `stops`, where something else may join them."""
        self.lines = lines
        point, start = lines.chains(np.zeros(len(lines.points), bool))
        self.junction = _junctions(point, start, lines.degree, lines.points.position, lines.points.radius)
        point, start = lines.chains(np.isin(np.arange(len(lines.points)), stops))
        size = np.diff(start)
        # A stretch lies inside a junction if every point of it does.
        leaves = self.junction[point] != np.repeat(self.junction[point[start[:-1]]], size)
        outer = np.bincount(np.repeat(np.arange(len(size)), size), leaves, len(size)) > 0
        self.point, self.start = point[np.repeat(outer, size)], np.append(0, np.cumsum(size[outer]))
        first, last = self.start[:-1], self.start[1:] - 1
        self.end_point = self.point[np.column_stack([first, last]).ravel()]
        self.next_point = self.point[np.column_stack([first + 1, last - 1]).ravel()]
        self.anchor, self.heading = lines.ahead(self.end_point, self.next_point)
        ends = np.arange(len(self.end_point))
        self._ends = csr_array((ends + 1, (self.junction[self.end_point], ends)), (len(lines.points), len(ends)))

    def __len__(self) -> int:
        return len(self.start) - 1

    def ends_at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ends in the junction of each point, as pairs of an index into `points` and an end."""
        found = self._ends[self.junction[points]].tocoo()
        return found.row, found.col

    def totals(self, by_step: np.ndarray) -> np.ndarray:
        """Each segment's sum of a value for each step from one of `point` to the next."""
        running = np.append(0, np.cumsum(by_step))
        return running[self.start[1:] - 1] - running[self.start[:-1]]


def point_search(positions: np.ndarray) -> KDTree:
    """These trees answer few queries each, so a quick build matters more than a balanced one."""
    return KDTree(positions, balanced_tree=False, compact_nodes=False)


def norm(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(norm(vectors), 1e-9)[..., None]


def angle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between unit vectors, in radians."""
    return np.arccos(dot(a, b).clip(-1, 1))


@njit(cache=True, nogil=True)
def _chains(first: np.ndarray, neighbours: np.ndarray, is_end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points, starts, count = np.empty(len(neighbours), np.int64), [0], 0
    walked = np.zeros(len(is_end), np.bool_)
    for ring in (False, True):  # a closed ring has no end, and is opened anywhere
        for start in range(len(is_end)):
            is_end[start] |= ring and not walked[start]
            if walked[start] or not is_end[start]:
                continue
            walked[start] = True
            for slot in range(first[start], first[start + 1]):
                before, here = start, neighbours[slot]
                if walked[here]:
                    continue
                points[count], count = start, count + 1
                while not is_end[here]:
                    points[count], walked[here], count = here, True, count + 1
                    before, here = here, neighbours[first[here]] + neighbours[first[here] + 1] - before
                points[count], count = here, count + 1
                starts.append(count)
    return points[:count], np.array(starts)


@njit(cache=True, nogil=True)
def _walk(first: np.ndarray, neighbours: np.ndarray, start: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A trail of points along each line. One that comes to a fork or a tip stays there."""
    trails = np.empty((len(start), _LOOK), np.int64)
    for row in range(len(start)):
        before, here = start[row], second[row]
        trails[row, 0] = before
        for step in range(1, _LOOK):
            trails[row, step] = here
            if first[here + 1] - first[here] == 2:
                before, here = here, neighbours[first[here]] + neighbours[first[here] + 1] - before
    return trails


@njit(cache=True, nogil=True)
def _junctions(
    point: np.ndarray, start: np.ndarray, degree: np.ndarray, position: np.ndarray, radius: np.ndarray
) -> np.ndarray:
    """For each point, one that stands for its junction. The shortest stretches between forks are merged first."""
    head, forks = np.arange(len(degree)), np.ones(len(degree), np.int64)
    for chain in np.argsort(start[1:] - start[:-1], kind="mergesort"):
        a, b = point[start[chain]], point[start[chain + 1] - 1]
        length = 0.0
        for at in range(start[chain], start[chain + 1] - 1):
            squared = 0.0
            for axis in range(3):
                squared += (position[point[at], axis] - position[point[at + 1], axis]) ** 2
            length += np.sqrt(squared)
        if min(degree[a], degree[b]) < 3 or length > _JUNCTION_RADII * (radius[a] + radius[b]):
            continue
        while head[a] != a:
            a = head[a]
        while head[b] != b:
            b = head[b]
        if a != b and forks[a] + forks[b] <= _JUNCTION_FORKS:
            head[b], forks[a] = a, forks[a] + forks[b]
        if head[b] == a:
            for at in range(start[chain] + 1, start[chain + 1] - 1):
                head[point[at]] = a
    for at in range(len(head)):
        while head[head[at]] != head[at]:
            head[at] = head[head[at]]
    return head
