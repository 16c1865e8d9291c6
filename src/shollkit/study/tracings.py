"""A run's tracings, for its tracings/ folder and for the report's gallery."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path, PurePosixPath

from shollkit.arbor import Arbor
from shollkit.io.columns import find_column
from shollkit.io.swc import swc_text
from shollkit.report.record import GalleryCell, gallery_choice
from shollkit.study.file_names import FileNames
from shollkit.study.file_work import FileWork
from shollkit.study.gathering import StudyCell
from shollkit.study.scoring import file_task
from shollkit.study.study import Study


class Tracings:
    """Loads one file's cells at a time, so that a large study's never have to fit in memory together."""

    def __init__(self, study: Study, out: Path, digests: dict[int, str], cells: list[StudyCell]) -> None:
        self.study, self.out, self.digests, self.cells = study, out, digests, cells

    def write(self, folder: Path) -> None:
        """An SWC for each cell that was traced or edited here, in folders like the study's own."""
        made_here = [cell for cell in self.cells if cell.scored.edited or self.study.sources[cell.row].is_image]
        names = FileNames()
        for cell, arbor, _ in self._loaded(made_here):
            parents = [part for part in PurePosixPath(self.study.sources[cell.row].file).parent.parts if part != ".."]
            path = folder / f"{names.new(*parents, arbor.name)}.swc"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(swc_text(arbor).encode())

    def gallery(self) -> list[GalleryCell]:
        design = self.study.settings.design
        group, animal = self._labels(design.factors), self._labels(design.animal)
        doubtful = [bool(cell.scored.flags) or cell.scored.verdict == "excluded" for cell in self.cells]
        shown = [self.cells[index] for index in gallery_choice([group[cell.row] for cell in self.cells], doubtful)]
        return [
            GalleryCell(
                arbor,
                self.study.sources[cell.row].file,
                group[cell.row],
                animal[cell.row],
                work.backdrop(),
                cell.scored.center,
                exclusion_reason(cell),
            )
            for cell, arbor, work in self._loaded(shown)
        ]

    def _labels(self, columns: Iterable[str]) -> list[str]:
        sheet = self.study.sheet
        return [", ".join(row) for row in sheet[[find_column(sheet.columns, name) for name in columns]].to_numpy(str)]

    def _loaded(self, cells: list[StudyCell]) -> Iterator[tuple[StudyCell, Arbor, FileWork]]:
        for row, of_file in groupby(cells, lambda cell: cell.row):
            work = FileWork(file_task(self.study, self.study.sources[row], self.out), self.digests[row])
            arbors = {cell.arbor.name: cell.arbor for cell in work.cells}
            yield from ((cell, arbors[cell.scored.name], work) for cell in of_file)


def exclusion_reason(cell: StudyCell) -> str:
    """Why a cell was excluded in review, or an empty string if it was not."""
    return cell.scored.reason or "excluded in review" if cell.scored.verdict == "excluded" else ""
