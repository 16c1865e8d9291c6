"""The queue and the disk, for the administrator. Like the log, it names users and job ids, and no studies."""

import shutil
from collections.abc import Iterator
from datetime import datetime

from shollkit.phrases import counted
from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database
from shollkit.service.storage.jobs import Job, Jobs
from shollkit.settings.service import Service
from shollkit.study.bounds import size_text


def overview(database: Database) -> Iterator[str]:
    jobs, accounts = Jobs(database, Service()), Accounts(database)
    running, queued, arriving = jobs.in_state("running"), jobs.in_state("queued"), jobs.in_state("arriving")
    yield f"Queue: {len(running):,} running, {len(queued):,} waiting, {len(arriving):,} arriving"
    for job in (*running, *sorted(queued, key=lambda job: job.created)):
        yield f"  {job.id}  {job.user}  sent {datetime.fromtimestamp(job.created):%Y-%m-%d %H:%M}  {_doing(job)}"

    disk = shutil.disk_usage(database.jobs_folder)
    yield f"Disk: {size_text(disk.free)} free of {size_text(disk.total)}, in {database.jobs_folder}"
    held = database.query(
        """
        SELECT user, sum(state NOT IN ('arriving', 'deleted')), total(bytes), total(cache_bytes * (state != 'deleted'))
        FROM jobs GROUP BY user HAVING total(bytes) > 0 ORDER BY total(bytes) DESC
        """
    )
    for user, count, size, cached in held:
        quota = f" of {size_text(own)}" if (own := accounts.quota(user)) else ""
        yield f"  {user}  {size_text(size)}{quota} in {counted(count, 'job')}, of which cache {size_text(cached)}"


def _doing(job: Job) -> str:
    if job.state == "queued":
        return job.message or "waiting"
    return f"{job.stage}, {job.done:,} of {job.total:,} files" if job.stage else "starting"
