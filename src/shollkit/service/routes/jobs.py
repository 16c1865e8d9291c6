"""/api/jobs: watch, run again, cancel, resume, keep and delete."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request

from shollkit.service.routes.context import JobAtRest, OwnJob, Parts, TheParts, User
from shollkit.service.routes.views import JobDetail, JobStatus
from shollkit.service.storage.cells import Cells
from shollkit.service.storage.jobs import AT_REST, Goal, Job

router = APIRouter(prefix="/api/jobs", tags=["Jobs"])


def announced(request: Request, parts: Parts, job_id: str) -> JobStatus:
    """The status of a job that has just joined the queue."""
    request.state.job_id = job_id
    status = JobStatus.of(parts.jobs.get(job_id))
    parts.runner.wake()
    return status


@router.get("")
async def list_jobs(
    parts: TheParts,
    user: User,
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[JobStatus]:
    """Your jobs, newest first."""
    return [JobStatus.of(job) for job in parts.jobs.newest(user, limit, offset)]


@router.get("/{job_id}")
async def job_status(job: OwnJob, parts: TheParts) -> JobDetail:
    return JobDetail.of(
        job,
        failures=parts.jobs.failures(job.id) if job.failed_files else {},
        cells_to_review=Cells(parts.database, job.id).count(),
        has_files=job.study is not None or (job.state in AT_REST and parts.jobs.workspace(job.id).inputs.exists()),
    )


@router.post("/{job_id}/run")
def run_job(job: JobAtRest, request: Request, parts: TheParts) -> JobStatus:
    """Run the study as it is now set up. Only what has changed is worked out again, and earlier results stay."""
    return _started(job, "run", request, parts)


@router.post("/{job_id}/trial")
def try_three_images(job: JobAtRest, request: Request, parts: TheParts) -> JobStatus:
    """Trace three of its images, to be looked at under `cells`. The whole study will not trace them again."""
    return _started(job, "trial", request, parts)


def _started(job: Job, goal: Goal, request: Request, parts: Parts) -> JobStatus:
    if not parts.jobs.start(job, goal):
        raise HTTPException(409, "the job has just been started")
    return announced(request, parts, job.id)


@router.post("/{job_id}/cancel")
def cancel_job(job: OwnJob, parts: TheParts) -> JobStatus:
    """Stop a job. Its finished files are kept, in case you resume it."""
    if not parts.jobs.end(job.id, "cancelled") and job.state != "cancelled":
        raise HTTPException(409, "the job has already ended")
    return JobStatus.of(parts.jobs.get(job.id))


@router.post("/{job_id}/resume")
def resume_job(job: OwnJob, request: Request, parts: TheParts) -> JobStatus:
    """Queue a cancelled or failed job again. It carries on from the files that it had finished."""
    if not parts.jobs.resume(job.id):
        raise HTTPException(409, f"only a cancelled or failed job can be resumed, and this one is {job.state}")
    return announced(request, parts, job.id)


@router.post("/{job_id}/keep")
def keep_job(job: OwnJob, parts: TheParts) -> JobStatus:
    """Put off its expiry, on a server that lets old jobs expire."""
    parts.jobs.keep(job.id)
    return JobStatus.of(parts.jobs.get(job.id))


@router.delete("/{job_id}", status_code=204)
def delete_job(job: OwnJob, parts: TheParts) -> None:
    """Stop a job, and remove its results, its links and the service's copy of its study."""
    parts.jobs.delete(job.id)
    parts.runner.remove_deleted(job.id)
