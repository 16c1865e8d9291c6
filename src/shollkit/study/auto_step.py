"""Choosing the step of `step = "auto"` from the size of a study's cells."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from shollkit.errors import Progress
from shollkit.settings.measures import Measures
from shollkit.settings.rings import DEFAULT_STEP
from shollkit.study.batch import Failed
from shollkit.study.file_work import ScoredFile
from shollkit.study.pool import Pool
from shollkit.study.scoring import score_study
from shollkit.study.study import Study

_MOST_SIZED_FILES = 200


def score_with_step(
    study: Study,
    out: Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    pool: Pool | None = None,
    progress: Progress | None = None,
) -> tuple[Study, list[ScoredFile | Failed | None]]:
    """`score_study`, and the study with the step that was used.

    An automatic step needs the cells' sizes first. Their tracings are cached, so no image is traced twice.
    """
    score = partial(score_study, out=out, jobs=jobs, scheduler=scheduler, pool=pool, progress=progress)
    settings = study.settings
    if not isinstance(settings.rings.step, str):
        return study, score(study)

    rows: list[int] = []
    sized: list[ScoredFile | Failed | None] = []
    reaches = [100.0]  # where radii are percentages of the reach
    if not settings.measures.scale_to_reach:
        rows = [row for row, reason in enumerate(study.exclusions) if reason is None]
        rows = sorted(rows, key=lambda row: study.sources[row].file)[:: len(rows) // _MOST_SIZED_FILES + 1]
        coarse = replace(settings, rings=replace(settings.rings, step=DEFAULT_STEP), measures=Measures())
        sized = score(replace(study, settings=coarse, sheet=study.sheet.iloc[rows]))
        cells = [cell for file in sized if isinstance(file, ScoredFile) for cell in file.cells]
        reaches = [cell.measures.metrics["max_distance"] for cell in cells if cell.measures]
    rings = settings.rings.fitted(reaches)
    unit = "% of the reach" if settings.measures.scale_to_reach else " µm"
    note = f"The step is {rings.step:g}{unit}, chosen to suit the size of the cells."
    study = replace(study, settings=replace(settings, rings=rings), notes=(*study.notes, note))
    outcomes = score(study)
    for row, first in zip(rows, sized, strict=True):
        if isinstance(first, ScoredFile) and first.traced_now and isinstance(second := outcomes[row], ScoredFile):
            outcomes[row] = replace(second, traced_now=True)
    return study, outcomes
