"""The ways in which files reach a job: in the request, as a finished upload, or from a folder on the server."""

import zipfile
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, cast, get_args

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from shollkit.errors import InputError
from shollkit.service.routes.context import JobAtRest, Parts, TheParts, User
from shollkit.service.routes.forms import Body, Form
from shollkit.service.routes.jobs import announced
from shollkit.service.routes.uploads import own_upload
from shollkit.service.routes.views import START, FolderSubmission, JobStatus, Start
from shollkit.service.storage import additions
from shollkit.service.storage.contents import is_prepared, lone_table, study_folder, without_old_results
from shollkit.service.storage.granted import granted_folder
from shollkit.service.storage.jobs import AT_REST, Conflict, Goal
from shollkit.service.storage.setup import Setup
from shollkit.service.storage.workspace import bounds_of
from shollkit.study.archive import reading_archive
from shollkit.study.bounds import plain_name

router = APIRouter(prefix="/api/jobs", tags=["Jobs"])

UploadId = Annotated[
    str | None, Query(max_length=64, description="The id of a whole upload of /api/uploads, in place of a body.")
]
_BINARY = {"type": "string", "format": "binary"}
_TEXT = {"type": "string"}
_OPTIONS = {"names": _TEXT, "labels": _BINARY, "group": _TEXT, "animal": _TEXT, "reference": _TEXT, "channel": _TEXT}


def _files_body(fields: Mapping[str, object]) -> dict[str, Any]:
    form = {"schema": {"type": "object", "properties": {"file": _BINARY, **fields}}}
    return {"requestBody": {"content": {"multipart/form-data": form, "application/zip": {"schema": _BINARY}}}}


@dataclass(frozen=True)
class Arrival:
    """An archive that has arrived whole, in the folder of a job that nobody sees yet."""

    job_id: str
    name: str | None
    form: Form | None = None


@router.post("", status_code=201, openapi_extra=_files_body(_OPTIONS))
async def send_files(
    request: Request,
    parts: TheParts,
    user: User,
    name: str | None = None,
    start: Annotated[Start, Query(description=START)] = "always",
    upload: UploadId = None,
) -> JobStatus:
    """Send as `file` a zipped study, a zipped plain folder, a table of counts, or each file under its path.

    The options of `shollkit init` and `shollkit stats` are form fields, and repeat as they do there.
    """
    if upload and parts.jobs.owned(user, upload):  # the answer to the first request was lost
        return announced(request, parts, upload)
    async with _arriving(request, parts, user, upload) as arrival:
        await run_in_threadpool(_queue_arrival, parts, arrival, name, start, _options_in_address(request))
    return announced(request, parts, arrival.job_id)


@router.post("/from-folder", status_code=201)
async def submit_a_folder(submission: FolderSubmission, request: Request, parts: TheParts, user: User) -> JobStatus:
    """Submit a folder that is on the server. It is copied when the job starts, and never changed."""
    async with parts.inspecting[user]:
        return announced(request, parts, await run_in_threadpool(_queue_folder, parts, user, submission))


@router.post("/{job_id}/files", openapi_extra=_files_body({}))
async def add_or_replace_files(
    job: JobAtRest,
    request: Request,
    parts: TheParts,
    into: Annotated[str, Query(description="A folder inside the study. By default, the study's own.")] = "",
    upload: UploadId = None,
) -> JobStatus:
    """Add files to a job's study; those of the same path are replaced. The job then waits to be run again."""
    folder = plain_name(into) if into else ""
    async with _arriving(request, parts, job.user, upload) as arrival:
        await run_in_threadpool(_queue_addition, parts, arrival, job.id, folder)
    return announced(request, parts, job.id)


@asynccontextmanager
async def _arriving(request: Request, parts: Parts, user: str, upload_id: str | None) -> AsyncIterator[Arrival]:
    """What cannot be used leaves nothing behind. An upload that may yet be used, once there is room, is kept."""
    if upload_id is None:
        job_id = await run_in_threadpool(parts.jobs.create, user)
        try:
            form = await _receive(request, Body(parts.jobs, parts.settings, job_id))
            async with parts.inspecting[user]:
                yield Arrival(job_id, form.archive_name if form else None, form)
        finally:
            await run_in_threadpool(parts.jobs.discard, job_id)  # unless it has been queued
        return
    async with parts.inspecting[user]:
        await parts.disk.stop_writing(own_upload(parts, user, upload_id).job)
        upload = own_upload(parts, user, upload_id)
        if upload.received < upload.size:
            raise Conflict(f"only {upload.received:,} of the upload's {upload.size:,} bytes have arrived")
        yield Arrival(upload.job, upload.name)
        await run_in_threadpool(parts.jobs.discard, upload.job)


