"""A study while it is being set up: its sheet and settings may be unfinished, and are written only on request."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import matching_columns
from shollkit.io.exclusions import exclusions
from shollkit.io.sample_sheet import SETTING_COLUMNS, read_sheet, unlisted_files, write_sheet
from shollkit.io.study_files import REVIEW_FOLDER, SETTINGS_FILE, SHEET_NAME
from shollkit.settings.study import Settings
from shollkit.study.config import read_settings, write_settings
from shollkit.study.draft import Answers, Draft, Question, draft_study
from shollkit.study.sheet import with_people_as_unit
from shollkit.study.study import Study, open_study
from shollkit.study.survey import Survey, survey_folder

_ROLES = ("group", "within", "animal", "covariates", "batches", "above", "below", "trend", "repeated")


class EditableStudy:
    """Opens whichever of study.toml and cells.csv are there, and drafts what is not."""

    def __init__(self, path: Path) -> None:
        path = path.absolute()
        self.settings_path = path / SETTINGS_FILE if path.is_dir() else path
        self.folder = self.settings_path.parent
        self._stamps = self._file_stamps()
        self._saved_settings = read_settings(self.settings_path) if self.settings_path.exists() else None
        self._saved_sheet: pd.DataFrame | None = None
        self.unlisted: list[str] = []
        self.draft: Draft | None = None  # the last that was taken
        if (self.folder / SHEET_NAME).exists():
            self._read_sheet(self._saved_settings or Settings())
            self.unlisted = unlisted_files(self.folder, self.sheet)
        else:
            self.take(draft_study(self.survey, settings=self._saved_settings))

    @cached_property
    def survey(self) -> Survey:
        return survey_folder(self.folder)

    @property
    def is_mere_draft(self) -> bool:
        """Whether the sheet is as it was drafted, with nothing typed into it and nothing saved before."""
        return self.draft is not None and not self.draft.adds_to_sheet and self.sheet.equals(self.draft.table)

    def drafted(self, answers: Answers, *, count_cells: bool = False) -> Draft:
        """What some answers would make of this study. A sheet that has been typed into only gains columns."""
        if not self.is_mere_draft:
            return draft_study(self.survey, answers, sheet=self.sheet, settings=self.settings, count_cells=count_cells)
        assert self.draft is not None
        is_untouched = self._saved_settings is None and self.settings == self.draft.settings
        return draft_study(
            self.survey, answers, settings=None if is_untouched else self.settings, count_cells=count_cells
        )

    def open_questions(self) -> list[Question]:
        """What the last draft asked about the files, for as long as the study is still that draft."""
        if self.draft is None or not self.is_mere_draft or self.settings.reading != self.draft.settings.reading:
            return []
        return [each for each in self.draft.questions if each.blocking and each.option not in ("animal", "design")]

    def take(self, draft: Draft) -> None:
        self.draft, self.sheet, self.settings = draft, draft.table.copy(), draft.settings
        self.notes = [*draft.left_out(), *draft.notes]

    def _read_sheet(self, settings: Settings) -> None:
        found = read_sheet(self.folder / SHEET_NAME, settings.design.columns)
        self.sheet, self.notes, self._saved_sheet = found.table, list(found.notes), found.table.copy()
        self.settings = replace(settings, design=with_people_as_unit(settings.design, self.sheet))
        self._saved_settings = self._saved_settings and self.settings

    @property
    def is_saved(self) -> bool:
        return self.settings == self._saved_settings and self.sheet.equals(self._saved_sheet)

    @property
    def factors(self) -> list[str]:
        """The columns that could be the group or the animal."""
        return [name for name in self.sheet.columns if name not in (*SETTING_COLUMNS, "cell")]

    @property
    def later_factors(self) -> list[str]:
        """Those that only a run fills in, from a sheet of animals that is kept apart or from drawn regions."""
        names = self.settings.design.columns if self.settings.table.labels else ()
        names += ("region",) * (self.folder / REVIEW_FOLDER / "marks").is_dir()
        return [name for name in dict.fromkeys(names) if not matching_columns(list(self.sheet), name)]

    def included(self) -> pd.DataFrame:
        """The rows that are not excluded."""
        return self.sheet[[reason is None for reason in exclusions(self.sheet)]]

    def add_column(self, name: str) -> None:
        self.sheet = self.sheet.assign(**{self._free_name(name): ""})

    def rename_column(self, old: str, new: str) -> None:
        """The design follows the column to its new name."""
        if old == "file":
            raise InputError("the column of files must be called “file”")
        new, design = self._free_name(new, but_for=old), self.settings.design
        self.sheet = self.sheet.rename(columns={old: new})
        roles = {role: tuple(new if name == old else name for name in getattr(design, role)) for role in _ROLES}
        self.settings = replace(self.settings, design=replace(design, **roles))  # type: ignore[arg-type]

    def remove_rows(self, rows: list[int]) -> None:
        self.unlisted = [*self.unlisted, *self.sheet["file"].iloc[rows]]
        self.sheet = self.sheet.drop(index=rows).reset_index(drop=True)

    def add_unlisted(self) -> None:
        self.sheet, self.unlisted = with_rows_for(self.sheet, self.unlisted), []

    def save(self) -> Study:
        """Write what has changed, and return the study as `shollkit run` will read it."""
        sheet_path, stamps = self.folder / SHEET_NAME, self._file_stamps()
        changed = (not self.sheet.equals(self._saved_sheet), self.settings != self._saved_settings)
        for path, ours, then, now in zip((sheet_path, self.settings_path), changed, self._stamps, stamps, strict=True):
            if ours and now not in (then, None):
                raise InputError(f"another program has changed {path.name} since it was opened; open the folder again")
        if changed[0] or stamps[0] is None:
            write_sheet(self.sheet, sheet_path)
        if changed[1] or stamps[1] is None:
            write_settings(self.settings, self.settings_path)
        self._stamps = self._file_stamps()
        self._saved_settings = read_settings(self.settings_path)
        self._read_sheet(self._saved_settings)
        return open_study(self.settings_path)

    def _free_name(self, name: str, but_for: str = "") -> str:
        name = name.strip()
        if not name or matching_columns([other for other in self.sheet.columns if other != but_for], name):
            raise InputError(f"there is a column “{name}” already" if name else "a column needs a name")
        return name

    def _file_stamps(self) -> list[int | None]:
        paths = (self.folder / SHEET_NAME, self.settings_path)
        return [path.stat().st_mtime_ns if path.exists() else None for path in paths]


def with_rows_for(sheet: pd.DataFrame, files: list[str]) -> pd.DataFrame:
    """A row for each new file. It takes the labels that all the listed files of its folder share."""
    labels = [name for name in sheet.columns if name not in (*SETTING_COLUMNS, "cell")]
    by_folder = sheet[labels].groupby(sheet["file"].str.rpartition("/")[0])
    shared = by_folder.first().where(by_folder.nunique() == 1, "").drop(index="", errors="ignore")
    new = shared.reindex([file.rpartition("/")[0] for file in files]).assign(file=files)
    return pd.concat([sheet, new], ignore_index=True).fillna("")
