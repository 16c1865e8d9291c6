"""Cells grow from their somata through the network, and each segment goes to the one that reaches it most naturally."""

import heapq
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from shollkit.arbor import NO_PARENT
from shollkit.tracing.bridges import gap_cost, loose_ends
from shollkit.tracing.field import Field
from shollkit.tracing.skeleton import Network
from shollkit.tracing.somata import Soma
from shollkit.tracing.strands import Strands, angle

# The cost of a step into a segment is its bend in radians, squared, plus these.
_FORK_COST = 1.0
_INTRUSION_COST = 3.0  # for an end that continues some other neurite
_GAP_COST = 0.15
_INWARD_COST = 0.5  # for each radian off the direction away from the soma
_MEMORY = 0.5  # the share of a step's cost that the next one inherits


@dataclass(frozen=True, eq=False)
class Tree:
    """One cell. Node 0 is the soma, and the others lie on points of the network; two may share one."""

    soma: Soma
    point: np.ndarray
    parent: np.ndarray
    gap: np.ndarray  # the cost of the bridge from the parent, if it is one
    touches: bool = False  # another cell

    def cable(self, network: Network) -> float:
        """The length of the neurites outside the soma, in µm."""
        position = network.points.position[self.point]
        return float(np.linalg.norm(position - position[self.parent], axis=1)[self.parent > 0].sum())

    def keeping(self, nodes: np.ndarray) -> "Tree":
        """The tree with only the nodes of a mask, which must include their parents."""
        number = np.append(np.cumsum(nodes) - 1, NO_PARENT)
        return replace(self, point=self.point[nodes], parent=number[self.parent[nodes]], gap=self.gap[nodes])


def grow(network: Network, field: Field, somata: list[Soma], max_gap: float) -> list[Tree]:
    """A tree for each soma, with every line that can be reached, however doubtful."""
    outside, stems = _stems(network, field, somata, max_gap)
    strands = Strands(outside, {point for _, point, _ in stems})
    nodes: list[list[tuple[int, int, float]]] = [[(0, NO_PARENT, 0.0)] for _ in somata]
    child_at: dict[tuple[int, int, int], int] = {}

    def extend(cell: int, node: int, point: int, gap: float) -> int:
        """The node's child on a point. Branches that set out the same way share their nodes."""
        if (cell, node, point) not in child_at:
            child_at[cell, node, point] = len(nodes[cell])
            nodes[cell].append((point, node, gap))
        return child_at[cell, node, point]

    def inward(cell: int, end: int) -> float:
        points = strands.points_from(end)
        first, last = network.grid[points[0]], network.grid[points[-1]]
        away = (first + last) / 2 - somata[cell].center / field.voxel
        return _INWARD_COST * angle(away.tolist(), (last - first).tolist())

    # A step: its cost, the cell, the end to enter, the node to start from, the points between, and the first gap.
    steps = [
        (_GAP_COST * gap + 2 * inward(cell, end), cell, end, 0, [point], gap)
        for cell, point, gap in stems
        for end in strands.ends_at.get(point, ())
    ]
    heapq.heapify(steps)
    claimed = set()
    while steps:
        cost, cell, end, node, route, gap = heapq.heappop(steps)
        if end // 2 in claimed:
            continue
        claimed.add(end // 2)
        if node == 0:
            node = extend(cell, node, route[0], gap)
        for edge in pairwise(route + strands.points_from(end)[1:]):
            node = extend(cell, node, edge[1], strands.gaps.get(edge, 0.0))
        for onward, passage in strands.passages[end ^ 1].items():
            if onward // 2 not in claimed:
                step = _MEMORY * cost + _step_cost(strands, end ^ 1, onward) + inward(cell, onward)
                heapq.heappush(steps, (step, cell, onward, node, passage.route, 0.0))
    return [Tree(soma, *map(np.array, zip(*rows, strict=True))) for soma, rows in zip(somata, nodes, strict=True)]


def _step_cost(strands: Strands, leaving: int, entering: int) -> float:
    passage = strands.passages[leaving][entering]
    gap = _GAP_COST * (passage.gap + strands.gap_along(strands.points_from(entering)))
    if strands.partner.get(leaving) == entering:
        return gap + 0.5 * passage.bend**2
    return gap + _FORK_COST + 0.5 * passage.bend**2 + _INTRUSION_COST * (entering in strands.partner)


def _stems(
    network: Network, field: Field, somata: list[Soma], max_gap: float
) -> tuple[Network, list[tuple[int, int, float]]]:
    """The network outside the somata, and where it may be joined to them, as (soma, point, gap)."""
    position = network.points.position
    owner = np.full(len(position), -1)
    for cell, soma in enumerate(somata):
        owner[soma.distance(position) < 1 + field.voxel[2] / soma.radius] = cell
    inside = owner[network.edges] >= 0
    leaving = inside[:, 0] != inside[:, 1]
    gaps = {
        (int(owner[edge].max()), int(edge[owner[edge].argmin()])): float(gap)
        for edge, gap in zip(network.edges[leaving], network.gap[leaving], strict=True)
    }
    outside = network.without_edges(inside.any(axis=1))

    trails, heading = loose_ends(outside.without_edges(outside.gap > 0))
    tips, heading = trails[owner[trails[:, 0]] < 0, 0], heading[owner[trails[:, 0]] < 0]
    for cell, soma in enumerate(somata):
        span = soma.center - position[tips]
        distance = np.linalg.norm(span, axis=1)
        surface = distance / soma.distance(position[tips])
        ahead = (span / field.voxel * heading).sum(axis=1) / np.linalg.norm(span / field.voxel, axis=1)
        near = (distance - surface < max_gap) & (ahead > 0.3)
        cost = gap_cost(network, field, tips[near], soma.center, surface[near])[0] * (1 + 2.5 * (1 - ahead[near]))
        for tip, gap in zip(tips[near].tolist(), cost.tolist(), strict=True):
            gaps.setdefault((cell, tip), gap)
    return outside, [(cell, point, gap) for (cell, point), gap in gaps.items()]
