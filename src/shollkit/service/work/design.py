"""A job's study as its set-up makes it: the library's draft, or the lab's own sheet, with the lab's corrections."""

import os
import shutil
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from shollkit.errors import InputError
from shollkit.io.atomic import write_atomically
from shollkit.io.columns import matching_columns
from shollkit.io.sample_sheet import READING_COLUMNS, read_sheet, sheet_text, unlisted_files
from shollkit.io.study_files import SETTINGS_FILE, SHEET_NAME
from shollkit.service.storage.setup import Setup
from shollkit.service.storage.workspace import Workspace
from shollkit.service.work.choices import with_choices
from shollkit.settings.study import Settings
from shollkit.study.bounds import plain_name
from shollkit.study.config import first_settings_toml, read_settings, write_settings
from shollkit.study.draft import Answers, Draft, Question, draft_study
from shollkit.study.draft.design import design_questions, each_file_an_animal
from shollkit.study.editable import with_rows_for
from shollkit.study.sheet import with_people_as_unit
from shollkit.study.survey import Survey, survey_folder

_ABOUT_THE_DESIGN = ("animal", "group", "design")


@dataclass(frozen=True)
class Designed:
    table: pd.DataFrame
    settings: Settings
    draft: Draft  # before the lab's corrections
    questions: list[Question]
    unlisted: list[str]  # the files that the lab's own sheet lacks

    def obstacle(self, *, is_trial: bool = False) -> Question | None:
        """What must be answered before a run. A trial needs no design."""
        return next((one for one in self.questions if one.blocking and not (is_trial and _is_about_design(one))), None)


def _is_about_design(question: Question) -> bool:
    return question.option in (*_ABOUT_THE_DESIGN, "labels")


def row_keys(table: pd.DataFrame) -> list[str]:
    """Names for the rows that outlast a new pattern, and new files."""
    repeats = table.groupby("file", sort=False).cumcount()
    return [f"{file}//{repeat}" if repeat else file for file, repeat in zip(table["file"], repeats, strict=True)]


def designed(workspace: Workspace, folder: Path, setup: Setup, *, count_cells: bool = False) -> Designed:
    """Nothing is written."""
    survey = survey_of(workspace, folder)
    own_settings, own_sheet = (workspace.as_sent(folder, name) for name in (SETTINGS_FILE, SHEET_NAME))
    sent = read_settings(own_settings) if own_settings.exists() else None
    wanted = with_choices(sent or Settings(), setup.settings)
    labels = setup.labels or wanted.table.labels
    answers = Answers(setup.names, file_in(folder, labels) if labels else None, only=setup.only)
    if own_sheet.exists():
        sheet = _own_sheet(workspace, own_sheet, wanted)
        unlisted = unlisted_files(folder, sheet)
        sheet = with_rows_for(sheet, unlisted) if setup.add_unlisted and unlisted else sheet
        draft = draft_study(survey, answers, sheet=sheet, settings=wanted)
        # How the lab's own study reads its files is for the lab alone to change.
        table = draft.table.drop(columns=list(READING_COLUMNS), errors="ignore")
        table = table.assign(**{name: sheet[name].to_numpy() for name in READING_COLUMNS if name in sheet})
        settings = replace(wanted, design=with_people_as_unit(wanted.design, table))
    else:
        answers = replace(answers, reading=wanted.reading, project=wanted.rings.project or None)
        draft = _drafted(survey, answers, wanted, sent, count_cells)
        chosen = {section: values for section, values in setup.settings.items() if section != "reading"}
        table, settings, unlisted = draft.table, with_choices(draft.settings, chosen), []
    if settings.design.animal == ("file",):
        table, settings = each_file_an_animal(table), replace(settings, design=replace(settings.design, animal=()))
    table = _corrected(table, setup, needs_animals=settings.design.animal == ("animal",))
    return Designed(table, settings, draft, _questions(draft, table, settings), unlisted)


