"""Scoring all the files of a study, in parallel and from the cache where possible."""

import math
import os
from dataclasses import replace
from pathlib import Path

from shollkit.errors import Progress
from shollkit.study.batch import Failed, run_all
from shollkit.study.cache import Cache
from shollkit.study.file_work import FileTask, ScoredFile, score_file
from shollkit.study.pool import Pool, local_workers
from shollkit.study.review_files import ReviewFiles
from shollkit.study.source import Source
from shollkit.study.study import Study

# A worker scores this much of reconstructions in about the time that it takes to start another.
_FILES_PER_WORKER, _BYTES_PER_WORKER = 150, 15_000_000


def score_study(
    study: Study,
    out: Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    pool: Pool | None = None,
    progress: Progress | None = None,
) -> list[ScoredFile | Failed | None]:
    """For each row of the sheet: its cells' measures, why it failed, or None if the sheet excludes it."""
    rows = [row for row, reason in enumerate(study.exclusions) if reason is None]
    sizes = {row: study.sources[row].size() for row in rows}
    # Large files first, so that no worker is left alone with one at the end.
    rows.sort(key=lambda row: -sizes[row])
    if jobs is None and not scheduler:
        jobs = _useful_workers(study, sizes)
    cache, reviews = Cache.inside(out), ReviewFiles(study.folder)
    outcomes = run_all(
        score_file,
        [FileTask(study.sources[row], study.settings, reviews, cache, study.confined_to) for row in rows],
        time_limit=study.settings.batch.time_limit,
        jobs=jobs,
        scheduler=scheduler,
        pool=pool,
        progress=progress,
    )
    by_row = {
        row: _worded(outcome, study, study.sources[row]) if isinstance(outcome, Failed) else outcome
        for row, outcome in zip(rows, outcomes, strict=True)
    }
    return [by_row.get(row) for row in range(len(study.sources))]


def _useful_workers(study: Study, sizes: dict[int, int]) -> int:
    most = local_workers(max(sizes.values(), default=0))
    if any(study.sources[row].is_image for row in sizes):
        return most
    return min(most, math.ceil(max(1, len(sizes) / _FILES_PER_WORKER, sum(sizes.values()) / _BYTES_PER_WORKER)))


def file_task(study: Study, source: Source, out: Path, reviews: ReviewFiles | None = None) -> FileTask:
    """Pass the same `reviews` for many files, so that their folder is listed once."""
    return FileTask(source, study.settings, reviews or ReviewFiles(study.folder), Cache.inside(out), study.confined_to)


def _worded(failure: Failed, study: Study, source: Source) -> Failed:
    """The reason alone: it is shown beside the file's name, and to people who need not know where the study lies."""
    reason = failure.reason
    for name in (source.path, source.file, source.path.name):
        reason = reason.removeprefix(f"{name}: ").removeprefix(f"{name}, ")
    return replace(failure, reason=reason.replace(f"{study.folder}{os.sep}", ""))
