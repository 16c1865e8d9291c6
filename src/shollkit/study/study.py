"""A study: a folder with its settings and its sample sheet."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from shollkit.errors import InputError, naming
from shollkit.io.columns import matching_columns
from shollkit.io.exclusions import exclusions
from shollkit.io.formats import without_suffix
from shollkit.io.label_sheet import LabelSheet
from shollkit.io.sample_sheet import read_sheet
from shollkit.io.study_files import RESULTS_FOLDER, SETTINGS_FILE, SHEET_NAME, list_folder
from shollkit.settings.rings import Rings
from shollkit.settings.study import Settings
from shollkit.study.config import read_settings
from shollkit.study.draft import Answers, Question, draft_study
from shollkit.study.draft.answers import quoted
from shollkit.study.draft.design import design_questions, each_file_an_animal
from shollkit.study.draft.files import unreadable_notes
from shollkit.study.draft.images import ALL_SERIES
from shollkit.study.sheet import row_center, row_reading, with_people_as_unit
from shollkit.study.source import Source, require_inside
from shollkit.study.survey import survey_folder


@dataclass(frozen=True, eq=False)
class Study:
    folder: Path
    settings: Settings
    sheet: pd.DataFrame  # a row per file
    notes: tuple[str, ...] = ()  # how the sheet was understood
    confined_to: Path | None = None  # if set, no file outside this folder is read
    settings_name: str = SETTINGS_FILE  # a folder may hold several, each with results of its own

    @property
    def results_folder(self) -> Path:
        """Where its results go by default."""
        return self.folder / RESULTS_FOLDER

    @cached_property
    def sources(self) -> list[Source]:
        """The file of each row of the sheet."""
        sources = []
        for row in self._rows:
            with naming(f"{SHEET_NAME}, the row of {row['file']}"):
                require_inside(self.confined_to, self.folder / row["file"])
                reading = row_reading(row, self.settings.reading)
                sources.append(Source(self.folder / row["file"], row["file"], reading, row_center(row)))
        return sources

    @cached_property
    def exclusions(self) -> list[str | None]:
        """For each row of the sheet, why it is left out, or None."""
        return exclusions(self.sheet)

    @cached_property
    def _rows(self) -> list[dict[str, str]]:
        return self.sheet.to_dict("records")


def open_study(path: str | Path, confined_to: Path | None = None, answers: Answers | None = None) -> Study:
    """Open a study's folder, or its settings file.

    Parameters
    ----------
    path : str or Path
        A folder with no study.toml has the default settings. With no cells.csv either, its files are listed afresh,
        and nothing is compared unless `answers` name a group.
    confined_to : Path, optional
        No file outside this folder is read.
    answers : Answers, optional
        These replace the study's own settings. No file is changed.
    """
    given, answers = Path(path).absolute(), answers or Answers()
    if not given.exists():
        raise InputError(f"{path}: there is no such folder or file")
    if not given.is_dir() and given.suffix.lower() != ".toml":
        way = f"for a table, type: shollkit stats {quoted(path)} -o results"
        raise InputError(f"{path}: a study is a folder or its {SETTINGS_FILE}; {way}")
    settings_path = given / SETTINGS_FILE if given.is_dir() else given
    folder = settings_path.parent
    require_inside(confined_to, settings_path, folder / SHEET_NAME)
    settings = read_settings(settings_path) if settings_path.is_file() else None
    if (folder / SHEET_NAME).is_file():
        study = _with_sheet(folder, settings or Settings(), answers, confined_to)
    elif settings and settings.design.is_tested:
        raise InputError(f"{path}: there is no {SHEET_NAME}; to draft one, type: shollkit init {quoted(path)}")
    else:
        study = _plain_folder(folder, settings, answers, confined_to)
    return _completed(
        replace(study, settings_name=settings_path.name),
        f"shollkit init {quoted(path if given.is_dir() else Path(path).parent)}",
    )


def _with_sheet(folder: Path, settings: Settings, answers: Answers, confined_to: Path | None) -> Study:
    if answers.names or answers.only or answers.reading.series == ALL_SERIES:
        raise InputError(f"there is a {SHEET_NAME} already; give --names, --only or --series all to shollkit init")
    settings = answers.over(settings)
    sheet = read_sheet(folder / SHEET_NAME, settings.design.columns)
    table, notes = sheet.table, sheet.notes
    if labels := answers.labels or (settings.table.labels and folder / settings.table.labels.replace("\\", "/")):
        require_inside(confined_to, labels)
        needed = np.array([reason is None for reason in exclusions(table)])
        joined = LabelSheet(labels, settings.design.columns).join(table, needed)
        if joined.unlabelled:
            raise InputError(joined.mismatch(labels.name))
        table, notes = joined.table, notes + joined.notes
    if answers.animal == ("file",):
        table, settings = each_file_an_animal(table), replace(settings, design=replace(settings.design, animal=()))
    listed = {without_suffix(file) for file in table["file"]}
    unreadable = {
        file: way for file, way in list_folder(folder).unreadable.items() if without_suffix(file) not in listed
    }
    return Study(folder, settings, table, (*notes, *unreadable_notes(unreadable)), confined_to)


def _plain_folder(folder: Path, settings: Settings | None, answers: Answers, confined_to: Path | None) -> Study:
    require_inside(confined_to, *filter(None, [answers.labels]))
    # A draft that starts from settings guesses no group.
    start = settings or Settings(rings=Rings(step="auto"))
    draft = draft_study(survey_folder(folder, confined_to), answers, settings=start)
    design = draft.settings.design

    def stops(question: Question) -> bool:
        if question.option in vars(answers.reading):
            return len(draft.images) == 1  # otherwise some files fail, and the rest are measured
        return design.is_tested or question.option in ("only", "project")

    if asked := [question for question in draft.questions if question.blocking and stops(question)]:
        raise InputError("\n".join(question.text + question.way_out() for question in asked))
    notes = (*draft.left_out(), *draft.notes)
    return Study(folder, draft.settings, draft.table, notes, confined_to)


def _completed(study: Study, init: str) -> Study:
    """Every study has a column `animal`, whatever its unit is called. It is empty where nobody has said."""
    sheet, settings = study.sheet, study.settings
    design = with_people_as_unit(settings.design, sheet)
    units = [match for name in design.animal for match in matching_columns(list(sheet), name)[:1]]
    if "animal" not in sheet:
        sheet = sheet.assign(animal=[" ".join(row) for row in sheet[units].to_numpy()] if units else "")
    if design.is_tested and design.animal == ("animal",) and not (sheet["animal"] != "").any():
        question = design_questions(sheet, design)[0]
        raise InputError(f"{SHEET_NAME}: {question.text}{question.way_out(init)}")
    measures = settings.measures
    for part in design.compartments:
        measures = measures.providing(f"intersections_{part}")
    return replace(study, sheet=sheet, settings=replace(settings, design=design, measures=measures))
