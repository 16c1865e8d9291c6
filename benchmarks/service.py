"""Each thing that the service does, for one user of a real `shollkit serve` on loopback, on a small and a large input.

A job is timed from the first byte of its upload until its status says done. `service_load` has many users at once.
"""

import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.batch import repeating_study, stack_study
from benchmarks.harness import Row, seconds
from benchmarks.inputs import PROGRAM, process, write_sheet
from benchmarks.many_files import swc_study
from shollkit.service.storage.jobs import Jobs
from shollkit.settings.service import Service
from tests.service.server import ENDED, Client, Server
from tests.study.studies import write_image

SECONDS_BETWEEN_POLLS = 0.05
JOBS_IN_A_PAGE = 1000


def rows(scale: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch)) as server:
        folder, lab = Path(scratch, "lab"), server.new_user()
        folder.mkdir()
        server.accounts.grant(lab.name, folder)

        first = _zipped(swc_study(folder / "first", 24 * scale))
        yield Row(f"service: its first job, {24 * scale} SWC files", _once(lambda: _finish(lab, _upload(lab, first))))
        for cells in (24 * scale, 400 * scale):
            study = swc_study(folder / f"swc{cells}", cells)
            yield from _job_and_its_results(server, lab, study, f"{cells:,} SWC files")
            exports = _exports(study / "results/profiles.csv", folder / f"exports{cells}")
            yield _job(lab, exports, f"{cells:,} exported profiles")[0]
        images = repeating_study(folder / "images", ".tif", _save_image, 12 * scale, distinct=13, animals=6)
        yield from _job_and_its_results(server, lab, images, f"{12 * scale} small images")
        yield from _job_and_its_results(server, lab, stack_study(folder / "stacks", 8 * scale), f"{8 * scale} stacks")
        for count in (10 * scale, 1000 * scale):
            yield from _listing(server, count)


def _once(work: Callable[[], object]) -> float:
    return seconds(work, 1, warm_up=False)


def _save_image(rng: np.random.Generator, path: Path) -> None:
    write_image(path, seed=rng.integers(2**32))


def _zipped(study: Path) -> Path:
    """Not compressed, which for stacks would take longer than their job."""
    path = study.with_suffix(".zip")
    with zipfile.ZipFile(path, "w") as packed:
        for file in sorted(study.iterdir()):
            packed.write(file, file.name)
    return path


def _upload(lab: Client, packed: Path) -> str:
    with packed.open("rb") as file:
        return lab.post("/api/jobs", files={"file": file}).raise_for_status().json()["id"]


def _finish(lab: Client, job: str) -> None:
    while (status := lab.status(job))["state"] not in ENDED:
        time.sleep(SECONDS_BETWEEN_POLLS)
    if status["state"] != "done" or status["failed_files"]:
        raise RuntimeError(f"a job went wrong: {status}")


def _job(lab: Client, study: Path, what: str) -> tuple[Row, Row, str]:
    """The rows of the whole job and of its upload, and its id."""
    packed, started = _zipped(study), time.perf_counter()
    job = _upload(lab, packed)
    uploaded = time.perf_counter() - started
    _finish(lab, job)
    taken = time.perf_counter() - started
    whole = Row(f"service: a job of {what}", taken, "`shollkit run`", _once(lambda: process(PROGRAM, "run", study)))
    size, copied = f"{packed.stat().st_size / 1e6:,.1f} MB", _once(lambda: _copy_to_disk(packed))
    packed.unlink()
    return whole, Row(f"service: its upload, {size}", uploaded, "a copy, synced to disk", copied), job


def _copy_to_disk(path: Path) -> None:
    with path.open("rb") as source, tempfile.TemporaryFile(dir=path.parent) as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.fsync(copy.fileno())


def _job_and_its_results(server: Server, lab: Client, study: Path, what: str) -> Iterator[Row]:
    whole, upload, job = _job(lab, study, what)
    yield from (whole, upload)

    def fetch(route: str) -> None:
        with lab.stream("GET", f"/api/jobs/{job}/{route}") as response:
            for _ in response.raise_for_status().iter_raw():
                pass

    yield Row("service: its report", seconds(lambda: fetch("report")))
    yield Row("service: its results as a zip", _once(lambda: fetch("results.zip?inputs=false")))
    yield Row("service: the same with its inputs", _once(lambda: fetch("results.zip")))

    # The service refuses hard links, which the study is made of, so this takes the job's own copy of it.
    plain = shutil.copytree(server.folder_of(job) / "inputs", study.with_name(f"{study.name} plain"))
    yield Row("service: deleting it", _once(lambda: lab.delete(f"/api/jobs/{job}").raise_for_status()))
    taken = _once(lambda: _finish(lab, lab.submit_folder(plain).raise_for_status().json()["id"]))
    yield Row("service: the same job from a folder on the server", taken, whole.peer, whole.peers)
    shutil.rmtree(plain)


def _exports(profiles: Path, folder: Path) -> Path:
    """A study with a table for each cell, as Fiji exports them."""
    folder.mkdir()
    cells = pd.read_csv(profiles).groupby("cell", sort=False)
    for name, cell in cells:
        cell[["radius", "intersections"]].to_csv(folder / f"{name}.csv", index=False)
    return write_sheet(folder, [f"{name}.csv" for name, _ in cells], animals=12)


def _listing(server: Server, count: int) -> Iterator[Row]:
    """The jobs are entered straight into the database, as cancelled."""
    lab, jobs = server.new_user(), Jobs(server.database, Service())
    for _ in range(count):
        jobs.update(job := jobs.create(lab.name), ["arriving"], state="cancelled", name="study")

    def list_all() -> None:
        for offset in range(0, count, JOBS_IN_A_PAGE):
            lab.get("/api/jobs", params={"limit": JOBS_IN_A_PAGE, "offset": offset}).raise_for_status()

    yield Row(f"service: listing {count:,} jobs", seconds(list_all))
    yield Row("service: the status of one of them", seconds(lambda: lab.status(job)), limit=0.05)
