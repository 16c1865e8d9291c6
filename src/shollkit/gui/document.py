"""The cells of one file or image, with their history of edits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

from psygnal import Signal

from shollkit.arbor import Arbor
from shollkit.study.review import ReviewedCell, Verdict, rings_center

# The key under which a tracing layer's metadata holds its Document.
DOCUMENT = "shollkit tracing"
_MOST_UNDOS = 200


class Document:
    """`save` is called before each change takes effect, so what is on the screen is always what is stored."""

    changed = Signal()

    def __init__(
        self,
        cells: Sequence[ReviewedCell] = (),
        name: str = "cell",
        save: Callable[[list[ReviewedCell]], None] | None = None,
        given_center: tuple[float, ...] | None = None,
    ) -> None:
        self.cells, self.name, self.save, self.given_center = list(cells), name, save, given_center
        self.current = 0
        self.past: list[list[ReviewedCell]] = []
        self.future: list[list[ReviewedCell]] = []

    @property
    def arbors(self) -> list[Arbor]:
        return [cell.arbor for cell in self.cells]

    @property
    def cell(self) -> ReviewedCell | None:
        """The cell that is being looked at."""
        return self.cells[self.current] if self.cells else None

    @property
    def center(self) -> tuple[float, ...] | None:
        """The centre that a run gives the rings in place of the soma, if any."""
        return rings_center(self.cells, self.given_center)

    def select(self, index: int) -> None:
        self.current = index
        self.changed.emit()

    def edit(self, changes: dict[int, Arbor | None]) -> None:
        """Replace cells by index, as one step of the history. None removes a cell; the next index adds one."""
        cells: dict[int, ReviewedCell | None] = dict(enumerate(self.cells))
        for index, arbor in changes.items():
            old = cells.get(index)
            if arbor is None:
                cells[index] = None
            elif old is None:
                cells[index] = ReviewedCell(replace(arbor, name=self._unused_name()), edited=True)
            else:
                cells[index] = replace(old, arbor=replace(arbor, name=old.arbor.name), edited=True)
        last = cells[list(changes)[-1]]
        kept = [cell for cell in cells.values() if cell is not None]
        self.change(kept, kept.index(last) if last else self.current)

    def judge(self, verdict: Verdict, reason: str = "") -> None:
        cells = self.cells.copy()
        cells[self.current] = replace(cells[self.current], verdict=verdict, reason=reason)
        self.change(cells, self.current)

    def change(self, cells: list[ReviewedCell], current: int = 0) -> None:
        self._become(cells, current, [*self.past[1 - _MOST_UNDOS :], self.cells], [])

    def undo(self) -> None:
        if self.past:
            self._become(self.past[-1], self.current, self.past[:-1], [*self.future, self.cells])

    def redo(self) -> None:
        if self.future:
            self._become(self.future[-1], self.current, [*self.past, self.cells], self.future[:-1])

    def _become(
        self, cells: list[ReviewedCell], current: int, past: list[list[ReviewedCell]], future: list[list[ReviewedCell]]
    ) -> None:
        if self.save:
            self.save(cells)
        self.cells, self.past, self.future = cells, past, future
        self.select(max(min(current, len(cells) - 1), 0))

    def _unused_name(self) -> str:
        used = {cell.arbor.name for cell in self.cells}
        return (
            next(name for n in count(len(used) + 1) if (name := f"{self.name}_{n}") not in used) if used else self.name
        )
