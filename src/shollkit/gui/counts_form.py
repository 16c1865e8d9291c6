"""The window that asks how to analyse a table of counts."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QFileDialog, QVBoxLayout

from shollkit.errors import InputError
from shollkit.gui.controls import Choice, Part, Text, form, row
from shollkit.gui.dock import Dock
from shollkit.gui.settings_form import SettingsForm
from shollkit.io.columns import usual_column
from shollkit.io.counts import EACH_COLUMN, read_counts
from shollkit.io.label_sheet import LabelSheet
from shollkit.io.tables import read_table
from shollkit.settings.design import Design, as_names
from shollkit.settings.study import Settings
from shollkit.study.outcome import Run
from shollkit.study.table_run import run_table

_EACH_COLUMN = "each column is one animal's mean"


def label_columns(path: Path) -> list[str]:
    """The columns that could be the group or the animal. A table that needs settings to be read may give none."""
    for read in (read_counts, read_table):
        with suppress(InputError):
            columns = [str(name) for name in read(path).columns]
            taken = [usual_column(columns, role) for role in ("radius", "intersections", "cell")]
            return [name for name in columns if name not in (*taken, "cut")]
    return []


class CountsForm(QDialog):
    """It comes back, with the reason, if the table cannot be analysed as asked."""

    def __init__(self, dock: Dock, path: Path, columns: list[str]) -> None:
        super().__init__(dock.session.window)
        self.setWindowTitle("Analyse a table of counts")
        self.setWindowModality(Qt.WindowModality.WindowModal)
        self.session, self.path = dock.session, path
        self.out = path.with_name(f"{path.stem} results")
        animal = usual_column(columns, "animal") or ""
        others = [name for name in columns if name != animal]
        self.settings = Settings(Design(group=tuple(others) if len(others) == 1 else (), animal=animal))

        self.group = Choice(
            "The column to compare. For groups that are headings, type a name. With none, nothing is tested."
        )
        self.animal = Choice("The column that says which animal each cell is from. The tests count animals.")
        for control in (self.group, self.animal):
            control.offer([(name, name) for name in columns])
            control.native.setEditable(True)
        self.animal.offer([*((name, name) for name in columns), (_EACH_COLUMN, EACH_COLUMN)])
        self.sheet_name = Text()
        self.sheet = dock.button("Choose…", "Join a sheet with a row per animal.", self._choose_sheet)
        self.message, self.place = Text(bold=True), Text()
        self.more = dock.button("More settings…", "The control group, the table's layout and the tests.", self._more)
        self.elsewhere = dock.button("Change…", "Write the results into another folder.", self._choose_folder)
        self.analyse = dock.button("Analyse", "Test the groups, and write the report.", self._analyse)
        self.analyse.native.setDefault(True)
        layout = QVBoxLayout(self)
        fields: dict[str, Part] = {
            "Sheet of animals": row(self.sheet_name, self.sheet, stretch=0),
            "Group": self.group,
            "Unit": self.animal,
            "Results go in": row(self.place, self.elsewhere, stretch=0),
        }
        for part in (Text(path.name), self.message, form(fields), row(self.more, self.analyse)):
            layout.addWidget(part)
        self.setMinimumWidth(440)
        self.message.say("")
        self.rejected.connect(self.deleteLater)
        self._show(self.settings)

    def _show(self, settings: Settings) -> None:
        self.settings = settings
        self.group.native.setCurrentText(", ".join(settings.design.group))
        self.animal.native.setCurrentText(", ".join(settings.design.animal))
        self.sheet_name.setText(Path(settings.table.labels).name if settings.table.labels else "none")
        self.place.setText(self.out.name)

    def _chosen(self) -> Settings:
        group, animal = (
            as_names(
                [text] if (text := box.native.currentText()) in box.choices else [*map(str.strip, text.split(","))]
            )
            for box in (self.group, self.animal)
        )
        animal = (EACH_COLUMN,) if self.animal.native.currentText() == _EACH_COLUMN else animal
        return replace(self.settings, design=replace(self.settings.design, group=group, animal=animal))

    def _more(self) -> None:
        SettingsForm(self, self._chosen(), ["design", "table", "statistics"], self._show, self.session.worded).open()

    def _choose_sheet(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose the sheet of animals", str(self.path.parent))[0]:
            settings, names = self._chosen(), dict.fromkeys([*self.group.choices, *LabelSheet(Path(path)).columns])
            self.group.offer([(str(name), name) for name in names])
            self._show(replace(settings, table=replace(settings.table, labels=path)))

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder for the results"):
            self.out = Path(folder)
            self._show(self._chosen())

    def _analyse(self) -> None:
        settings = self._chosen()

        def done(run: Run) -> None:
            self.deleteLater()
            self.session.show_results(run, None)

        def failed(error: Exception) -> None:
            self.message.say(self.session.worded(error))
            self.open()

        work = partial(run_table, self.path, settings, self.out)
        self.session.jobs.start("study", "Analysing", lambda job: work(progress=job.progress), done, failed)
        self.accept()
