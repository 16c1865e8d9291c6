"""A job's results: its findings, report, figure and zip, and read-only links to a report."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse

from shollkit.service.routes.context import OwnJob, Parts, TheParts
from shollkit.service.routes.views import Link, NewLink, Run
from shollkit.service.storage.jobs import AT_REST, Job
from shollkit.service.storage.workspace import MAIN_FIGURE, REPORT
from shollkit.service.zipping import zip_chunks

router = APIRouter(prefix="/api/jobs/{job_id}", tags=["Results"])
public = APIRouter(tags=["Results"])

MOST_DAYS_OF_A_LINK = 365
# Results are made from a user's text. In a sandbox they have an origin of their own, with no script and no network.
_SANDBOX = {
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Robots-Tag": "noindex",
}


async def _run_number(
    job: OwnJob, run: Annotated[int | None, Query(ge=1, description="Which run. By default, the latest.")] = None
) -> int:
    """An earlier run never stands in for the one that is under way, or that failed."""
    if run is None and job.state != "done":
        earlier = f"; ask for an earlier run with ?run={job.runs}" if job.runs else ""
        raise HTTPException(409, f"there are no results: the job is {job.state}{earlier}")
    if run is not None and run > job.runs:
        raise HTTPException(404, "the job has no such run")
    return run or job.runs


RunNumber = Annotated[int, Depends(_run_number)]


@router.get("/runs")
async def list_runs(job: OwnJob, parts: TheParts) -> list[Run]:
    """Each set of results, newest first, with its findings."""
    return [Run(**run) for run in parts.runs.of_job(job.id)]


@router.get("/report", response_class=HTMLResponse)
def read_report(job: OwnJob, run: RunNumber, parts: TheParts) -> Response:
    return _report(parts, job.id, run)


def _report(parts: Parts, job_id: str, run: int) -> Response:
    """It is served alone, so the names of the files that lie beside it in the zip are not links here."""
    page = _result(parts, job_id, run, REPORT).read_bytes()
    return HTMLResponse(re.sub(rb'(<a\b[^<>]*) href="\./[^"]*"', rb"\1", page), headers=_SANDBOX)


@router.get("/figure.svg", response_class=Response, responses={200: {"content": {"image/svg+xml": {}}}})
def main_figure(job: OwnJob, run: RunNumber, parts: TheParts) -> Response:
    """The groups' Sholl profiles."""
    return FileResponse(_result(parts, job.id, run, MAIN_FIGURE), media_type="image/svg+xml", headers=_SANDBOX)


@router.get("/results.zip", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_results(job: OwnJob, run: RunNumber, parts: TheParts, inputs: bool = True) -> Response:
    """The study with its reviews and results, which opens in napari. With `inputs=false`, the results alone."""
    _result(parts, job.id, run, REPORT)
    if inputs and (run != job.runs or job.state not in AT_REST):
        raise HTTPException(409, "the study goes only with its latest results; add inputs=false for these alone")
    workspace = parts.jobs.workspace(job.id)
    files = workspace.files_to_download(run, workspace.study(job.study) if inputs else None)
    disposition = f"attachment; filename=results.zip; filename*=UTF-8''{quote(_zip_name(job, run, inputs))}"
    return StreamingResponse(
        zip_chunks(files), media_type="application/zip", headers={"Content-Disposition": disposition}
    )


def _zip_name(job: Job, run: int, with_inputs: bool) -> str:
    return f"{job.file_name}{'' if with_inputs else ' results'}{f' {run}' if job.runs > 1 else ''}.zip"


def _result(parts: Parts, job_id: str, run: int, name: str) -> Path:
    path = parts.jobs.workspace(job_id).results_of(run) / name
    if not path.exists():  # as after a restore from a backup that was made while it was being deleted
        raise HTTPException(410, "its files are no longer on the server; submit the study again")
    return path


@router.post("/links", status_code=201)
def share_a_report(
    job: OwnJob,
    run: RunNumber,
    request: Request,
    parts: TheParts,
    days: Annotated[float, Body(embed=True, gt=0, le=MOST_DAYS_OF_A_LINK)] = 30,
) -> NewLink:
    """Make a link with which anyone can read this run's report, and nothing else, for some days."""
    share, secret = parts.shares.create(request.state.caller, job.id, run, days)
    parts.jobs.keep(job.id, at_least_until=share.expires)
    return NewLink(**vars(share), path=f"/shared/{secret}")


@router.get("/links")
async def list_links(job: OwnJob, parts: TheParts) -> list[Link]:
    """The links that still work."""
    return [Link(**vars(share)) for share in parts.shares.of_job(job.id)]


@router.delete("/links/{link_id}", status_code=204)
def revoke_a_link(job: OwnJob, link_id: str, parts: TheParts) -> None:
    if not parts.shares.revoke(job.id, link_id):
        raise HTTPException(404, "the job has no such link")


@public.get("/shared/{secret}", response_class=HTMLResponse)
def read_a_shared_report(secret: str, parts: TheParts) -> Response:
    """It needs no token."""
    share = parts.shares.by_secret(secret)
    if share is None:
        raise HTTPException(404, "this link has expired, or was revoked; ask whoever sent it for a new one")
    return _report(parts, share.job, share.run)
