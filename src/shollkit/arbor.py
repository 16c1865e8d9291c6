"""One cell as a tree of straight edges, held in flat arrays. Lengths are µm and coordinates run x, y, z."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from shollkit.errors import InputError

# SWC's node types.
UNTYPED, SOMA, AXON, BASAL, APICAL = range(5)
NO_PARENT = -1
BLOCK = 15_000  # nodes

# A node on the outermost two pixels has reached the image's edge, which lies half a pixel past the last centre.
_EDGE_MARGIN_PIXELS = 1.5


@dataclass(frozen=True)
class Frame:
    """The image that a cell was traced in. The first pixel's centre is the origin; a 2D image has two axes."""

    pixels: tuple[int, ...]
    pixel_size: tuple[float, ...]

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """Distance from each of (n, 3) points to the nearer edge along each of the image's axes, (n, 2 or 3)."""
        size = np.array(self.pixel_size)
        from_corner = points[:, : len(size)] + size / 2
        return np.minimum(from_corner, size * self.pixels - from_corner)

    def touches(self, points: np.ndarray) -> np.ndarray:
        """Whether each point has reached the edge along each of the image's axes, (n, 2 or 3)."""
        return self.gaps(points) <= _EDGE_MARGIN_PIXELS * np.array(self.pixel_size) * (1 + 1e-6)


@dataclass(frozen=True, eq=False)
class Arbor:
    """A cell's nodes, each after its parent. There may be several roots, for pieces that are not attached.

    The arrays are never changed in place: an edit makes a new Arbor.
    """

    xyz: np.ndarray  # (n, 3) float64
    parent: np.ndarray  # (n,) index of an earlier node, or NO_PARENT
    kind: np.ndarray  # (n,) SWC type
    radius: np.ndarray  # (n,) float64, 0 where unknown
    name: str = "cell"
    frame: Frame | None = None
    quality: float | None = None  # an automatic tracing's score, from 0 (doubtful) to 1
    flags: tuple[str, ...] = ()  # the reasons for a score below 1
    found: Mapping[str, float | str] = field(default_factory=dict)  # what the tracer measured in the image
    notes: tuple[str, ...] = ()  # sentences for the user on how the file was understood
    y_up: bool = False  # y points up, as in Neurolucida; in an image it points down

    def __post_init__(self) -> None:
        for name, dtype in (("xyz", np.float64), ("parent", np.intp), ("kind", np.int32), ("radius", np.float64)):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype))
        nodes = len(self.parent)
        if nodes == 0 or self.xyz.shape != (nodes, 3) or not self.kind.shape == self.radius.shape == (nodes,):
            raise InputError("a cell needs at least one node, and x, y, z, a type, a radius and a parent for each")
        if not np.isfinite(self.xyz).all():
            raise InputError("a node's position is not a finite number")
        if not parents_come_first(self.parent) or self.parent.min() < NO_PARENT:
            raise InputError("each node must come after its parent; Arbor.from_links sorts them")

    @classmethod
    def from_links(cls, xyz: np.ndarray, parent: np.ndarray, kind: np.ndarray, radius: np.ndarray, **rest: Any) -> Self:
        """Build a cell from nodes in any order, where `parent` holds indices."""
        if parents_come_first(parent):
            return cls(xyz, parent, kind, radius, **rest)
        depth = sum_to_root(parent, np.ones(len(parent), np.intp))
        order = np.argsort(depth, kind="stable")
        return cls(xyz[order], _renumbered(parent, order), kind[order], radius[order], **rest)

    def __len__(self) -> int:
        return len(self.parent)

    def __repr__(self) -> str:
        return f"<Arbor {self.name!r}, {len(self)} nodes>"

    @cached_property
    def center(self) -> np.ndarray:
        """The soma's centroid, else the first root."""
        soma = self.xyz[np.flatnonzero(self.kind == SOMA)]
        return soma.mean(axis=0) if len(soma) else self.xyz[0]

    @cached_property
    def soma_radius(self) -> float:
        """How far the soma's edge lies from the centre; 0 for a cell with no soma."""
        soma = self.kind == SOMA
        if not soma.any():
            return 0.0
        # Whichever is larger: a sphere keeps its size in the radius, an outline in its points' spread.
        spread = np.linalg.norm(self.xyz[soma] - self.center, axis=1).mean()
        return float(max(spread, self.radius[soma].max()))

    @cached_property
    def extent(self) -> float:
        """How far the farthest node, or the soma's edge, lies from the centre."""
        return max(float(np.sqrt(squared_norms(self.xyz - self.center).max())), self.soma_radius)

    @cached_property
    def ends_edge(self) -> np.ndarray:
        """Whether each node is the child of a neurite edge. Edges between two soma points are not neurites."""
        ends, soma = self.parent != NO_PARENT, np.flatnonzero(self.kind == SOMA)
        ends[soma] &= self.kind[self.parent[soma]] != SOMA
        return ends

    @cached_property
    def edges(self) -> np.ndarray:
        """The child node of each neurite edge."""
        return np.flatnonzero(self.ends_edge)

    @cached_property
    def edge_lengths(self) -> np.ndarray:
        return np.sqrt(self.squared_steps()[self.edges])

    @cached_property
    def edge_kind(self) -> np.ndarray:
        """The type of each of `edges`: that of its child, unless the child is part of the soma."""
        kind = self.kind[self.edges]
        return np.where(kind == SOMA, self.kind[self.parent[self.edges]], kind)

    @cached_property
    def edge_neurite(self) -> np.ndarray:
        """For each of `edges`: AXON, BASAL, APICAL or UNTYPED.

        Any other type, such as the 5 and 6 that mark forks and tips, is that of the neurite which it grows from.
        """
        named = (self.kind >= AXON) & (self.kind <= APICAL)
        kind = np.where(named, self.kind, UNTYPED)
        if not (stops := named | (self.kind == SOMA)).all():
            kind = sum_to_root(np.where(stops, NO_PARENT, self.parent), kind)
        return np.where(self.kind[self.edges] == SOMA, kind[self.parent[self.edges]], kind[self.edges])

    def scaled(self, factor: np.ndarray) -> Self:
        """The cell once lengths along x, y and z are multiplied by these, as for a corrected pixel size."""
        frame = self.frame
        if frame is not None:
            frame = Frame(frame.pixels, tuple((factor[: len(frame.pixels)] * frame.pixel_size).tolist()))
        return replace(self, xyz=self.xyz * factor, radius=self.radius * factor[:2].mean(), frame=frame)

    def distance_to(self, point: Sequence[float] | np.ndarray) -> float:
        """From x, y or x, y, z to the nearest place on the cell."""
        offset = self.xyz[:, : len(point)] - point
        start = offset[np.where(self.parent == NO_PARENT, np.arange(len(self)), self.parent)]
        return float(np.linalg.norm(start + closest_shares(start, offset)[:, None] * (offset - start), axis=1).min())

    def rooted_at_soma(self) -> Self:
        """The same edges, all leading away from the soma. Some programs start a tracing at a tip instead."""
        first_soma = int(np.argmax(self.kind == SOMA))
        if self.kind[first_soma] != SOMA or self.parent[first_soma] == NO_PARENT:
            return self
        turned = Arbor.from_links(self.xyz, rerooted(self.parent, [first_soma]), self.kind, self.radius)
        return replace(self, xyz=turned.xyz, parent=turned.parent, kind=turned.kind, radius=turned.radius)

    def keeping(self, nodes: np.ndarray) -> Self:
        """The cell with only the nodes of a boolean mask. A node that loses its parent becomes a root."""
        kept = np.flatnonzero(nodes)
        parent = _renumbered(self.parent, kept)
        return replace(self, xyz=self.xyz[kept], parent=parent, kind=self.kind[kept], radius=self.radius[kept])

    def squared_steps(self, nodes: slice = slice(None), axes: int = 3) -> np.ndarray:
        """The squared distance from each of some nodes to its parent. It has no meaning for a root."""
        return squared_norms(self.xyz[nodes] - self.xyz.take(self.parent[nodes], axis=0), axes)


