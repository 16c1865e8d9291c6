"""Each set of results that a job has given, and the links that let a collaborator read one report."""

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shollkit.service.storage.accounts import Caller, hashed
from shollkit.service.storage.database import Database
from shollkit.service.storage.jobs import Busy
from shollkit.service.storage.usage import count_usage
from shollkit.settings.service import DAY

MAX_SHARES_OF_A_JOB = 100


@dataclass(frozen=True)
class Outcome:
    """What a job's page says of one run."""

    summary: str
    findings: Sequence[dict[str, Any]] = ()
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Share:
    id: str
    job: str
    run: int
    created: float
    expires: float


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, job_id: str, outcome: Outcome, files: int) -> None:
        """The job's results folder holds a new run, even if the job was cancelled a moment ago."""
        with self._database.transaction() as connection:
            statement = "UPDATE jobs SET runs = runs + 1, is_changed = 0 WHERE id = ? AND state != 'deleted'"
            if connection.execute(statement, [job_id]).rowcount:
                connection.execute(
                    "INSERT INTO runs SELECT id, runs, ?, ?, ?, ? FROM jobs WHERE id = ?",
                    (time.time(), outcome.summary, json.dumps(outcome.findings), json.dumps(outcome.warnings), job_id),
                )
                count_usage(connection, job_id, runs=1, files=files)

    def of_job(self, job_id: str) -> list[dict[str, Any]]:
        """Newest first."""
        rows = self._database.query("SELECT * FROM runs WHERE job = ? ORDER BY number DESC", job_id)
        return [dict(row) | {name: json.loads(row[name]) for name in ("findings", "warnings")} for row in rows]


class Shares:
    """A link ends with the token that made it, so revoking a token that has leaked closes what it opened."""

    _LIVE = "SELECT id, job, run, created, expires FROM shares WHERE expires > ?"

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, caller: Caller, job_id: str, run: int, days: float) -> tuple[Share, str]:
        """A new link, and its secret, of which only the hash is kept."""
        secret, now = secrets.token_urlsafe(32), time.time()
        share = Share(secrets.token_hex(12), job_id, run, now, now + days * DAY)
        with self._database.transaction() as connection:
            if len(self.of_job(job_id)) >= MAX_SHARES_OF_A_JOB:
                raise Busy(f"a job may have {MAX_SHARES_OF_A_JOB} links; revoke one")
            connection.execute("DELETE FROM shares WHERE expires <= ?", [now])
            connection.execute(
                "INSERT INTO shares VALUES (?, ?, ?, ?, ?, ?, ?)",
                (share.id, hashed(secret), caller.token_id, job_id, run, now, share.expires),
            )
        return share, secret

    def of_job(self, job_id: str) -> list[Share]:
        rows = self._database.query(f"{self._LIVE} AND job = ? ORDER BY created", time.time(), job_id)
        return [Share(**row) for row in rows]

    def by_secret(self, secret: str) -> Share | None:
        rows = self._database.query(f"{self._LIVE} AND hash = ?", time.time(), hashed(secret))
        return Share(**rows[0]) if rows else None

    def revoke(self, job_id: str, share_id: str) -> bool:
        return bool(self._database.change("DELETE FROM shares WHERE job = ? AND id = ?", job_id, share_id))
