"""The statistics and the report from counts that were made elsewhere."""

from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from shollkit.errors import InputError, Progress, naming
from shollkit.io.counts import EACH_COLUMN, read_counts, read_exports
from shollkit.io.formats import kind_by_name
from shollkit.io.output import origin_of, replacing
from shollkit.io.sample_sheet import read_sheet, unlisted_files
from shollkit.io.study_files import SHEET_NAME
from shollkit.phrases import listing
from shollkit.report.record import RunRecord
from shollkit.report.results import write_files
from shollkit.settings.rings import DEFAULT_STEP, Rings
from shollkit.settings.study import Settings
from shollkit.settings.tables import TableLayout
from shollkit.stats.analysis import Analysis
from shollkit.study.draft import Answers
from shollkit.study.outcome import Run
from shollkit.study.sheet import with_people_as_unit
from shollkit.study.source import Source, require_inside
from shollkit.study.study import Study, open_study
from shollkit.study.survey import survey_folder


def analyze_table(path: Path, settings: Settings) -> tuple[Analysis, list[str]]:
    """Read a table of counts, or a folder of exports with its sample sheet. Also say how it was understood."""
    return _analyzed(read_counts(path, _layout(settings)), settings, path)


def run_table(
    path: Path,
    settings: Settings,
    out: Path,
    *,
    command: str = "",
    tables_only: bool = False,
    progress: Progress | None = None,
    confined_to: Path | None = None,
) -> Run:
    """`analyze_table`, with its results written to `out`. `progress` has no steps to count, but can cancel."""
    labels = [Path(settings.table.labels)] if settings.table.labels else []
    require_inside(confined_to, path, *labels)
    if path.is_dir() and not (path / SHEET_NAME).exists():
        return run_exports(
            _drafted(path, settings, confined_to), out, command=command, tables_only=tables_only, progress=progress
        )
    analysis, notes = analyze_table(path, settings)
    inputs = [Source(path, path.name)]
    if path.is_dir():
        inputs = _listed(path, read_sheet(path / SHEET_NAME, settings.design.columns).table)
    inputs += [Source(sheet, sheet.name) for sheet in labels]
    record = _record(path, settings, inputs, notes, command)
    return _written(analysis, record, origin_of(path, out, settings.design), inputs, out, tables_only, progress)


def run_exports(
    study: Study, out: Path, *, command: str = "", tables_only: bool = False, progress: Progress | None = None
) -> Run:
    """`run_table` for a study whose files are exported counts."""
    settings, scale = study.settings, study.settings.reading.scale
    if scale and not settings.table.scale:
        settings = replace(settings, table=replace(settings.table, scale=scale[0]))
    analysis, notes = _analyzed(read_exports(study.folder, study.sheet, _layout(settings)), settings, study.folder)
    if replace(settings.rings, step="auto") != Rings(step="auto") or settings.rings.step not in ("auto", DEFAULT_STEP):
        notes.append("Exports are counted already, so the rings' settings do not apply; see --regrid and --sheet.")
    inputs = _listed(study.folder, study.sheet)
    record = _record(study.folder, settings, inputs, [*study.notes, *notes, *_unlisted(study)], command)
    origin = origin_of(study.folder, out, study.settings_name)
    return _written(analysis, record, origin, inputs, out, tables_only, progress)


def _unlisted(study: Study) -> list[str]:
    if not (study.folder / SHEET_NAME).exists():
        return []
    files = unlisted_files(study.folder, study.sheet)
    survey = survey_folder(study.folder, study.confined_to)
    missed = [file for file in files if kind_by_name(file) == "table" and survey.holds_counts(file)]
    return [f"These files have no row in the sample sheet: {listing(missed, len(missed))}."] * bool(missed)


def _drafted(folder: Path, settings: Settings, confined_to: Path | None) -> Study:
    design, table = settings.design, settings.table
    answers = Answers(table.names, Path(table.labels) if table.labels else None).with_roles(design)
    study = open_study(folder, confined_to, answers)
    if not all(kind_by_name(file) == "table" for file in study.sheet["file"]):
        raise InputError(f"{folder}: this folder holds images or tracings, not counts; use `shollkit run`")
    return replace(study, settings=replace(settings, design=replace(design, animal=study.settings.design.animal)))


def _layout(settings: Settings) -> TableLayout:
    design = settings.design
    others = tuple(name for name in design.columns if name not in (*design.factors, *design.animal))
    return replace(settings.table, group=design.factors, animal=design.animal, others=others)


def _analyzed(table: pd.DataFrame, settings: Settings, path: Path) -> tuple[Analysis, list[str]]:
    design = with_people_as_unit(settings.design, table)
    if design.animal == (EACH_COLUMN,) and EACH_COLUMN not in table:
        design = replace(design, animal="animal")
    with naming(path):
        return Analysis(table, design, settings.statistics, measures=settings.measures), list(table.attrs["notes"])


def _listed(folder: Path, sheet: pd.DataFrame) -> list[Source]:
    return [Source(folder / file, file) for file in (SHEET_NAME, *sheet["file"]) if (folder / file).exists()]


def _record(path: Path, settings: Settings, inputs: list[Source], notes: list[str], command: str) -> RunRecord:
    return RunRecord(
        settings={name: asdict(getattr(settings, name)) for name in ("design", "table", "measures", "statistics")},
        inputs={source.file: source.digest() for source in inputs},
        notes=notes,
        title=path.resolve().name,
        command=command,
    )


def _written(
    analysis: Analysis,
    record: RunRecord,
    origin: str,
    inputs: list[Source],
    out: Path,
    tables_only: bool,
    progress: Progress | None,
) -> Run:
    def checkpoint() -> None:
        if progress:
            progress(0, 0)

    with replacing(out, origin, inputs=[source.path for source in inputs]) as staging, naming(record.title):
        write_files(analysis, staging.folder, record, tables_only=tables_only, checkpoint=checkpoint)
        checkpoint()  # the last chance to keep the old results
    return Run(analysis, out, None if tables_only else out / "report.html", notes=[*record.notes, *staging.notes])
