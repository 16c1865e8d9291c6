"""Many calls on many cores or machines, where each one fails alone."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import psutil

from shollkit.errors import InputError, ShollkitError
from shollkit.study.worker import Worker, WorkerCrashed

T = TypeVar("T")
Progress = Callable[[int, int], None]
# Starts one call, and gives a future with `result` and `add_done_callback`.
Submit = Callable[[Callable[[Any], Any], Any, float], Any]

# Progress is reported this often even while nothing finishes, so that its callback can cancel.
_HEARTBEAT_SECONDS = 0.2


@dataclass(frozen=True)
class Failed:
    """Why one call gave no result."""

    reason: str
    crashed: bool = False


def run_all(
    function: Callable[[Any], T],
    tasks: Sequence[Any],
    *,
    time_limit: float,
    jobs: int | None = None,
    bytes_per_task: int = 0,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[T | Failed]:
    """Call `function` on each task, and return the results in the tasks' order.

    By default there is a process per core, or as many as fit in the free memory at `bytes_per_task` each.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be at least 1, not {jobs}")
    report = progress or (lambda done, total: None)
    results: dict[int, T | Failed] = {}

    def collect(submit: Submit, indices: Sequence[int]) -> None:
        finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        futures = {index: submit(function, tasks[index], time_limit) for index in indices}
        for index, future in futures.items():
            future.add_done_callback(lambda future, index=index: finished.put((index, future)))
        while futures:
            report(len(results), len(tasks))
            try:
                index, future = finished.get(timeout=_HEARTBEAT_SECONDS)
            except Empty:
                continue
            results[index] = _outcome(future)
            del futures[index]

    with _workers(scheduler, jobs, len(tasks), bytes_per_task) as submit:
        collect(submit, range(len(tasks)))
        # A crash may come from outside, or from memory that the neighbours took. Each gets one more try, alone.
        for index in sorted(results):
            if isinstance(result := results[index], Failed) and result.crashed:
                collect(submit, [index])
    report(len(tasks), len(tasks))
    return [results[index] for index in range(len(tasks))]


def worker_bytes(largest_file: int) -> int:
    """A worker's memory: the libraries, and a multiple of the file. Too low a guess costs only a second try."""
    return 400_000_000 + 5 * largest_file


def local_workers(bytes_per_task: int) -> int:
    """How many processes this machine has the cores and the memory for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, psutil.virtual_memory().available // max(bytes_per_task, 1)))


def _outcome(future: Any) -> Any:
    try:
        return future.result()
    except WorkerCrashed as error:
        return Failed(str(error), crashed=True)
    except ShollkitError as error:
        return Failed(str(error))


@contextmanager
def _workers(scheduler: str | None, jobs: int | None, tasks: int, bytes_per_task: int) -> Iterator[Submit]:
    if scheduler:
        from shollkit.study.cluster import cluster_workers

        with cluster_workers(scheduler, jobs) as submit:
            yield lambda *call: submit(_call_on_cluster, *call)
        return

    processes = _Processes()
    threads = ThreadPoolExecutor(min(jobs or local_workers(bytes_per_task), max(tasks, 1)))

    def submit_here(function: Callable[[Any], T], task: Any, time_limit: float) -> Future[T]:
        return threads.submit(processes.call, function, task, time_limit)

    try:
        yield submit_here
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        processes.close()
        threads.shutdown()


class _Processes:
    """A worker process for each thread that calls."""

    def __init__(self) -> None:
        self._by_thread: dict[int, Worker] = {}
        self._lock = threading.Lock()
        self._closed = False

    def call(self, function: Callable[[Any], T], task: Any, time_limit: float) -> T:
        with self._lock:
            if self._closed:
                raise WorkerCrashed("the run has stopped")
            worker = self._by_thread.setdefault(threading.get_ident(), Worker())
        return worker.call(function, task, time_limit=time_limit)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._by_thread.values():
            worker.close()


# A Dask worker keeps its processes from one task to the next.
_cluster_processes = _Processes()
atexit.register(_cluster_processes.close)


def _call_on_cluster(function: Callable[[Any], T], task: Any, time_limit: float) -> T:
    return _cluster_processes.call(function, task, time_limit)