async def _receive(request: Request, body: Body) -> Form | None:
    try:
        declared_bytes = int(request.headers.get("Content-Length", 0))
        await run_in_threadpool(body.begin, request.headers.get("Content-Type", ""), declared_bytes)
        async for chunk in request.stream():
            await run_in_threadpool(body.write, chunk)
        await run_in_threadpool(body.finish)
    finally:
        await run_in_threadpool(body.close)
    return body.form


def _options_in_address(request: Request) -> dict[str, list[str]]:
    """A bare zip and a finished upload have no form to hold them."""
    query = request.query_params
    return {key: query.getlist(key) for key in query if key not in ("name", "start", "upload")}


def _sizes_in(archive: Path, parts: Parts) -> dict[str, int]:
    with reading_archive(archive, bounds_of(parts.settings)) as opened:
        if sizes := without_old_results(opened.sizes):
            return sizes
    raise InputError("it holds no files, other than earlier results")


def _queue_arrival(
    parts: Parts, arrival: Arrival, name: str | None, start: Start, options: dict[str, list[str]]
) -> None:
    """Once this returns, the job survives a power cut."""
    workspace, form = parts.jobs.workspace(arrival.job_id), arrival.form
    sizes = _sizes_in(workspace.upload, parts)
    options = options | (form.fields() if form else {})
    name, start = options.pop("name", [name or ""])[-1], cast(Start, options.pop("start", [start])[-1])
    if start not in get_args(Start):
        raise InputError(f"start is one of {', '.join(get_args(Start))}")
    if form and form.labels:
        sheet, content = form.labels
        options["labels"] = [sheet]
        with zipfile.ZipFile(workspace.folder / "labels.zip", "w") as packed:
            packed.writestr(sheet, content.getvalue())
        additions.add(workspace, workspace.folder / "labels.zip")
    setup = _setup(sizes, options, start)
    # The archive and its files lie side by side while it is unpacked.
    received = workspace.upload.stat().st_size
    parts.jobs.reserve(arrival.job_id, received + bounds_of(parts.settings).measure(sizes))
    setup.save(workspace)
    own_name = study_folder(sizes).name or PurePosixPath(setup.table or "").stem
    parts.jobs.submit(arrival.job_id, name or arrival.name or own_name, _goal(sizes, start), received)


def _queue_folder(parts: Parts, user: str, submission: FolderSubmission) -> str:
    """The job checks all this again as it copies. Here it is so that the user hears now, and not overnight."""
    bounds = bounds_of(parts.settings)
    found = without_old_results(granted_folder(parts.database, user, submission.folder).sizes(bounds))
    sizes = {f"study/{name}": size for name, size in found.items()}
    study_folder(found)  # so that a refusal names the user's own folders
    options = {key: [given] if isinstance(given, str) else given for key, given in submission.options.items()}
    setup = _setup(sizes, options, submission.start)
    job_id = parts.jobs.create(user, submission.folder)
    try:
        parts.jobs.reserve(job_id, bounds.measure(found))
        setup.save(parts.jobs.workspace(job_id))
        parts.jobs.submit(job_id, submission.name or Path(submission.folder).name, _goal(sizes, submission.start))
    finally:
        parts.jobs.discard(job_id)  # unless it has been queued
    return job_id


def _setup(names: Collection[str], options: Mapping[str, list[str]], start: Start) -> Setup:
    setup = Setup.from_options(options, lone_table(names, next(iter(options.get("labels", ())), None)))
    # As for `shollkit run FOLDER`: groups that were only guessed, and that nobody has seen, are not tested.
    is_asked = setup.names or setup.labels or "design" in setup.settings
    if not is_prepared(names) and start == "always" and not is_asked:
        setup.settings["design"] = {"group": []}
    return setup


def _goal(names: Collection[str], start: Start) -> Goal:
    return "run" if start == "always" or (start == "prepared" and is_prepared(names)) else "draft"


def _queue_addition(parts: Parts, arrival: Arrival, job_id: str, into: str) -> None:
    jobs, archive = parts.jobs, parts.jobs.workspace(arrival.job_id).upload
    if arrival.form and (arrival.form.labels or arrival.form.fields()):
        raise InputError("this takes only files, each as `file`; settings are changed in the job's set-up")
    received, job = archive.stat().st_size, jobs.get(job_id)
    needed = bounds_of(parts.settings).measure(_sizes_in(archive, parts))
    if job.state not in AT_REST:
        raise Conflict(f"the job is {job.state}; wait for it, or cancel it")
    jobs.reserve(job.id, job.bytes + needed)
    additions.add(jobs.workspace(job.id), archive, into)
    jobs.discard(arrival.job_id)
    jobs.count_usage(job.id, size=received)
    jobs.keep(job.id, is_changed=True)
    jobs.start(job, "draft")
