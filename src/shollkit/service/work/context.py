"""What a process outside the server needs in order to work on one job."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil
from filelock import FileLock, Timeout

from shollkit.service.storage.cells import Cells
from shollkit.service.storage.database import Database
from shollkit.service.storage.jobs import Conflict, Job, Jobs
from shollkit.service.storage.workspace import Workspace
from shollkit.settings.service import Service

_SECONDS_TO_WAIT_FOR_THE_LOCK = 3


@dataclass(frozen=True)
class JobContext:
    settings: Service
    database: Database
    jobs: Jobs
    job: Job  # as it was when the work began

    @classmethod
    def open(cls, settings: Service, job_id: str) -> Self:
        database = Database(settings.data)
        jobs = Jobs(database, settings)
        return cls(settings, database, jobs, jobs.get(job_id))

    @property
    def workspace(self) -> Workspace:
        return self.jobs.workspace(self.job.id)

    @property
    def cells(self) -> Cells:
        return Cells(self.database, self.job.id)

    @property
    def study_folder(self) -> Path:
        if not self.workspace.inputs.exists():
            raise Conflict("its files have not been unpacked; resume the job first")
        return self.workspace.study(self.job.study)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Keep the job from starting while its study is changed."""
        try:
            held = FileLock(self.workspace.lock).acquire(timeout=_SECONDS_TO_WAIT_FOR_THE_LOCK)
        except Timeout:
            raise Conflict("the job has been started; wait for it, or cancel it") from None
        with held:
            yield


def step_back() -> int:
    """Let the server go before this process and its children, for the processor and for memory. Returns the pid."""
    with suppress(psutil.Error, OSError):
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else 5)
        if sys.platform == "linux":
            Path("/proc/self/oom_score_adj").write_text("500")
    return os.getpid()


def print_into(path: Path) -> None:
    """What libraries print belongs with the job, and would spoil the server's log."""
    with path.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
