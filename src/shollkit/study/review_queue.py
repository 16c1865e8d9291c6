"""The order in which a study's cells are reviewed: the most doubtful first, and in no way by group."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np

from shollkit.errors import Progress
from shollkit.study.file_work import FileWork
from shollkit.study.gathering import StudyCell
from shollkit.study.review import ReviewedCell, Verdict
from shollkit.study.review_files import ReviewFiles
from shollkit.study.scoring import file_task
from shollkit.study.study import Study

# A cell's length is a doubt when its logarithm lies this many robust standard deviations from the median.
_ODD = 3.0
REASONS = ("cannot be traced well", "overlaps another cell", "cut off", "weak or out of focus", "wrong kind of cell")


@dataclass(eq=False)
class Entry:
    row: int  # of the sample sheet
    name: str | None  # None for a file that gave no cell
    verdict: Verdict = "unreviewed"
    doubt: str = ""  # beside the tracing's own flags; it may name the file
    quality: float | None = None
    flags: tuple[str, ...] = ()
    length: float = np.nan  # µm


class ReviewQueue:
    """Cells that have a verdict come last. Files that gave no cell come first, to be traced by hand or excluded."""

    def __init__(self, study: Study, cells: Sequence[StudyCell], failures: dict[int, str] | None = None) -> None:
        self.study = study
        ranked = [((False, -1.0, 0.0), Entry(row, None, doubt=why)) for row, why in (failures or {}).items()]
        for cell, oddness in zip(cells, _oddness(cells), strict=True):
            scored, is_odd = cell.scored, abs(oddness) > _ODD
            doubt = f"much {'longer' if oddness > 0 else 'shorter'} than the other cells" if is_odd else ""
            quality = 1.0 if scored.quality is None else scored.quality
            # Ordinary lengths must not set the order: they differ by group, so the order would give it away.
            rank = (scored.verdict != "unreviewed", quality, -abs(oddness) * is_odd)
            ranked.append(
                (rank, Entry(cell.row, scored.name, scored.verdict, doubt, scored.quality, scored.flags, _length(cell)))
            )
        self.entries = [entry for _, entry in sorted(ranked, key=lambda pair: (pair[0], self._shuffled(pair[1])))]

    def tally(self) -> Counter[Verdict]:
        return Counter(entry.verdict for entry in self.entries)

    def next_unreviewed(self, position: int) -> int | None:
        """The first cell after `position` with no verdict, going round to the start."""
        order = (*range(position + 1, len(self.entries)), *range(position))
        return next((index for index in order if self.entries[index].verdict == "unreviewed"), None)

    def update(self, position: int, cells: Sequence[ReviewedCell], current: int) -> int:
        """Take in the edits and verdicts of the file at `position`. Returns the position of its `current` cell."""
        here = self.entries[position]
        verdicts = {cell.arbor.name: cell.verdict for cell in cells}
        edited = {cell.arbor.name: cell.arbor for cell in cells if cell.edited}
        known = {entry.name: entry for entry in self.entries if entry.row == here.row}
        names: list[str | None] = [*verdicts] or [None]
        self.entries[position + 1 : position + 1] = [Entry(here.row, name) for name in names if name not in known]
        self.entries = [entry for entry in self.entries if entry.row != here.row or entry.name in names]
        for index, entry in enumerate(self.entries):
            if entry.row == here.row:
                entry.verdict = verdicts.get(entry.name or "", "unreviewed")
                if (arbor := edited.get(entry.name or "")) is not None:
                    entry.doubt, entry.quality, entry.flags = "", arbor.quality, arbor.flags
                    entry.length = float(arbor.edge_lengths.sum())
                position = index if entry.name == names[current] else position
        return position

    def judge(self, entries: Sequence[Entry], verdict: Verdict, reason: str, progress: Progress) -> None:
        """Store one verdict for many cells. Files that gave no cell are passed over."""
        study, reviews, by_row = self.study, ReviewFiles(self.study.folder), defaultdict(list)
        for entry in entries:
            if entry.name is not None:
                by_row[entry.row].append(entry)
        for done, (row, own) in enumerate(by_row.items()):
            progress(done, len(by_row))
            work, names = (
                FileWork(file_task(study, study.sources[row], study.results_folder, reviews)),
                {e.name for e in own},
            )
            work.save(
                [
                    replace(cell, verdict=verdict, reason=reason) if cell.arbor.name in names else cell
                    for cell in work.cells
                ]
            )
            for entry in own:
                entry.verdict = verdict

    def blinded(self, message: str, row: int) -> str:
        """The message without anything that tells which file, animal or group a row is."""
        source = self.study.sources[row]
        file = PurePosixPath(source.file)
        labels = [label for label in self.study.sheet.iloc[row] if not re.fullmatch(r"[\d.,\s]*", label)]
        names = {str(source.path), str(self.study.folder), source.file, *file.parts, file.stem, *labels}
        pattern = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
        return re.sub(rf"(?<![^\W_])({pattern})(?![^\W_])", "…", message).removeprefix("…: ")

    def _shuffled(self, entry: Entry) -> bytes:
        return hashlib.sha256(f"{self.study.sources[entry.row].file}/{entry.name}".encode()).digest()


def _length(cell: StudyCell) -> float:
    return cell.scored.measures.metrics["total_length"] if cell.scored.measures else np.nan


def _oddness(cells: Sequence[StudyCell]) -> np.ndarray:
    lengths = np.array([_length(cell) for cell in cells])
    if np.isnan(lengths).all():
        return np.zeros(len(cells))
    away = np.log1p(lengths) - np.nanmedian(np.log1p(lengths))
    return np.nan_to_num(away / max(1.4826 * np.nanmedian(np.abs(away)), 0.05))
