"""The threads that take jobs from the queue, watch their processes, and tidy up."""

import errno
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial

import psutil

from shollkit.errors import Cancelled, ShollkitError
from shollkit.service.logs import log, log_exception
from shollkit.service.storage.jobs import Job, Jobs
from shollkit.service.storage.uploads import Uploads
from shollkit.service.work.context import step_back
from shollkit.service.work.housekeeping import keep_house
from shollkit.service.work.task import take_turn
from shollkit.settings.service import GB, Service
from shollkit.study.worker import Worker, WorkerCrashed

MAX_CRASHES = 3
QUICK_SLOTS = 2  # for drafts and trials, beside the slots for whole studies
_SECONDS_BETWEEN_LOOKS = 0.25
# A job that is told to stop has this long to do so itself, which lets it give back its cluster jobs.
_SECONDS_TO_STOP = 2
_SECONDS_TO_WAIT_FOR_THE_CLUSTER = 15
_SECONDS_TO_WAIT_FOR_ROOM = 300
_SECONDS_BETWEEN_SWEEPS = 60
_SECONDS_TO_KEEP_AN_IDLE_PROCESS = 300


class Runner:
    def __init__(self, jobs: Jobs, uploads: Uploads, settings: Service) -> None:
        self._jobs = jobs
        self._uploads = uploads
        self._settings = settings
        self._active: set[str] = set()  # the jobs that have a process
        self._idle: list[_JobProcess] = []  # the last one used comes last
        self._lock = threading.Lock()
        self._news = {quick: threading.Semaphore(0) for quick in (False, True)}
        self._stopping = threading.Event()
        slots = [partial(self._fill_slot, quick) for quick in [False] * settings.slots + [True] * QUICK_SLOTS]
        loops = [*slots, self._guard_memory, self._keep_house]
        self._threads = [threading.Thread(target=self._persist, args=[loop], daemon=True) for loop in loops]

    def start(self) -> None:
        self._uploads.recover()
        self._jobs.apply_keep_days()
        self._requeue_abandoned()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Put running jobs back in the queue. They carry on at the next start."""
        self._stopping.set()
        self.wake(len(self._threads))
        for thread in self._threads:
            thread.join()
        self._end_idle_processes()

    def is_healthy(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def wake(self, slots: int = 1) -> None:
        for news in self._news.values():
            news.release(slots)

    def remove_deleted(self, job_id: str) -> None:
        """Remove a deleted job's files now, or else leave that to the slot that is stopping it."""
        with self._lock:
            if job_id in self._active:
                return
        self._jobs.remove_files(job_id)

    def _persist(self, loop: Callable[[], None]) -> None:
        """A full disk or a locked database must not end the queue for good."""
        while not self._stopping.is_set():
            try:
                loop()
            except Exception:
                log_exception("queue error")
                self._stopping.wait(5)

    def _fill_slot(self, quick: bool) -> None:
        """Run the next job. A process that has run one is used again, as it need not load the libraries."""
        with self._lock:
            if job := self._jobs.claim(self._active, quick=quick):
                self._active.add(job.id)
                process = self._idle.pop() if self._idle else _JobProcess()
        if job is None:
            self._news[quick].acquire(timeout=1)
            return
        try:
            self._run(job, process)
        except Exception:
            process.kill()
            raise
        if not process.is_killed:
            process.idle_since = time.monotonic()
            with self._lock:
                self._idle.append(process)

    def _end_idle_processes(self, after_seconds: float = 0) -> None:
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0].idle_since >= after_seconds:
                self._idle.pop(0).kill()

    def _run(self, job: Job, process: "_JobProcess") -> None:
        """Give the job a turn, and kill its process if that is left unfit for another."""
        log("job started", job=job.id, user=job.user)
        started = time.monotonic()
        try:
            turn = process.start(self._settings, job.id)
            self._watch(job, turn, started)
            has_ended = turn.done()
            if not has_ended or isinstance(turn.exception(), WorkerCrashed | OSError):
                process.kill()
            seconds = time.monotonic() - started
            self._jobs.record_size(job.id)
            self._jobs.count_usage(job.id, seconds=seconds)
            self._jobs.update(job.id, ["running"], seconds_run=job.seconds_run + seconds)
            if has_ended:
                self._settle(job, turn)
            else:
                self._jobs.requeue(job.id)
        finally:
            with self._lock:
                self._active.discard(job.id)
        job = self._jobs.get(job.id)
        log("job stopped", job=job.id, user=job.user, state=job.state, seconds=round(seconds, 2))
        if job.state == "deleted":
            self._jobs.remove_files(job.id)

    def _watch(self, job: Job, turn: Future[str | None], started: float) -> None:
        """Wait until the turn ends, or until its process has to be killed."""
        settings = self._settings
        while not wait([turn], _SECONDS_BETWEEN_LOOKS).done and not self._stopping.is_set():
            now = self._jobs.get(job.id)
            if now.state != "running":
                wait([turn], _SECONDS_TO_STOP)
                return
            if job.seconds_run + time.monotonic() - started > settings.job_hours * 3600:
                limit = f"this server's limit of {settings.job_hours:g} hours"
                self._jobs.end(
                    job.id, "failed", f"It ran past {limit}. Its finished files are kept; resume it to go on."
                )
            elif time.time() - now.heartbeat > settings.step_minutes * 60:
                limit = f"this server's limit of {settings.step_minutes:g} minutes"
                self._jobs.end(job.id, "failed", f"One step ran past {limit}. Ask for fewer permutations or rings.")

    def _settle(self, job: Job, turn: Future[str | None]) -> None:
        try:
            self._jobs.end(job.id, "done" if job.goal == "run" else "draft", turn.result())
        except Cancelled:  # by its user, or to make way
            self._jobs.requeue(job.id)
        except WorkerCrashed:
            log("job crashed", logging.WARNING, job=job.id, user=job.user)
            if job.crashes + 1 < MAX_CRASHES:
                self._jobs.requeue(job.id, crashes=job.crashes + 1)
            else:
                message = f"Its process died {MAX_CRASHES} times. The study may be too large for the server's memory."
                self._jobs.end(job.id, "failed", message)
        except ConnectionError as error:
            self._wait(job, "the cluster to answer", _SECONDS_TO_WAIT_FOR_THE_CLUSTER, error)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                self._wait(job, "room on the server's disk", _SECONDS_TO_WAIT_FOR_ROOM, error)
            else:
                log("job could not read or write", logging.ERROR, job=job.id, cause=error.strerror or error)
                self._jobs.end(job.id, "failed", "The server could not go on. Tell the administrator, then resume.")
        except ShollkitError as error:
            self._jobs.end(job.id, "failed", self._jobs.workspace(job.id).for_user(str(error)))

    def _wait(self, job: Job, what_for: str, seconds: float, cause: OSError) -> None:
        # The cause stays in the log: whoever learns a Dask scheduler's address can run anything there.
        log(f"job waits for {what_for}", logging.WARNING, job=job.id, cause=cause.strerror or cause)
        self._jobs.requeue(job.id, not_before=time.time() + seconds, message=f"Waiting for {what_for}.")

    def _guard_memory(self) -> None:
        """Kill the largest process while the jobs hold too much. It is usually one file's, which then fails alone."""
        limit = self._settings.memory_gb * GB if self._settings.memory_gb else 0.8 * psutil.virtual_memory().total
        while not self._stopping.wait(2 * _SECONDS_BETWEEN_LOOKS):
            with suppress(psutil.Error):  # one has just ended
                processes = psutil.Process().children(recursive=True)
                sizes = {process: process.memory_info().rss for process in processes}
                if sum(sizes.values()) > limit and self._idle:
                    self._end_idle_processes()
                elif sum(sizes.values()) > limit:
                    largest = max(sizes, key=sizes.__getitem__)
                    log("memory limit reached", logging.WARNING, killed_bytes=sizes[largest])
                    largest.kill()

    def _keep_house(self) -> None:
        self._end_idle_processes(_SECONDS_TO_KEEP_AN_IDLE_PROCESS)
        self._requeue_abandoned()
        keep_house(self._jobs, self._uploads)
        for job_id in self._jobs.leftovers():
            self.remove_deleted(job_id)
        self._stopping.wait(_SECONDS_BETWEEN_SWEEPS)

    def _requeue_abandoned(self) -> None:
        with self._lock:
            for job in self._jobs.in_state("running"):
                if job.id not in self._active:
                    log("job recovered", job=job.id, user=job.user)
                    self._jobs.requeue(job.id)


class _JobProcess:
    """A worker process, started when first needed. It dies with the server."""

    def __init__(self) -> None:
        self._worker = Worker()
        self._caller = ThreadPoolExecutor(1)
        self._process: psutil.Process | None = None
        self.idle_since = 0.0
        self.is_killed = False

    def start(self, settings: Service, job_id: str) -> Future[str | None]:
        return self._caller.submit(self._call, settings, job_id)

    def _call(self, settings: Service, job_id: str) -> str | None:
        self._process = psutil.Process(self._worker.call(step_back, time_limit=float("inf")))
        return self._worker.call(take_turn, settings, job_id, time_limit=float("inf"))

    def kill(self) -> None:
        self.is_killed = True
        # Its children would notice by themselves, but not in the middle of compiled code.
        children: list[psutil.Process] = []
        with suppress(psutil.Error):
            children = self._process.children(recursive=True) if self._process else []
        self._worker.close()
        for child in children:
            with suppress(psutil.Error):
                child.kill()
        self._caller.shutdown()