def parents_come_first(parent: np.ndarray) -> bool:
    return all((parent[block] < np.arange(block.start, block.stop)).all() for block in blocks(len(parent)))


def blocks(size: int) -> list[slice]:
    """Slices small enough for their temporary arrays to stay in the processor's cache."""
    return [slice(start, min(start + BLOCK, size)) for start in range(0, size, BLOCK)]


def squared_norms(vectors: np.ndarray, axes: int = 3) -> np.ndarray:
    """The squared length of each of (n, 3) vectors, along x and y or all three axes."""
    x, y, z = np.square(vectors).T  # four times as fast as einsum or sum, on rows this short
    return x + y + z if axes == 3 else x + y


def closest_shares(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """How far along each of (n, 2 or 3) segments it comes closest to the origin, from 0 to 1."""
    along = end - start
    return np.clip(-np.einsum("ij,ij->i", start, along) / np.maximum(np.einsum("ij,ij->i", along, along), 1e-300), 0, 1)


def sum_to_root(parent: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each node, the sum of `values` over it and all its ancestors. Nodes may come in any order."""
    # Pointer jumping doubles the reach each round; the extra last slot stands for NO_PARENT.
    total, ancestor = np.append(values, 0), np.append(parent, NO_PARENT)
    for _ in range(len(parent).bit_length() + 1):
        if ancestor.max() == NO_PARENT:
            return total[:-1]
        total += total[ancestor]
        ancestor = ancestor[ancestor]
    raise InputError("the nodes' parents form a loop")


def way_to_root(parent: np.ndarray, node: int) -> list[int]:
    """A node and then its ancestors."""
    way = [node]
    while parent[way[-1]] != NO_PARENT:
        way.append(int(parent[way[-1]]))
    return way


def rerooted(parent: np.ndarray, nodes: Iterable[int]) -> np.ndarray:
    """The parents once each of some nodes is the root of its tree."""
    parent = parent.copy()
    for node in nodes:
        way = way_to_root(parent, node)
        parent[way] = [NO_PARENT, *way[:-1]]
    return parent


def _renumbered(parent: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The parents of the nodes in `order`, as indices into `order`."""
    position = np.full(len(parent) + 1, NO_PARENT)
    position[order] = np.arange(len(order))
    return position[parent[order]]
