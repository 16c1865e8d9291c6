"""Which line runs on into which, where several meet.

The network is cut into segments, which meet in knots. A knot takes in the short segments and bridges of one fork or
crossing. Segment `s` has the ends `2 * s` and `2 * s + 1`, so `end ^ 1` is the other end of the same segment.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from shollkit.tracing.bridges import corners
from shollkit.tracing.skeleton import Network

_KNOT_WIDTHS = 2.0  # a segment shorter than so many neurite widths has no direction of its own
_KNOT_JUNCTIONS = 6
_HEADING_POINTS = 12
_PAIRED_BEND = 1.2  # radians; ends that meet at more than this are not one neurite
_GAP_BEND = 0.05  # radians that a unit of gap counts as
_SHARED_BEND = 0.9  # radians; the most by which a neurite turns to run along another
_DIMMING_BEND = 0.3
_DOUBLE = 0.3
_LONGEST_SHARED = 50.0  # µm


@dataclass(frozen=True)
class Passage:
    """A way from the end of one segment into another."""

    route: list[int]  # points, from the one end to the other
    gap: float
    bend: float


class Strands:
    """The segments of a network, the passages between their ends, and the ends that continue each other."""

    def __init__(self, network: Network, stops: set[int], min_branch: float = 2.0) -> None:
        """Segments also end at the points in `stops`, which never lie inside a knot."""
        self.network, self.min_branch = network, min_branch
        bridges = np.flatnonzero(network.gap)
        self.gaps: dict[tuple[int, int], float] = {}
        for (a, b), gap in zip(network.edges[bridges].tolist(), network.gap[bridges].tolist(), strict=True):
            self.gaps[a, b] = self.gaps[b, a] = gap
        self.segments, inner = self._tie_knots(
            self._chains(stops | {a for a, _ in self.gaps} | set(corners(network)[0][:, 0].tolist())), stops
        )
        self.ends_at: dict[int, list[int]] = defaultdict(list)
        for end in range(2 * len(self.segments)):
            self.ends_at[self.points_from(end)[0]].append(end)
        self._describe_ends()
        self.passages = [self._passages_from(end, inner) for end in range(2 * len(self.segments))]
        self.partner: dict[int, int] = {}
        self._pair_in_knots()
        self._pair_along_shared_stretches()

    def points_from(self, end: int) -> list[int]:
        """A segment's points, starting at this end."""
        return self.segments[end // 2][:: -1 if end % 2 else 1]

    def gap_along(self, points: list[int]) -> float:
        return sum(self.gaps.get(edge, 0.0) for edge in pairwise(points))

    def length(self, points: list[int]) -> float:
        return float(np.linalg.norm(np.diff(self.network.points.position[points], axis=0), axis=1).sum())

    def _chains(self, stops: set[int]) -> list[list[int]]:
        """The runs of points between junctions, tips and stops."""
        neighbours = self.network.neighbours
        is_end = [len(near) != 2 or point in stops for point, near in enumerate(neighbours)]
        chains, walked = [], set()
        for start in np.flatnonzero(is_end).tolist():
            for second in neighbours[start]:
                if (start, second) in walked:
                    continue
                chain = [start, second]
                while not is_end[chain[-1]]:
                    onward = neighbours[chain[-1]]
                    chain.append(onward[onward[0] == chain[-2]])
                walked.add((chain[-1], chain[-2]))
                chains.append(chain)
        return chains

    def _tie_knots(
        self, chains: list[list[int]], stops: set[int]
    ) -> tuple[list[list[int]], dict[int, list[list[int]]]]:
        """Sort the chains into segments, and the insides of knots by the point that they start from."""
        network = self.network
        knots = DisjointSet(point for chain in chains for point in (chain[0], chain[-1]))
        lengths = [self.length(chain) for chain in chains]
        segments, inner = [], defaultdict(list)
        for index in np.argsort(lengths, kind="stable"):
            chain = chains[index]
            first, last = chain[0], chain[-1]
            width = network.points.radius[first] + network.points.radius[last]
            small = (first, chain[1]) in self.gaps or lengths[index] < _KNOT_WIDTHS * width
            between = all(len(network.neighbours[point]) > 1 and point not in stops for point in (first, last))
            room = knots.connected(first, last) or knots.subset_size(first) + knots.subset_size(last) <= _KNOT_JUNCTIONS
            degrees = sorted(len(network.neighbours[point]) + 2 * (point in stops) for point in (first, last))
            if (
                degrees[0] == 1
                and len(chain) < 9
                and min(len(network.neighbours[first]), len(network.neighbours[last])) == 1
                and max(len(network.neighbours[first]), len(network.neighbours[last])) > 2
                and lengths[index] < width / 2 + self.min_branch
            ):
                continue
            if small and between and room:
                knots.merge(first, last)
                inner[first].append(chain)
                inner[last].append(chain[::-1])
            else:
                segments.append(chain)
        return segments, inner

    def _describe_ends(self) -> None:
        """Each end's heading into its segment, a point on its way, and its brightness."""
        trails = [self.points_from(end)[:_HEADING_POINTS] for end in range(2 * len(self.segments))]
        spread = [[trail[(len(trail) - 1) * i // 5] for i in range(6)] for trail in trails]
        samples = np.array(spread, np.intp).reshape(-1, 6)
        grid = self.network.grid[samples]
        self.heading = (grid[:, 4:].mean(axis=1) - grid[:, :3].mean(axis=1)).tolist()
        self.anchor = grid[:, 2:].mean(axis=1).tolist()
        self.light = self.network.points.height * self.network.points.radius
        self.brightness = np.log(np.median(self.light[samples[:, 2:]], axis=1)).tolist()

    def _passages_from(self, end: int, inner: dict[int, list[list[int]]]) -> dict[int, Passage]:
        start = self.points_from(end)[0]
        routes = {start: ([start], 0.0)}
        waiting = [start]
        while waiting:
            route, gap = routes[waiting.pop(0)]
            for chain in inner.get(route[-1], ()):
                total = gap + self.gap_along(chain)
                if chain[-1] not in routes or total < routes[chain[-1]][1]:
                    routes[chain[-1]] = (route + chain[1:], total)
                    waiting.append(chain[-1])
        return {
            other: Passage(route, gap, self._bend(end, other))
            for point, (route, gap) in routes.items()
            for other in self.ends_at.get(point, ())
            if other // 2 != end // 2
        }

    def _bend(self, leaving: int, entering: int) -> float:
        """How far a neurite turns on its way out of one segment and into another. A sidestep counts too."""
        chord = [b - a for a, b in zip(self.anchor[leaving], self.anchor[entering], strict=True)]
        return math.pi - angle(self.heading[leaving], chord) + angle(chord, self.heading[entering])

    def _mismatch(self, a: int, b: int, passage: Passage) -> float:
        return passage.bend + _DIMMING_BEND * abs(self.brightness[a] - self.brightness[b]) + _GAP_BEND * passage.gap

    def _pair(self, candidates: list[tuple[float, int, int]]) -> list[tuple[int, int]]:
        pairs = []
        for _, a, b in sorted(candidates):
            if a not in self.partner and b not in self.partner:
                self.partner[a], self.partner[b] = b, a
                pairs.append((a, b))
        return pairs

    def _pair_in_knots(self) -> None:
        self._pair(
            [
                (self._mismatch(a, b, passage), a, b)
                for a, passages in enumerate(self.passages)
                for b, passage in passages.items()
                if a < b and (passage.bend + _GAP_BEND * passage.gap < _PAIRED_BEND or len(passages) == 1)
            ]
        )

    def _pair_along_shared_stretches(self) -> None:
        """Pair an end that merges into a neurite with one that leaves it further on: the two ran side by side."""
        found = {}
        for start, passages in enumerate(self.passages):
            if start in self.partner:
                continue
            for entered, passage in passages.items():
                if passage.bend + _GAP_BEND * passage.gap < _SHARED_BEND:
                    found.update(self._ways_out(start, entered))
        costs = [(passage.bend + 0.02 * self.length(passage.route), a, b) for (a, b), passage in found.items()]
        for a, b in self._pair(costs):
            passage = found[a, b]
            self.passages[a][b] = passage
            self.passages[b][a] = Passage(passage.route[::-1], passage.gap, passage.bend)

    def _ways_out(self, start: int, entered: int) -> dict[tuple[int, int], Passage]:
        """The free ends that a neurite could leave by, after it has turned from `start` into another one."""
        way_in = self.passages[start][entered]
        route, ways, first = way_in.route, {}, entered
        while self.length(route := route + self.points_from(entered)[1:]) < _LONGEST_SHARED:
            passages = self.passages[entered ^ 1]
            for end, way_out in passages.items():
                if (
                    end not in self.partner
                    and end // 2 != start // 2
                    and way_out.bend + _GAP_BEND * way_out.gap < _SHARED_BEND
                ):
                    whole = route + way_out.route[1:]
                    if self._is_double(whole, start, end, [self.partner.get(first), self.partner.get(entered ^ 1)]):
                        ways[start, end] = Passage(whole, self.gap_along(whole), (way_in.bend + way_out.bend) / 2)
            if entered ^ 1 not in self.partner:
                break
            entered = self.partner[entered ^ 1]
            route = route + passages[entered].route[1:]
        return ways

    def _is_double(self, route: list[int], start: int, end: int, hosts: list[int | None]) -> bool:
        """Whether a stretch is bright enough to hold the neurite from `start` to `end` as well as its own."""
        guest = math.exp(min(self.brightness[start], self.brightness[end]))
        host = min((math.exp(self.brightness[arm]) for arm in hosts if arm is not None), default=guest)
        return bool(np.quantile(self.light[route], 0.3) > host + _DOUBLE * guest)


def angle(a: list[float], b: list[float]) -> float:
    """The angle between two vectors, in radians."""
    scale = math.hypot(*a) * math.hypot(*b)
    return math.acos(max(-1.0, min(1.0, (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) / scale))) if scale else math.pi / 2
