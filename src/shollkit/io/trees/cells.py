"""Which nodes make up which cell: finding the somata, rooting each cell at its soma, placing detached pieces."""

from dataclasses import replace

import numpy as np

from shollkit.arbor import NO_PARENT, SOMA, UNTYPED, Arbor, rerooted, sum_to_root
from shollkit.errors import InputError
from shollkit.limits import MAX_CELLS, require_at_most

# In µm. Nodes typed as soma that branch and spread wider than this are neurites.
_WIDEST_SOMA = 100.0
# Soma points this close are parts of one soma, if one of them has nothing else attached.
_SOMA_GAP = 10.0
# Outlines whose centres are closer than this share of their width belong to one soma.
_TOO_CLOSE = 0.9
# A stray node typed as soma is thinner than this.
_THINNEST_SOMA = 2.5


def split_into_cells(forest: Arbor, *, join_stems: bool = False) -> list[Arbor]:
    """One cell for each soma, or one in all where there is no soma."""
    forest = forest if join_stems else _without_false_soma(forest)
    roots = np.count_nonzero(forest.parent == NO_PARENT)
    soma_nodes = np.flatnonzero(forest.kind == SOMA)
    soma_is_root = not soma_nodes[:1].any() and (forest.kind[forest.parent[soma_nodes[1:]]] == SOMA).all()
    if roots == 1 and soma_is_root and not (join_stems and len(soma_nodes)):
        return [forest]  # the usual file: one tree, rooted at its soma if it has one
    if not len(soma_nodes):
        return [_noting(forest, f"With no soma, the {roots} trees are one cell, centred on the first root.")]

    tree = _root_of(forest.parent)
    forest, soma = _somata(forest, tree, outlined=join_stems)
    cell = _cell_of(forest, tree, soma, by_soma=join_stems)
    in_soma = np.flatnonzero(soma >= 0)
    parent = rerooted(forest.parent, in_soma[np.unique(tree[in_soma], return_index=True)[1]])
    cells = []
    order = np.argsort(cell, kind="stable")
    position = np.full(len(forest) + 1, NO_PARENT)
    for nodes in np.split(order, np.flatnonzero(np.diff(cell[order])) + 1):
        position[nodes] = np.arange(len(nodes))
        links = forest.xyz[nodes], position[parent[nodes]], forest.kind[nodes], forest.radius[nodes]
        arbor = Arbor.from_links(*links, notes=forest.notes)
        cells.append(_with_stems_joined(arbor) if join_stems else _noting_detached(arbor))
    # A soma with nothing traced from it only marks another cell: it is not a cell without branches.
    traced = [cell for cell in cells if len(cell.edges)] or cells
    if bare := len(cells) - len(traced):
        traced[0] = _noting(traced[0], f"Somata with no neurites were left out: {bare}.")
    return traced


def _without_false_soma(forest: Arbor) -> Arbor:
    """Some programs write type 1 for every node, or use it as a colour."""
    soma = forest.kind == SOMA
    if np.count_nonzero(soma) < 2:
        return forest
    if soma.all():
        false = (np.linalg.norm(forest.xyz - forest.xyz[0], axis=1) > 1.05 * forest.radius[0]).any()
    else:
        inner = np.flatnonzero(soma & soma[forest.parent] & (forest.parent != NO_PARENT))
        if len(inner) < 20:
            return forest
        piece = _root_of(np.where(soma & soma[forest.parent], forest.parent, NO_PARENT))
        spread = np.linalg.norm(forest.xyz[inner] - forest.xyz[piece[inner]], axis=1).max()
        false = spread > _WIDEST_SOMA and np.count_nonzero(np.bincount(forest.parent[inner]) > 1) > 2
    if not false:
        return forest
    retyped = replace(forest, kind=np.where(soma, UNTYPED, forest.kind))
    return _noting(retyped, "The nodes typed as soma form a whole tree, so they were read as neurites.")


def _somata(forest: Arbor, tree: np.ndarray, *, outlined: bool) -> tuple[Arbor, np.ndarray]:
    """Label each soma node with its soma, and other nodes -1. Stray soma nodes along a neurite are retyped."""
    is_soma = forest.kind == SOMA
    nodes = np.flatnonzero(is_soma)
    top = _root_of(np.where(is_soma & is_soma[forest.parent], forest.parent, NO_PARENT))
    tops, piece = np.unique(top[nodes], return_inverse=True)
    require_at_most(len(tops), MAX_CELLS, "somata", "split the file")

    count = np.bincount(piece)
    center = np.column_stack([np.bincount(piece, axis) / count for axis in forest.xyz[nodes].T])
    size = np.bincount(piece, np.linalg.norm(forest.xyz[nodes] - center[piece], axis=1)) / count
    np.maximum.at(size, piece, forest.radius[nodes])
    lone_point = (np.bincount(tree)[tree[tops]] == 1) & (size < _THINNEST_SOMA)
    label = _overlapping(center, size, lone_point)
    if outlined:
        label = _stacked(label, np.split(forest.xyz[nodes[np.argsort(piece, kind="stable")]], count.cumsum()[:-1]))

    for root in np.flatnonzero(np.bincount(tree[tops]) > 1):
        label = _one_soma_in_tree(np.flatnonzero(tree[tops] == root), label, center, size)
    soma = np.full(len(forest), -1)
    soma[nodes] = label[piece]
    stray = np.flatnonzero(is_soma & (soma < 0))
    if len(stray):
        kind = forest.kind.copy()
        kind[stray] = UNTYPED
        note = f"{len(stray)} nodes typed as soma lie out along a neurite, and were read as part of it."
        forest = _noting(replace(forest, kind=kind), note)
    return forest, soma


