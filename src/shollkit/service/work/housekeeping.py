"""What the service lets go of by itself: abandoned uploads, expired jobs, and the oldest caches."""

import shutil

from filelock import FileLock, Timeout

from shollkit.service.logs import log
from shollkit.service.storage.jobs import Jobs
from shollkit.service.storage.uploads import Uploads


def keep_house(jobs: Jobs, uploads: Uploads) -> None:
    uploads.drop_abandoned()
    for job in jobs.expired():
        log("job expired", job=job.id, user=job.user)
        jobs.delete(job.id)
    for job in jobs.unmeasured():
        jobs.record_size(job.id)
    for job in jobs.past_cache_limit():
        workspace = jobs.workspace(job.id)
        try:
            with FileLock(workspace.lock, blocking=False):
                shutil.rmtree(workspace.cache, ignore_errors=True)
        except Timeout:  # it has just been started again
            continue
        log("cache dropped", job=job.id, user=job.user, bytes=job.cache_bytes)
        jobs.record_size(job.id)
