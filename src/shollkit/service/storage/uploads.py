"""Uploads that can be resumed. Each is a job that is still arriving, so it holds its share of the quota."""

import os
import time
from dataclasses import dataclass
from typing import Any

from shollkit.service.storage.database import Database
from shollkit.service.storage.jobs import Jobs, printable_name
from shollkit.settings.service import DAY, GB, Service
from shollkit.study.bounds import TooLarge, size_text

DAYS_TO_RESUME = 7
_MAX_FINGERPRINT_LENGTH = 200


@dataclass(frozen=True)
class Upload:
    job: str
    name: str
    fingerprint: str  # the sender's own word for what it is sending
    size: int
    received: int  # bytes that would outlast a power cut
    touched: float

    @property
    def expires(self) -> float:
        return self.touched + DAYS_TO_RESUME * DAY


class Uploads:
    def __init__(self, database: Database, jobs: Jobs, settings: Service) -> None:
        self._database = database
        self._jobs = jobs
        self._settings = settings

    def begin(self, user: str, name: str, fingerprint: str, size: int) -> str:
        require_upload_size(size, self._settings)
        job_id = self._jobs.create(user)
        try:
            self._jobs.reserve(job_id, size)
            workspace = self._jobs.workspace(job_id)
            workspace.folder.mkdir()
            workspace.upload.touch()
            self._database.change(
                "INSERT INTO uploads VALUES (?, ?, ?, ?, 0, ?)",
                job_id,
                printable_name(name),
                fingerprint[:_MAX_FINGERPRINT_LENGTH],
                size,
                time.time(),
            )
        except Exception:
            self._jobs.discard(job_id)
            raise
        return job_id

    def get(self, job_id: str) -> Upload | None:
        return next(iter(self._select("job = ?", job_id)), None)

    def owned(self, user: str, job_id: str) -> Upload | None:
        return next(iter(self._select("user = ? AND job = ?", user, job_id)), None)

    def of_user(self, user: str) -> list[Upload]:
        return self._select("user = ? ORDER BY created", user)

    def record(self, job_id: str, received: int) -> None:
        statement = "UPDATE uploads SET received = max(received, ?), touched = ? WHERE job = ?"
        self._database.change(statement, received, time.time(), job_id)

    def recover(self) -> None:
        """At a start: cut each upload back to what is known to be whole, and drop those that cannot be resumed."""
        for job in self._jobs.in_state("arriving"):
            upload, path = self.get(job.id), self._jobs.workspace(job.id).upload
            if upload and path.exists() and path.stat().st_size >= upload.received:
                os.truncate(path, upload.received)
            else:
                self._jobs.discard(job.id)

    def drop_abandoned(self) -> None:
        for upload in self._select("touched < ?", time.time() - DAYS_TO_RESUME * DAY):
            self._jobs.discard(upload.job)

    def _select(self, condition: str, *values: Any) -> list[Upload]:
        rows = self._database.query(f"SELECT uploads.* FROM uploads JOIN jobs ON id = job WHERE {condition}", *values)
        return [Upload(**row) for row in rows]


def require_upload_size(size: int, settings: Service) -> None:
    if size > settings.upload_gb * GB:
        raise TooLarge(
            f"an upload may take up to {size_text(settings.upload_gb * GB)}; "
            "ask the administrator for a folder on the server, and submit that"
        )
