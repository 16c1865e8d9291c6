"""Where a cell's edges pass through spheres around a centre: the exact geometry of a Sholl count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shollkit.arbor import APICAL, BASAL, BLOCK, UNTYPED, Arbor, blocks, squared_norms
from shollkit.errors import InputError
from shollkit.settings.rings import Rings

# A point this close to a sphere, relatively, is outside it.
ON_SPHERE = 1e-9
MAX_RINGS = 100_000
_TINY = np.finfo(float).tiny

Point = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Crossings:
    """Every place where an edge passes through a sphere."""

    ring: np.ndarray  # (m,) index into the radii
    node: np.ndarray  # (m,) the child node of the edge
    xyz: np.ndarray  # (m, 3)
    edge: np.ndarray  # (m,) index into the counted edges
    share: np.ndarray  # (m,) how far along the edge, from 0 at the parent to 1 at the child
    outward: np.ndarray  # (m,) whether the edge leaves the sphere there, going from parent to child


class CenteredCell:
    """The edges of a cell that count, seen from the centre of the rings.

    An edge is split at its point nearest the centre. Distance only grows along each half, so a half crosses
    exactly the spheres between its two ends, once each.
    """

    def __init__(self, arbor: Arbor, rings: Rings, center: Point | None = None) -> None:
        self.arbor, self.rings = arbor, rings
        self.center = _full_center(arbor, center)
        self._axes = 2 if rings.project else 3
        self.counted = _counted_nodes(arbor, rings)  # whether each node is the child of an edge that counts

    @cached_property
    def child(self) -> np.ndarray:
        """The child node of each counted edge."""
        return np.flatnonzero(self.counted)

    @cached_property
    def parent(self) -> np.ndarray:
        return self.arbor.parent[self.child]

    @cached_property
    def offset(self) -> np.ndarray:
        """Each node's position from the centre."""
        return (self.arbor.xyz - self.center) * (1, 1, not self.rings.project)

    @cached_property
    def distance2(self) -> np.ndarray:
        """Each node's squared distance from the centre."""
        total = np.empty(len(self.arbor))
        centers = np.tile(self.center, (min(len(total), BLOCK), 1))  # broadcasting a row of three is slow
        for block in blocks(len(total)):
            xyz = self.arbor.xyz[block]
            total[block] = squared_norms(xyz - centers[: len(xyz)], self._axes)
        return total

    @cached_property
    def reach(self) -> float:
        """The distance of the farthest counted point."""
        farthest = self.distance2.argmax()
        # Nearly always the farthest node of all is a counted tip, and nothing else needs looking at.
        ends = [farthest] if self.counted[farthest] else np.append(self.child, self.parent)
        return float(np.sqrt(self.distance2[ends].max(initial=0)))

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each counted edge."""
        return np.sqrt(self.arbor.squared_steps(axes=self._axes)[self.child])

    def radii(self) -> np.ndarray:
        """The rings up to the last one that the cell reaches."""
        start = self.arbor.soma_radius if self.rings.start == "soma" else self.rings.start
        return ring_radii(self.rings.spacing, start or 0, min(self.reach, self.rings.end or np.inf))

    def count(self, radii: np.ndarray) -> np.ndarray:
        """The number of intersections at each of the rising `radii`."""
        _, near, at_parent, at_child = self._spheres_inside(radii)
        size = len(radii) + 1
        opened = 2 * np.bincount(near, minlength=size)
        closed = np.bincount(at_parent, minlength=size) + np.bincount(at_child, minlength=size)
        return (opened - closed).cumsum()[:-1]

    def crossings(self, radii: np.ndarray) -> Crossings:
        """The position of every intersection that `count` counts."""
        nodes, near, at_parent, at_child = self._spheres_inside(radii)
        first, spans = np.tile(near, 2), np.concatenate([at_parent - near, at_child - near])
        half = np.repeat(np.arange(len(spans)), spans)
        ring = first[half] + np.arange(len(half)) - (spans.cumsum() - spans)[half]
        outward = half >= len(near)
        edge = self.child.searchsorted(nodes)[half - outward * len(near)]
        parent, child = self.parent[edge], self.child[edge]
        share = np.clip(self._share_at(radii[ring], parent, child, outward), 0, 1)
        xyz = (1 - share[:, None]) * self.arbor.xyz[parent] + share[:, None] * self.arbor.xyz[child]
        return Crossings(ring, child, xyz, edge, share, outward)

    def shell_of(self, radii: np.ndarray) -> np.ndarray:
        """For each node, the index of the first sphere that holds it; len(radii) if none does."""
        return _spheres2(radii).searchsorted(self.distance2, side="right")

    def cut_radius(self) -> float:
        """The radius from which counts are only lower bounds, because a neurite leaves the side of the image."""
        if self.arbor.frame is None:
            return np.inf
        leaving = self.child[self.arbor.frame.touches(self.arbor.xyz[self.child])[:, :2].any(axis=1)]
        return float(np.sqrt(self.distance2[leaving].min(initial=np.inf)))

    def is_cut(self, radii: np.ndarray) -> np.ndarray:
        return radii >= self.cut_radius() * (1 - ON_SPHERE)

    def field_radius(self) -> float:
        """The radius of the largest ring that stays within the sides of the image."""
        if self.arbor.frame is None:
            return np.inf
        return float(self.arbor.frame.gaps(self.center[None])[0, :2].min())

    def _share_at(self, radius: np.ndarray, parent: np.ndarray, child: np.ndarray, outward: np.ndarray) -> np.ndarray:
        """How far along each edge it enters or leaves the sphere of that radius."""
        start, along = self.offset[parent], self.offset[child] - self.offset[parent]
        length2 = squared_norms(along)
        foot = -np.einsum("ij,ij->i", start, along) / length2
        miss2 = squared_norms(start + foot[:, None] * along)
        half_chord = np.sqrt(np.maximum(radius**2 - miss2, 0) / length2)
        return foot + np.where(outward, half_chord, -half_chord)

    def _spheres_inside(self, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The child of each edge that may cross a sphere, and the spheres inside its nearest point and its ends."""
        spheres2 = _spheres2(radii)
        # Most edges cross nothing. A table of the outermost sphere up to each band of distance rules them out faster
        # than a search. Those that it lets through in vain have as many spheres inside each of their three points.
        bands = min(len(self.arbor) // 4, BLOCK) + 1
        to_band = bands / (self.distance2.max() + 1)
        outermost2 = np.append(-np.inf, spheres2)[(spheres2 * to_band).searchsorted(np.arange(1, bands + 2))]
        found = []
        for block in blocks(len(self.arbor)):
            parent2, child2 = self.distance2.take(self.arbor.parent[block]), self.distance2[block]
            nearest2 = self._nearest2(parent2, child2, block)
            band = (np.maximum(parent2, child2) * to_band).astype(np.intp)
            crossing = np.flatnonzero((nearest2 < outermost2.take(band)) & self.counted[block])
            ends = (spheres2.searchsorted(each[crossing], side="right") for each in (nearest2, parent2, child2))
            found.append((block.start + crossing, *ends))
        nodes, near, at_parent, at_child = (np.concatenate(column) for column in zip(*found, strict=True))
        return nodes, near, at_parent, at_child

    def _nearest2(self, parent2: np.ndarray, child2: np.ndarray, nodes: slice) -> np.ndarray:
        """The squared distance of the nearest point on the edge to each of some nodes, from those of its ends."""
        length2 = self.arbor.squared_steps(nodes, self._axes)
        # By the law of cosines: how far along the edge, from its nearer end, the foot of the perpendicular lies.
        to_foot2 = np.maximum(length2 - np.abs(parent2 - child2), 0) ** 2 / (4 * length2 + _TINY)
        return np.minimum(parent2, child2) - to_foot2


def _spheres2(radii: np.ndarray) -> np.ndarray:
    return (radii * (1 - ON_SPHERE)) ** 2


def ring_radii(step: float, start: float, end: float) -> np.ndarray:
    """The multiples of `step` from `start` to `end`."""
    last = end / (1 - ON_SPHERE) / step
    if last > MAX_RINGS:
        raise InputError(
            f"a step of {step:g} µm out to {end:g} µm makes more than {MAX_RINGS:,} rings; use a larger step"
        )
    first = max(1, np.ceil(start * (1 - ON_SPHERE) / step))
    # Rounding makes the third ring of a 0.1 step read 0.3.
    return (step * np.arange(first, np.floor(last) + 1)).round(12)


def _full_center(arbor: Arbor, center: Point | None) -> np.ndarray:
    """A centre given as x, y keeps the z of the cell's own."""
    if center is None:
        return arbor.center
    given = np.asarray(center, float)
    if given.shape not in ((2,), (3,)) or not np.isfinite(given).all():
        raise InputError(f"the centre must be x, y or x, y, z in µm, not {center}")
    return np.append(given, arbor.center[len(given) :])


def needs_types(rings: Rings) -> bool:
    """Whether the rings pick among neurites that automatic tracing cannot tell apart."""
    return bool(rings.neurites) and not {BASAL, APICAL} <= set(rings.neurite_types())


def _counted_nodes(arbor: Arbor, rings: Rings) -> np.ndarray:
    """Whether each node is the child of an edge that counts."""
    if not rings.neurites:
        return arbor.ends_edge
    chosen = np.zeros(len(arbor.edges), bool)
    for name in rings.neurites:
        chosen |= _edges_named(arbor, name)
    untyped = arbor.edge_neurite == UNTYPED
    by_name = Rings(neurites=tuple(name for name in rings.neurites if not name.isdecimal()))
    if {BASAL, APICAL} <= set(by_name.neurite_types()):
        chosen |= untyped  # both kinds of dendrite are all that is not axon
    elif untyped.any() and not chosen.any() and not np.isin(arbor.edge_neurite, (BASAL, APICAL)).any():
        raise InputError(
            f"{arbor.name} has neurites of no type, and none that is marked as "
            f"{', '.join(rings.neurites)}; set their types, or count all neurites or all dendrites"
        )
    counted = np.zeros(len(arbor), bool)
    counted[arbor.edges] = chosen
    return counted


def _edges_named(arbor: Arbor, name: str) -> np.ndarray:
    """A number means that SWC type and no other."""
    kinds = arbor.edge_kind if name.isdecimal() else arbor.edge_neurite
    return np.isin(kinds, Rings(neurites=(name,)).neurite_types())
