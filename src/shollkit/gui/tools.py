"""What a click on the canvas does to the tracing. Each tool shows what it would do before it does it."""

from collections.abc import Callable

import numpy as np

from shollkit.arbor import NO_PARENT, SOMA, Arbor
from shollkit.errors import InputError
from shollkit.gui import shapes
from shollkit.gui.stage import Stage
from shollkit.tracing import edits
from shollkit.tracing.picking import Sight, Spot, clicked_point, clicked_spot, nearest_spot
from shollkit.tracing.thickness import soma_radius, with_thickness

NOTHING = np.empty((0, 2, 3))
# A new path that stays within this many pixels of the tracing is running along it.
_SAME_NEURITE_PIXELS = 2.0


class Tool:
    """The plain tool selects the cell that is clicked."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.held: Spot | None = None  # the first of two clicks

    def preview(self, sight: Sight) -> np.ndarray:
        return NOTHING

    def click(self, sight: Sight) -> None:
        if (spot := self._spot(sight)) and spot.cell != self.stage.document.current:
            self.stage.document.select(spot.cell)

    def grab(self, sight: Sight) -> bool:
        """Whether a drag from here is the tool's. Otherwise it moves the view."""
        return False

    def drag(self, sight: Sight) -> np.ndarray:
        """What to show meanwhile."""
        return NOTHING

    def release(self) -> None:
        """The drag has ended."""

    def _spot(self, sight: Sight) -> Spot | None:
        return clicked_spot(self.stage.document.arbors, sight)

    def _cell(self, spot: Spot) -> Arbor:
        return self.stage.document.arbors[spot.cell]

    def _node_at(self, spot: Spot) -> tuple[Arbor, int]:
        return edits.split_edge(self._cell(spot), spot.node, spot.share)

    def _path(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Along the neurite where the image shows both ends; else straight."""
        from shollkit.tracing.path import best_path, clearest_point

        image = self.stage.image() if self.stage.image_layer is not None else None
        flat = (1, 1, image is not None and len(image.shape) == 3)
        if image is None or any(clearest_point(image, point[None] * flat) is None for point in (start, end)):
            return np.array([start, end])
        path = best_path(image, start, end, snap_start=False)
        return path if flat[2] else path + np.array([0, 0, start[2]])

    def _edit(self, changes: dict[int, Arbor | None]) -> None:
        document = self.stage.document
        if document.save and changes == dict.fromkeys(range(len(document.cells))):
            raise InputError("that would leave the file no cell; to leave it out, exclude it in the Review dock")
        if changes:
            document.edit(changes)


class AtPoint(Tool):
    """Hands the clicked point of the image to a function."""

    def __init__(self, stage: Stage, act: Callable[[np.ndarray], None]) -> None:
        super().__init__(stage)
        self.act = act

    def click(self, sight: Sight) -> None:
        if (point := clicked_point(self.stage.image(), sight)) is not None:
            self.act(point)


class Ruler(Tool):
    """Hands the distance between two clicks, in pixels, to a function."""

    def __init__(self, stage: Stage, act: Callable[[float], None]) -> None:
        super().__init__(stage)
        self.act = act

    def preview(self, sight: Sight) -> np.ndarray:
        return NOTHING if self.held is None else np.array([[self.held.xyz, sight.level_with(self.held.xyz)]])

    def click(self, sight: Sight) -> None:
        if self.held is None:
            self.held = Spot(0, 0, 0.0, sight.origin, 0.0)
        elif pixels := float(np.linalg.norm((sight.across(self.held.xyz) / self.stage.placement.scale[::-1])[:2])):
            self.act(pixels)


class Draw(Tool):
    def preview(self, sight: Sight) -> np.ndarray:
        if self.held is None and (spot := self._spot(sight)):
            return shapes.circles(spot.xyz, [sight.reach / 2])[0]
        start = self._start(sight)
        if start is None or (path := self._path_to(start, sight)) is None:
            return NOTHING
        grown = self._grown(start, path)
        return shapes.edge_segments(grown, self._added(start, grown, path))

    def click(self, sight: Sight) -> None:
        start = self._start(sight)
        if start is None:
            if (point := clicked_point(self.stage.image(), sight)) is not None:
                start_cell(self.stage, point)
                self._hold_last_node()
        elif self.held is None and start.miss <= sight.reach:
            self.held = start
        elif (path := self._path_to(start, sight)) is not None:
            grown = self._grown(start, path)
            if grown is not self._cell(start):
                if self.stage.image_layer is not None:
                    grown = with_thickness(self.stage.image(), grown, self._added(start, grown, path))
                self._edit({start.cell: grown})
                self._hold_last_node()

    def _start(self, sight: Sight) -> Spot | None:
        """The last click, or else the tracing's nearest point."""
        cells = self.stage.document.arbors
        return self.held or nearest_spot(cells, sight) or nearest_spot(cells, Sight(sight.origin, sight.direction, 0))

    def _path_to(self, start: Spot, sight: Sight) -> np.ndarray | None:
        has_image = self.stage.image_layer is not None
        end = clicked_point(self.stage.image(), sight) if has_image else sight.level_with(start.xyz)
        return None if end is None else self._path(start.xyz, end)

    def _grown(self, start: Spot, path: np.ndarray) -> Arbor:
        pixel = self.stage.placement.scale[::-1] if self.stage.image_layer is not None else 1e-6
        return edits.add_untraced(self._cell(start), path, _SAME_NEURITE_PIXELS * pixel)

    def _added(self, start: Spot, grown: Arbor, path: np.ndarray) -> np.ndarray:
        """The new nodes: not the cable that the path runs along, nor the node that is made for its fork."""
        last = np.arange(len(self._cell(start)), len(grown))
        return last[(grown.xyz[last] == path[last - len(grown)]).all(axis=1)]

    def _hold_last_node(self) -> None:
        document = self.stage.document
        cell = document.arbors[document.current]
        self.held = Spot(document.current, len(cell) - 1, 1.0, cell.xyz[-1], 0.0)


class OnBranch(Tool):
    """Applies an edit to the clicked branch: all of it from its fork, or only the part beyond the click."""

    def __init__(self, stage: Stage, edit: Callable[[Arbor, int], Arbor | None], *, whole: bool) -> None:
        super().__init__(stage)
        self.edit, self.whole = edit, whole

    def preview(self, sight: Sight) -> np.ndarray:
        spot = self._spot(sight)
        return NOTHING if spot is None else _branch_segments(*self._branch(spot))

    def click(self, sight: Sight) -> None:
        if spot := self._spot(sight):
            self._edit({spot.cell: self.edit(*self._branch(spot))})

    def _branch(self, spot: Spot) -> tuple[Arbor, int]:
        cell = self._cell(spot)
        if cell.kind[spot.node] == SOMA:
            return cell, spot.node
        if self.whole:
            return cell, edits.branch_start(cell, spot.node)
        split, _ = self._node_at(spot)
        return split, spot.node + len(split) - len(cell)


class Reroot(Tool):
    def preview(self, sight: Sight) -> np.ndarray:
        spot = self._spot(sight)
        return NOTHING if spot is None else shapes.circles(spot.xyz, [sight.reach])[0]

    def click(self, sight: Sight) -> None:
        if spot := self._spot(sight):
            self._edit({spot.cell: edits.reroot(*self._node_at(spot))})


class Move(Tool):
    """The first click takes a branch, and the second gives it to another cell."""

    def preview(self, sight: Sight) -> np.ndarray:
        taken, target = self.held or self._spot(sight), self._spot(sight) if self.held else None
        if taken is None:
            return NOTHING
        branch = _branch_segments(self._cell(taken), self._first_node(taken))
        return np.concatenate([branch, shapes.circles(target.xyz, [sight.reach / 2])[0]]) if target else branch

    def click(self, sight: Sight) -> None:
        taken, spot = self.held, self._spot(sight)
        if taken is None or spot is None:
            self.held = taken or spot
        else:
            self.held = None
            self._edit(self._attached(taken, spot))

    def _first_node(self, spot: Spot) -> int:
        return edits.branch_start(self._cell(spot), spot.node)

    def _attached(self, taken: Spot, target: Spot) -> dict[int, Arbor | None]:
        if taken.cell == target.cell:
            raise InputError("the branch belongs to that cell already; to attach it elsewhere, cut it and join it")
        left, grown = edits.move_branch(self._cell(taken), self._first_node(taken), *self._node_at(target))
        return {taken.cell: left, target.cell: grown}


class Join(Move):
    """The first click takes a loose piece or a whole cell, and the second attaches it."""

    def _first_node(self, spot: Spot) -> int:
        return edits.root_of(self._cell(spot), spot.node)

    def _attached(self, taken: Spot, target: Spot) -> dict[int, Arbor | None]:
        if taken.cell != target.cell:
            return super()._attached(taken, target)
        cell = self._cell(taken)
        if self._first_node(taken) == 0:  # the two clicks came the other way round
            taken, target = target, taken
        # The loose end that is nearest the target, so that the bridge does not run along the piece itself.
        piece = np.flatnonzero(edits.branch(cell, self._first_node(taken)))
        node = int(piece[np.linalg.norm(cell.xyz[piece] - target.xyz, axis=1).argmin()])
        split, onto = self._node_at(target)
        node += (len(split) - len(cell)) * (node >= target.node)
        return {taken.cell: edits.join(split, node, onto, via=self._path(target.xyz, split.xyz[node])[1:-1])}


def start_cell(stage: Stage, point: np.ndarray) -> None:
    """It takes the place of a click that nothing was drawn from."""
    cell = edits.new_cell(point, frame=stage.frame(), radius=soma_radius(stage.image(), point))
    stage.document.edit({[*(old.is_stray for old in stage.document.cells), True].index(True): cell})


def _branch_segments(cell: Arbor, node: int) -> np.ndarray:
    return shapes.edge_segments(cell, np.flatnonzero(edits.branch(cell, node) & (cell.parent != NO_PARENT)))
