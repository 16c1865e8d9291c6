"""/api/jobs/ID/cells: a blinded gallery of a job's tracings, the most doubtful first, and verdicts on them."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from shollkit.service.routes.context import JobAtRest, TheParts
from shollkit.service.storage.cells import CELLS_PER_SCREEN, Cell, Cells, Verdict, stored_tile

router = APIRouter(prefix="/api/jobs/{job_id}/cells", tags=["Review"])


class GalleryCell(BaseModel):
    id: str
    place: int = Field(description="In the order of review, from 0.")
    verdict: Verdict
    reason: str = Field(description="Why it is excluded.")
    doubts: list[str]
    tile: dict[str, Any] = Field(description="Its tracing as SVG paths, over a small picture of its image.")


class Gallery(BaseModel):
    total: int
    tally: dict[str, int] = Field(description="How many cells have each verdict.")
    first_unreviewed: int | None
    cells: list[GalleryCell]


class Judgement(BaseModel, extra="forbid"):
    verdict: Verdict
    reason: str = Field(default="", max_length=200)


async def _cell(cell_id: str, job: JobAtRest, parts: TheParts) -> Cell:
    cell = Cells(parts.database, job.id).get(cell_id)
    if cell is None:
        raise HTTPException(404, "the job has no such cell; it may have been run again since, so reload the page")
    return cell


TheCell = Annotated[Cell, Depends(_cell)]


@router.get("")
async def gallery(
    job: JobAtRest,
    parts: TheParts,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=0, le=100)] = CELLS_PER_SCREEN,
) -> Gallery:
    """Nothing in it names a file, an animal or a group."""
    index, workspace = Cells(parts.database, job.id), parts.jobs.workspace(job.id)
    cells = index.page(offset, limit)

    def stored() -> list[dict[str, Any] | None]:
        return [stored_tile(workspace, cell) for cell in cells]

    if None in (tiles := await run_in_threadpool(stored)):
        tiles = await parts.helpers.call(job.user, "pictures", "gallery:tiles", job.id, cells)
    return Gallery(
        total=index.count(),
        tally=await run_in_threadpool(index.tally),
        first_unreviewed=index.first_unreviewed(),
        cells=[GalleryCell(**vars(cell), tile=tile or {}) for cell, tile in zip(cells, tiles, strict=True)],
    )


@router.get("/{cell_id}")
async def close_up(cell: TheCell, job: JobAtRest, parts: TheParts, blind: bool = True) -> dict[str, Any]:
    """The tracing in µm over its image at full resolution, to zoom into. With `blind=false`, its file too."""
    view: dict[str, Any] = await parts.helpers.call(job.user, "pictures", "gallery:close_up", job.id, cell, blind)
    return view


@router.put("/{cell_id}/verdict", status_code=204)
async def judge_a_cell(judgement: Judgement, cell: TheCell, job: JobAtRest, parts: TheParts) -> None:
    """It is saved in the study's review folder, where napari reads it too, and counts from the next run."""
    reason = judgement.reason.strip() if judgement.verdict == "excluded" else ""
    await parts.helpers.call(job.user, "changes", "gallery:judge", job.id, cell, judgement.verdict, reason)