def survey_of(workspace: Workspace, folder: Path) -> Survey:
    return _survey(folder, workspace.inputs, workspace.inputs.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _survey(folder: Path, inputs: Path, stamp: int) -> Survey:
    return survey_folder(folder, confined_to=inputs)


def file_in(folder: Path, name: str) -> Path:
    """A job's inputs hold no links, so a plain name cannot lead outside them."""
    path = folder / plain_name(name)
    if not path.exists():
        raise InputError(f"there is no {name[:200]!r} among the study's files; add it, or choose another")
    return path


def _own_sheet(workspace: Workspace, path: Path, settings: Settings) -> pd.DataFrame:
    sheet = read_sheet(path, settings.design.columns).table
    for row, file in enumerate(sheet["file"], 1):
        if not Path(os.path.normpath(path.parent / file)).is_relative_to(workspace.inputs):
            raise InputError(f"file {row} of {SHEET_NAME} lies outside what was sent; send a sheet without it")
    return sheet


def _drafted(survey: Survey, answers: Answers, wanted: Settings, sent: Settings | None, count_cells: bool) -> Draft:
    """The unit and the groups guide the draft, unless they are columns that only the corrections will add."""
    try:
        return draft_study(survey, answers.with_roles(wanted.design), settings=sent, count_cells=count_cells)
    except InputError:
        draft = draft_study(survey, answers, settings=sent)
        return replace(draft, settings=replace(draft.settings, design=wanted.design)) if sent else draft


def _corrected(table: pd.DataFrame, setup: Setup, *, needs_animals: bool) -> pd.DataFrame:
    table = table.astype(object)
    for name in ("animal",) * needs_animals + (*setup.columns, "exclude"):
        if name.strip() and not matching_columns(list(table), name):
            table[name] = pd.Series("", table.index, dtype=object)
    rows = {key: row for row, key in enumerate(row_keys(table))} if setup.edits else {}
    places, entries = {name: place for place, name in enumerate(table) if name != "file"}, table.to_numpy(copy=True)
    for key in rows.keys() & setup.edits.keys():
        for name in places.keys() & setup.edits[key].keys():
            entries[rows[key], places[name]] = setup.edits[key][name].strip()
    return pd.DataFrame(entries, columns=table.columns, dtype=object)


def _questions(draft: Draft, table: pd.DataFrame, settings: Settings) -> list[Question]:
    """The draft's questions about the files, less those that the sheet now answers, and new ones about the design."""
    filled = {setting for column, setting in READING_COLUMNS.items() if column in table and all(table[column])}
    # Where only some files are concerned, those fail and the rest are measured.
    concerns_all = len(draft.images) <= 1 and not draft.adds_to_sheet
    questions = [
        replace(one, blocking=one.blocking and (concerns_all or one.option not in READING_COLUMNS.values()))
        for one in draft.questions
        if one.option not in (*_ABOUT_THE_DESIGN, *filled)
    ]
    design = settings.design
    is_by_column = design.animal == ("column",)
    for name in design.columns:
        if not matching_columns(list(table), name) and not (is_by_column and name == "column"):
            return [*questions, Question("design", f"there is no column '{name}'; choose another, or add it")]
    spelt = tuple(next(iter(matching_columns(list(table), name)), name) for name in design.animal)
    return questions + design_questions(table, replace(design, animal=spelt))


def write_design(workspace: Workspace, folder: Path, design: Designed) -> None:
    """As the study's own cells.csv and study.toml, so that the command and the docks run just the same."""
    workspace.set_aside_as_sent(folder)
    table = design.table if any(design.table.get("exclude", [True])) else design.table.drop(columns="exclude")
    write_atomically(folder / SHEET_NAME, sheet_text(table))
    if (own := workspace.as_sent(folder, SETTINGS_FILE)).exists():
        shutil.copyfile(own, folder / SETTINGS_FILE)
        write_settings(design.settings, folder / SETTINGS_FILE)
    else:
        write_atomically(folder / SETTINGS_FILE, first_settings_toml(design.settings))


def table_settings(folder: Path, setup: Setup) -> Settings:
    """For one table of counts. Its sheet of animals is named relative to `folder`, as it will be in the results."""
    settings = with_choices(Settings(), setup.settings)
    labels = file_in(folder, setup.labels).relative_to(folder).as_posix() if setup.labels else None
    return replace(settings, table=replace(settings.table, labels=labels, names=setup.names or None))
