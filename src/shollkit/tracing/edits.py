"""Edits to a tracing. Each takes cells and node indices, and returns new cells; the old ones stay as they were.

A branch is a node with everything beyond it. A piece is a root with everything beyond it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shollkit.arbor import (
    BASAL,
    NO_PARENT,
    SOMA,
    UNTYPED,
    Arbor,
    Frame,
    closest_shares,
    rerooted,
    sum_to_root,
    way_to_root,
)
from shollkit.errors import InputError

_LONGEST_SWERVE = 40  # points of a path


def new_cell(
    center: Sequence[float] | np.ndarray, name: str = "cell", frame: Frame | None = None, radius: float = 0
) -> Arbor:
    """A soma with no neurites yet."""
    return Arbor(np.array([center]), np.array([NO_PARENT]), np.array([SOMA]), np.array([radius]), name, frame)


def without_cured_flags(arbor: Arbor) -> Arbor:
    """An edited cell. The tracer's doubts about its own work no longer apply; those about the image may."""
    touches = arbor.frame.touches(arbor.xyz) if arbor.frame else np.zeros((1, 2), bool)
    holds = {"leaves the image": bool(touches[:, :2].any()), "leaves the stack": bool(touches[:, 2:].any())}
    holds |= {flag: flag in arbor.flags for flag in ("weak signal", "saturated")}
    return replace(arbor, quality=None, flags=tuple(flag for flag, still in holds.items() if still))


def branch(arbor: Arbor, node: int) -> np.ndarray:
    """A mask of the node and everything beyond it."""
    if not 0 <= node < len(arbor):
        raise InputError(f"the cell has no node {node}; its nodes run from 0 to {len(arbor) - 1}")
    return sum_to_root(arbor.parent, (np.arange(len(arbor)) == node).astype(np.intp)) > 0


def branch_start(arbor: Arbor, node: int) -> int:
    """The first node after the fork or soma that `node` grows from; on a loose piece with neither, its root."""
    children = np.bincount(arbor.parent[arbor.parent != NO_PARENT], minlength=len(arbor))
    stops = (children > 1) | (arbor.kind == SOMA)
    while arbor.parent[node] != NO_PARENT and not stops[arbor.parent[node]]:
        node = int(arbor.parent[node])
    return node


def root_of(arbor: Arbor, node: int) -> int:
    return way_to_root(arbor.parent, node)[-1]


def split_edge(arbor: Arbor, node: int, share: float) -> tuple[Arbor, int]:
    """Put a node on the edge into `node`, at `share` of the way from its parent, and return its index too."""
    parent = int(arbor.parent[node])
    if parent == NO_PARENT or share >= 1:
        return arbor, node
    if share <= 0 or arbor.kind[node] == SOMA:
        return arbor, parent
    point = (1 - share) * arbor.xyz[parent] + share * arbor.xyz[node]
    return _inserted(arbor, node, point, parent), node


def add(arbor: Arbor, node: int, points: np.ndarray, kind: int | None = None) -> Arbor:
    """Grow a neurite from `node` through (n, 3) points, which become the last nodes. By default it keeps the type."""
    points = np.reshape(points, (-1, 3))
    if not len(points):
        return arbor
    from_soma = arbor.kind[node] == SOMA
    if kind is None:
        kind = int(arbor.kind[node]) if not from_soma else BASAL if (arbor.kind == BASAL).any() else UNTYPED
    known = arbor.radius[(arbor.kind != SOMA) & (arbor.radius > 0)]
    radius = arbor.radius[node] if not from_soma else np.median(known) if len(known) else 0
    return replace(
        arbor,
        xyz=np.vstack([arbor.xyz, points]),
        parent=np.concatenate([arbor.parent, [node], len(arbor) + np.arange(len(points) - 1)]),
        kind=np.append(arbor.kind, np.full(len(points), kind)),
        radius=np.append(arbor.radius, np.full(len(points), radius)),
    )


