"""Grow all the cells at once along their likeliest ways."""

import heapq
from dataclasses import dataclass

import numpy as np
from numba import njit

from shollkit.arbor import NO_PARENT
from shollkit.tracing.detect.detection import Soma
from shollkit.tracing.link.passages import Passages
from shollkit.tracing.link.segments import Segments, dot, norm

# In units of a bend of one radian, which costs its square. The first four are for each voxel of the way.
_GAP_COST = 0.3
_FAINT_COST = 0.2  # where the network sees no neurite
_BACKWARD_COST = 0.15  # for each unit of the network's log odds that the way leads towards the soma
_INWARD_COST = 0.06  # that does not lead away from the soma, or that lies at the edge of its territory
_BRIGHT_COST = 4.0  # for each unit of log brightness above twice the soma's
_MEMORY = 56  # voxels over which an old cost fades to a third


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all the cells, parents first. A stem's first node has no parent."""

    point: np.ndarray
    parent: np.ndarray
    soma: np.ndarray
    gap: np.ndarray  # of the passage from its parent; 0 along a segment
    bend: np.ndarray  # likewise

    def keeping(self, nodes: np.ndarray) -> "Forest":
        """The forest with only some nodes, in order, which must include their parents."""
        parent = np.where(self.parent[nodes] == NO_PARENT, NO_PARENT, np.searchsorted(nodes, self.parent[nodes]))
        return Forest(self.point[nodes], parent, self.soma[nodes], self.gap[nodes], self.bend[nodes])

    def bases(self) -> np.ndarray:
        """The point of each node's parent, or its own at the start of a stem."""
        return np.where(self.parent == NO_PARENT, self.point, self.point[self.parent])

    def steps(self, positions: np.ndarray) -> np.ndarray:
        """The vector to each node from its parent, given the positions of all the points."""
        return positions.take(self.point, axis=0) - positions.take(self.bases(), axis=0)


class Growth:
    """What each way into a segment costs, and the search that follows the cheapest."""

    def __init__(
        self, segments: Segments, passages: Passages, stems: Passages, somata: list[Soma], territory: np.ndarray
    ) -> None:
        lines, later = segments.lines, segments.point[1:]
        step = np.diff(lines.grid.take(segments.point, axis=0), axis=0)
        faint = segments.totals(norm(step) * (1 - lines.points.probability[later]) ** 2)
        outward = segments.totals(dot(step, lines.points.outward.take(later, axis=0)))
        course = _FAINT_COST * faint[:, None] + _BACKWARD_COST * np.column_stack([-outward, outward]).clip(0)
        light = segments.totals(np.log(lines.points.height[later])) / (np.diff(segments.start) - 1)

        # Stems go first, so that one list holds every way into a segment.
        self.stem_soma, self.end = stems.start.astype(np.int64), np.append(stems.end, passages.end).astype(np.int64)
        self.gap, self.bend = np.append(stems.gap, passages.gap), np.append(stems.bend, passages.bend)
        self.cost = _GAP_COST * self.gap + self.bend**2 + course.ravel()[self.end]
        self.first = len(stems.start) + np.searchsorted(passages.start, np.arange(2 * len(segments) + 1))
        self.segments, self.ends = segments, np.column_stack([lines.grid[segments.end_point], light.repeat(2)])
        centers, heights = np.array([soma.center for soma in somata]), np.array([soma.height for soma in somata])
        self.somata = np.column_stack([centers / lines.voxel, np.log(2 * heights), territory / lines.voxel[2]])

    def grow(self, chosen: np.ndarray) -> Forest:
        """A tree for each chosen soma, with every segment that it reaches before another does, however doubtful."""
        ways = np.flatnonzero(chosen[self.stem_soma]), self.stem_soma, self.end, self.cost, self.first
        point, parent, soma, way = _search(*ways, self.ends, self.somata, self.segments.point, self.segments.start)
        return Forest(point, parent, soma, np.append(self.gap, 0)[way], np.append(self.bend, 0)[way])


@njit(cache=True, nogil=True)
def _search(
    stems: np.ndarray,
    stem_soma: np.ndarray,
    end: np.ndarray,
    cost: np.ndarray,
    first: np.ndarray,
    ends: np.ndarray,
    somata: np.ndarray,
    point: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """Dijkstra's search, in which old costs fade. For each node: its point, parent, soma, and the way into it or -1.

    Without the fading, a cell would lose its far branches to any nearer soma that they cross.
    """
    nodes, count = np.empty((4, len(point)), np.int64), 0
    taken = np.zeros(len(bounds) - 1, np.bool_)
    waiting = [(cost[way] + _misfit(ends, end[way], somata[stem_soma[way]]), way, stem_soma[way], -1) for way in stems]
    heapq.heapify(waiting)
    while waiting:
        total, way, soma, parent = heapq.heappop(waiting)
        entered = end[way]
        if taken[entered // 2]:
            continue
        taken[entered // 2] = True
        low, high = bounds[entered // 2], bounds[entered // 2 + 1]
        for step in range(high - low):
            here = point[high - 1 - step if entered % 2 else low + step]
            if parent < 0 or here != nodes[0, parent]:
                nodes[0, count], nodes[1, count], nodes[2, count], nodes[3, count] = here, parent, soma, way
                parent, way, count = count, -1, count + 1
        total *= np.exp((low - high) / _MEMORY)
        for onward in range(first[entered ^ 1], first[(entered ^ 1) + 1]):
            if not taken[end[onward] // 2]:
                misfit = _misfit(ends, end[onward], somata[soma])
                heapq.heappush(waiting, (total + cost[onward] + misfit, onward, soma, parent))
    return nodes[:, :count]


@njit(cache=True, nogil=True)
def _misfit(ends: np.ndarray, entered: int, soma: np.ndarray) -> float:
    """How unlike a neurite of this soma a segment is. Rows hold z, y, x, log brightness, and a soma's territory."""
    near = far = span = 0.0
    for axis in range(3):
        near += (ends[entered, axis] - soma[axis]) ** 2
        far += (ends[entered ^ 1, axis] - soma[axis]) ** 2
        span += (ends[entered, axis] - ends[entered ^ 1, axis]) ** 2
    astray = np.sqrt(span) * (1 + far / soma[4] ** 2) - np.sqrt(far) + np.sqrt(near)
    return _INWARD_COST * astray + _BRIGHT_COST * max(ends[entered, 3] - soma[3], 0)
