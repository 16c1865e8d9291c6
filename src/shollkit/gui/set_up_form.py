"""The window that drafts a study from the files' names, a sheet of animals and what the images hold."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDialog, QFileDialog, QFormLayout, QLineEdit, QVBoxLayout

from shollkit.errors import InputError
from shollkit.gui.controls import Choice, Notes, Part, Text, form, row, tick, tip
from shollkit.gui.dock import Dock
from shollkit.gui.tables import FrameView
from shollkit.phrases import counted, listing
from shollkit.settings.reading import Reading
from shollkit.study.draft import Answers, Draft
from shollkit.study.editable import EditableStudy
from shollkit.study.sheet import typed_numbers

_PAUSE_IN_TYPING = 250  # ms
_ABOUT_IMAGES = {"series": "Series", "channel": "Channel", "time": "Time point"}


class SetUpForm(QDialog):
    """Shows the sample sheet that the answers give, as they are typed. The study changes only when it is accepted."""

    def __init__(self, dock: Dock, study: EditableStudy) -> None:
        super().__init__(dock.session.window)
        self.setWindowTitle("Set up the study")
        self.setWindowModality(Qt.WindowModality.WindowModal)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.session, self.study = dock.session, study
        self.draft: Draft | None = None
        earlier = study.draft.answers if study.is_mere_draft and study.draft else Answers()
        self._labels = earlier.labels
        self._timer = QTimer(self, singleShot=True, interval=_PAUSE_IN_TYPING)  # type: ignore[call-arg]
        self._timer.timeout.connect(self.refresh)

        self.names = self._line(earlier.names, "Name the parts of the files' names, as {drug}_prep-{culture}_{cell}.")
        self.only = self._line(earlier.only, "Use only the files whose paths hold this text, such as .czi or _GFP.")
        size = " ".join(f"{length:g}" for length in earlier.reading.pixel_size or ())
        self.pixel_size = self._line(size, "In µm, for the images that do not state it: 0.5, or 0.5 0.5 2 for stacks.")
        self.propose = dock.button("Use the proposal", "Start from the pattern that fits the names.", self._propose)
        self.sheet = dock.button("Choose…", "Join a sheet with a row per animal, or per file.", self._choose_sheet)
        self.no_sheet = dock.button("Remove", "Use no sheet.", lambda: self._use_sheet(None))
        self.sheet_name = Text()
        self.animal = Choice("The column of animals, cultures or patients. The tests count these, and not the cells.")
        self.group = Choice("The column to compare. With none, the cells are measured and nothing is tested.")
        self.choices = {option: Choice(Reading.describe(option)) for option in _ABOUT_IMAGES}
        self.project = tick(
            "Flatten stacks", "Count all cells as seen from above.", self.refresh, bool(earlier.project)
        )
        given = {"animal": earlier.animal, "group": earlier.group}
        given |= {
            option: (str(value),) if (value := getattr(earlier.reading, option)) else () for option in self.choices
        }
        for option, control in {"animal": self.animal, "group": self.group, **self.choices}.items():
            _offer(control, [], given[option])
            control.changed.connect(lambda: self.refresh())

        self.table = FrameView("The sample sheet that these answers give.")
        self.message, self.notes = Text(bold=True), Notes("What was found in the folder.", height=120)
        self.use = dock.button("Use this", "Take this sheet and these settings for the study.", self._use)
        self.use.native.setDefault(True)
        self._fields: dict[str, Part] = {
            "File names": row(self.names, self.propose, stretch=0),
            "Sheet of animals": row(self.sheet_name, self.sheet, self.no_sheet, stretch=0),
            "Unit": self.animal,
            "Group": self.group,
            **{label: self.choices[option] for option, label in _ABOUT_IMAGES.items()},
            "Pixel size": self.pixel_size,
            "Only files with": self.only,
            "": self.project,
        }
        self._form = form(self._fields)
        layout = QVBoxLayout(self)
        cancel = dock.button("Cancel", "Change nothing.", self.reject)
        for part in (self._form, self.message, self.table, self.notes, row(cancel, self.use)):
            layout.addWidget(part, int(part is self.table))
        self.resize(760, 680)
        self.refresh()

    def refresh(self) -> None:
        self._timer.stop()
        self.sheet_name.setText(self._labels.name if self._labels else "none")
        self.no_sheet.enabled = self._labels is not None
        try:
            answers = self._answers()
            # A new pattern may lack the columns that were chosen, so they are offered afresh first.
            plain = self.study.drafted(replace(answers, animal=(), group=()))
            for control, more in ((self.animal, ["file"]), (self.group, [])):
                names = [*plain.columns, *more]
                _offer(control, names, tuple(name for name in control.value if name in names))
            answers = self._answers()
            self._show(self.study.drafted(answers) if answers.animal or answers.group else plain)
        except InputError as error:
            self.draft = None
            self.message.say(self.session.worded(error))
        self.use.enabled = self.draft is not None

    def _answers(self) -> Answers:
        series, channel, time = (next(iter(self.choices[option].value), None) for option in _ABOUT_IMAGES)
        typed = self.pixel_size.text().strip()
        size = typed_numbers(typed, "pixel size", decimal_comma=True) if typed else None
        reading = Reading(size, channel, series=series, time=int(time) if time else None)
        roles = self.animal.value, self.group.value
        project = self.project.value or None
        return Answers(self.names.text(), self._labels, *roles, reading=reading, only=self.only.text(), project=project)

    def _show(self, draft: Draft) -> None:
        self.draft = draft
        self.table.show_frame(draft.table)
        self.names.setPlaceholderText(draft.proposed_names or "{genotype}_{animal}_{cell}")
        self.propose.enabled = draft.proposed_names not in (None, self.names.text())
        asked = {question.option: question for question in draft.questions}
        for option, control in self.choices.items():
            if option in asked:
                _offer(control, list(asked[option].choices), control.value)
            self._reveal(_ABOUT_IMAGES[option], len(control.choices) > 1)
        self._reveal("Pixel size", "pixel_size" in asked or bool(self.pixel_size.text()))
        self._reveal("", "project" in asked or self.project.value)
        design = draft.settings.design
        for control, names in ((self.animal, design.animal), (self.group, design.group)):
            if not control.value and names and set(names) <= set(draft.columns):  # the folders have shown it
                _offer(control, [entry[0] for entry in control.choices if entry], (), f"{', '.join(names)} (guessed)")
        open_questions = sorted(
            draft.questions, key=lambda question: (not question.blocking, question.option != "group")
        )
        self.message.say(self.session.worded(open_questions[0].text) if open_questions else "Ready to analyse.")
        images = [f"{counted(len(kind.files), 'image')} like {kind.files[0]}: {kind.summary}." for kind in draft.images]
        unmatched = [f"These do not match the pattern: {listing(draft.unmatched_files)}."] * bool(draft.unmatched_files)
        self.notes.say([*unmatched, *draft.left_out(), *images, *draft.notes] or ["Nothing was guessed."])

    def _reveal(self, label: str, shown: bool) -> None:
        cast(QFormLayout, self._form.layout()).setRowVisible(list(self._fields).index(label), shown)

    def _line(self, text: str | None, tooltip: str) -> QLineEdit:
        line = QLineEdit(text or "")
        line.setToolTip(tip(tooltip))
        line.textEdited.connect(lambda _: self._timer.start())
        return line

    def _propose(self) -> None:
        self.names.setText(self.names.placeholderText())
        self.refresh()

    def _choose_sheet(self) -> None:
        title, kinds = "Choose the sheet of animals", "Tables (*.csv *.tsv *.txt *.xlsx *.xls)"
        if path := QFileDialog.getOpenFileName(self, title, str(self.study.folder), kinds)[0]:
            self._use_sheet(Path(path))

    def _use_sheet(self, path: Path | None) -> None:
        self._labels = path
        self.refresh()

    def _use(self) -> None:
        self.refresh()
        if self.draft is None:
            return
        session, study, answers = self.session, self.study, self.draft.answers

        def done(draft: Draft) -> None:
            study.take(draft)
            session.study_edited()

        session.jobs.start("study", "Looking at the images", lambda _: study.drafted(answers, count_cells=True), done)
        self.accept()


def _offer(control: Choice, names: list[str], current: tuple[str, ...], nothing: str = "choose…") -> None:
    """Each entry holds a tuple of names, and the first holds none."""
    entries = dict.fromkeys([(), *((name,) for name in names), current])
    labels = {(): nothing, ("file",): "each file is its own animal"}
    control.offer([(labels.get(entry, ", ".join(entry)), entry) for entry in entries], current)
