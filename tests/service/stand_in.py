"""Takes the place of a study's run in a job's process, and does what the job's name says."""

import errno
import os
import time

from shollkit.errors import InputError
from shollkit.service.storage.database import Database
from shollkit.service.storage.jobs import Jobs
from shollkit.service.work.progress import Reporter


def behave(settings, job_id):
    jobs = Jobs(Database(settings.data), settings)
    job, workspace = jobs.get(job_id), jobs.workspace(job_id)
    workspace.folder.mkdir(exist_ok=True)
    (workspace.folder / "pid").write_text(str(os.getpid()))
    match job.name:
        case "crash":
            os._exit(9)
        case "hang" | "hoard":
            _held = b"x" * (1_000_000_000 if job.name == "hoard" else 0)
            time.sleep(600)
        case "refuse":
            raise InputError(f"{workspace.inputs / 'cells.csv'}: no such column")
        case "fill_disk":
            raise OSError(errno.ENOSPC, "No space left on device", str(workspace.results))
        case "lose_access":
            raise PermissionError(errno.EACCES, "Permission denied", str(workspace.results))
        case "lose_cluster":
            raise ConnectionError("no Dask scheduler answers at its secret address")
        case "score_slowly":
            reporter = Reporter(jobs, job, settings)
            for done in range(job.most_scored, 6):
                reporter.scoring(done, 5)
                time.sleep(0.1)
            return "2 turns" if job.most_scored else "1 turn"
    return "finished"
