"""The counted edges of a cell as stems, branches, forks and tips."""

from functools import cached_property

import numpy as np

from shollkit.arbor import NO_PARENT, SOMA, sum_to_root
from shollkit.measure.spheres import CenteredCell


class Branches:
    """A branch is an unbranched run of edges, from the soma or a fork to the next fork or a tip.

    Arrays named `edge_...` have an entry per counted edge; the others, unless they hold nodes, one per branch.
    """

    def __init__(self, cell: CenteredCell) -> None:
        self.cell = cell
        arbor, child, parent = cell.arbor, cell.child, cell.parent
        soma = arbor.kind == SOMA
        children = np.bincount(parent, minlength=len(arbor))
        edge_into = np.full(len(arbor), NO_PARENT)
        edge_into[child] = np.arange(len(child))
        edge_into[soma] = NO_PARENT

        self.edge_kind = arbor.edge_neurite[cell.counted[arbor.edges]]
        self.fork_nodes = child[(children[child] > 1) & ~soma[child]]
        self.tip_nodes = child[(children[child] == 0) & ~soma[child]]

        edge_before = edge_into[parent]
        edge_starts = (edge_before == NO_PARENT) | (children[parent] > 1)
        self.first_edge = np.flatnonzero(edge_starts)
        # Only a branch's first edge carries its number, so the sum back along the run hands it to the rest.
        numbers = np.where(edge_starts, edge_starts.cumsum() - 1, 0)
        self.edge_branch = sum_to_root(np.where(edge_starts, NO_PARENT, edge_before), numbers)
        before = edge_before[self.first_edge]
        self.parent = np.where(before == NO_PARENT, NO_PARENT, self.edge_branch[before])
        self.order = sum_to_root(self.parent, np.ones(len(self.parent), np.intp))

        self.start_node = parent[self.first_edge]
        self.end_node = np.zeros(len(self), np.intp)
        np.maximum.at(self.end_node, self.edge_branch, child)
        self.length = np.bincount(self.edge_branch, cell.lengths, len(self))

    def __len__(self) -> int:
        return len(self.first_edge)

    @cached_property
    def is_stem(self) -> np.ndarray:
        """Whether each branch begins a neurite. A piece that is not attached to the cell has no stem."""
        arbor = self.cell.arbor
        soma = arbor.kind == SOMA
        if not soma.any():
            soma[0] = True
        attached = soma[self.start_node] | (arbor.parent[self.start_node] != NO_PARENT)
        return (self.parent == NO_PARENT) & attached

    def strahler_order(self) -> int:
        """The highest Strahler order: tips are 1, and a branch is one above its daughters if the top two are equal."""
        highest, ties = [0] * (len(self) + 1), [0] * (len(self) + 1)  # the last slot stands for NO_PARENT
        for branch, parent in reversed(list(enumerate(self.parent.tolist()))):
            order = max(1, highest[branch] + (ties[branch] > 1))
            if order > highest[parent]:
                highest[parent], ties[parent] = order, 1
            elif order == highest[parent]:
                ties[parent] += 1
        return highest[NO_PARENT]

    def tortuosity(self) -> float:
        """The mean over branches of the length divided by the straight distance between the ends."""
        chord = np.linalg.norm(self.cell.offset[self.end_node] - self.cell.offset[self.start_node], axis=1)
        apart = chord > 1e-9 * self.length
        return float((self.length[apart] / chord[apart]).mean()) if apart.any() else np.nan
