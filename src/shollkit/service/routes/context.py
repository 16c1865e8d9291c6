"""The parts of a running service, and how a route gets them, its user and its job."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from shollkit.service.routes.resumable import ResumableDisk
from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database
from shollkit.service.storage.jobs import AT_REST, Job, Jobs
from shollkit.service.storage.runs import Runs, Shares
from shollkit.service.storage.uploads import Uploads
from shollkit.service.work.helpers import Helpers
from shollkit.service.work.runner import Runner
from shollkit.settings.service import Service


@dataclass(frozen=True)
class Parts:
    settings: Service
    database: Database
    accounts: Accounts
    jobs: Jobs
    uploads: Uploads
    runs: Runs
    shares: Shares
    runner: Runner
    helpers: Helpers
    disk: ResumableDisk
    # Looking through a large study is the most work that a request can cause, so each user gets one at a time.
    inspecting: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))


# Reading never waits for a writer. So these run on the event loop, and status never queues for a thread.
async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


async def _user(request: Request) -> str:
    return str(request.state.caller.user)


TheParts = Annotated[Parts, Depends(_parts)]
User = Annotated[str, Depends(_user)]


async def _own_job(job_id: str, request: Request, parts: TheParts, user: User) -> Job:
    """The only way from an id to a job. Someone else's job looks just like one that never was."""
    job = parts.jobs.owned(user, job_id)
    if job is None:
        raise HTTPException(404, "you have no such job")
    request.state.job_id = job.id
    return job


OwnJob = Annotated[Job, Depends(_own_job)]


async def _job_at_rest(job: OwnJob) -> Job:
    if job.state not in AT_REST:
        raise HTTPException(409, f"the job is {job.state}; wait for it, or cancel it")
    return job


JobAtRest = Annotated[Job, Depends(_job_at_rest)]
