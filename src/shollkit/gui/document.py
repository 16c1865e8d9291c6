"""The cells of one file or image, with their history of edits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from psygnal import Signal

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.io.swc import write_swc
from shollkit.study.marks import Marks
from shollkit.study.review import ReviewedCell, Verdict, rings_center
from shollkit.tracing.edits import without_cured_flags

# The key under which a tracing layer's metadata holds its Document.
DOCUMENT = "shollkit tracing"
_MOST_UNDOS = 200


@dataclass
class Step:
    """The cells at one point of the history."""

    cells: list[ReviewedCell]
    is_automatic: bool = False  # as the tracer left them, so that nothing is lost with them
    is_on_disk: bool = False

    @cached_property
    def has_depth(self) -> bool:
        return any(cell.arbor.xyz[:, 2].any() for cell in self.cells)


class Document:
    """`save` is called before each change takes effect, so what is on the screen is always what is stored."""

    changed = Signal()

    def __init__(
        self,
        cells: Sequence[ReviewedCell] = (),
        name: str = "cell",
        save: Callable[[list[ReviewedCell]], None] | None = None,
        given_center: tuple[float, ...] | None = None,
        *,
        is_automatic: bool = False,
    ) -> None:
        self.name, self.save, self.given_center = name, save, given_center
        self.now = Step(list(cells), is_automatic, is_on_disk=True)
        self.stem, self.marks = name, Marks()  # the image's name and, in a study, its stored marks
        self.movie = [self]  # the documents of all its frames
        self.time: int | None = None  # which of them this is, from 1
        self.current = 0
        self.past: list[Step] = []
        self.future: list[Step] = []

    @property
    def cells(self) -> list[ReviewedCell]:
        return self.now.cells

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

    @property
    def holds_work(self) -> bool:
        """Whether a person has traced, edited or judged any of it."""
        return not self.now.is_automatic and not all(cell.is_stray for cell in self.cells)

    @property
    def is_unsaved(self) -> bool:
        return self.save is None and self.holds_work and not self.now.is_on_disk

    def write(self, path: Path | str) -> None:
        """As one SWC file, without stray clicks."""
        if not (arbors := [cell.arbor for cell in self.cells if not cell.is_stray]):
            raise InputError("there is no tracing to save yet")
        write_swc(arbors, path)
        self.now.is_on_disk = True

    def as_movie(self, frames: int, own: int) -> list["Document"]:
        """A document for each frame. If there was only this one, it becomes that of the frame at index `own`."""
        if len(self.movie) != frames:
            movie = [self if index == own else Document(name=self.stem) for index in range(frames)]
            for time, frame in enumerate(movie, 1):
                frame.movie, frame.time, frame.name = movie, time, f"{self.stem} t{time}"
        return self.movie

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
                used = {cell.arbor.name for cell in cells.values() if cell}
                cells[index] = ReviewedCell(replace(arbor, name=self._unused_name(used)), edited=True)
            else:
                cells[index] = replace(old, arbor=replace(without_cured_flags(arbor), name=old.arbor.name), edited=True)
        last = cells[list(changes)[-1]]
        kept = [cell for cell in cells.values() if cell is not None]
        self.change(kept, kept.index(last) if last else self.current)

    def judge(self, verdict: Verdict, reason: str = "") -> None:
        cells = self.cells.copy()
        cells[self.current] = replace(cells[self.current], verdict=verdict, reason=reason)
        self.change(cells, self.current)

    def change(self, cells: list[ReviewedCell], current: int = 0, *, is_automatic: bool = False) -> None:
        self._become(Step(cells, is_automatic), current, [*self.past[1 - _MOST_UNDOS :], self.now], [])

    def rescale(self, scaled: Callable[[Arbor], Arbor]) -> None:
        """Put every step of the history on another scale. That is no edit."""
        for step in (*self.past, self.now, *self.future):
            step.cells = [replace(cell, arbor=scaled(cell.arbor)) for cell in step.cells]

    def undo(self) -> None:
        if self.past:
            self._become(self.past[-1], self.current, self.past[:-1], [*self.future, self.now])

    def redo(self) -> None:
        if self.future:
            self._become(self.future[-1], self.current, [*self.past, self.now], self.future[:-1])

    def _become(self, step: Step, current: int, past: list[Step], future: list[Step]) -> None:
        if self.save:
            self.save(step.cells)
        self.now, self.past, self.future = step, past, future
        self.select(max(min(current, len(step.cells) - 1), 0))

    def _unused_name(self, used: set[str]) -> str:
        return (
            next(name for n in count(len(used) + 1) if (name := f"{self.stem}_{n}") not in used) if used else self.stem
        )
