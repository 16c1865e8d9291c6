"""A job's cells for review: their order, their pictures, and the verdicts, saved as the docks save them."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from shollkit.arbor import AXON, Arbor
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.io.atomic import write_atomically
from shollkit.io.sample_sheet import read_sheet
from shollkit.io.study_files import SETTINGS_FILE, SHEET_NAME
from shollkit.report.gallery import SIDE, tile
from shollkit.report.record import Backdrop, GalleryCell
from shollkit.report.thumbnails import backdrop
from shollkit.service.storage.cells import CELLS_PER_SCREEN, Cell, Verdict, stored_tile, tile_path
from shollkit.service.storage.jobs import Conflict
from shollkit.service.storage.workspace import Workspace
from shollkit.service.work.context import JobContext
from shollkit.study.config import read_settings
from shollkit.study.file_work import FileWork
from shollkit.study.gathering import StudyCell
from shollkit.study.review_queue import ReviewQueue
from shollkit.study.scoring import file_task
from shollkit.study.study import Study

_CLOSE_UP_PIXELS = 2048


def index_cells(context: JobContext, study: Study, cells: Sequence[StudyCell]) -> None:
    """Put the cells in the order of review, and draw the first screen, so that it shows at once."""
    queue, scored = ReviewQueue(study, cells), {(cell.row, cell.scored.name): cell.scored for cell in cells}
    listed = []
    for entry in queue.entries:
        cell = scored[entry.row, entry.name or ""]
        doubts = [queue.blinded(doubt, entry.row) for doubt in (*cell.flags, entry.doubt) if doubt]
        doubts += ["not counted, as a copy of another cell or a stray click"] * bool(cell.left_out)
        listed.append((entry.row, cell.name, cell.verdict, cell.reason, doubts))
    context.cells.replace(listed)
    _tiles(context, study, context.cells.page(0, CELLS_PER_SCREEN))


def tiles(context: JobContext, cells: Sequence[Cell]) -> list[dict[str, Any]]:
    return _tiles(context, _study(context), cells)


def _tiles(context: JobContext, study: Study, cells: Sequence[Cell]) -> list[dict[str, Any]]:
    found = {cell.id: stored_tile(context.workspace, cell) for cell in cells}
    missing = [cell for cell in cells if found[cell.id] is None]
    for row in {cell.row for cell in missing}:
        own = [cell for cell in missing if cell.row == row]
        try:
            with _blinded(study, row):
                work = _work(context, study, row)
                beside = None if work.source.is_image else work.source.image_beside()
                picture = backdrop(beside) if beside else work.backdrop()
                found |= {cell.id: _draw(context, cell, _arbor(work, cell), picture) for cell in own}
        except InputError as error:  # one file must not hide the rest of the screen
            found |= {cell.id: {"problem": context.workspace.for_user(str(error))} for cell in own}
    return [found[cell.id] or {} for cell in cells]


def _draw(context: JobContext, cell: Cell, arbor: Arbor, picture: Backdrop | None) -> dict[str, Any]:
    drawn = tile(GalleryCell(arbor, "", backdrop=picture))
    shown = {
        "box": [0, 0, SIDE, SIDE],
        "microns": drawn.bar_microns / drawn.bar,
        "center": drawn.center,
        "dendrites": drawn.dendrites,
        "axons": drawn.axons,
        "picture": drawn.picture and {"url": drawn.picture, "box": [0, 0, SIDE, SIDE]},
    }
    write_atomically(tile_path(context.workspace, cell), json.dumps(shown), durable=False)
    return shown


def close_up(context: JobContext, cell: Cell, blind: bool) -> dict[str, Any]:
    """As a tile, but in µm, with every node, the image's own pixels, and the file's other cells."""
    study = _study(context)
    with _blinded(study, cell.row):
        work = _work(context, study, cell.row)
        arbor, source = _arbor(work, cell), work.source
        image = source.image() if source.is_image else source.image_beside()
    low, high = arbor.xyz[:, :2].min(axis=0), arbor.xyz[:, :2].max(axis=0)
    side = max(1.15 * float((high - low).max()), 20.0)
    middle, is_axon = (low + high) / 2, arbor.edge_kind == AXON
    others = [other.arbor for other in work.cells if other.arbor is not arbor]
    near = [other for other in others if (np.abs(other.xyz[:, :2] - middle) < side).all(axis=1).any()]
    return {
        "box": [*(middle - side / 2).tolist(), side, side],
        "microns": 1,
        "center": arbor.center[:2].tolist(),
        "dendrites": _path(arbor, arbor.edges[~is_axon]),
        "axons": _path(arbor, arbor.edges[is_axon]),
        "others": "".join(_path(other, other.edges) for other in near),
        "picture": image and _cropped(image, middle - side, middle + side),
        "file": None if blind else f"{source.file}: {cell.name}" if others else source.file,
    }


def _path(arbor: Arbor, edges: np.ndarray) -> str:
    parents = arbor.parent[edges]
    goes_on = np.append(False, parents[1:] == edges[:-1])[: len(edges)]
    strokes = zip(arbor.xyz[parents, :2].tolist(), arbor.xyz[edges, :2].tolist(), goes_on.tolist(), strict=True)
    return "".join(
        f" {to_x:.2f} {to_y:.2f}" if joins else f"M{x:.2f} {y:.2f} {to_x:.2f} {to_y:.2f}"
        for (x, y), (to_x, to_y), joins in strokes
    )


def _cropped(image: Image, low: np.ndarray, high: np.ndarray) -> dict[str, Any] | None:
    """The part of the image between two corners in µm, if there is any."""
    pixel, size = np.array(image.spacing()[::-1][:2]), image.shape[::-1][:2]
    (left, top), (right, bottom) = np.clip([np.floor(low / pixel), np.ceil(high / pixel)], 0, size).astype(int)
    if left == right or top == bottom:
        return None
    window = (*[slice(None)] * (len(image.shape) - 2), slice(top, bottom), slice(left, right))
    picture = backdrop(replace(image, pixels=image.pixels[window], nuclei=None), _CLOSE_UP_PIXELS)
    corner = pixel * (left, top) + picture.corner
    url = f"data:image/jpeg;base64,{b64encode(picture.jpeg).decode()}"
    return {"url": url, "box": [*corner.tolist(), *picture.size]}


def judge(context: JobContext, cell: Cell, verdict: Verdict, reason: str) -> None:
    with context.changing():
        if context.cells.get(cell.id) is None:
            raise Conflict("the job has been run again since; reload the page")
        study = _study(context)
        with _blinded(study, cell.row):
            work = _work(context, study, cell.row)
            arbor, seen = _arbor(work, cell), stored_tile(context.workspace, cell)
            # An upgrade traces anew, and a verdict is about the tracing that was on the screen.
            if seen and seen["dendrites"] != tile(GalleryCell(arbor, "")).dendrites:
                raise Conflict("this cell is now traced differently; run the study again, then review it")
            cells = [replace(one, verdict=verdict, reason=reason) if one.arbor is arbor else one for one in work.cells]
            # With nothing left to keep, there is no review, and new tracing settings apply to the file again.
            work.save(cells if any(one.verdict != "unreviewed" or one.edited for one in cells) else [])
        context.cells.judge(cell.id, verdict, reason)
        context.jobs.keep(context.job.id, is_changed=True)


def _work(context: JobContext, study: Study, row: int) -> FileWork:
    return FileWork(file_task(study, study.sources[row], context.workspace.results))


def _arbor(work: FileWork, cell: Cell) -> Arbor:
    for reviewed in work.cells:
        if reviewed.arbor.name == cell.name:
            return reviewed.arbor
    raise Conflict("this cell is no longer found; run the study again")


@contextmanager
def _blinded(study: Study, row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (ReviewQueue(study, []).blinded(str(error), row),)
        raise


def _study(context: JobContext) -> Study:
    folder = context.study_folder
    stamps = tuple((folder / name).stat().st_mtime_ns for name in (SETTINGS_FILE, SHEET_NAME))
    return _remembered(context.workspace, folder, stamps)


@lru_cache(maxsize=4)
def _remembered(workspace: Workspace, folder: Path, stamps: tuple[int, ...]) -> Study:
    """Opening a large study takes longer than a verdict does."""
    return study_as_written(workspace, folder)


def study_as_written(workspace: Workspace, folder: Path) -> Study:
    """Unlike `open_study`, this takes a design that is unfinished, as it may be at a trial."""
    settings = read_settings(folder / SETTINGS_FILE)
    sheet = read_sheet(folder / SHEET_NAME, settings.design.columns).table
    return Study(folder, settings, sheet, confined_to=workspace.inputs)
