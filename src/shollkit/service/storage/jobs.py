"""The record of each job, the disk that it holds, and whose turn it is."""

import errno
import re
import secrets
import shutil
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from shollkit.errors import InputError
from shollkit.io.study_files import RESULTS_FOLDER
from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database
from shollkit.service.storage.usage import count_usage
from shollkit.service.storage.workspace import Workspace
from shollkit.settings.service import DAY, GB, Service
from shollkit.study.bounds import TooLarge, size_text
from shollkit.study.file_names import is_windows_device

# Users see neither a job that is still `arriving` nor one that is `deleted`.
State = Literal["arriving", "draft", "queued", "running", "done", "failed", "cancelled", "deleted"]
# What a job is queued for: to take in its files and wait to be set up, to trace a few images, or the whole study.
Goal = Literal["draft", "trial", "run"]
Stage = Literal["unpacking", "copying", "scoring", "analysing"]

AT_REST: tuple[State, ...] = ("draft", "done", "failed", "cancelled")
MAX_NAME_LENGTH = 120
MAX_MESSAGE_LENGTH = 2000
MAX_UPLOADS_AT_ONCE = 32
# Room for the database, so that one user's upload cannot stop everyone's jobs.
_SPARE_DISK = GB // 4
_SECONDS_TO_REMEMBER_DELETED = 7 * DAY
# No job expires with less notice than this, however old it was when the administrator set a limit.
_DAYS_OF_NOTICE = 14
_AFRESH = {"finished": None, "message": None, "crashes": 0, "seconds_run": 0, "not_before": 0}
_SHOWN = "state NOT IN ('arriving', 'deleted')"


class Busy(InputError):
    """The same request will succeed later."""


class Conflict(InputError):
    """The request does not fit the state that its job is in."""


@dataclass(frozen=True)
class Job:
    id: str
    user: str
    name: str
    folder: str | None  # on the server; None for an upload
    state: State
    created: float
    finished: float | None
    bytes: int  # held on disk, or set aside
    stage: Stage | None
    done: int
    total: int
    seconds_left: float | None
    heartbeat: float  # when its process last reported
    seconds_run: float
    most_scored: int  # the most files that any of its turns has got through
    crashes: int
    not_before: float
    message: str | None
    failed_files: int
    goal: Goal
    study: str | None  # its folder among the inputs, once they are unpacked
    left_out: str | None  # a sentence on the files that were sent and belong to no part of the study
    runs: int  # how many sets of results it has
    is_changed: bool  # since its last results
    expires: float | None
    cache_bytes: int | None  # None until it has been measured

    @property
    def file_name(self) -> str:
        """The job's name, made safe for a file or folder on any system."""
        name = re.sub(r"[^\w -]+", "_", self.name)[:50].strip(" _-")
        return name if name and name.casefold() != RESULTS_FOLDER and not is_windows_device(name) else "study"


