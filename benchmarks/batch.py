"""Large studies: more workers, a repeat run, and ten thousand cells."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row, seconds
from benchmarks.inputs import PROGRAM, process, reconstruction_study, save_stack, write_sheet


def rows(scale: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _stacks(Path(scratch), 64 * scale)
    with tempfile.TemporaryDirectory() as scratch:
        folder = reconstruction_study(Path(scratch), cells=10_000 * scale, animals=100, nodes=1500)
        taken, peak = _seconds_and_peak_bytes(PROGRAM, "run", folder)
        yield Row(f"{10_000 * scale:,} SWC files to the report, in {peak / 1e9:.2f} GB", taken, limit=120 * scale)


def _stacks(folder: Path, count: int) -> Iterator[Row]:
    rng, files = np.random.default_rng(0), [f"s{stack}.tif" for stack in range(count)]
    for file in files:
        save_stack(rng, folder / file)
    write_sheet(folder, files, animals=8)

    def run(jobs: int, fresh: bool = True) -> float:
        if fresh:
            shutil.rmtree(folder / "results", ignore_errors=True)
        return seconds(lambda: process(PROGRAM, "run", folder, "--jobs", jobs, "--tables-only"), 1, warm_up=False)

    one, two = run(1), run(2)
    yield Row(f"{count} stacks of 500 × 500 × 40, 2 workers", two, "1 worker", one, target=1.8)
    yield Row("the same again, from the cache", run(2, fresh=False), "the first run", two)


def _seconds_and_peak_bytes(*words: object) -> tuple[float, int]:
    """The memory is that of the process and its workers together."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([str(word) for word in words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
        while running.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [running, *running.children()]))
            time.sleep(0.1)
    if running.returncode:
        raise RuntimeError(f"the run exited with status {running.returncode}")
    return time.perf_counter() - start, peak
