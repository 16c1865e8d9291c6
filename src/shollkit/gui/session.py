"""What the docks of one viewer share: the study, the canvas, the work in progress and the results."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from napari import Viewer
from psygnal import EmitLoopError, Signal
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QApplication, QWidget

from shollkit.errors import InputError, ShollkitError
from shollkit.gui.drops import Drops
from shollkit.gui.file_layers import LayerData, layers_of
from shollkit.gui.image_layers import pixel_size_of
from shollkit.gui.jobs import Job, Jobs
from shollkit.gui.messages import dismiss_errors, notify
from shollkit.gui.pointer import Pointer
from shollkit.gui.review import Review
from shollkit.gui.settings_form import SettingsForm
from shollkit.gui.stage import Stage
from shollkit.gui.tracer import Tracer
from shollkit.gui.unsaved import Unsaved
from shollkit.io.formats import IMAGE_SUFFIXES, is_zarr, kind_of
from shollkit.io.study_files import SHEET_NAME
from shollkit.settings.design import Design
from shollkit.settings.reading import Reading
from shollkit.settings.rings import Rings
from shollkit.settings.study import Settings
from shollkit.study.archive import open_archive
from shollkit.study.editable import EditableStudy
from shollkit.study.run import Run, run
from shollkit.study.study import Study
from shollkit.wording import as_sentence, described, names_a_setting


class Session(QObject):
    """It is a child of the viewer's window, so it lasts as long as that does, whichever docks are closed."""

    study_changed = Signal()
    results_changed = Signal()

    @classmethod
    def of(cls, viewer: Viewer) -> Self:
        viewer = getattr(viewer, "__wrapped__", viewer)  # docks get a proxy, which slows every call
        window = viewer.window.main_menu.window()
        return window.findChild(cls) or cls(viewer, window)

    def __init__(self, viewer: Viewer, window: Any) -> None:
        super().__init__(window)
        self.viewer, self.window = viewer, window
        self.study: EditableStudy | None = None
        self.run: Run | None = None
        self.run_study: Study | None = None  # what `run` was made from; None for a table of counts
        self.run_is_stale = False
        self._edits = 0
        self._settings = Settings(Design())  # while no study is open
        self.stage = Stage(viewer, self)
        self.jobs = Jobs(self, self.guarded)
        self.pointer = Pointer(self.stage, self.guarded, self)
        self.review = Review(self.stage, self.jobs)
        self.review.saved.connect(self.outdate_results)
        self.tracer = Tracer(self)
        self.unsaved = Unsaved(self)
        self.stage.changed.connect(lambda: dismiss_errors(window))
        self.drops = Drops(window, lambda paths: self.guarded(lambda: self.open(paths)))
        window.destroyed.connect(self.jobs.cancel_all)
        QApplication.instance().aboutToQuit.connect(self.jobs.cancel_all)  # type: ignore[union-attr]

    @property
    def settings(self) -> Settings:
        return self.study.settings if self.study else self._settings

    def rings(self) -> Rings:
        """The study's rings, with what its cells settled if they are under review, or else those on the canvas."""
        rings = self.settings.rings
        if self.review.queue is not None:
            used = self.review.queue.study.settings.rings
            step = used.step if isinstance(rings.step, str) else rings.step
            rings = replace(rings, step=step, neurites=rings.neurites or used.neurites)
        return rings.fitted(arbor.extent for frame in self.stage.document.movie for arbor in frame.arbors)

    def guarded(self, action: Callable[[], Any]) -> None:
        """Do it, and show whatever goes wrong as a plain notification."""
        try:
            action()
        except Exception as error:
            while isinstance(error, EmitLoopError) and isinstance(error.__cause__, Exception):
                error = error.__cause__
            if not isinstance(error, ShollkitError | OSError) and not self.review.is_blind:
                logging.getLogger(__name__).error("For a bug report:", exc_info=error)
            notify(self.worded(error), error=True)

    def worded(self, problem: Exception | str) -> str:
        """A sentence in the docks' terms, which gives nothing away during a blind review."""
        return as_sentence(self.review.blinded(described(problem)))

    def go(self, name: str) -> Any:
        """Bring a dock to the front, opening it if need be."""
        holder, dock = self.viewer.window.add_plugin_dock_widget("shollkit", name, tabify=True)
        holder.show()
        holder.raise_()
        return dock

    def open(self, paths: Sequence[Path]) -> None:
        """Open a study, a table of counts, or images and tracings."""
        if not paths:
            return
        path = paths[0]
        is_folder = path.is_dir() and not is_zarr(path) and not self._is_one_stack(path)
        if is_folder or path.name == SHEET_NAME or (kind_of(path) is None and path.suffix.lower() in (".toml", ".zip")):
            self.open_study(path.parent if path.name == SHEET_NAME else path)
        elif kind_of(path) == "table":
            self.go("Results").open_table(path)
        else:
            self.review.stop()
            if any(self._is_in_front(name) for name in ("Study", "Results")) and self.study is None:
                self.go("Image")
            # Images first, so that the tracings land on them.
            self._open_files(sorted(paths, key=lambda path: kind_of(path) != "image"), Reading())

    def open_study(self, path: Path, prepare: Callable[[Path], None] | None = None) -> None:
        def work(job: Job) -> EditableStudy:
            if prepare:
                prepare(path)
            return EditableStudy(open_archive(path, job.progress) if path.suffix.lower() == ".zip" else path)

        self.unsaved.before_leaving_study(
            lambda: self.jobs.start("study", "Looking through the folder", work, self.take_study)
        )

    def take_study(self, study: EditableStudy) -> None:
        self.review.stop()
        self.study, self.unsaved.study_is_edited = study, False
        self.show_results(None, None)
        self.study_changed.emit()
        self.go("Study")

    def change_settings(self, settings: Settings) -> None:
        if self.study:
            self.study.settings = settings
        self._settings = settings
        self.study_edited()

    def edit_settings(self, parent: QWidget, sections: Sequence[str] | None = None) -> None:
        SettingsForm(parent, self.settings, sections, self.change_settings, self.worded).open()

    def study_edited(self) -> None:
        self.unsaved.study_is_edited = True
        self.outdate_results()
        self.study_changed.emit()

    def save_study(self) -> Study:
        if self.study is None:
            raise InputError("no study is open; choose its folder in the Study dock")
        study = self.study.save()
        self.study_changed.emit()
        return study

    def start_run(self) -> None:
        study = self.save_study()
        self.review.stop()
        edits_before = self._edits

        def done(finished: Run) -> None:
            self.show_results(finished, study, stale=self._edits != edits_before)
            notify("The results are ready.")

        self.jobs.start("study", "Analysing", lambda job: run(study, progress=job.progress), done)
        self.go("Results")

    def show_results(self, finished: Run | None, study: Study | None, stale: bool = False) -> None:
        self.run, self.run_study, self.run_is_stale = finished, study, stale
        self.results_changed.emit()

    def outdate_results(self) -> None:
        self._edits += 1
        if self.run_study is not None and not self.run_is_stale:
            self.run_is_stale = True
            self.results_changed.emit()

    def _open_files(self, paths: list[Path], reading: Reading) -> None:
        path, rest = paths[0], paths[1:]

        def done(opened: list[LayerData]) -> None:
            for data, look, kind in opened:
                getattr(self.viewer, f"add_{kind}")(data, **look)
            self.viewer.reset_view()
            if rest:
                self._open_files(rest, Reading())

        def ask(error: Exception) -> None:
            """The message names the setting that the file needs."""
            if not names_a_setting(error):
                raise error
            layer = self.stage.image_layer
            offered = reading
            if kind_of(path) != "image" and layer is not None and "--pixel-size" in str(error):
                offered = replace(reading, pixel_size=pixel_size_of(layer) or None)
            settings = replace(self.settings, reading=offered)
            SettingsForm(self.window, settings, ["reading"], again, self.worded, question=error).open()

        def again(chosen: Settings) -> None:
            self._open_files(paths, chosen.reading)

        self.jobs.start("file", "Opening the file", lambda _: layers_of(path, reading), done, ask)

    def _is_in_front(self, name: str) -> bool:
        return bool(getattr(self.viewer.window.dock_widgets.get(f"{name} (shollkit)"), "in_front", False))

    def _is_one_stack(self, folder: Path) -> bool:
        """A folder of pictures holds a stack's slices, unless it looks like a study or the user is setting one up."""
        if kind_of(folder) != "image" or self._is_in_front("Study"):
            return False
        has_images_below = any(path.name.lower().endswith(IMAGE_SUFFIXES) for path in folder.glob("*/**/*"))
        return not has_images_below and not (folder / SHEET_NAME).exists()
