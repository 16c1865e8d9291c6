"""Where a cell's edges pass through spheres around a centre: the exact geometry of a Sholl count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shollkit.arbor import APICAL, AXON, BASAL, Arbor
from shollkit.errors import InputError
from shollkit.settings.rings import Rings

# A point this close to a sphere, relatively, is outside it.
ON_SPHERE = 1e-9
MAX_RINGS = 100_000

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
        self.child = _counted_edges(arbor, rings)
        self.parent = arbor.parent[self.child]
        self.offset = arbor.xyz - self.center
        if rings.project:
            self.offset[:, 2] = 0
        self.distance2 = np.einsum("ij,ij->i", self.offset, self.offset)

    @cached_property
    def reach(self) -> float:
        """The distance of the farthest counted point."""
        farthest2 = max(self.distance2[nodes].max(initial=0) for nodes in (self.child, self.parent))
        return float(np.sqrt(farthest2))

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each counted edge."""
        along = self.offset.take(self.child, axis=0) - self.offset.take(self.parent, axis=0)
        return np.sqrt(np.einsum("ij,ij->i", along, along))

    def radii(self, reach: float | None = None) -> np.ndarray:
        """The rings up to the last one that the cell reaches, or up to another `reach`."""
        start = self.arbor.soma_radius if self.rings.start == "soma" else self.rings.start
        return ring_radii(self.rings.step, start or 0, min(reach or self.reach, self.rings.end or np.inf))

    def count(self, radii: np.ndarray) -> np.ndarray:
        """The number of intersections at each of the rising `radii`."""
        near, at_parent, at_child = self._spheres_inside(radii)
        size = len(radii) + 1
        opened = 2 * np.bincount(near, minlength=size)
        closed = np.bincount(at_parent, minlength=size) + np.bincount(at_child, minlength=size)
        return (opened - closed).cumsum()[:-1]

    def crossings(self, radii: np.ndarray) -> Crossings:
        """The position of every intersection that `count` counts."""
        near, at_parent, at_child = self._spheres_inside(radii)
        first, spans = np.tile(near, 2), np.concatenate([at_parent - near, at_child - near])
        half = np.repeat(np.arange(len(spans)), spans)
        ring = first[half] + np.arange(len(half)) - (spans.cumsum() - spans)[half]
        outward = half >= len(near)
        edge = half - outward * len(near)
        parent, child = self.parent[edge], self.child[edge]
        share = np.clip(self._share_at(radii[ring], parent, child, outward), 0, 1)
        xyz = (1 - share[:, None]) * self.arbor.xyz[parent] + share[:, None] * self.arbor.xyz[child]
        return Crossings(ring, child, xyz, edge, share, outward)

    def shell_of(self, radii: np.ndarray) -> np.ndarray:
        """For each node, the index of the first sphere that holds it; len(radii) if none does."""
        return ((radii * (1 - ON_SPHERE)) ** 2).searchsorted(self.distance2, side="right")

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
        length2 = np.einsum("ij,ij->i", along, along)
        foot = -np.einsum("ij,ij->i", start, along) / length2
        miss2 = ((start + foot[:, None] * along) ** 2).sum(axis=1)
        half_chord = np.sqrt(np.maximum(radius**2 - miss2, 0) / length2)
        return foot + np.where(outward, half_chord, -half_chord)

    def _spheres_inside(self, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each edge, how many spheres lie inside its nearest point, its parent and its child."""
        spheres2 = (radii * (1 - ON_SPHERE)) ** 2
        inside = self.shell_of(radii)
        at_parent, at_child = inside[self.parent], inside[self.child]
        near = np.minimum(at_parent, at_child)
        dipping, nearest2 = self._dips
        near[dipping] = np.minimum(near[dipping], spheres2.searchsorted(nearest2, side="right"))
        return near, at_parent, at_child

    @cached_property
    def _dips(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges that come nearest the centre between their ends, and that distance squared."""
        start, end = self.offset.take(self.parent, axis=0), self.offset.take(self.child, axis=0)
        overlap = np.einsum("ij,ij->i", start, end)
        dipping = np.flatnonzero((overlap < self.distance2[self.parent]) & (overlap < self.distance2[self.child]))
        start, along = start[dipping], end[dipping] - start[dipping]
        foot = -np.einsum("ij,ij->i", start, along) / np.maximum(np.einsum("ij,ij->i", along, along), 1e-300)
        nearest = start + foot[:, None] * along
        return dipping, np.einsum("ij,ij->i", nearest, nearest)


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


def _counted_edges(arbor: Arbor, rings: Rings) -> np.ndarray:
    if not rings.neurites:
        return arbor.edges
    chosen = np.isin(arbor.edge_kind, rings.neurite_types())
    if len(chosen) and not chosen.any() and not np.isin(arbor.edge_kind, (AXON, BASAL, APICAL)).any():
        raise InputError(
            f"no neurite of {arbor.name} is marked as axon or dendrite, so none can be picked as "
            f"{', '.join(map(str, rings.neurites))}; set their types, or count all neurites"
        )
    return arbor.edges[chosen]
