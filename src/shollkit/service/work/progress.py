"""How a job's process tells the server how it goes: through the database."""

import time

from shollkit.errors import Cancelled
from shollkit.service.storage.jobs import Job, Jobs, Stage
from shollkit.settings.service import Service

_SECONDS_BETWEEN_REPORTS = 0.4
_SECONDS_BETWEEN_DISK_CHECKS = 10


class Reporter:
    """Writes progress to the database, and stops the work when the job is cancelled or its turn is over."""

    def __init__(self, jobs: Jobs, job: Job, settings: Service) -> None:
        self._jobs = jobs
        self._job = job
        self._turn_seconds = settings.turn_minutes * 60
        self._stage: Stage | None = None
        self._heartbeat = self._next_report = self._next_disk_check = 0.0
        self._most_scored = job.most_scored
        # When this turn got past the files that earlier turns had cached.
        self._new_work_since: float | None = None

    @property
    def has_scored_all(self) -> bool:
        return self._stage == "analysing" and self._most_scored > 0

    def report(self, stage: Stage, done: int, total: int, seconds_left: float | None = None) -> None:
        if stage == self._stage and time.monotonic() < self._next_report:
            return
        if not stage == self._stage == "analysing":  # the statistics and the report are one step, with one time limit
            self._heartbeat = time.time()
        self._stage, self._next_report = stage, time.monotonic() + _SECONDS_BETWEEN_REPORTS
        progress = {"stage": stage, "done": done, "total": total, "seconds_left": seconds_left}
        if not self._jobs.update(
            self._job.id, ["running"], heartbeat=self._heartbeat, most_scored=self._most_scored, **progress
        ):
            raise Cancelled

    def scoring(self, done: int, total: int) -> None:
        now = time.monotonic()
        if self._new_work_since is None and done >= self._job.most_scored:
            self._new_work_since = now
        seconds = now - (self._new_work_since or now)
        new_files = done - self._job.most_scored
        has_just_finished_one, self._most_scored = done > self._most_scored, max(done, self._most_scored)
        if done == total:
            self.report("analysing", done, total)
            return
        self.report("scoring", done, total, seconds * (total - done) / new_files if new_files > 0 else None)
        self._check_disk()
        # Every turn finishes a file, so a job ends however long its files take.
        is_due = has_just_finished_one and seconds > self._turn_seconds and self._job.goal == "run"
        if is_due and self._jobs.should_make_way(self._job.user):
            self._jobs.update(self._job.id, ["running"], done=done, most_scored=done)
            raise Cancelled

    def _check_disk(self) -> None:
        started = time.monotonic()
        if started >= self._next_disk_check:
            self._jobs.reserve(self._job.id, self._jobs.workspace(self._job.id).size())
            took = time.monotonic() - started
            self._next_disk_check = started + max(_SECONDS_BETWEEN_DISK_CHECKS, 50 * took)