def add_untraced(arbor: Arbor, path: np.ndarray, tolerance: float | np.ndarray) -> Arbor:
    """Add a path that starts on the cell, from where it leaves the cable that is there, so that none counts twice.

    It has left once it is `tolerance` µm away, which may differ along x, y and z.
    """
    parent = np.where(arbor.parent == NO_PARENT, np.arange(len(arbor)), arbor.parent)
    start, end, points = arbor.xyz[parent] / tolerance, arbor.xyz / tolerance, path / tolerance
    in_box = (np.maximum(start, end) >= points.min(axis=0) - 1) & (np.minimum(start, end) <= points.max(axis=0) + 1)
    near = np.flatnonzero(in_box.all(axis=1))
    if not len(near):
        raise InputError("the path must start on the cell")
    start, end = start[near], end[near]
    # It forks after the stretch that is most on the cable: a brief swerve, as in the soma, is not leaving it, and
    # crossing another neurite later is not coming back.
    score, best, fork, first_new = 0, -len(path), (0, 1.0), 0
    for index, point in enumerate(points):
        share = closest_shares(start - point, end - point)
        distance = np.linalg.norm(start + share[:, None] * (end - start) - point, axis=1)
        score += 1 if distance.min() <= 1 else -1
        if score > best:
            best, fork, first_new = score, (int(near[distance.argmin()]), float(share[distance.argmin()])), index + 1
        elif score < best - _LONGEST_SWERVE:
            break
    return add(*split_edge(arbor, *fork), path[first_new:]) if first_new < len(path) else arbor


def delete(arbor: Arbor, node: int) -> Arbor | None:
    """The cell without a branch, or None if nothing is left."""
    kept = ~branch(arbor, node)
    return arbor.keeping(kept) if kept.any() else None


def keeping_attached(arbor: Arbor, nodes: np.ndarray) -> Arbor | None:
    """The nodes of a mask, less all that lies beyond a node outside it. None if that takes the first node."""
    kept = sum_to_root(arbor.parent, (~nodes).astype(np.intp)) == 0
    return arbor.keeping(kept) if kept[0] else None


def within(arbor: Arbor, center: np.ndarray, radius: float, axes: int = 3) -> Arbor:
    """The cell with each neurite ended where it first gets `radius` from `center`, along x and y or all three axes."""
    offset = (arbor.xyz - center)[:, :axes]
    outside = (np.linalg.norm(offset, axis=1) > radius) & (arbor.kind != SOMA)
    outside[0] = False
    passed = sum_to_root(arbor.parent, outside.astype(np.intp))
    ends = np.flatnonzero(outside & (passed == 1) & (arbor.parent != NO_PARENT))
    start, along = offset[arbor.parent[ends]], offset[ends] - offset[arbor.parent[ends]]
    a, b, c = (along**2).sum(axis=1), (start * along).sum(axis=1), (start**2).sum(axis=1) - radius**2
    share = np.clip((np.sqrt(np.maximum(b**2 - a * c, 0)) - b) / np.maximum(a, 1e-300), 0, 1)[:, None]
    xyz, kept = arbor.xyz.copy(), passed == 0
    xyz[ends], kept[ends] = (1 - share) * xyz[arbor.parent[ends]] + share * xyz[ends], True
    return replace(arbor, xyz=xyz).keeping(kept)


def cut(arbor: Arbor, node: int) -> Arbor:
    """Make a branch a loose piece. It starts at a copy of the point it grew from, so no cable is lost."""
    if arbor.parent[node] == NO_PARENT or arbor.kind[node] == SOMA:
        raise InputError("there is no neurite to cut here; pick a point further from the soma")
    return _inserted(arbor, node, arbor.xyz[arbor.parent[node]], NO_PARENT)


def join(arbor: Arbor, node: int, onto: int, via: np.ndarray | None = None) -> Arbor:
    """Attach the piece that holds `node`, by that node, to `onto`. `via` are points on the way from `onto`."""
    root = root_of(arbor, node)
    if root == root_of(arbor, onto):
        raise InputError("these two points are connected already, and joining them would make a loop; cut one first")
    if via is not None and len(via):
        arbor = add(arbor, onto, via, kind=None if arbor.kind[node] == SOMA else int(arbor.kind[node]))
        onto = len(arbor) - 1
    parent, kind = _reversed_up_to(arbor, node)
    parent[node] = onto
    return _sorted(arbor, parent, kind, first=root_of(arbor, onto) if root == 0 else 0)


def reroot(arbor: Arbor, node: int) -> Arbor:
    """Make the cell begin at `node`. The rings are centred there, so the soma, if there is one, moves there too."""
    had_soma, size = (arbor.kind == SOMA).any(), arbor.soma_radius
    if arbor.kind[node] != SOMA:
        arbor, node = _without_soma(arbor, node)
    parent, kind = _reversed_up_to(arbor, node)
    if had_soma and kind[node] != SOMA:
        kind[node] = SOMA
        arbor = replace(arbor, radius=np.where(kind == SOMA, size, arbor.radius))
    return _sorted(arbor, parent, kind, first=node)


