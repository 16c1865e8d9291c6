"""Making sure that all the cells of a study are counted in the same way."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from shollkit.errors import InputError, Progress
from shollkit.phrases import counted, listing
from shollkit.study.auto_step import score_with_step
from shollkit.study.batch import Failed
from shollkit.study.file_work import ScoredFile
from shollkit.study.gathering import StudyCell
from shollkit.study.pool import Pool
from shollkit.study.review_checks import changed_since_review
from shollkit.study.scoring import score_study
from shollkit.study.study import Study

Outcomes = list[ScoredFile | Failed | None]


def score_alike(
    study: Study,
    out: Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    pool: Pool | None = None,
    progress: Progress | None = None,
) -> tuple[Study, Outcomes]:
    """Score every row, and give the study with the step and the neurites that were used for all."""
    study, outcomes = score_with_step(study, out, jobs=jobs, scheduler=scheduler, pool=pool, progress=progress)
    changed = changed_since_review(study, scored_rows(outcomes))
    outcomes = [changed.get(row, outcome) for row, outcome in enumerate(outcomes)]
    again = partial(score_study, out=out, jobs=jobs, scheduler=scheduler, pool=pool, progress=progress)
    return _with_even_axons(study, outcomes, again)


def scored_rows(outcomes: Outcomes) -> dict[int, ScoredFile]:
    return {row: file for row, file in enumerate(outcomes) if isinstance(file, ScoredFile)}


def _with_even_axons(study: Study, outcomes: Outcomes, score: Callable[[Study], Outcomes]) -> tuple[Study, Outcomes]:
    """Where only some cells have an axon and the settings do not choose, leave axons out of all."""
    files = scored_rows(outcomes)
    has_axon = [cell.has_axon for file in files.values() for cell in file.cells if cell.measures]
    settings = study.settings
    if settings.rings.neurites or all(has_axon) or not any(has_axon):
        return study, outcomes
    note = (
        f"Only {sum(has_axon):,} of {len(has_axon):,} cells have an axon, so axons are left out of all. To count "
        "them, set the rings' neurites to axon, dendrite."
    )
    rings = replace(settings.rings, neurites=("dendrite",))
    study = replace(study, settings=replace(settings, rings=rings), notes=(*study.notes, note))
    rows = [row for row, file in files.items() if any(cell.has_axon for cell in file.cells)]
    outcomes = outcomes.copy()
    for row, again in zip(rows, score(replace(study, sheet=study.sheet.iloc[rows])), strict=True):
        if isinstance(again, ScoredFile):
            first = files[row]
            again = replace(again, traced_now=first.traced_now, cache_keys=first.cache_keys + again.cache_keys)
        outcomes[row] = again
    return study, outcomes


def require_same_depth(study: Study, cells: list[StudyCell]) -> None:
    """A sphere cuts a cell otherwise than a circle cuts its projection, so the two counts do not compare."""
    files: dict[bool, list[str]] = {True: [], False: []}
    for cell in cells:
        if cell.scored.measures and cell.scored.measures.metrics["total_length"]:
            files[cell.scored.is_3d].append(study.sources[cell.row].file)
    if files[True] and files[False]:
        deep, flat = (f"{counted(len(files[key]), 'cell')} ({listing(dict.fromkeys(files[key]), 2)})" for key in files)
        raise InputError(
            f"2D and 3D cells cannot be compared, and this study has {flat} in 2D and {deep} in 3D. To count them "
            "all in 2D, project them: add --project, or project = true under [rings]"
        )
