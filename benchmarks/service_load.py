"""The service under load: 20 users each upload 10 studies at once, and ask for their status until all are done.

The server is a real `shollkit serve` on loopback with its default settings, and every job writes its whole report.
A job counts as kept only if its results hold its own study's counts.
"""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.harness import Row
from tests.service.server import ENDED, Client, Server, files_of, rows_of
from tests.study.studies import star, star_study

CLIENTS = 20
JOBS_PER_CLIENT = 10
SECONDS_BETWEEN_POLLS = 0.25
MOST_SECONDS_PER_JOB = 15


def rows(scale: int) -> Iterator[Row]:
    each = JOBS_PER_CLIENT * scale
    total = CLIENTS * each
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch)) as server:
        study = files_of(star_study(Path(scratch, "study")))
        clients = [server.new_user() for _ in range(CLIENTS)]
        started = time.perf_counter()
        deadline = started + MOST_SECONDS_PER_JOB * total

        def be_a_user(number: int) -> tuple[dict[str, int], list[float]]:
            marks = range(number * each + 1, (number + 1) * each + 1)
            return _submit_and_watch(clients[number], study, marks, deadline)

        with ThreadPoolExecutor(CLIENTS) as threads:
            outcomes = list(threads.map(be_a_user, range(CLIENTS)))
        seconds = time.perf_counter() - started
        kept = sum(
            _mark_of(client, job) == mark
            for client, (jobs, _) in zip(clients, outcomes, strict=True)
            for job, mark in jobs.items()
        )

    if kept != total:
        raise RuntimeError(f"{total - kept} of {total} jobs were lost, or not done in {seconds:.0f} s")
    waits = np.concatenate([waits for _, waits in outcomes])
    yield Row(f"service: {CLIENTS} clients submit {total} jobs, none lost", seconds)
    yield Row(f"service: {len(waits):,} status requests meanwhile, median", float(np.median(waits)))
    yield Row("service: the same, 95th percentile", float(np.percentile(waits, 95)), limit=0.05)
    yield Row("service: the same, slowest", float(waits.max()))


def _submit_and_watch(
    client: Client, study: dict[str, bytes], marks: range, deadline: float
) -> tuple[dict[str, int], list[float]]:
    """Each job's mark, which is its first cell's number of dendrites; and how long each status request took."""
    jobs: dict[str, int] = {}
    waits: list[float] = []

    def has_ended(job: str) -> bool:
        asked = time.perf_counter()
        state = client.status(job)["state"]
        waits.append(time.perf_counter() - asked)
        return state in ENDED

    for mark in marks:
        job = client.submit(study | {"WT/m0/c0.swc": star([15] * mark, turn=0.3).encode()})
        jobs[job] = mark
        has_ended(job)
    for job in jobs:
        while not has_ended(job) and time.perf_counter() < deadline:
            time.sleep(SECONDS_BETWEEN_POLLS)
    return jobs, waits


def _mark_of(client: Client, job: str) -> float | None:
    if client.status(job)["state"] != "done":
        return None
    profiles = rows_of(client.tables(job)["profiles.csv"])
    return next(float(row["intersections"]) for row in profiles if (row["animal"], row["cell"]) == ("m0", "c0"))
