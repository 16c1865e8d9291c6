"""A large study of stacks: more workers, and a repeat run."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row
from benchmarks.inputs import PROGRAM, save_moved, save_stack, write_sheet

# No multiple of the number of animals, so that each animal gets different cells.
DISTINCT_STACKS = 13


def rows(scale: int) -> Iterator[Row]:
    count = 64 * scale
    with tempfile.TemporaryDirectory() as scratch:
        folder = stack_study(Path(scratch), count)

        def run(jobs: int, fresh: bool = True) -> tuple[float, int]:
            if fresh:
                shutil.rmtree(folder / "results", ignore_errors=True)
            return seconds_and_peak_bytes(PROGRAM, "run", folder, "--jobs", jobs, "--tables-only")

        (one, _), (two, peak) = run(1), run(2)
        yield Row(f"{count} stacks of 500 × 500 × 40, 2 workers, in {peak / 1e9:.2f} GB", two, "1 worker", one, 1.8)
        yield Row("the same again, from the cache", run(2, fresh=False)[0], "the first run", two)


def stack_study(folder: Path, count: int) -> Path:
    return repeating_study(folder, ".tif", save_stack, count, DISTINCT_STACKS, animals=8)


def repeating_study(
    folder: Path,
    suffix: str,
    save: Callable[[np.random.Generator, Path], None],
    count: int,
    distinct: int,
    animals: int,
) -> Path:
    """Making a file takes longer than analysing it, so most are earlier ones, moved a little."""
    folder.mkdir(exist_ok=True)
    rng, files = np.random.default_rng(0), [f"c{number}{suffix}" for number in range(count)]
    for number, file in enumerate(files):
        if number < distinct:
            save(rng, folder / file)
        else:
            save_moved(folder / files[number % distinct], folder / file, number // distinct)
    return write_sheet(folder, files, animals)


def seconds_and_peak_bytes(*words: object) -> tuple[float, int]:
    """The memory is that of the process and its workers together."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([str(word) for word in words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
        while running.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [running, *running.children()]))
                running.wait(0.1)
    if running.returncode:
        raise RuntimeError(f"the run exited with status {running.returncode}")
    return time.perf_counter() - start, peak
