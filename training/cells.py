"""Cells of each kind, as trees with a width and a brightness at every node. Lengths are µm, and axes run z, y, x."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from shollkit.arbor import SOMA, Arbor, sum_to_root

Range = tuple[float, float]


@dataclass(frozen=True)
class Kind:
    """The ranges from which a kind of cell is drawn. Each is sampled evenly on a log scale."""

    cells: Range  # in a field 150 µm wide
    soma: Range  # radius
    stems: Range
    reach: Range
    forks: Range  # per µm
    twigs: Range  # short side branches per µm
    twig: Range  # their mean length
    wander: Range  # radians per square root of a µm
    stem_radius: Range
    tip_radius: Range
    tip_light: Range  # as a share of a stem's
    depth: Range  # the spread along z, as a share of that along x
    spacing: Range | None = None  # that branches keep from each other, if they avoid crossing
    ruled: float = 0  # the share of such cells whose neurites run straight along the image's rows and columns
    spiny: float = 0  # the share of such cells that have spines
    fragments: float = 0.2  # the share of fields that also hold parts of other cells


# fmt: off
KINDS = {
    "cultured": Kind((1, 6), (4, 12), (2, 8), (50, 250), (0.003, 0.025), (0.002, 0.05), (3, 15), (0.03, 0.13),
                     (0.4, 2), (0.1, 0.5), (0.06, 0.9), (0.02, 0.1), spiny=0.2, fragments=0.35),
    "pyramidal": Kind((1, 2), (5, 13), (3, 9), (80, 250), (0.008, 0.03), (0.001, 0.01), (10, 40), (0.05, 0.15),
                      (0.5, 2.2), (0.2, 0.8), (0.2, 1), (0.2, 0.8), spiny=0.6, fragments=0.35),
    "planar": Kind((1, 1.3), (3.5, 9), (1, 5), (100, 300), (0.01, 0.04), (0.02, 0.12), (6, 30), (0.05, 0.2),
                   (0.5, 1.8), (0.15, 0.9), (0.2, 1), (0.02, 0.1), spacing=(1.5, 5), spiny=0.1, fragments=0.1),
    "microglia": Kind((1, 7), (2.2, 6), (2, 7), (18, 55), (0.02, 0.07), (0.05, 0.25), (2, 7), (0.15, 0.35),
                      (0.4, 1.5), (0.1, 0.6), (0.15, 0.9), (0.3, 0.9), spacing=(0.6, 1.8), fragments=0.5),
    "amoeboid": Kind((2, 7), (4, 11), (1, 6), (14, 45), (0.005, 0.05), (0.02, 0.15), (2, 6), (0.1, 0.3),
                     (1, 3), (0.4, 1.5), (0.3, 1), (0.05, 0.4), spacing=(1.5, 3), fragments=0.1),
    "astrocyte": Kind((2, 9), (1, 3.2), (2, 9), (15, 45), (0.012, 0.07), (0.01, 0.1), (3, 12), (0.08, 0.27),
                      (0.3, 1.6), (0.1, 0.3), (0.05, 0.5), (0.3, 0.9), fragments=0.95),
    "axon": Kind((1, 2), (0.5, 0.6), (1, 1.4), (100, 250), (0.003, 0.03), (0.02, 0.12), (3, 12), (0.08, 0.3),
                 (0.4, 1.6), (0.2, 0.9), (0.3, 1), (0.2, 0.8), spacing=(0.3, 1)),
    "plain": Kind((1, 4), (2.5, 15), (1, 7), (15, 120), (0.001, 0.04), (0.0001, 0.001), (5, 20), (0.003, 0.1),
                  (0.2, 1), (0.2, 0.8), (0.4, 1), (0.02, 0.6), fragments=0),
}
# fmt: on

# The 2D network is the larger, and also learns stouter cells.
FLAT_KINDS = KINDS | {
    "pyramidal": replace(KINDS["pyramidal"], soma=(5, 16), stem_radius=(0.5, 3), tip_radius=(0.2, 1)),
    "plain": replace(KINDS["plain"], soma=(2.5, 20), stem_radius=(0.2, 2.5), tip_radius=(0.2, 2), ruled=0.3),
}


@dataclass
class Cell:
    position: np.ndarray  # (n, 3); the first node is the soma
    parent: np.ndarray
    radius: np.ndarray
    light: np.ndarray
    soma_radius: float  # 0 if none is in view
    reach: float  # of the whole cell


def draw(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def grown(rng: np.random.Generator, kind: Kind, soma_radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The positions and parents of a random tree around the origin."""
    if kind.ruled and rng.random() < kind.ruled:  # or the network would take such neurites for scale bars
        ways = rng.permutation([(0, 0, 1), (0, 1, 0), (0, 0, -1), (0, -1, 0)])[: rng.integers(2, 5)]
        arms = [np.outer(np.arange(1, soma_radius + draw(rng, *kind.reach)), way) for way in ways]
        parent = np.arange(-1, sum(map(len, arms)))
        parent[np.cumsum([1, *map(len, arms[:-1])])] = 0
        return np.vstack([np.zeros(3), *arms]), parent
    ranges = (kind.reach, kind.forks, kind.twigs, kind.twig, kind.wander, kind.depth)
    spacing = draw(rng, *kind.spacing) if kind.spacing else 0.0
    stems = round(draw(rng, *kind.stems))
    return _grow(rng, stems, soma_radius, spacing, *(draw(rng, *limits) for limits in ranges))


