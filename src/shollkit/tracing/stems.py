"""Where the lines meet the somata."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from shollkit.tracing.bridges import gap_cost, loose_ends, unit
from shollkit.tracing.field import Field
from shollkit.tracing.skeleton import Network
from shollkit.tracing.somata import Soma

_DARK = 1.0
_APPROACH = 4.0
_GLOW = 2.0  # neurite radii around a soma, in which its glow bends the lines
_THROUGH = 0.93  # the cosine by which two tips must face each other, to be one neurite that passes over a soma


@dataclass(frozen=True)
class Stem:
    """A point from which a neurite may have grown out of a soma."""

    cell: int
    point: int
    gap: float


def find_stems(network: Network, field: Field, somata: list[Soma], max_gap: float) -> tuple[Network, list[Stem]]:
    """The network outside the somata, and the points of it that may be joined to them."""
    position = network.points.position
    glow = _GLOW * float(np.median(network.points.radius))
    owner = np.full(len(position), -1)
    for cell, soma in enumerate(somata):
        near = np.array(network.search.query_ball_point(soma.center, 2 * (soma.radius + soma.depth + glow)), np.intp)
        owner[near[soma.distance(position[near]) < 1 + glow / soma.radius]] = cell
    inside = owner[network.edges] >= 0
    leaving = (inside[:, 0] != inside[:, 1]) & (network.gap == 0)
    gaps = {(int(owner[edge].max()), int(edge[owner[edge].argmin()])): 0.0 for edge in network.edges[leaving]}
    outside = network.without_edges(inside.any(axis=1))

    trails, heading = loose_ends(outside.without_edges(outside.gap > 0))
    tips, heading = trails[owner[trails[:, 0]] < 0, 0], heading[owner[trails[:, 0]] < 0]
    search = KDTree(position[tips])
    overpasses = [np.empty((0, 2), np.intp)]
    for cell, soma in enumerate(somata):
        near = np.array(search.query_ball_point(soma.center, soma.radius + glow + max_gap), np.intp)
        span = soma.center - position[tips[near]]
        surface = np.linalg.norm(span, axis=1) / soma.distance(position[tips[near]])
        ahead = (unit(span / field.voxel) * heading[near]).sum(axis=1)
        gap = gap_cost(network, field, tips[near], soma.center, surface + glow)[0] * (1 + 2.5 * (1 - ahead))
        close = soma.distance(position[tips[near]]) < 1 + 2 * glow / soma.radius
        for index in np.flatnonzero(close | (ahead > 0.3)):
            gaps.setdefault((cell, int(tips[near[index]])), float(gap[index]))
        for point, cost in _lit_approaches(outside, field, soma, glow, max_gap):
            gaps.setdefault((cell, point), cost)
        overpasses.append(_overpasses(network, tips[near[close]], heading[near[close]]))
    ends = np.vstack(overpasses)
    outside = outside.with_bridges(ends, np.ones(len(ends)), np.zeros(len(ends)))
    return outside, [Stem(*where, gap) for where, gap in gaps.items()]


def _lit_approaches(network: Network, field: Field, soma: Soma, glow: float, reach: float) -> list[tuple[int, float]]:
    """The points where a line comes nearest to the soma and light joins the two: a short stem with no crest."""
    near = network.search.query_ball_point(soma.center, soma.radius + glow + _APPROACH)
    distance = dict(zip(near, soma.distance(network.points.position[near]).tolist(), strict=True))
    points = np.array(
        [
            point
            for point in near
            if network.neighbours[point]
            and all(distance[point] <= distance.get(other, np.inf) for other in network.neighbours[point])
        ],
        np.intp,
    )
    cost, dark = gap_cost(network, field, points, soma.center, np.full(len(points), soma.radius))
    lit = dark < _DARK * field.voxel[2]
    return list(zip(points[lit].tolist(), cost[lit].tolist(), strict=True))


def _overpasses(network: Network, tips: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """The pairs of tips around a soma that face each other."""
    span = unit(network.grid[tips] - network.grid[tips, None])
    facing = (span * heading[:, None]).sum(axis=2) > _THROUGH
    return tips[np.argwhere(np.triu(facing & facing.T))]
