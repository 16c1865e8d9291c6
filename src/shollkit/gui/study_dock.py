"""The Study dock: choose a folder, check the sample sheet, and see the design."""

from dataclasses import replace
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QFileDialog, QInputDialog

from shollkit.errors import InputError
from shollkit.gui.controls import Choice, Notes, Text, column, form, row
from shollkit.gui.dock import Dock
from shollkit.gui.saving import unused_path
from shollkit.gui.set_up_form import SetUpForm
from shollkit.gui.tables import FrameView
from shollkit.io.columns import matching_columns
from shollkit.phrases import counted
from shollkit.stats.checks import check_sheet, sheet_summary
from shollkit.study.editable import EditableStudy
from shollkit.study.sample import copy_sample

_WELCOME = (
    "Choose the folder that holds your images or tracings, or drop it on the window.\n\n"
    "Folders such as genotype/animal/cell.tif are understood by themselves. The groups and animals may also come from "
    "the files' names or from a sheet of animals, or be typed into a table here."
)
_SUGGESTED_COLUMNS = ["", "genotype", "treatment", "sex", "pixel_size", "channel", "center", "exclude"]
_MOST_LEVELS = 64


class StudyDock(Dock):
    shows_names = True

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.choose = self.button("Choose a folder…", "Open a study, or start one from files.", self._choose, main=True)
        self.open_zip = self.button("Open a zip…", "Open a study that the service has handed back.", self._open_zip)
        self.sample = self.button("Try the sample…", "Copy a small synthetic study to a folder.", self._sample)
        self.place, self.welcome = Text(), Text(_WELCOME)

        self.table = FrameView(
            "A row for each file. Type into a selection to fill all of it, or paste from a spreadsheet.", editable=True
        )
        self.table.edited.connect(self.guarded(self.session.study_edited))
        self.set_up = self.button(
            "Set up from names or a sheet…",
            "Take columns from the files' names or a sheet of animals, and choose channels and series.",
            lambda: SetUpForm(self, self.study).open(),
        )
        self.add_column = self.button("Add column…", "Add a factor, or a setting for each file.", self._add_column)
        self.rename = self.button("Rename…", "Rename the selected column.", self._rename_column)
        self.remove = self.button(
            "Remove rows", "Take the selected files off the sheet. No file is deleted.", self._remove
        )
        self.add_files = self.button("Add new files", "List the folder's files that have no row yet.", self._add_files)

        self.group = Choice("The column to compare, such as genotype.")
        self.second = Choice("A second column to compare, such as sex.")
        self.reference = Choice("The group that the others are compared with.")
        self.animal = Choice("The column of animals, cultures or patients. The tests count these, and not the cells.")
        for control in (self.group, self.second, self.reference, self.animal):
            control.changed.connect(self.guarded(lambda control=control: self._design_edited(control)))  # type: ignore[misc]
        self.summary = Text(bold=True)
        self.notes = Notes("What was guessed, and what to know about this design.", height=74)

        session = self.session
        self.settings = self.button("Settings…", "All other settings.", lambda: session.edit_settings(self))
        self.save = self.button("Save", "Write study.toml and cells.csv into the folder.", session.save_study)
        self.review = self.button(
            "Review the cells", "Save, trace, and check each cell.", lambda: session.go("Review").start(), main=True
        )
        self.run = self.button("Analyse", "Save, and go straight to the results.", session.start_run)
        self._editor = column(
            self.set_up,
            self.table,
            row(self.add_column, self.rename, self.remove, self.add_files),
            row(
                form({"Group": self.group, "Control": self.reference}),
                form({"and by": self.second, "Unit": self.animal}),
            ),
            self.summary,
            self.notes,
            row(self.settings, self.save, self.review, self.run, stretch=2),
            stretch=self.table,
        )
        self._greeting = column(self.welcome)
        middle = column(self._greeting, self._editor, stretch=self._editor)
        self.fill(row(self.choose, self.open_zip, self.sample), self.place, middle, stretch=middle)
        self.follow(session.study_changed, self._refresh)
        self.follow(session.results_changed, self._refresh)

    @property
    def study(self) -> EditableStudy:
        if self.session.study is None:
            raise InputError("choose a folder first")
        return self.session.study

    def _choose(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose the study's folder"):
            self.session.open_study(Path(folder))

    def _open_zip(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a study", filter="Study (*.zip *.toml)")[0]:
            self.session.open_study(Path(path))

    def _sample(self) -> None:
        if parent := QFileDialog.getExistingDirectory(self, "Choose where to put the sample study", str(Path.home())):
            self.session.open_study(unused_path(Path(parent), "shollkit sample"), prepare=copy_sample)

    def _add_column(self) -> None:
        names = [name for name in _SUGGESTED_COLUMNS if name not in self.study.sheet]
        name, chosen = QInputDialog.getItem(self, "Add a column", "Type its name, or pick one:", names)
        if chosen:
            self.study.add_column(name)
            self.session.study_edited()

    def _rename_column(self) -> None:
        if not self.table.currentIndex().isValid():
            raise InputError("click in the column that you want to rename")
        old = self.study.sheet.columns[self.table.currentIndex().column()]
        new, chosen = QInputDialog.getText(self, "Rename the column", "Its new name:", text=old)
        if chosen:
            self.study.rename_column(old, new)
            self.session.study_edited()

    def _remove(self) -> None:
        if not (rows := self.table.selected_rows()):
            raise InputError("select the rows that you want to remove")
        self.study.remove_rows(self.table.rows.order[rows].tolist())
        self.session.study_edited()

    def _add_files(self) -> None:
        self.study.add_unlisted()
        self.session.study_edited()

    def _design_edited(self, control: Choice) -> None:
        settings = self.study.settings
        design = settings.design
        if control is self.animal:
            design = replace(design, animal=self.animal.value)
        elif control is self.reference:
            design = replace(design, reference=self.reference.value)
        else:
            group = (*self.group.value, *self.second.value)
            design = replace(design, group=group, reference=design.reference if control is self.second else ())
        self.session.change_settings(replace(settings, design=design))

    def _refresh(self) -> None:
        study = self.session.study
        self._editor.setVisible(study is not None)
        self._greeting.setVisible(study is None)
        self.emphasise(self.choose, study is None)
        self.place.say("" if study is None else f"{study.folder.name}{'' if study.is_saved else ' (not saved yet)'}")
        if study is None:
            return
        self.table.show_frame(study.sheet)
        self.save.enabled = not study.is_saved
        self.add_files.native.setVisible(bool(study.unlisted))
        self._offer_columns(study)

        notes = [f"{len(study.unlisted):,} files in the folder are not on the sheet."] if study.unlisted else []
        try:
            rows, design = study.included(), study.settings.design
            # A file may turn out to hold several cells. A finished run knows how many.
            run = None if self.session.run_is_stale or self.session.run_study is None else self.session.run
            summary, warnings, is_sound = counted(len(rows), "file"), [], True
            if not design.is_tested:
                summary, warnings = (
                    f"{summary}, no groups",
                    ["With no group, the cells are measured and nothing is tested."],
                )
            elif not set(design.columns) & set(study.later_factors):
                summary, warnings = sheet_summary(rows, design, "file"), check_sheet(rows, design)
            summary = run.analysis.summary if run else summary
        except InputError as error:
            warnings, summary, is_sound = [self.session.worded(error)], "This study cannot be tested yet", False
        asked = study.open_questions()
        warnings = [*(self.session.worded(question.text) for question in asked), *warnings]
        self.emphasise(self.set_up, bool(asked) or not study.settings.design.is_tested)
        self.summary.setText(summary)
        self.notes.say([*warnings, *notes, *study.notes] or ["The design raises no warning."])
        self.run.enabled = is_sound

    def _offer_columns(self, study: EditableStudy) -> None:
        """Each entry holds a tuple of names. Whatever study.toml says stays on offer."""

        def offer(control: Choice, names: list[str], current: tuple[str, ...], nothing: str) -> None:
            current = tuple(next(iter(matching_columns(names, name)), name) for name in current)
            entries = dict.fromkeys([*[()] * bool(nothing), *[(name,) for name in names], current])
            control.offer([(", ".join(entry) or nothing, entry) for entry in entries], current)

        design = study.settings.design
        group, animal = tuple(design.group), tuple(design.animal)
        factors = [name for name in (*study.factors, *study.later_factors) if name not in animal]
        offer(self.group, factors, group[:1], "none")
        offer(self.second, [name for name in factors if name not in group[:1]], group[1:], "nothing else")
        offer(self.animal, [name for name in study.factors if name not in group], animal, "")
        first = self.group.value[0] if self.group.value else ""
        levels = sorted(set(study.sheet[first]) - {""})[:_MOST_LEVELS] if first in study.sheet else []
        offer(self.reference, levels, tuple(design.reference), "automatic")