def turned(rng: np.random.Generator, arbor: Arbor) -> tuple[np.ndarray, np.ndarray]:
    """A real reconstruction at another size and angle."""
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[1, 0, 0], [0, np.cos(angle), np.sin(angle)], [0, -np.sin(angle), np.cos(angle)]])
    offset = np.where((arbor.kind == SOMA)[:, None], 0, arbor.xyz - arbor.center)
    return offset[:, ::-1] @ turn * draw(rng, 0.7, 1.6), arbor.parent


def dressed(rng: np.random.Generator, kind: Kind, position: np.ndarray, parent: np.ndarray, soma_radius: float) -> Cell:
    """Give a tree its taper and its fading."""
    step = np.linalg.norm(position - position[parent], axis=1) * (parent >= 0)
    beyond = _longest_beyond(parent, step)
    thickness = (beyond / max(beyond[0], 1)).clip(0, 1) ** draw(rng, 0.7, 3)
    tip = draw(rng, *kind.tip_radius)
    radius = tip + thickness * max(draw(rng, *kind.stem_radius) - tip, 0)
    outside = np.maximum(sum_to_root(parent, step) - soma_radius, 0)
    radius += rng.uniform(0, 0.5) * soma_radius * thickness * np.exp(-outside / (draw(rng, 0.3, 1.2) * soma_radius))
    is_first = np.bincount(parent + 1)[parent + 1] > 1
    by_branch = sum_to_root(parent, is_first * rng.normal(0, rng.uniform(0, 0.35), len(parent)))
    light = draw(rng, *kind.tip_light) ** (1 - thickness) * np.exp(by_branch.clip(-1, 0.5))
    reach = max(np.linalg.norm(position, axis=1).max(), kind.reach[0])
    return Cell(position, parent, radius, light, soma_radius * (soma_radius > 0.8), reach)


@njit(cache=True)
def _longest_beyond(parent: np.ndarray, step: np.ndarray) -> np.ndarray:
    beyond = np.zeros(len(parent))
    for node in range(len(parent) - 1, 0, -1):
        if parent[node] >= 0:
            beyond[parent[node]] = max(beyond[parent[node]], beyond[node] + step[node])
    return beyond


@njit(cache=True)
def _grow(
    rng: np.random.Generator,
    stems: int,
    soma_radius: float,
    spacing: float,
    reach: float,
    forks: float,
    twigs: float,
    twig: float,
    wander: float,
    depth: float,
) -> tuple[np.ndarray, np.ndarray]:
    """All tips advance by a µm in turn, until they have run their length or come too near another branch."""
    most = 20_000
    position, parent, count = np.zeros((most, 3)), np.full(most, -1), 1
    cell = max(spacing, 1.0)
    middle = int(1.5 * (reach + soma_radius) / cell) + 8
    taken = np.zeros((2 * middle, 2 * middle), np.bool_)
    turn, outward, fan = rng.uniform(0, 7), rng.uniform(0, 0.06), rng.uniform(0.3, 1) if rng.random() < 0.25 else 1.0
    shortest = rng.uniform(0.15, 0.8)
    # Each tip is its node, heading, slope, length left and age.
    tips = [
        (0, turn + 2 * np.pi * fan * (stem + rng.uniform(-0.4, 0.4)) / stems, rng.normal(0, depth),
         soma_radius + reach * rng.uniform(0.8 if stem == 0 else shortest, 1.1) ** 2, -soma_radius)
        for stem in range(stems)
    ]  # fmt: skip
    for node, heading, slope, left, age in tips:
        _, y, x = position[node]
        if age > 0:
            heading += rng.normal(0, wander) + outward * np.sin(np.arctan2(y, x) - heading)
            slope += rng.normal(0, wander * depth) - 0.01 * slope
        row = middle + int(np.floor((y + 1.5 * cell * np.sin(heading)) / cell))
        column = middle + int(np.floor((x + 1.5 * cell * np.cos(heading)) / cell))
        if left <= 0 or count == most or not (0 <= row < len(taken) and 0 <= column < len(taken)):
            continue
        if spacing and age > 2 * cell and taken[row, column] and rng.random() < 0.8 - 0.6 * depth - 0.4 * left / reach:
            continue
        taken[middle + int(np.floor(y / cell)), middle + int(np.floor(x / cell))] = True
        stride = np.array([slope, np.sin(heading), np.cos(heading)]) / np.sqrt(1 + slope**2)
        position[count], parent[count] = position[node] + stride, node
        side = 1 if rng.random() < 0.5 else -1
        if age > 2 and rng.random() < forks * min(2 * left / reach, 1.5):
            other = heading + side * rng.uniform(0.25, 1.0)
            tips.append((count, other, slope + rng.normal(0, depth), left * rng.uniform(0.5, 1.1), 0.0))
            heading, age = heading - side * rng.uniform(0.05, 0.6), 0.0
        elif age > 1 and rng.random() < twigs:
            length = min(2 + rng.exponential(twig), 0.7 * left + 2)
            tips.append((count, heading + side * rng.uniform(0.6, 1.7), rng.normal(0, depth), length, 0.0))
        tips.append((count, heading, slope, left - 1, age + 1))
        count += 1
    return position[:count], parent[:count]
