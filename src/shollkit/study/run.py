"""The main job: trace, count, test and report."""

from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

from shollkit.errors import InputError, Progress, naming
from shollkit.io.formats import kind_of
from shollkit.io.output import origin_of, replacing
from shollkit.io.sample_sheet import unlisted_files
from shollkit.io.study_files import REVIEW_FOLDER, SHEET_NAME
from shollkit.report.record import RunRecord
from shollkit.report.results import write_files
from shollkit.stats.analysis import Analysis
from shollkit.stats.checks import check_sheet
from shollkit.study.batch import Failed
from shollkit.study.cache import Cache
from shollkit.study.comparable import Outcomes, require_same_depth, score_alike, scored_rows
from shollkit.study.copies import without_copies
from shollkit.study.file_work import ScoredFile
from shollkit.study.gathering import StudyCell, cell_tables, study_cells
from shollkit.study.mark_files import MARKS_FOLDER
from shollkit.study.marks import REGION
from shollkit.study.outcome import Run
from shollkit.study.pool import Pool
from shollkit.study.review_checks import unused_reviews
from shollkit.study.source import Source, require_inside
from shollkit.study.study import Study, open_study
from shollkit.study.table_run import run_exports
from shollkit.study.tracings import Tracings

_COMMAND = "shollkit run STUDY"
_NAMED = 10  # files or cells in a message


def run(
    study: Study | str | Path,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    tables_only: bool = False,
    pool: Pool | None = None,
) -> Run:
    """Trace, count, test and report a study, as `shollkit run` does.

    Parameters
    ----------
    study : str or Path
        The study's folder, or its study.toml.
    out : str or Path, optional
        The results folder. By default results/ inside the study.
    jobs : int, optional
        Files to work on at once. By default, as many as cores and memory allow.
    scheduler : str, optional
        A Dask scheduler's address, or "slurm", "pbs" or "sge".
    progress : callable, optional
        Called with the files done and their total. Raising `Cancelled` stops the run and keeps the last results.
    tables_only : bool
        Write the result tables, and no report, figures or workbook.
    pool : Pool, optional
        Workers that are running already.

    Returns
    -------
    Run
        With the `analysis`, the path of the `report`, the `notes`, and the files that failed in `failures`.
    """
    study = study if isinstance(study, Study) else open_study(study)
    out = Path(out).absolute() if out else study.results_folder
    if all(kind_of(source.path) == "table" for source in study.sources):
        return run_exports(study, out, command=_COMMAND, tables_only=tables_only, progress=progress)
    # Regions that are drawn on the images are known only once the cells are found.
    if REGION not in study.settings.design.columns or not (study.folder / MARKS_FOLDER).is_dir():
        with naming(study.folder / SHEET_NAME):
            check_sheet(study.sheet[[reason is None for reason in study.exclusions]], study.settings.design)

    origin = origin_of(study.folder, out, study.settings_name)
    with replacing(out, origin, inputs=[source.path for source in study.sources]) as staging:
        study, outcomes = score_alike(study, out, jobs=jobs, scheduler=scheduler, pool=pool, progress=progress)
        scored = scored_rows(outcomes)
        failures = _failures(study, outcomes)
        done = len(scored) + len(failures)

        def checkpoint() -> None:
            if progress:
                progress(done, done)

        digests = {row: file.digest for row, file in scored.items()}
        cells = without_copies(study, study_cells(study, outcomes), digests)
        require_same_depth(study, cells)
        analysis = _analysis(study, cells, failures)
        tracings = Tracings(study, out, digests, cells, checkpoint)
        notes = _notes(study, scored, cells)
        record = RunRecord(
            settings=asdict(study.settings),
            inputs=_input_hashes(study, scored),
            notes=notes,
            failures=failures,
            exclusions=_exclusions(study, cells),
            gallery=() if tables_only else tracings.gallery(),
            title=study.folder.resolve().name,
            command=_COMMAND,
            traced_files=sum(study.sources[row].is_image for row in scored),
        )
        tracings.write(staging.folder / "tracings")
        write_files(analysis, staging.folder, record, tables_only=tables_only, checkpoint=checkpoint)
        checkpoint()  # the last chance to keep the old results
        Cache.inside(out).trim({key for file in scored.values() for key in file.cache_keys})
    traced = sum(file.traced_now for file in scored.values())
    report = None if tables_only else out / "report.html"
    return Run(analysis, out, report, failures, traced, [*notes, *staging.notes], cells)