class Jobs:
    def __init__(self, database: Database, settings: Service) -> None:
        self._database = database
        self._accounts = Accounts(database)
        self._settings = settings

    def workspace(self, job_id: str) -> Workspace:
        return Workspace(self._database.jobs_folder / job_id)

    def get(self, job_id: str) -> Job:
        return self._select("id = ?", job_id)[0]

    def owned(self, user: str, job_id: str) -> Job | None:
        return next(iter(self._select(f"user = ? AND id = ? AND {_SHOWN}", user, job_id)), None)

    def newest(self, user: str, limit: int, offset: int) -> list[Job]:
        return self._select(f"user = ? AND {_SHOWN} ORDER BY created DESC LIMIT ? OFFSET ?", user, limit, offset)

    def in_state(self, state: State) -> list[Job]:
        return self._select("state = ?", state)

    def _select(self, condition: str, *values: Any) -> list[Job]:
        return [Job(**row) for row in self._database.query(f"SELECT * FROM jobs WHERE {condition}", *values)]

    def create(self, user: str, folder: str | None = None) -> str:
        """Begin a job, and return its id. It joins the queue only through `submit`."""
        job_id = secrets.token_hex(12)
        with self._database.transaction() as connection:
            counts = dict(connection.execute("SELECT state, count(*) FROM jobs WHERE user = ? GROUP BY state", [user]))
            if counts.get("arriving", 0) >= MAX_UPLOADS_AT_ONCE:
                raise Busy(f"you are sending {MAX_UPLOADS_AT_ONCE} studies already; wait for one, or cancel one")
            self._require_room_in_queue(user)
            connection.execute(
                "INSERT INTO jobs (id, user, name, folder, state, created) VALUES (?, ?, '', ?, 'arriving', ?)",
                (job_id, user, folder, time.time()),
            )
        return job_id

    def _require_room_in_queue(self, user: str) -> None:
        statement = "SELECT count(*) FROM jobs WHERE user = ? AND state IN ('arriving', 'queued', 'running')"
        if self._database.query(statement, user)[0][0] >= self._settings.open_jobs:
            raise Busy(f"you may have {self._settings.open_jobs:,} unfinished jobs; wait for one, or cancel one")

    def submit(self, job_id: str, name: str, goal: Goal = "run", received: int = 0) -> None:
        with self._database.transaction() as connection:
            statement = "UPDATE jobs SET state = 'queued', name = ?, goal = ? WHERE id = ? AND state = 'arriving'"
            if connection.execute(statement, (printable_name(name), goal, job_id)).rowcount:
                connection.execute("DELETE FROM uploads WHERE job = ?", [job_id])
                count_usage(connection, job_id, jobs=1, size=received)

    def update(self, job_id: str, states: Collection[State], /, **values: Any) -> bool:
        """Change the job if it is in one of these states. So a cancellation is never undone by a late report."""
        changes = ", ".join(f"{column} = ?" for column in values)
        statement = f"UPDATE jobs SET {changes} WHERE id = ? AND state IN ({', '.join('?' * len(states))})"
        return bool(self._database.change(statement, *values.values(), job_id, *states))

    def end(self, job_id: str, state: State, message: str | None = None) -> bool:
        message = message and message[:MAX_MESSAGE_LENGTH]
        ended = {"finished": time.time(), "expires": self._expiry()}
        return self.update(job_id, ["queued", "running"], state=state, message=message, **ended)

    def requeue(self, job_id: str, **values: Any) -> None:
        self.update(job_id, ["running"], state="queued", **values)

    def resume(self, job_id: str) -> bool:
        return self.update(job_id, ["failed", "cancelled"], state="queued", **_AFRESH)

    def start(self, job: Job, goal: Goal) -> bool:
        """Queue a job that is at rest, from its first file."""
        self._require_room_in_queue(job.user)
        return self.update(job.id, AT_REST, state="queued", goal=goal, most_scored=0, done=0, stage=None, **_AFRESH)

    def count_usage(self, job_id: str, *, seconds: float = 0, size: int = 0) -> None:
        with self._database.transaction() as connection:
            count_usage(connection, job_id, seconds=seconds, size=size)

    def keep(self, job_id: str, at_least_until: float = 0, *, is_changed: bool = False) -> None:
        """Put off a job's expiry, as its lab is using it."""
        self._database.change(
            "UPDATE jobs SET expires = max(?, ?, coalesce(expires, 0)), is_changed = is_changed OR ? WHERE id = ?",
            self._expiry(),  # SQLite's max of anything and NULL is NULL: never
            at_least_until,
            is_changed,
            job_id,
        )

    def _expiry(self) -> float | None:
        return self._settings.keep_days and time.time() + self._settings.keep_days * DAY

    def apply_keep_days(self) -> None:
        """Give each job the expiry that this start's settings ask for. None is ever brought forward."""
        if not (days := self._settings.keep_days):
            self._database.change("UPDATE jobs SET expires = NULL WHERE expires IS NOT NULL")
            return
        self._database.change(
            """
            UPDATE jobs SET expires = max(
                coalesce(finished, created) + ?,
                coalesce(expires, ?),
                coalesce((SELECT max(expires) FROM shares WHERE job = jobs.id), 0)
            )
            """,
            days * DAY,
            time.time() + min(days, _DAYS_OF_NOTICE) * DAY,
        )

    def expired(self) -> list[Job]:
        return [job for job in self._select("expires < ?", time.time()) if job.state in AT_REST]

    def past_cache_limit(self) -> list[Job]:
        """The jobs at rest whose caches do not fit, once the running and the recent ones have their room."""
        room, past = self._settings.cache_gb * GB, []
        for job in self._select("cache_bytes > 0 AND state != 'deleted' ORDER BY finished IS NOT NULL, finished DESC"):
            room -= job.cache_bytes or 0
            if room < 0 and job.state in AT_REST:
                past.append(job)
        return past

    def unmeasured(self) -> list[Job]:
        return [job for job in self._select("cache_bytes IS NULL") if job.state in AT_REST]

    def delete(self, job_id: str) -> None:
        """Hide the job and forget what the user told us. `remove_files` does the rest, once it has stopped."""
        with self._database.transaction() as connection:
            for table in ("failures", "runs", "cells"):
                connection.execute(f"DELETE FROM {table} WHERE job = ?", [job_id])
            connection.execute(
                "UPDATE jobs SET state = 'deleted', finished = ?, name = '', folder = NULL, message = NULL, "
                "study = NULL, left_out = NULL WHERE id = ?",
                (time.time(), job_id),
            )

    def remove_files(self, job_id: str) -> None:
        folder = self.workspace(job_id).folder
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            self.update(job_id, ["deleted"], bytes=0)

    def leftovers(self) -> list[str]:
        """The deleted jobs that still hold disk. Their rows stay a while, as a Dask worker may write once more.

        A folder with no row is never touched: the database may have been restored from an older backup.
        """
        long_ago = time.time() - _SECONDS_TO_REMEMBER_DELETED
        self._database.change("DELETE FROM jobs WHERE state = 'deleted' AND bytes = 0 AND finished < ?", long_ago)
        on_disk = {folder.name for folder in self._database.jobs_folder.iterdir()}
        deleted = self._database.query("SELECT id, bytes FROM jobs WHERE state = 'deleted'")
        return [job_id for job_id, size in deleted if size or job_id in on_disk]

    def discard(self, job_id: str) -> None:
        """Drop an upload that was refused or broke off."""
        if self.update(job_id, ["arriving"], state="deleted", finished=time.time(), folder=None):
            self._database.change("DELETE FROM uploads WHERE job = ?", job_id)
            self.remove_files(job_id)

    def failures(self, job_id: str) -> dict[str, str]:
        rows = self._database.query("SELECT file, reason FROM failures WHERE job = ? ORDER BY rowid LIMIT 100", job_id)
        return {row["file"]: row["reason"] for row in rows}

    def record_failures(self, job_id: str, failures: Mapping[str, str]) -> None:
        rows = [(job_id, file[:MAX_MESSAGE_LENGTH], why[:MAX_MESSAGE_LENGTH]) for file, why in failures.items()]
        with self._database.transaction() as connection:
            statement = "UPDATE jobs SET failed_files = ? WHERE id = ? AND state = 'running'"
            if connection.execute(statement, (len(rows), job_id)).rowcount:
                connection.execute("DELETE FROM failures WHERE job = ?", [job_id])
                connection.executemany("INSERT INTO failures VALUES (?, ?, ?)", rows[:100])

    def disk_quota(self, user: str) -> int:
        return self._accounts.quota(user) or int(self._settings.disk_gb * GB)

    def reserve(self, job_id: str, size: int) -> None:
        """Set `size` bytes aside for the job in all, or refuse. Two uploads at once cannot both take the same room."""
        with self._database.transaction() as connection:
            job = self.get(job_id)
            quota, others = self.disk_quota(job.user), self._accounts.disk_used(job.user) - job.bytes
            if others + size > quota:
                raise TooLarge(
                    f"this job needs {size_text(size)}, and {size_text(max(quota - others, 0))} of your "
                    f"{size_text(quota)} is free; delete old jobs, or ask the administrator for more"
                )
            if size - job.bytes + _SPARE_DISK > shutil.disk_usage(self._database.jobs_folder).free:
                raise OSError(errno.ENOSPC, f"no room for {size_text(max(size - job.bytes, 0) + _SPARE_DISK)} more")
            connection.execute("UPDATE jobs SET bytes = ? WHERE id = ?", (size, job_id))

    def record_size(self, job_id: str) -> None:
        """Replace what was set aside by what the job really holds."""
        workspace = self.workspace(job_id)
        sizes = workspace.size(), workspace.cache_size()
        self._database.change("UPDATE jobs SET bytes = ?, cache_bytes = ? WHERE id = ?", *sizes, job_id)

    def claim(self, still_stopping: Collection[str] = (), *, quick: bool = False) -> Job | None:
        """Start the oldest job of the user with the fewest running. Between equals, whoever was served longest ago.

        Drafts and trials are `quick`. Someone is waiting for them at the page, so they have a queue of their own.
        """
        if not self._waiting(quick):  # spares the write lock
            return None
        with self._database.transaction() as connection:
            job = next((job for job in self._waiting(quick) if job.id not in still_stopping), None)
            if job is None:
                return None
            if not quick:
                connection.execute(
                    "UPDATE users SET last_served = (SELECT max(last_served) + 1 FROM users) WHERE name = ?", [job.user]
                )
            connection.execute(
                "UPDATE jobs SET state = 'running', heartbeat = ?, message = NULL WHERE id = ?", (time.time(), job.id)
            )
        return self.get(job.id)

    def should_make_way(self, user: str) -> bool:
        """Whether every slot is taken while someone waits who has fewer jobs running than this user."""
        running = [job.user for job in self.in_state("running") if job.goal == "run"]
        is_behind = (running.count(job.user) < running.count(user) for job in self._waiting())
        return len(running) >= self._settings.slots and any(is_behind)

    def _waiting(self, quick: bool = False) -> list[Job]:
        """Each user's next job, in the order of their turns."""
        rows = self._database.query(
            """
            WITH turns AS (
                SELECT last_served,
                    (SELECT count(*) FROM jobs WHERE user = users.name AND state = 'running' AND (goal != 'run') = ?)
                        AS running,
                    (SELECT id FROM jobs WHERE user = users.name AND state = 'queued' AND (goal != 'run') = ?
                        AND not_before <= ? ORDER BY created, rowid LIMIT 1) AS next
                FROM users
            )
            SELECT jobs.* FROM turns JOIN jobs ON id = next WHERE running < ? ORDER BY running, last_served, created
            """,
            quick,
            quick,
            time.time(),
            1 if quick else max(1, self._settings.slots - 1),
        )
        return [Job(**row) for row in rows]


def printable_name(name: str) -> str:
    return "".join(character for character in name[:MAX_NAME_LENGTH] if character.isprintable()).strip() or "study"
