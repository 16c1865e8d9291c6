"""Which cell each segment belongs to, and from which segment it grows.

The answer sought is the forest of least cost, in which neurites run on smoothly, fork forwards and head away from their
own soma. Growing all the cells at once gives a first forest. Moving branches to better parents then improves it.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count, pairwise

import numpy as np

from shollkit.tracing.stems import Stem
from shollkit.tracing.strands import Strands, angle

# Costs are roughly minus the log of how often real dendrites do such a thing.
_BEND_COST = 0.5  # per radian squared
_FORK_BEND = 0.2
_FORK_COST = 1.0
_INTRUSION_COST = 2.0  # for entering an end that continues some other neurite
_GAP_COST = 0.4
_SWELLING_COST = 0.5  # per unit of log brightness gained; neurites thin as they go
_STEM_GAIN = 3.0  # a line that ends at a soma hardly does so by chance
_STEM_COST = 1.5  # per radian squared by which a stem misses the soma's centre
_INWARD_COST = 0.05  # per µm that runs at right angles to the way out from the soma
_DISTANCE_COST = 0.01  # per µm, and unit of log distance from the soma
_LONGEST_REVERSAL = 10  # segments
_MOST_SWEEPS = 5


class Ownership:
    """A forest of segments. Each is named by the end at which it is entered, and is left at `end ^ 1`."""

    def __init__(self, strands: Strands, stems: list[Stem], centers: np.ndarray) -> None:
        self.strands, self.centers = strands, centers
        self.parent: dict[int, int | Stem] = {}
        self.cell: dict[int, int] = {}
        self.children: dict[int | Stem, set[int]] = defaultdict(set)
        self.course_cost = cache(self._course_cost)
        # For each end, what it costs to enter it from each possible parent.
        self.ways_in: list[dict[int | Stem, float]] = [
            {other ^ 1: self._step_cost(other, end) for other in passages}
            for end, passages in enumerate(strands.passages)
        ]
        for stem in stems:
            for end in strands.ends_at.get(stem.point, ()):
                self.ways_in[end][stem] = self._stem_cost(stem, end)
        self._grow(stems)
        for _ in range(_MOST_SWEEPS):
            if not sum(self._improve(end) for end in list(self.parent) if end in self.parent):
                break

    def _step_cost(self, leaving: int, entering: int) -> float:
        strands = self.strands
        passage = strands.passages[entering][leaving]
        cost = _GAP_COST * passage.gap + _BEND_COST * passage.bend**2
        cost += _SWELLING_COST * max(0.0, strands.brightness[entering] - strands.brightness[leaving])
        if strands.partner.get(leaving) == entering:
            return cost
        return cost + _FORK_BEND * passage.bend**2 + _FORK_COST + _INTRUSION_COST * (entering in strands.partner)

    def _stem_cost(self, stem: Stem, end: int) -> float:
        outward = self.strands.anchor[end] - self.centers[stem.cell] / self.strands.network.voxel
        return _GAP_COST * stem.gap - _STEM_GAIN + _STEM_COST * angle(outward.tolist(), self.strands.heading[end]) ** 2

    def _course_cost(self, cell: int, end: int) -> float:
        """How unlike a neurite of this cell the segment is, when it is entered at this end."""
        points = self.strands.points_from(end)
        position = self.strands.network.points.position
        first, last = position[points[0]].tolist(), position[points[-1]].tolist()
        center = self.centers[cell].tolist()
        length, near, far = math.dist(first, last), math.dist(center, first), math.dist(center, last)
        course = _INWARD_COST * (length - (far - near)) + _DISTANCE_COST * length * math.log1p((near + far) / 20)
        return course + _GAP_COST * self.strands.gap_along(points)

    def _cell_of(self, parent: int | Stem) -> int:
        return parent.cell if isinstance(parent, Stem) else self.cell[parent]

    def _attach(self, end: int, parent: int | Stem) -> None:
        self.parent[end], self.cell[end] = parent, self._cell_of(parent)
        self.children[parent].add(end)

    def _grow(self, stems: list[Stem]) -> None:
        """Dijkstra's search from all the somata at once. A segment goes to whichever gets through it first."""
        waiting: list[tuple[float, int, int, int | Stem]] = []
        order = count()

        def offer(cost: float, end: int, parent: int | Stem) -> None:
            cost += self.ways_in[end][parent] + self.course_cost(self._cell_of(parent), end)
            heapq.heappush(waiting, (cost, next(order), end, parent))

        for stem in stems:
            for end in self.strands.ends_at.get(stem.point, ()):
                offer(0.0, end, stem)
        while waiting:
            cost, _, end, parent = heapq.heappop(waiting)
            if end not in self.parent and end ^ 1 not in self.parent:
                self._attach(end, parent)
                for onward in self.strands.passages[end ^ 1]:
                    if onward ^ 1 not in self.parent:
                        offer(cost, onward, end)

    def _branch(self, end: int) -> list[int]:
        """The segment and all that grow from it, parents first."""
        branch = [end]
        for member in branch:
            branch += self.children[member]
        return branch

    def _improve(self, base: int) -> bool:
        """Cut a branch off, and attach it where it costs least: by its base, or turned round by one of its ends."""
        branch = self._branch(base)
        members, cell = set(branch), self.cell[base]

        @cache
        def moving(to: int) -> float:
            return 0.0 if to == cell else sum(self.course_cost(to, m) - self.course_cost(cell, m) for m in branch)

        best, best_cost = None, self.ways_in[base][self.parent[base]] - 1e-6
        for entry, turned, turning in [(base, [], 0.0), *self._reversals([base], 0.0)]:
            for parent, cost in self.ways_in[entry].items():
                if parent in members or not (isinstance(parent, Stem) or parent in self.parent):
                    continue
                to = self._cell_of(parent)
                if turned:  # What grew from the far end now grows from the new parent.
                    heirs = self.children[entry ^ 1]
                    cost += sum(self.ways_in[h].get(parent, math.inf) - self.ways_in[h][entry ^ 1] for h in heirs)
                cost += (
                    turning + moving(to) + sum(self.course_cost(to, m ^ 1) - self.course_cost(to, m) for m in turned)
                )
                if cost < best_cost:
                    best, best_cost = (entry, turned, parent), cost
        if best:
            self._move(base, *best)
        return best is not None

    def _reversals(self, path: list[int], turning: float) -> Iterator[tuple[int, list[int], float]]:
        """Each path out from a branch's base that can be turned round: its new entry, and the change in cost."""
        last = path[-1]
        yield last ^ 1, path, turning
        if len(path) == _LONGEST_REVERSAL:
            return
        children = self.children[last]
        old = sum(self.ways_in[child][last] for child in children)
        for child in children:
            # The old parent and the other children all hang on this child instead.
            new = sum(self.ways_in[end].get(child ^ 1, math.inf) for end in (last ^ 1, *(children - {child})))
            if new < math.inf:
                yield from self._reversals([*path, child], turning + new - old)

    def _move(self, base: int, entry: int, turned: list[int], parent: int | Stem) -> None:
        self.children[self.parent[base]].remove(base)
        for end, child in pairwise(turned):
            for other in (end ^ 1, *(self.children[end] - {child})):
                self.parent[other] = child ^ 1
                self.children[child ^ 1].add(other)
        entries = [entry, *self.children[turned[-1]]] if turned else [entry]
        for end in turned:
            del self.parent[end], self.cell[end], self.children[end]
        for end in entries:
            self._attach(end, parent)
            self.cell.update(dict.fromkeys(self._branch(end), self.cell[end]))