def _failures(study: Study, outcomes: Outcomes) -> dict[str, str]:
    """By file; where a file has several rows, by file and row."""
    rows_of = Counter(source.file for source in study.sources)
    return {
        source.file + f" (row {row + 1})" * (rows_of[source.file] > 1): outcome.reason
        for row, (source, outcome) in enumerate(zip(study.sources, outcomes, strict=True))
        if isinstance(outcome, Failed)
    }


def _analysis(study: Study, cells: list[StudyCell], failures: dict[str, str]) -> Analysis:
    """If what is left cannot be tested, the files that failed are the likely cause, so the message lists them."""
    settings = study.settings
    try:
        if all(cell.scored.measures is None for cell in cells):
            why = next((f" ({cell.label}: {cell.exclusion})" for cell in cells if cell.scored.left_out), "")
            raise InputError(f"no cell is left to analyse{why}")
        profiles, metrics = cell_tables(study, cells)
        return Analysis(profiles, settings.design, settings.statistics, metrics, measures=settings.measures)
    except InputError as error:
        listed = [f"\n  {file}: {reason}" for file, reason in list(failures.items())[:_NAMED]]
        if not listed:
            raise
        raise InputError(f"{error}. {len(failures)} of {len(study.sources)} files failed:{''.join(listed)}") from error


def _input_hashes(study: Study, scored: dict[int, ScoredFile]) -> dict[str, str]:
    """The files that were scored, the sample sheet, the reviews that were applied, and the marks."""
    reviews = (study.folder / REVIEW_FOLDER / name for file in scored.values() for name in file.reviews)
    marks = sorted((study.folder / MARKS_FOLDER).glob("[!.]*.json"))
    own = [study.folder / SHEET_NAME, *reviews, *marks]
    stored = [Source(path, path.relative_to(study.folder).as_posix()) for path in own if path.exists()]
    require_inside(study.confined_to, *marks)
    hashes = {source.file: source.digest() for source in stored}
    return hashes | {study.sources[row].file: file.digest for row, file in scored.items()}


def _exclusions(study: Study, cells: list[StudyCell]) -> dict[str, str]:
    by_sheet = {source.file: why for source, why in zip(study.sources, study.exclusions, strict=True) if why}
    by_review = {f"{study.sources[cell.row].file}: {cell.label}": cell.exclusion for cell in cells if cell.exclusion}
    return by_sheet | by_review


def _notes(study: Study, scored: dict[int, ScoredFile], cells: list[StudyCell]) -> list[str]:
    notes = list(study.notes)
    if unlisted := unlisted_files(study.folder, study.sheet):
        notes.append(f"Not analysed, as {SHEET_NAME} has no row for them: {', '.join(map(str, unlisted))}.")
    if orphans := unused_reviews(study, scored):
        notes.append(f"Not applied, as no row of {SHEET_NAME} has their cell: {', '.join(orphans)}.")
    left_out = [cell for cell in cells if cell.scored.left_out]
    notes += [
        f"{study.sources[cell.row].file}: {cell.label} is not counted: {cell.exclusion}." for cell in left_out[:_NAMED]
    ]
    if len(left_out) > _NAMED:
        notes.append(f"{len(left_out) - _NAMED:,} more cells are not counted for such reasons; the report lists them.")
    files_by_note = defaultdict(list)
    for row, file in scored.items():
        for note in file.notes:
            files_by_note[note].append(study.sources[row].file)
    for note, files in files_by_note.items():
        notes.append(f"{files[0]}{f' and {len(files) - 1} more' if len(files) > 1 else ''}: {note}")
    return notes
