"""Cells that a study holds twice: a copied file, two centres on one soma, or one cell kept in two formats.

Each is counted once. If its rows give it to different animals or groups, only the user can say which is right.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import PurePosixPath

import numpy as np

from shollkit.errors import InputError
from shollkit.io.columns import matching_columns
from shollkit.io.study_files import SHEET_NAME
from shollkit.study.gathering import StudyCell
from shollkit.study.study import Study

# In µm. Exports round positions to 0.01; tracing one image twice moves a tip by a pixel or two.
_ROUNDING, _SAME_TIP = 0.03, 1.5
# Fewer different distances than this can agree by chance, or by a symmetry.
_FEWEST_TELLING_TIPS = 6
# Formats differ in how they join the stems to the soma.
_SAME_LENGTH = 0.05

Pair = tuple[StudyCell, StudyCell]


def without_copies(study: Study, cells: list[StudyCell], digests: dict[int, str]) -> list[StudyCell]:
    """The same cells, with all but one of each set of copies left out. `digests` are those of each row's file."""
    counted = sorted((cell for cell in cells if cell.scored.measures), key=lambda cell: _precedence(study, cell))
    originals: dict[int, StudyCell] = {}
    for find in (_of_same_content, _of_same_shape, _of_same_name):
        for original, copy in find(study, [cell for cell in counted if id(cell) not in originals], digests):
            if id(copy) not in originals:
                _require_same_labels(study, original, copy)
                originals[id(copy)] = original
    return [_left_out(study, cell, originals[id(cell)]) if id(cell) in originals else cell for cell in cells]


def _precedence(study: Study, cell: StudyCell) -> tuple[bool, ...]:
    """What a person has edited, checked or traced is the one to keep."""
    return not cell.scored.edited, cell.scored.verdict != "accepted", study.sources[cell.row].is_image


def _of_same_content(study: Study, cells: list[StudyCell], digests: dict[int, str]) -> Iterator[Pair]:
    """Rows that read the same bytes and plane, and pick the same cell in them."""
    planes: dict[object, dict[int, list[StudyCell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        reading = study.sources[cell.row].reading
        plane = (reading.series, reading.channel) if study.sources[cell.row].is_image else ()
        planes[digests[cell.row], reading.time, plane][cell.row].append(cell)
    for rows in planes.values():
        for one, other in combinations(rows, 2):
            if study.sources[one].center is None and study.sources[other].center is None:
                yield from ((rows[one][min(index, len(rows[one]) - 1)], copy) for index, copy in enumerate(rows[other]))
            else:
                yield from ((a, b) for a in rows[one] for b in rows[other] if _is_in_same_place(a, b))


def _is_in_same_place(one: StudyCell, other: StudyCell) -> bool:
    """On one soma, or with mostly the same tips."""
    a, b = one.scored.landmarks, other.scored.landmarks
    apart = sum((p - q) ** 2 for p, q in zip(a.soma, b.soma, strict=True)) ** 0.5
    if apart <= max(a.soma_radius, b.soma_radius, _SAME_TIP):
        return True
    if apart > 2 * (a.soma_radius + b.soma_radius) or not a.tips or not b.tips:
        return False
    distances = np.linalg.norm(np.array(a.tips)[:, None] - np.array(b.tips), axis=2)
    return bool((distances.min(axis=1) <= _SAME_TIP).mean() > 0.5)


def _of_same_shape(study: Study, cells: list[StudyCell], _: dict[int, str]) -> Iterator[Pair]:
    """Cells whose tips lie alike."""
    shapes = defaultdict(list)
    for rank, cell in enumerate(cells):
        marks = cell.scored.landmarks
        if np.count_nonzero(np.diff(marks.spread) > 2 * _ROUNDING) + 1 >= _FEWEST_TELLING_TIPS:
            shapes[marks.total_tips].append((marks.spread[-1], rank))
    for alike in map(sorted, shapes.values()):
        for place, (farthest, rank) in enumerate(alike):
            for later in range(place + 1, len(alike)):
                if alike[later][0] - farthest > _ROUNDING:
                    break
                one, other = (cells[index] for index in sorted((rank, alike[later][1])))
                if one.row != other.row and _is_same_shape(study, one, other):
                    yield one, other


def _is_same_shape(study: Study, one: StudyCell, other: StudyCell) -> bool:
    a, b = study.sources[one.row], study.sources[other.row]
    ours, theirs = one.scored.landmarks, other.scored.landmarks
    if a.path == b.path and (a.reading.time or 1) != (b.reading.time or 1):
        return False  # a cell may stand still from one time point to the next
    is_converted = a.path.suffix.lower() != b.path.suffix.lower()  # which may have moved or turned it
    is_in_place = np.allclose(np.sort(ours.tips, axis=0), np.sort(theirs.tips, axis=0), rtol=0, atol=0.2)
    return (is_converted or is_in_place) and np.allclose(ours.spread, theirs.spread, rtol=0, atol=_ROUNDING)


def _of_same_name(study: Study, cells: list[StudyCell], _: dict[int, str]) -> Iterator[Pair]:
    """Files in one folder whose names differ in nothing but the format, unless the sheet names them apart."""
    given = study.sheet["cell"].tolist() if "cell" in study.sheet else [""] * len(study.sheet)
    names: dict[object, dict[str, list[StudyCell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        source = study.sources[cell.row]
        names[PurePosixPath(source.file).parent, source.stem, given[cell.row]][source.file].append(cell)
    for first, *others in (list(files.values()) for files in names.values() if len(files) > 1):
        for other in others:
            a, b = study.sources[first[0].row], study.sources[other[0].row]
            if a.is_image == b.is_image and abs(_length(first) - _length(other)) > _SAME_LENGTH * _length(first):
                raise InputError(
                    f"{a.file} and {b.file} look like one cell in two formats, but their tracings differ. In "
                    f"{SHEET_NAME}, exclude one; or, if they are two cells, name each in a column 'cell'"
                )
            yield from ((first[0], copy) for copy in other)


def _length(cells: list[StudyCell]) -> float:
    return sum(cell.scored.measures.metrics["total_length"] for cell in cells if cell.scored.measures)


def _require_same_labels(study: Study, original: StudyCell, copy: StudyCell) -> None:
    design, sheet = study.settings.design, study.sheet
    names = (*design.factors, *design.animal) if design.factors else ()
    for column in (column for name in names for column in matching_columns(sheet.columns, name)):
        one, other = (sheet[column].iloc[cell.row] for cell in (original, copy))
        if one != other:
            raise InputError(
                f"{_shown(study, original)} and {_shown(study, copy)} are the same cell, but its {column} is "
                f"'{one}' in one row of {SHEET_NAME} and '{other}' in the other; exclude the row that is wrong"
            )


def _left_out(study: Study, copy: StudyCell, original: StudyCell) -> StudyCell:
    reason = f"the same cell as {_shown(study, original)}"
    return replace(copy, scored=replace(copy.scored, measures=None, left_out=reason))


def _shown(study: Study, cell: StudyCell) -> str:
    source = study.sources[cell.row]
    return source.file + (f" at {', '.join(f'{at:g}' for at in source.center)}" if source.center else "")
