"""Running a job's study, or a trial of it, with the functions that the command and the docks use."""

from contextlib import chdir
from dataclasses import asdict, replace
from pathlib import Path

from shollkit.errors import InputError
from shollkit.io.formats import kind_by_name
from shollkit.io.study_files import SETTINGS_FILE, SHEET_NAME
from shollkit.phrases import counted
from shollkit.report.finding import findings
from shollkit.service.storage.contents import left_out
from shollkit.service.storage.runs import Outcome, Runs
from shollkit.service.storage.setup import Setup
from shollkit.service.storage.workspace import files_in
from shollkit.service.work.context import JobContext
from shollkit.service.work.design import designed, file_in, table_settings, write_design
from shollkit.service.work.gallery import index_cells, study_as_written
from shollkit.service.work.progress import Reporter
from shollkit.settings.design import Design
from shollkit.study.batch import Failed
from shollkit.study.comparable import score_alike
from shollkit.study.gathering import study_cells
from shollkit.study.outcome import Run
from shollkit.study.pool import Pool
from shollkit.study.run import run
from shollkit.study.study import Study, open_study
from shollkit.study.survey import spread
from shollkit.study.table_run import run_table

FILES_IN_A_TRIAL = 3


def run_whole(context: JobContext, folder: Path, reporter: Reporter, pool: Pool) -> str:
    job, workspace, setup = context.job, context.workspace, Setup.load(context.workspace)
    workspace.keep_results(job.runs)
    if setup.table:
        done = _run_table(context, folder, setup, reporter)
        _record(context, done, files=1)
        return str(done.analysis.summary)

    notes = _apply(context, folder, setup, is_trial=False)
    study = _limited(context, open_study(folder, confined_to=workspace.inputs))
    study = replace(study, notes=tuple(dict.fromkeys([*notes, *study.notes, *_note_left_out(context, study)])))
    jobs, scheduler = context.settings.jobs, context.settings.scheduler
    try:
        done = run(study, workspace.results, jobs=jobs, scheduler=scheduler, progress=reporter.scoring, pool=pool)
    except InputError:
        if reporter.has_scored_all:  # the way out may be to replace a file, or to take back an exclusion
            _show_cells(context, study, reporter, pool)
        raise
    _record(context, done, files=study.exclusions.count(None))
    index_cells(context, study, done.cells)
    return str(done.analysis.summary)


def _run_table(context: JobContext, folder: Path, setup: Setup, reporter: Reporter) -> Run:
    table, settings = file_in(folder, setup.table or ""), table_settings(folder, setup)
    with chdir(folder):
        return run_table(
            table,
            settings,
            context.workspace.results,
            command="shollkit stats",
            progress=reporter.scoring,
            confined_to=context.workspace.inputs,
        )


def try_out(context: JobContext, folder: Path, reporter: Reporter, pool: Pool) -> str:
    """Trace a few images from all over the sheet, into the cache that the whole study will use."""
    setup = Setup.load(context.workspace)
    no_images = InputError("there are no images to try; run the whole study")
    if setup.table:
        raise no_images
    _apply(context, folder, setup, is_trial=True)
    study = _limited(context, study_as_written(context.workspace, folder))
    images = {
        source.file: row
        for row, source in enumerate(study.sources)
        if not study.exclusions[row] and kind_by_name(source.file) not in ("table", "reconstruction")
    }
    if not images:
        raise no_images
    rows = {images[file] for file in spread(list(images), FILES_IN_A_TRIAL)}
    few = study.sheet.assign(animal="", exclude=["" if row in rows else "yes" for row in range(len(study.sheet))])
    trial = replace(study, sheet=few, settings=replace(study.settings, design=Design()))
    cells = _show_cells(context, trial, reporter, pool)
    return f"A trial of {counted(len(rows), 'image')} found {counted(cells, 'cell')}."


def _show_cells(context: JobContext, study: Study, reporter: Reporter, pool: Pool) -> int:
    """Fill the gallery and the list of failed files, with no statistics. Returns the number of cells."""
    jobs, scheduler, out = context.settings.jobs, context.settings.scheduler, context.workspace.results
    study, outcomes = score_alike(study, out, jobs=jobs, scheduler=scheduler, pool=pool, progress=reporter.scoring)
    failed = {study.sources[row].file: one.reason for row, one in enumerate(outcomes) if isinstance(one, Failed)}
    _record_failures(context, failed)
    index_cells(context, study, cells := study_cells(study, outcomes))
    return len(cells)


def _apply(context: JobContext, folder: Path, setup: Setup, *, is_trial: bool) -> list[str]:
    """Write the set-up into the study, and return notes on the draft. A prepared study runs as it was sent."""
    workspace = context.workspace
    is_prepared = all((folder / name).exists() for name in (SETTINGS_FILE, SHEET_NAME))
    if is_prepared and setup == Setup() and not workspace.is_set_up:
        return []
    design = designed(workspace, folder, setup, count_cells=not is_trial)
    if question := design.obstacle(is_trial=is_trial):
        raise InputError(question.text)
    write_design(workspace, folder, design)
    # What the draft guessed may have been corrected since.
    return [*([] if setup.edits else design.draft.notes), *design.draft.left_out()]


def _limited(context: JobContext, study: Study) -> Study:
    settings = study.settings
    seconds = min(settings.batch.time_limit, context.settings.step_minutes * 60)
    return replace(study, settings=replace(settings, batch=replace(settings.batch, time_limit=seconds)))


def _note_left_out(context: JobContext, study: Study) -> list[str]:
    inputs = context.workspace.inputs
    used = {source.path.resolve().relative_to(inputs).as_posix() for source in study.sources}
    note = left_out(files_in(inputs), study.folder.relative_to(inputs).as_posix(), used)
    context.jobs.update(context.job.id, ["running"], left_out=note)
    return [note] if note else []


def _record(context: JobContext, done: Run, files: int) -> None:
    analysis = done.analysis
    found = [asdict(finding) for finding in findings(analysis)]
    warnings = [context.workspace.for_user(warning) for warning in analysis.warnings]
    Runs(context.database).record(context.job.id, Outcome(str(analysis.summary), found, warnings), files)
    _record_failures(context, done.failures)


def _record_failures(context: JobContext, failures: dict[str, str]) -> None:
    worded = {file: context.workspace.for_user(why) for file, why in failures.items()}
    context.jobs.record_failures(context.job.id, worded)
