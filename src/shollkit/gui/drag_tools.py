"""The tools that are dragged rather than clicked: the lasso, and moving a node."""

from dataclasses import replace

import numpy as np

from shollkit.arbor import NO_PARENT, SOMA, Arbor
from shollkit.errors import InputError
from shollkit.gui import shapes
from shollkit.gui.stage import Stage
from shollkit.gui.tools import NOTHING, Tool
from shollkit.tracing import edits
from shollkit.tracing.picking import Sight, enclosed


class Lasso(Tool):
    """Deletes the branches that it surrounds, or gives them to the selected cell."""

    def __init__(self, stage: Stage, *, gives: bool) -> None:
        super().__init__(stage)
        self.gives, self._loop = gives, list[Sight]()

    def grab(self, sight: Sight) -> bool:
        self._loop = [sight]
        return True

    def drag(self, sight: Sight) -> np.ndarray:
        self._loop.append(sight)
        level = np.zeros(3) if (cell := self.stage.document.cell) is None else cell.arbor.center
        corners = [each.origin if np.isfinite(each.depth) else each.level_with(level) for each in self._loop]
        return shapes.path_segments(np.array([*corners, corners[0]]))

    def release(self) -> None:
        document = self.stage.document
        inside = {index: enclosed(cell.xyz, self._loop) for index, cell in enumerate(document.arbors)}
        inside = {index: nodes for index, nodes in inside.items() if nodes.any()}
        if not self.gives:
            self._edit(
                {index: edits.keeping_attached(document.arbors[index], ~nodes) for index, nodes in inside.items()}
            )
        elif inside.keys() - {document.current}:
            self._give([index for index in inside if index != document.current])
        elif inside:
            raise InputError(
                "these branches belong to the selected cell already; first click the cell that is to get them"
            )

    def _give(self, sources: list[int]) -> None:
        document, changes = self.stage.document, dict[int, Arbor | None]()
        target = document.arbors[document.current]
        for index in sources:
            source: Arbor | None = document.arbors[index]
            while source is not None and (inside := enclosed(source.xyz, self._loop)).any():
                node = int(inside.argmax())  # parents come first, so this begins a branch
                source, target = edits.move_branch(source, node, target, _nearest_node(target, source, node))
            changes[index] = source
        self._edit(changes | {document.current: target})


def _nearest_node(target: Arbor, source: Arbor, node: int) -> int:
    """The node of `target` that comes closest to a branch of `source`."""
    from scipy.spatial import KDTree

    return int(KDTree(source.xyz[edits.branch(source, node)]).query(target.xyz)[0].argmin())


class DragNode(Tool):
    """Moves a node across the line of sight. A soma moves whole."""

    _taken: tuple[int, int] | None = None
    _moved: Arbor | None = None

    def preview(self, sight: Sight) -> np.ndarray:
        found = self._node_in(sight)
        if found is None:
            return NOTHING
        return shapes.circles(self.stage.document.arbors[found[0]].xyz[found[1]], [sight.reach / 2])[0]

    def grab(self, sight: Sight) -> bool:
        self._taken, self._moved = self._node_in(sight), None
        return self._taken is not None

    def drag(self, sight: Sight) -> np.ndarray:
        assert self._taken is not None
        index, node = self._taken
        cell = self.stage.document.arbors[index]
        if cell.kind[node] == SOMA:
            moved = edits.move_soma(cell, sight.level_with(cell.center))
        else:
            moved = replace(
                cell, xyz=np.where((np.arange(len(cell)) == node)[:, None], sight.level_with(cell.xyz[node]), cell.xyz)
            )
        self._moved = moved
        shifted = (moved.xyz != cell.xyz).any(axis=1)
        return shapes.edge_segments(
            moved, np.flatnonzero((shifted | shifted[cell.parent]) & (cell.parent != NO_PARENT))
        )

    def release(self) -> None:
        if self._taken is not None and self._moved is not None:
            self._edit({self._taken[0]: self._moved})

    def _node_in(self, sight: Sight) -> tuple[int, int] | None:
        """The cell and the node under the mouse: the nearer end of the edge that is there."""
        if (spot := self._spot(sight)) is None:
            return None
        cell = self._cell(spot)
        node = spot.node if spot.share >= 0.5 or cell.parent[spot.node] == NO_PARENT else int(cell.parent[spot.node])
        return (spot.cell, node) if sight.hits(cell.xyz[node], cell.soma_radius * (cell.kind[node] == SOMA)) else None
