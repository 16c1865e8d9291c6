"""Doing one thing to each file named on the command line, where a bad file does not stop the others."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import typer

from shollkit.cli.console import BAD_INPUT, SOME_FILES_FAILED, progress_bar, tell
from shollkit.errors import ShollkitError
from shollkit.settings.batch import Batch
from shollkit.settings.reading import Reading
from shollkit.study.source import Source

T = TypeVar("T")


def sources_of(files: list[Path], reading: Reading, center: tuple[float, ...] | None) -> list[Source]:
    return [Source(path, str(path), reading, center) for path in files]


def each_file(work: Callable[[Source], T], sources: list[Source], jobs: int | None) -> Iterator[tuple[Source, T]]:
    """Yield each file's result in order. At the end, exit with the right status if any failed."""
    # Reconstructions are read in less time than it takes to start a worker.
    several_images, attempt = sum(source.is_image for source in sources) > 1, partial(_attempt, work)
    outcomes = _in_workers(attempt, sources, jobs) if several_images else map(attempt, sources)
    failed = 0
    for source, outcome in zip(sources, outcomes, strict=True):
        if isinstance(outcome, Exception):
            is_named = source.path.name in str(outcome)
            when = f" (time point {source.reading.time})" if source.reading.time else ""
            tell(f"Error: {outcome}{when}" if is_named else f"Error: {source.file}: {outcome}{when}")
            failed += 1
        else:
            yield source, outcome
    if failed:
        raise typer.Exit(BAD_INPUT if failed == len(sources) else SOME_FILES_FAILED)


def _attempt(work: Callable[[Source], T], source: Source) -> T | Exception:
    try:
        return work(source)
    except (ShollkitError, OSError) as error:
        return error


def _in_workers(work: Callable[[Source], T], sources: list[Source], jobs: int | None) -> list[T | Exception]:
    from shollkit.study.batch import Failed, run_all
    from shollkit.study.pool import local_workers

    jobs = jobs or local_workers(max(source.size() for source in sources))
    with progress_bar("Tracing") as progress:
        outcomes = run_all(work, sources, time_limit=Batch.time_limit, jobs=jobs, progress=progress)
    return [ShollkitError(outcome.reason) if isinstance(outcome, Failed) else outcome for outcome in outcomes]
