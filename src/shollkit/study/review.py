"""A person's edits and verdicts, kept in the study's review/ folder as one JSON document per row of the sheet.

A verdict is about the tracing that was on the screen. So the review of an image holds its tracings, and new
tracing settings leave them alone. It belongs to the file's content, the plane that was read and the cell that was
picked, however these are named or spelt.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, Literal, get_args

import numpy as np

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.io.atomic import write_atomically
from shollkit.io.reconstructions import parse_swc
from shollkit.io.study_files import REVIEW_FOLDER
from shollkit.io.swc import swc_text
from shollkit.settings.reading import Reading
from shollkit.study.review_files import first_format_name, review_path
from shollkit.study.source import Source

FORMAT = 2
REPLACED_FOLDER = "replaced"
# In µm. A centre this near a soma is on it, however small the soma is drawn.
_ON_SOMA = 3.0

Verdict = Literal["unreviewed", "accepted", "excluded"]


@dataclass(frozen=True)
class ReviewedCell:
    arbor: Arbor
    verdict: Verdict = "unreviewed"
    reason: str = ""  # why it is excluded
    edited: bool = False
    center: tuple[float, ...] | None = None  # the sheet's centre as it was reviewed, on the present scale

    @property
    def is_stray(self) -> bool:
        """A click with nothing drawn from it. A cell that truly has no neurites counts once it is accepted."""
        is_mark = self.edited or not self.arbor.soma_radius
        return is_mark and not len(self.arbor.edges) and self.verdict == "unreviewed"


@dataclass(frozen=True)
class Review:
    cells: list[ReviewedCell]
    applied: list[Path]  # the documents that they come from
    absorbed: list[Path] = field(default_factory=list)  # those that hold no other cell, and that saving replaces


def rings_center(cells: Sequence[ReviewedCell], given: tuple[float, ...] | None) -> tuple[float, ...] | None:
    """Where the rings lie in place of the soma, if anywhere. Whoever edits a cell sees them on the soma they chose."""
    return cells[0].center or given if given and len(cells) == 1 and not cells[0].edited else None


def is_on_soma(arbor: Arbor, point: Sequence[float] | np.ndarray) -> bool:
    return bool(np.linalg.norm(arbor.center[: len(point)] - point) <= max(arbor.soma_radius, _ON_SOMA))


def save_review(
    study_folder: Path,
    source: Source,
    cells: list[ReviewedCell],
    digest: str | None = None,
    replaces: Sequence[Path] = (),
) -> Path:
    """Store all the cells of one row, and put away the documents that this `replaces`. No cells means no review."""
    if len({cell.arbor.name for cell in cells}) < len(cells):
        raise InputError("two cells of one file have the same name")
    digest = digest or source.digest()
    path, holds_tracings = review_path(study_folder, source, digest), source.is_image or any(c.edited for c in cells)
    document = {
        "format": FORMAT,
        "file": source.file,
        "sha256": digest,
        "reading": asdict(source.reading),
        "center": source.center,
        "holds_tracings": holds_tracings,
        "cells": [
            {"name": cell.arbor.name, "verdict": cell.verdict, "reason": cell.reason, "edited": cell.edited}
            | {"center": cell.center}
            | ({"swc": swc_text(cell.arbor)} if holds_tracings else {})
            for cell in cells
        ],
    }
    if cells:
        write_atomically(path, json.dumps(document, indent=1))
    for old in {*replaces, path} - ({path} if cells else set()):
        put_away(old)
    return path


def load_review(
    source: Source,
    paths: Sequence[Path],
    spacing: Callable[[], Sequence[float]],
    unreviewed: Callable[[], list[ReviewedCell]],
) -> Review | None:
    """A row's cells as they were last saved, from the documents about its content. None if nobody has reviewed it.

    `spacing` gives an image's present pixel size along x, y(, z), and `unreviewed` the cells as read or traced.
    """
    documents = [document for path in paths if (document := _Document(path, source, spacing)).is_of_same_plane()]
    exact = next((document for document in documents if document.has_center(source.center)), None)
    if source.center is not None:
        return Review(exact.cells(), [exact.path], [exact.path]) if exact else _picked(documents, source)

    # The row takes every cell, and some may have been reviewed while a centre picked them.
    picked = [document for document in documents if not document.has_center(None)]
    if not (used := [document.path for document in (exact, *picked) if document]):
        return None
    cells = exact.cells() if exact else unreviewed()
    for cell in (cell for document in picked for cell in document.cells()):
        cells = _with_cell(cells, replace(cell, center=None), source.stem)
    return Review(cells, used, used)


def _picked(documents: list["_Document"], source: Source) -> Review | None:
    """The reviewed cell whose soma holds the row's centre. A review of that cell alone is the later one."""
    assert source.center is not None
    for document in sorted(documents, key=lambda document: document.has_center(None)):
        cells = document.cells()
        for cell in cells:
            was_there = cell.center is not None and np.allclose(cell.center[:2], source.center[:2], atol=_ON_SOMA)
            if was_there or is_on_soma(cell.arbor, source.center):
                arbor = replace(cell.arbor, name=source.stem) if source.is_image else cell.arbor
                return Review(
                    [replace(cell, arbor=arbor, center=None)], [document.path], [document.path][: len(cells) == 1]
                )
    return None


def with_missing_cells(cells: list[ReviewedCell], found: Sequence[Arbor], stem: str) -> list[ReviewedCell]:
    """The cells as they are, and after them those of `found` that have another soma."""
    for arbor in found:
        if not any(_share_a_soma(cell.arbor, arbor) for cell in cells):
            cells = _with_cell(cells, ReviewedCell(arbor, edited=True), stem)
    return cells


