"""One turn of a job, in a process of its own."""

import os
import shutil
import traceback
from pathlib import Path

from filelock import FileLock

from shollkit.errors import ShollkitError
from shollkit.service.work.context import JobContext, print_into
from shollkit.service.work.inputs import take_in
from shollkit.service.work.progress import Reporter
from shollkit.settings.service import Service
from shollkit.study.pool import Pool

# These workers serve one job after another, and end with this process.
_pool = Pool(keep=2)


def take_turn(settings: Service, job_id: str) -> str | None:
    """Bring the job to its goal and return its message, or raise `Cancelled` to hand back the slot."""
    context = JobContext.open(settings, job_id)
    context.workspace.folder.mkdir(exist_ok=True)
    _all_print_into(context.workspace.log, settings)
    if context.job.goal != "draft" and not settings.scheduler:
        _pool.start_early()
    try:
        # The process of a server that was killed may be a moment in going.
        with FileLock(context.workspace.lock):
            return _work(context)
    except Exception as error:
        if not isinstance(error, ShollkitError):
            traceback.print_exc()  # into the job's log, for the administrator
        raise
    finally:
        _all_print_into(Path(os.devnull), settings)  # Windows cannot delete a job whose log is open


def _all_print_into(path: Path, settings: Service) -> None:
    print_into(path)
    for worker in _pool.idle:
        worker.call(print_into, path, time_limit=settings.step_minutes * 60)


def _work(context: JobContext) -> str | None:
    job, reporter = context.job, Reporter(context.jobs, context.job, context.settings)
    context.cells.replace()  # the gallery names rows of a sheet that may now change
    shutil.rmtree(context.workspace.gallery, ignore_errors=True)
    context.jobs.record_failures(job.id, {})
    folder = take_in(context, reporter)
    if job.goal == "draft":
        return None
    from shollkit.service.work import analysis

    return (analysis.try_out if job.goal == "trial" else analysis.run_whole)(context, folder, reporter, _pool)
