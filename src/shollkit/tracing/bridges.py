"""Links from the loose ends of lines to whatever they may run on to. Growing the cells decides which are real."""

import numpy as np
from scipy.spatial import KDTree

from shollkit.tracing.field import Field
from shollkit.tracing.skeleton import Network

LIT_GAP = 1.0  # voxels of darkness in a bridge that still counts as lit all the way

_DIM_GAP = 2.0  # voxels
_LOOK_BACK = 8  # points that give a loose end its heading
_SHARP = 1.0  # twice the sine of half a corner's turn: 60°
# Per voxel of bridge: what any costs, and what one through darkness costs on top. Compare Network.worth.
_LIT_COST, _DARK_COST = 0.3, 1.2
_SAMPLES = np.linspace(0, 1, 12)[1:-1, None]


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


def corners(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Like `loose_ends`, for the places where a line turns sharply. They are often forks that lack their third arm."""
    neighbours = network.neighbours
    plain = np.array([len(near) == 2 for near in neighbours])
    sides = np.array([near if len(near) == 2 else [point, point] for point, near in enumerate(neighbours)])
    middle = np.flatnonzero(plain)
    arms = [np.column_stack([middle, middle]), sides[middle]]
    while len(arms) <= _LOOK_BACK // 2:
        onward = sides[arms[-1]]
        arms.append(np.where(onward[..., 0] == arms[-2], onward[..., 1], onward[..., 0]))
    out = unit(network.grid[middle, None] - network.grid[arms[-1]]).sum(axis=1)
    sharpness = np.zeros(len(plain))
    sharpness[middle] = np.linalg.norm(out, axis=1) * plain[arms[-2]].all(axis=1)
    trails = np.hstack(arms)[:, 1:]
    chosen = (sharpness[middle] > _SHARP) & (sharpness[middle] >= sharpness[trails].max(axis=1))
    return trails[chosen, :_LOOK_BACK], unit(out[chosen])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def detour(ahead: np.ndarray) -> np.ndarray:
    """How many times more a bridge costs for turning aside, from the cosine of the turn."""
    return 1 + 2.5 * (1 - ahead)


def bridged(network: Network, field: Field, max_gap: float) -> Network:
    """The network with bridges from its tips, and from its corners where the light shows one."""
    ends, factor = _likeliest_targets(network, max_gap)
    start, target = ends.T
    cost, dark = gap_cost(network, field, start, network.points.position[target], network.points.radius[target])
    cost *= factor
    is_tip = np.bincount(network.edges.ravel(), minlength=len(network.points))[start] < 2
    # A piece must earn its bridge, or specks of noise would join up into a web.
    evidence = np.bincount(network.piece, network.worth.clip(0))[network.piece[ends]].min(axis=1)
    kept = (is_tip | (dark < LIT_GAP * field.voxel[2])) & (cost < 2 * evidence)
    lit = kept & (dark < _DIM_GAP * field.voxel[2])
    network = network.with_bridges(ends[lit], cost[lit], dark[lit])
    # Between lines that are joined anyway, only a bridge straight ahead is worth crossing the dark for.
    needed = kept & ~lit & ((network.piece[start] != network.piece[target]) | (factor < 1.3))
    return network.with_bridges(ends[needed], cost[needed], dark[needed])


def _likeliest_targets(network: Network, max_gap: float) -> tuple[np.ndarray, np.ndarray]:
    """For each loose end, the best point ahead and the best in another piece: (bridges, 2), and their detours."""
    trails, heading = (np.vstack(parts) for parts in zip(loose_ends(network), corners(network), strict=True))
    # Crests stop short of a tip, and of the line that they run into.
    reach = max_gap + 2 * np.median(network.points.radius)
    search = KDTree(network.points.position[trails[:, 0]])
    near = search.sparse_distance_matrix(network.search, reach, output_type="ndarray")
    near = near[(trails[near["i"]] != near["j"][:, None]).all(axis=1)]
    end, target = near["i"], near["j"]
    start = trails[end, 0]
    span = network.grid[target] - network.grid[start]
    ahead = (unit(span) * heading[end]).sum(axis=1)
    target_heading = np.zeros_like(network.grid)
    target_heading[trails[:, 0]] = heading
    facing = -(unit(span) * target_heading[target]).sum(axis=1)
    factor = detour(ahead) * (1 - 0.4 * facing.clip(0))

    apart = network.piece[start] != network.piece[target]
    possible = np.flatnonzero((ahead > 0.5) | (apart & (ahead > -0.3)))
    possible = possible[np.lexsort((target[possible], (np.linalg.norm(span, axis=1) * factor)[possible]))]
    best = [rows[np.unique(end[rows], return_index=True)[1]] for rows in (possible, possible[apart[possible]])]
    chosen = np.union1d(*best)
    return np.column_stack([start, target])[chosen], factor[chosen]


def gap_cost(
    network: Network, field: Field, tips: np.ndarray, goals: np.ndarray, radius: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cost of straight bridges from tips to the surface of things at `goals`, and their dark length in µm."""
    start = network.points.position[tips]
    span = goals - start
    share = (1 - radius / np.maximum(np.linalg.norm(span, axis=1), 1e-6)).clip(0.01)
    span = span * share[:, None]
    darkness = darkness_between(field, start, start + span, network.thread[tips])
    cost = (_LIT_COST + _DARK_COST * darkness) * np.linalg.norm(span / field.voxel, axis=1) + 1e-6
    return cost, darkness * np.linalg.norm(span, axis=1)


def darkness_between(field: Field, start: np.ndarray, end: np.ndarray, height: np.ndarray) -> np.ndarray:
    """How dark straight lines are, from 0 if they are lit to this height, to 1."""
    light = field.height(field.nearest_voxel(start[:, None] + _SAMPLES * (end - start)[:, None]))
    return (1 - light / height[:, None]).clip(0, 1).mean(axis=1)