def set_type(arbor: Arbor, node: int, kind: int) -> Arbor:
    """Give a branch an SWC type. The soma stays a soma."""
    return replace(arbor, kind=np.where(branch(arbor, node) & (arbor.kind != SOMA), kind, arbor.kind))


def move_branch(source: Arbor, node: int, target: Arbor, onto: int) -> tuple[Arbor | None, Arbor]:
    """Give a branch of one cell to another, attached by its point nearest `onto`.

    Returns what is left of the source, if anything, and the new target. A soma that moves becomes a fork.
    """
    moving, _ = _without_soma(source.keeping(branch(source, node)), 0)
    nearest = int(np.linalg.norm(moving.xyz - target.xyz[onto], axis=1).argmin())
    both = replace(
        target,
        xyz=np.vstack([target.xyz, moving.xyz]),
        parent=np.append(target.parent, np.where(moving.parent == NO_PARENT, NO_PARENT, moving.parent + len(target))),
        kind=np.append(target.kind, moving.kind),
        radius=np.append(target.radius, moving.radius),
    )
    return delete(source, node), join(both, len(target) + nearest, onto)


def move_soma(arbor: Arbor, center: Sequence[float] | np.ndarray) -> Arbor:
    """Move the soma, and so the centre of the rings. A cell with no soma gets one, joined to its first root."""
    soma = arbor.kind == SOMA
    if soma.any():
        return replace(arbor, xyz=arbor.xyz + soma[:, None] * (np.asarray(center) - arbor.center))
    grown = _inserted(arbor, 0, np.asarray(center), NO_PARENT)
    return replace(grown, kind=np.append(SOMA, arbor.kind))


def _inserted(arbor: Arbor, before: int, point: np.ndarray, parent: int) -> Arbor:
    """A new node at index `before`, as the parent of the node that was there, and of its type and radius."""
    parents = np.insert(arbor.parent + (arbor.parent >= before), before, parent)
    parents[before + 1] = before
    return replace(
        arbor,
        xyz=np.insert(arbor.xyz, before, point, axis=0),
        parent=parents,
        kind=np.insert(arbor.kind, before, arbor.kind[before]),
        radius=np.insert(arbor.radius, before, arbor.radius[before]),
    )


def _reversed_up_to(arbor: Arbor, node: int) -> tuple[np.ndarray, np.ndarray]:
    """The parents and types once `node` is its piece's root."""
    way, kind = np.array(way_to_root(arbor.parent, node)), arbor.kind.copy()
    # An edge has the type of its child, so the types move along with the edges that turn round.
    below, above = arbor.kind[way[:-1]], arbor.kind[way[1:]]
    kind[way[1:]] = np.where((below == SOMA) | (above == SOMA), above, below)
    return rerooted(arbor.parent, [node]), kind


def _without_soma(arbor: Arbor, node: int) -> tuple[Arbor, int]:
    """The soma shrunk to one plain node at its centre, so that its outline is not taken for cable; and `node` then."""
    soma = arbor.kind == SOMA
    if not soma.any():
        return arbor, node
    first = int(soma.argmax())
    parent = np.where((arbor.parent != NO_PARENT) & soma[arbor.parent], first, arbor.parent)
    xyz, kind, radius = arbor.xyz.copy(), arbor.kind.copy(), arbor.radius.copy()
    xyz[first], kind[first], radius[first] = arbor.center, UNTYPED, radius[~soma].max(initial=0)
    kept = kind != SOMA
    return replace(arbor, xyz=xyz, parent=parent, kind=kind, radius=radius).keeping(kept), int(kept[:node].sum())


def _sorted(arbor: Arbor, parent: np.ndarray, kind: np.ndarray, first: int) -> Arbor:
    """The cell with new links, each node after its parent again, and the root `first` in front."""
    depth = sum_to_root(parent, np.ones(len(parent), np.intp))
    depth[first] = 0
    order = np.argsort(depth, kind="stable")
    position = np.append(np.argsort(order), NO_PARENT)
    return replace(
        arbor, xyz=arbor.xyz[order], parent=position[parent[order]], kind=kind[order], radius=arbor.radius[order]
    )
