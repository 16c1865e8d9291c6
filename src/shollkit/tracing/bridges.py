"""Links from the loose ends of lines to whatever they may run on to. Growing the cells decides which are real."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from shollkit.tracing.field import Field
from shollkit.tracing.skeleton import Network

_LOOK_BACK = 8  # points that give a loose end its heading
_SAMPLES = np.linspace(0, 1, 12)[1:-1, None]
# Per voxel of bridge: what any costs, and what one through darkness costs on top. Compare Network.worth.
_LIT_COST, _DARK_COST = 0.3, 1.5
_LIT = 0.7  # of the neurite's brightness


def loose_ends(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Each tip with the points behind it, (tips, _LOOK_BACK), and its heading, which is shorter if it is unsure."""
    neighbours = network.neighbours
    trails = []
    for tip, near in enumerate(neighbours):
        if len(near) <= 1:
            trail = [tip, *near]
            while len(trail) < _LOOK_BACK and len(onward := neighbours[trail[-1]]) == 2:
                trail.append(onward[onward[0] == trail[-2]])
            trails.append(trail + trail[-1:] * (_LOOK_BACK - len(trail)))
    trail_points = np.array(trails, np.intp).reshape(-1, _LOOK_BACK)
    heading = network.grid[trail_points[:, :2]].mean(axis=1) - network.grid[trail_points[:, -1]]
    return trail_points, heading / np.maximum(np.linalg.norm(heading, axis=1, keepdims=True), 3)


def bridged(network: Network, field: Field, max_gap: float) -> Network:
    """The network with a bridge from each tip to the likeliest point ahead, and to the likeliest in another piece."""
    trails, heading = loose_ends(network)
    position, radius = network.points.position, network.points.radius
    near = KDTree(position[trails[:, 0]]).sparse_distance_matrix(
        network.search, max_gap + 2 * np.median(radius), output_type="ndarray"
    )
    near = near[(trails[near["i"]] != near["j"][:, None]).all(axis=1)]
    end, target = near["i"], near["j"]
    tip = trails[end, 0]
    span = network.grid[target] - network.grid[tip]
    length = np.maximum(np.linalg.norm(span, axis=1), 1e-6)
    ahead = (span * heading[end]).sum(axis=1) / length
    target_heading = np.zeros_like(position)
    target_heading[trails[:, 0]] = heading
    facing = -(span * target_heading[target]).sum(axis=1) / length
    detour = (1 + 2.5 * (1 - ahead)) * (1 - 0.4 * facing.clip(0))

    apart = network.piece[tip] != network.piece[target]
    possible = np.flatnonzero((ahead > 0.5) | (apart & (ahead > -0.3)))
    possible = possible[np.lexsort((target[possible], (length * detour)[possible]))]
    best = [rows[np.unique(end[rows], return_index=True)[1]] for rows in (possible, possible[apart[possible]])]
    chosen = np.union1d(*best)
    tip, target = tip[chosen], target[chosen]
    cost, dark = gap_cost(network, field, tip, position[target], radius[target])
    cost *= detour[chosen]
    # Two tips may each choose the other.
    order = np.argsort(cost, kind="stable")
    ends, once = np.unique(np.sort(np.column_stack([tip, target])[order], axis=1), axis=0, return_index=True)
    gap, dark = np.append(network.gap, cost[order[once]]), np.append(network.dark, dark[order[once]])
    return replace(network, edges=np.vstack([network.edges, ends]), gap=gap, dark=dark)


def gap_cost(
    network: Network, field: Field, tips: np.ndarray, goals: np.ndarray, radius: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cost of straight bridges from tips to the surface of things at `goals`, and their dark length in µm."""
    start = network.points.position[tips]
    span = goals - start
    share = (1 - radius / np.maximum(np.linalg.norm(span, axis=1), 1e-6)).clip(0.01)
    span = span * share[:, None]
    darkness = darkness_between(field, start, start + span, network.points.height[tips])
    cost = (_LIT_COST + _DARK_COST * darkness) * np.linalg.norm(span / field.voxel, axis=1) + 1e-6
    return cost, darkness * np.linalg.norm(span, axis=1)


def darkness_between(field: Field, start: np.ndarray, end: np.ndarray, height: np.ndarray) -> np.ndarray:
    """How dark straight lines are, from 0 if they are lit as a neurite of this height is, to 1."""
    light = field.height(field.nearest_voxel(start[:, None] + _SAMPLES * (end - start)[:, None]))
    return (1 - light / (_LIT * height[:, None])).clip(0, 1).mean(axis=1)
