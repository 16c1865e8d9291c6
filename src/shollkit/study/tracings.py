"""A run's tracings, for its tracings/ folder and for the report's gallery."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path, PurePosixPath

import numpy as np

from shollkit.io.columns import matching_columns
from shollkit.report.record import GalleryCell, gallery_choice
from shollkit.study.file_names import FileNames
from shollkit.study.file_work import FileWork
from shollkit.study.gathering import StudyCell
from shollkit.study.review_files import ReviewFiles
from shollkit.study.scoring import file_task
from shollkit.study.study import Study


@dataclass(frozen=True)
class Tracings:
    """Loads one file's cells at a time, so that a large study's never have to fit in memory together."""

    study: Study
    out: Path
    digests: dict[int, str]  # by row of the sheet
    cells: list[StudyCell]
    checkpoint: Callable[[], None]  # may raise `Cancelled`

    def write(self, folder: Path) -> None:
        """An SWC for each cell that was traced or edited here, in folders like the study's own."""
        made_here = [cell for cell in self.cells if cell.scored.edited or self.study.sources[cell.row].is_image]
        names = FileNames()
        for work, cells in self._by_file(made_here):
            parents = [part for part in PurePosixPath(work.source.file).parent.parts if part != ".."]
            texts = work.swc_texts()
            for name in (cell.scored.name for cell in cells):
                path = folder / f"{names.new(*parents, name)}.swc"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(texts[name].encode())

    def gallery(self) -> list[GalleryCell]:
        design = self.study.settings.design
        group, animal = self._labels(design.factors), self._labels(design.animal)
        doubtful = [bool(cell.scored.flags or cell.exclusion) for cell in self.cells]
        quality = [np.nan if cell.scored.quality is None else cell.scored.quality for cell in self.cells]
        chosen = gallery_choice([group[cell.row] for cell in self.cells], doubtful, quality)
        shown = [self.cells[index] for index in chosen]
        gallery = []
        for work, cells in self._by_file(shown):
            arbors, backdrop = {cell.arbor.name: cell.arbor for cell in work.cells}, work.backdrop()
            for cell in cells:
                labels = work.source.file, group[cell.row], animal[cell.row]
                seen = GalleryCell(arbors[cell.scored.name], *labels, backdrop, cell.scored.center, cell.exclusion)
                gallery.append(replace(seen, link=self._link(work.source.path), label=cell.label))
        return gallery

    def _link(self, path: Path) -> str:
        """The way from the results to an input; none to another drive."""
        with suppress(ValueError):
            return Path(os.path.relpath(path, self.out)).as_posix()
        return ""

    def _labels(self, columns: Iterable[str]) -> list[str]:
        sheet = self.study.sheet
        found = [column for name in columns for column in matching_columns(sheet.columns, name)[:1]]
        return [", ".join(row) for row in sheet[found].to_numpy(str)]

    def _by_file(self, cells: list[StudyCell]) -> Iterator[tuple[FileWork, Iterator[StudyCell]]]:
        reviews = ReviewFiles(self.study.folder)
        for row, of_file in groupby(cells, lambda cell: cell.row):
            self.checkpoint()
            yield (
                FileWork(file_task(self.study, self.study.sources[row], self.out, reviews), self.digests[row]),
                of_file,
            )