def _overlapping(center: np.ndarray, size: np.ndarray, lone_point: np.ndarray) -> np.ndarray:
    """One label for the pieces of one soma, such as its outlines in several planes."""
    label = np.arange(len(center))
    for index in range(1, len(center)):
        offset = center[:index] - center[index]
        sideways, depth = np.hypot(offset[:, 0], offset[:, 1]), np.abs(offset[:, 2])
        larger = np.maximum(size[:index], size[index])
        same = (sideways <= larger) & (depth <= np.maximum(larger, _SOMA_GAP / 2))
        same |= (lone_point[:index] | lone_point[index]) & (np.hypot(sideways, depth) <= _SOMA_GAP)
        if same.any():
            merged = np.append(np.unique(label[:index][same]), index)
            label[np.isin(label, merged)] = merged[0]
    return label


def _stacked(label: np.ndarray, outlines: list[np.ndarray]) -> np.ndarray:
    """One label also for outlines in different planes that lie too close for two somata, as those of a tilted one do.

    Two somata that touch have their centres a whole width apart. Two outlines in one plane are always two somata.
    """
    low, high = (np.array([end(outline, axis=0) for outline in outlines]) for end in (np.min, np.max))
    center, width = np.array([outline.mean(axis=0) for outline in outlines]), (high - low)[:, :2].max(axis=1)
    pairs = []
    for index in range(1, len(outlines)):
        apart = np.linalg.norm(center[:index] - center[index], axis=1)
        near = apart < _TOO_CLOSE * (width[:index] + width[index]) / 2
        pairs += [(apart[other], other, index) for other in np.flatnonzero(near)]
    for _, first, second in sorted(pairs):
        ours, theirs = label == label[first], label == label[second]
        # Stacks of outlines that share a range of depths lie side by side.
        if center[ours, 2].max() < center[theirs, 2].min() or center[theirs, 2].max() < center[ours, 2].min():
            label = np.where(ours | theirs, min(label[first], label[second]), label)
    return label


def _one_soma_in_tree(pieces: np.ndarray, label: np.ndarray, center: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Of the soma pieces in one tree, keep the largest and those beside it; label the strays -1."""
    main = pieces[np.argmax(np.maximum(size[pieces], _THINNEST_SOMA))]
    distance = np.linalg.norm(center[pieces] - center[main], axis=1)
    beside = (label[pieces] == label[main]) | (distance <= size[pieces] + size[main])
    for other in pieces[~beside]:
        if size[other] >= max(_THINNEST_SOMA, size[main] / 2):
            places = " and ".join(f"({x:g}, {y:g}, {z:g})" for x, y, z in center[[main, other]])
            raise InputError(f"a neurite joins two somata, at {places}; cut it, or give one of them a neurite's type")
    label = np.where(np.isin(label, label[pieces[beside]]), label[main], label)
    label[pieces[~beside]] = -1
    return label


def _cell_of(forest: Arbor, tree: np.ndarray, soma: np.ndarray, *, by_soma: bool) -> np.ndarray:
    """Each node's soma. A tree without one goes to the cell, or the soma, that comes nearest to its root."""
    owner = np.full(len(forest), -1)
    owner[tree[soma >= 0]] = soma[soma >= 0]
    loose = np.flatnonzero((forest.parent == NO_PARENT) & (owner < 0))
    if len(np.unique(soma[soma >= 0])) == 1:
        owner[loose] = soma.max()
    elif len(loose):
        from scipy.spatial import KDTree

        attached = np.flatnonzero(soma >= 0 if by_soma else owner[tree] >= 0)
        _, nearest = KDTree(forest.xyz[attached]).query(forest.xyz[loose])
        owner[loose] = owner[tree[attached[nearest]]]
    return owner[tree]


def _with_stems_joined(arbor: Arbor) -> Arbor:
    """The cell with its outlines as one sphere at their centroid, and every stem attached to it."""
    stems = arbor.keeping(arbor.kind != SOMA) if (arbor.kind != SOMA).any() else None
    xyz, parent, kind, radius = arbor.center[None], np.array([NO_PARENT]), np.array([SOMA]), [arbor.soma_radius]
    if stems is None:
        return Arbor(xyz, parent, kind, np.array(radius), notes=arbor.notes)
    return Arbor(
        np.vstack([xyz, stems.xyz]),
        np.append(parent, stems.parent + 1),
        np.append(kind, stems.kind),
        np.append(radius, stems.radius),
        notes=arbor.notes,
    )


def _noting_detached(arbor: Arbor) -> Arbor:
    detached = np.count_nonzero((arbor.parent == NO_PARENT) & (arbor.kind != SOMA))
    return _noting(arbor, f"Pieces not attached to the soma were counted too: {detached}.") if detached else arbor


def _noting(arbor: Arbor, note: str) -> Arbor:
    return replace(arbor, notes=(*arbor.notes, note))


def _root_of(parent: np.ndarray) -> np.ndarray:
    return sum_to_root(parent, np.where(parent == NO_PARENT, np.arange(len(parent)), 0))