def _share_a_soma(one: Arbor, other: Arbor) -> bool:
    axes = 3 if one.frame and other.frame else 2  # a tracing from elsewhere may have another origin in z
    return is_on_soma(one, other.center[:axes]) or is_on_soma(other, one.center[:axes])


def _with_cell(cells: list[ReviewedCell], new: ReviewedCell, stem: str) -> list[ReviewedCell]:
    """In place of the cell with that soma, or else as one more."""
    for index, old in enumerate(cells):
        if _share_a_soma(old.arbor, new.arbor):
            return [*cells[:index], replace(new, arbor=replace(new.arbor, name=old.arbor.name)), *cells[index + 1 :]]
    used = {cell.arbor.name for cell in cells}
    name = next(name for n in count(len(cells) + 1) if (name := f"{stem}_{n}") not in used)
    return [*cells, replace(new, arbor=replace(new.arbor, name=name))]


def put_away(path: Path) -> None:
    """Stop a review from applying, and keep it."""
    folder = path.parent / REPLACED_FOLDER
    if path.exists():
        folder.mkdir(exist_ok=True)
        path.replace(next(new for n in count(1) if not (new := folder / f"{path.stem}.{n}.json").exists()))


class _Document:
    """One stored review, as it bears on a row of today's sheet."""

    def __init__(self, path: Path, source: Source, spacing: Callable[[], Sequence[float]]) -> None:
        self.path, self.source, self.spacing = path, source, spacing
        self.name = f"{REVIEW_FOLDER}/{path.name}"
        with self._reporting_damage():
            self.content: dict[str, Any] = json.loads(path.read_bytes())
            if self.content["format"] > FORMAT:
                raise InputError(f"its review, {self.name}, was written by a later shollkit; upgrade to open it")
            settings: dict[str, Any] = {key: _frozen(value) for key, value in self.content["reading"].items()}
            self.reading = Reading(**settings)

    def is_of_same_plane(self) -> bool:
        return self.source.reads_same_plane(self.reading)

    def has_center(self, center: tuple[float, ...] | None) -> bool:
        """Whether the sheet gave this very centre when the review was made."""
        with self._reporting_damage():
            if "center" in self.content:
                return bool(_frozen(self.content["center"]) == center)
            return self.path.name.startswith(first_format_name(self.content["file"], center, self.reading)[:-5])

    def cells(self) -> list[ReviewedCell]:
        with self._reporting_damage():
            entries = self.content["cells"]
            if self.content["holds_tracings"]:
                arbors = [replace(parse_swc(entry["swc"], "")[0], name=self._renamed(entry)) for entry in entries]
                factor = self._recalibration(arbors)
                arbors = [arbor.scaled(factor) for arbor in arbors]
            else:
                factor = self._recalibration([])
                arbors, entries = self._as_read(entries)
            if not entries or not {entry["verdict"] for entry in entries} <= set(get_args(Verdict)):
                raise KeyError("verdict")
            return [
                ReviewedCell(arbor, entry["verdict"], entry["reason"], entry["edited"], self._center(entry, factor))
                for arbor, entry in zip(arbors, entries, strict=True)
            ]

    def _center(self, entry: dict[str, Any], factor: np.ndarray) -> tuple[float, ...] | None:
        given = self.source.center if self.has_center(self.source.center) else self.content.get("center")
        center = entry.get("center") or given
        return center and tuple((factor[: len(center)] * center).tolist())

    def _renamed(self, entry: dict[str, Any]) -> str:
        """Cells are named after their file."""
        old = self.source.stem_under(PurePosixPath(self.content["file"]).name)
        name = str(entry["name"])
        return self.source.stem + name.removeprefix(old) if name.startswith(old) else name

    def _as_read(self, entries: list[dict[str, Any]]) -> tuple[list[Arbor], list[dict[str, Any]]]:
        """The cells of a reconstruction that has only verdicts, and the entry of each."""
        as_read = {arbor.name: arbor for arbor in replace(self.source, center=None).cells()}
        names = [self._renamed(entry) for entry in entries]
        if as_read.keys() == set(names) or (as_read.keys() > set(names) and not self.has_center(None)):
            return [as_read[name] for name in names], entries
        if len({entry["verdict"] for entry in entries}) == 1 and self.has_center(None):
            return list(as_read.values()), entries[:1] * len(as_read)
        raise InputError(f"it now reads as other cells than were reviewed; delete {self.name}, and review it again")

    def _recalibration(self, stored: list[Arbor]) -> np.ndarray:
        """How much longer x, y and z have become since the review, through a corrected pixel size or scale."""
        source, then = self.source, self.reading
        then = replace(source.reading, pixel_size=then.pixel_size, scale=then.scale, shrinkage=then.shrinkage)
        if source.is_image and (frame := next((arbor.frame for arbor in stored if arbor.frame), None)):
            before, now = _along_xyz(frame.pixel_size), _along_xyz(self.spacing())
        elif then == source.reading:
            return np.ones(3)
        else:
            before, now = _ruler(replace(source, reading=then)), _ruler(source)
        return np.divide(now, before, out=np.ones(3), where=(before > 0) & (now > 0))

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError(f"its review, {self.name}, is damaged; restore it from a backup, or delete it") from None


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _along_xyz(sizes: Sequence[float]) -> np.ndarray:
    return np.array([*sizes, 0][:3])


def _ruler(source: Source) -> np.ndarray:
    """Three lengths, along x, y and z, that change with the calibration and with nothing else."""
    if source.is_image:
        return _along_xyz(source.image().spacing()[::-1])
    return np.abs(np.vstack([arbor.xyz for arbor in replace(source, center=None).cells()])).max(axis=0)
