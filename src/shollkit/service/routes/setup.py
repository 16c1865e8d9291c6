"""/api/jobs/ID/setup: the drafted design as a table to correct, checked at each change."""

from dataclasses import Field as Setting
from typing import Annotated, Any, Literal, get_args, get_origin

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from shollkit.service.routes.context import JobAtRest, Parts, TheParts
from shollkit.service.storage.jobs import Job
from shollkit.service.storage.setup import SETTINGS, Setup, Value, takes_names
from shollkit.settings.reading import Reading
from shollkit.settings.section import types_of

router = APIRouter(prefix="/api", tags=["Set-up"])

Offset = Annotated[int, Query(ge=0, le=10**9, description="The first row of the table to show.")]
Word = Annotated[str | None, Query(max_length=200)]


class Question(BaseModel):
    option: str = Field(description="The setting that answers it.")
    text: str
    choices: list[str]
    blocking: bool


class ImageKind(BaseModel):
    files: int
    example: str
    summary: str
    series: list[str]
    channels: list[str]
    time_points: int
    pixel_size: str


class Proposal(BaseModel):
    setup: Setup
    problem: str | None = Field(default=None, description="Why the set-up cannot be used as it is.")
    questions: list[Question] = []
    can_run: bool = False
    can_try: bool = False
    summary: str = ""
    cautions: list[str] = []
    notes: list[str] = Field(default=[], description="What was guessed, and from what.")
    settings: dict[str, dict[str, Value]] = Field(default={}, description="Those in force that are not the defaults.")
    columns: list[str] = []
    rows: list[list[str]] = Field(default=[], description="Up to 100 rows of the sample sheet, or a table's cells.")
    keys: list[str] = Field(default=[], description="Each row's key, for `edits`.")
    offset: int = 0
    total: int = 0
    factors: dict[str, list[str]] = Field(
        default={}, description="The columns that may be the unit or a group, with levels."
    )
    proposed_names: str | None = None
    images: list[ImageKind] = Field(
        default=[], description="What the images hold. Those that hold the same are one entry."
    )
    tables: list[str] = Field(description="The spreadsheets among the files.")
    worksheets: list[str] = Field(default=[], description="Those of the table of counts, if it is a workbook.")
    folders: list[str]
    only_tables: bool
    has_own_sheet: bool
    unlisted: int = Field(default=0, description="How many files the lab's own sheet lacks.")


class SettingInfo(BaseModel):
    description: str
    default: str
    choices: list[str] = Field(description="Empty if it takes any text.")
    takes_names: bool = Field(description="Whether its value is a list.")


@router.get("/settings")
async def describe_settings() -> dict[str, dict[str, SettingInfo]]:
    """Every setting that a set-up can change, by section."""
    return {section: {key: _info(entry) for key, entry in entries.items()} for section, entries in SETTINGS.items()}


def _info(entry: Setting[Any]) -> SettingInfo:
    is_flag, default = types_of(entry) == {bool}, entry.default
    choices = ("true", "false") if is_flag else get_args(entry.type) if get_origin(entry.type) is Literal else ()
    shown = ", ".join(map(str, default)) if isinstance(default, tuple) else "" if default is None else str(default)
    return SettingInfo(
        description=entry.metadata["description"],
        default=shown.lower() if is_flag else shown.removesuffix(".0"),
        choices=list(choices),
        takes_names=takes_names(entry),
    )


@router.get("/jobs/{job_id}/setup")
async def read_setup(job: JobAtRest, parts: TheParts, offset: Offset = 0) -> Proposal:
    """The job's set-up, and the study that it gives."""
    return await _proposal(parts, job, await run_in_threadpool(Setup.load, parts.jobs.workspace(job.id)), offset)


@router.put("/jobs/{job_id}/setup")
async def change_setup(setup: Setup, job: JobAtRest, parts: TheParts, offset: Offset = 0) -> Proposal:
    """Save a set-up, even an unfinished one, and check it. It takes effect at the next run or trial."""
    await run_in_threadpool(_save, parts, job, setup)
    return await _proposal(parts, job, setup, offset)


def _save(parts: Parts, job: Job, setup: Setup) -> None:
    workspace = parts.jobs.workspace(job.id)
    if setup != Setup.load(workspace):
        setup.save(workspace)
        parts.jobs.keep(job.id, is_changed=True)


async def _proposal(parts: Parts, job: Job, setup: Setup, offset: int) -> Proposal:
    shown = await parts.helpers.call(job.user, "changes", "proposal:proposal", job.id, setup, offset)
    return Proposal(setup=setup, **shown)


@router.get("/jobs/{job_id}/picture", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def picture_of_an_image(
    job: JobAtRest,
    parts: TheParts,
    file: Annotated[str, Query(max_length=1000, description="Its path inside the study.")],
    channel: Word = None,
    series: Word = "1",
    time: Annotated[int, Query(ge=1, le=10**6)] = 1,
    axes: Word = None,
) -> Response:
    """One channel of one of the job's images, projected along z."""
    reading = Reading(channel=channel, series=series, time=time, axes=axes)
    jpeg = await parts.helpers.call(job.user, "pictures", "proposal:picture", job.id, file, reading)
    return Response(jpeg, media_type="image/jpeg")
