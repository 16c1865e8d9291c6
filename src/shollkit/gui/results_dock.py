"""The Results dock: the finding, its figures, tables and checks, and their export."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from napari import Viewer
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QTabWidget

from shollkit.errors import InputError
from shollkit.gui import result_pages
from shollkit.gui.controls import Text, column, row, tip
from shollkit.gui.counts_form import CountsForm, label_columns
from shollkit.gui.dock import Dock
from shollkit.gui.messages import notify
from shollkit.gui.power_page import PowerPage
from shollkit.gui.saving import ask_for_file, unused_path
from shollkit.io.atomic import write_atomically
from shollkit.io.formats import TABLE_SUFFIXES
from shollkit.io.study_files import RESULTS_FOLDER, STATE_FOLDER
from shollkit.phrases import counted
from shollkit.report.figures.saving import save_figure
from shollkit.report.figures.style import PAPER
from shollkit.report.finding import findings
from shollkit.report.tables import write_csv
from shollkit.study.review_queue import ReviewQueue

_WELCOME = "Choose a folder in the Study dock, and analyse it. Or open a table of counts that were made elsewhere."
_FIGURE_KINDS = {".pdf": "PDF", ".svg": "SVG", ".png": "PNG, 300 dpi"}
_FIGURE_INCHES = (4.4, 3.4)


class ResultsDock(Dock):
    shows_names = True

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.analyse = self.button("Analyse the study", "Trace, count, test and report.", self.session.start_run)
        self.open_counts = self.button("Open a table of counts…", "Analyse counts, with no images.", self._choose_table)
        self.headline, self.state = Text(bold=True), Text()
        self.profiles = result_pages.ProfilesPage(self, self.open_cell)
        self.endpoints = result_pages.EndpointsPage(self)
        self.tables = result_pages.TablesPage(self, self.open_cell)
        self.checks = result_pages.ChecksPage(self, self.open_cell)
        self.power = PowerPage(self)
        self.notes = result_pages.NotesPage()
        self.tabs = QTabWidget()
        self._pages = {
            "Profiles": (self.profiles, "The groups' profiles, and where they differ."),
            "Endpoints": (self.endpoints, "One number for each cell, such as the area under its profile."),
            "Tables": (self.tables, "Every result as a table."),
            "Checks": (self.checks, "Diagnostics, outlying cells and sensitivity."),
            "Power": (self.power, "How many animals and cells the next study needs."),
            "Notes": (self.notes, "The findings in full, and any warnings."),
        }
        for name, (page, about) in self._pages.items():
            self.tabs.setTabToolTip(self.tabs.addTab(page, name), tip(about))
        self.report = self.button("Open the report", "Show the whole report in your browser.", self._open_report)
        self.save_figure = self.button("Figure…", "Save this figure, on white, for a paper.", self._save_figure)
        self.save_table = self.button("Table…", "Save the numbers on this tab as CSV.", self._save_table)
        self.save_all = self.button(
            "All…", "Copy the report, workbook, tables and figures to a folder.", self._save_all
        )
        self._saving = row(Text("Save"), self.save_figure, self.save_table, self.save_all)
        self.tabs.currentChanged.connect(self._refresh_buttons)

        middle = column(self.tabs, stretch=self.tabs)
        self.fill(
            row(self.analyse, self.open_counts),
            self.headline,
            self.state,
            middle,
            row(self.report, self._saving, stretch=0),
            stretch=middle,
        )
        self.follow(self.session.results_changed, self._show_run)
        self.follow(self.session.study_changed, self._refresh_buttons)
        self.follow(self.session.jobs.busy_changed, self._refresh_buttons)

    def open_table(self, path: Path) -> None:
        def ask(columns: list[str]) -> None:
            CountsForm(self, path, columns).open()

        self.session.review.stop()
        self.session.jobs.start("study", "Reading the table", lambda _: label_columns(path), ask)

    def open_cell(self, animal: str, label: str) -> None:
        """Show a cell on the canvas, ready to review. Its group is known by now, so this is not blind."""
        run, study = self.session.run, self.session.run_study
        if run is None or study is None or not run.cells:
            raise InputError(f"this is cell {label} of animal {animal}. A table of counts holds no tracing to open")

        def find(_: object) -> tuple[ReviewQueue, int]:
            metrics = run.analysis.metrics
            file = metrics["file"][(metrics["animal"] == animal) & (metrics["cell"] == label)].iloc[0]
            cell = next(cell for cell in run.cells if cell.label == label and study.sources[cell.row].file == file)
            queue = ReviewQueue(study, run.cells)
            return queue, [(entry.row, entry.name) for entry in queue.entries].index((cell.row, cell.scored.name))

        def show(found: tuple[ReviewQueue, int]) -> None:
            self.session.review.start(*found, blind=False)
            self.session.go("Review")

        self.session.jobs.abandon("cell")
        self.session.jobs.start("cell", "Opening the cell", find, show)

    def _show_run(self) -> None:
        run = self.session.run
        if run is not None and run.analysis is not getattr(self.profiles, "analysis", None):
            for page, _ in self._pages.values():
                page.show_run(run)
            found = findings(run.analysis)
            self._finding = found[0].headline if found else "The cells were measured. Name a group to test them."
        self._refresh_buttons()

    def _refresh_buttons(self) -> None:
        session = self.session
        # The report is drawn with the same matplotlib settings, so these figures wait until it is done.
        run = None if "study" in session.jobs.running else session.run
        self.analyse.enabled = session.study is not None and "study" not in session.jobs.running
        self.emphasise(self.analyse, run is None or session.run_is_stale)
        self.emphasise(self.report, run is not None and not session.run_is_stale)
        self.tabs.setVisible(run is not None)
        self._saving.setVisible(run is not None)
        self.report.native.setVisible(self._report_path() is not None)
        self.save_figure.enabled = self._page.plot is not None
        self.headline.say(self._finding if run else "")
        if run is None:
            self.state.say("" if session.study else _WELCOME)
        elif session.run_is_stale:
            self.state.say("The study has changed since these results. Analyse it again.")
        else:
            counts = {"failed file": len(run.failures), "warning": len(run.analysis.warnings)}
            notes = " and ".join(counted(number, what) for what, number in counts.items() if number)
            self.state.say(f"{run.analysis.summary}." + f" See Notes for {notes}." * bool(notes))

    @property
    def _page(self) -> result_pages.Page:
        return self.tabs.currentWidget()  # type: ignore[return-value]

    def _report_path(self) -> Path | None:
        """This run's report, or one that came with the study."""
        run, study = self.session.run, self.session.study
        path = run.report if run else study.folder / RESULTS_FOLDER / "report.html" if study else None
        return path if path and path.exists() else None

    def _choose_table(self) -> None:
        kinds = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"
        if path := QFileDialog.getOpenFileName(self, "Open a table of counts", filter=kinds)[0]:
            self.open_table(Path(path))

    def _open_report(self) -> None:
        path = self._report_path()
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            raise InputError(f"no browser would open the report; it is at {path}")

    def _save_figure(self) -> None:
        drawer = self._page.plot and self._page.plot.drawer
        if not drawer:
            raise InputError("there is no figure on this tab yet")
        name = self.tabs.tabText(self.tabs.currentIndex()).lower()
        if (path := ask_for_file(self, "Save the figure", name, _FIGURE_KINDS)) is None:
            return

        def work(_: object) -> None:
            with TemporaryDirectory() as folder:
                save_figure(lambda figure: drawer(figure, PAPER), _FIGURE_INCHES, Path(folder, "figure"))
                write_atomically(path, Path(folder, f"figure{path.suffix.lower()}").read_bytes())

        self._save(path, work)

    def _save_table(self) -> None:
        name, table = self._page.table()
        if path := ask_for_file(self, "Save the table", name, {".csv": "CSV"}):
            self._save(path, lambda _: write_csv(table, path))

    def _save_all(self) -> None:
        run = self.session.run
        if run and (parent := QFileDialog.getExistingDirectory(self, "Choose where to put a copy of the results")):
            if Path(parent).resolve().is_relative_to(run.out.resolve()):
                raise InputError("that is the results' own folder; choose another")
            copy = unused_path(Path(parent), "shollkit results")
            self._save(copy, lambda _: shutil.copytree(run.out, copy, ignore=shutil.ignore_patterns(STATE_FOLDER)))

    def _save(self, path: Path, work: Callable[[Any], Any]) -> None:
        self.session.jobs.start("save", "Saving", work, lambda _: notify(f"Saved {path.name}."))
