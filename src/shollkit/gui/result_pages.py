"""The tabs of the Results dock. Each shows a finished run, and may offer a figure or a table to save."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from qtpy.QtWidgets import QVBoxLayout, QWidget

from shollkit.gui.controls import Choice, Notes, Part, Text, column, row, tick
from shollkit.gui.dock import Dock
from shollkit.gui.plots import ReportPlot, nearest_point
from shollkit.gui.tables import FrameView
from shollkit.report.figures import checks, effects, endpoints, profiles, screens, trends
from shollkit.report.figures.style import Theme
from shollkit.report.finding import findings
from shollkit.report.tables import DETAIL_TABLES, MAIN_TABLES
from shollkit.report.text.words import Words, capitalized, term_name
from shollkit.stats.analysis import Analysis
from shollkit.study.outcome import Run

OpenCell = Callable[[str, str], None]  # takes the animal and the cell


class Page(QWidget):
    plot: ReportPlot | None = None
    analysis: Analysis

    def fill(self, *parts: Part, stretch: Part) -> None:
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 6, 4, 4)
        layout.addWidget(column(*parts, stretch=stretch))

    def show_run(self, run: Run) -> None:
        self.analysis = run.analysis
        self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError

    def table(self) -> tuple[str, pd.DataFrame]:
        """The name and the numbers of what is on show."""
        raise NotImplementedError

    def draw(self, draw: Callable[..., None], **options: Any) -> None:
        def drawer(figure: Figure, theme: Theme, analysis: Analysis = self.analysis) -> None:
            draw(figure, analysis, theme, **options)

        if self.plot:
            self.plot.show_figure(drawer)


class ProfilesPage(Page):
    def __init__(self, dock: Dock, open_cell: OpenCell) -> None:
        super().__init__()
        self._open_cell = open_cell
        self.plot = ReportPlot(
            dock.viewer,
            "Means of animal means, with confidence intervals. Bars mark the significant radii. "
            "With the cells on show, click one's curve to open it.",
            lambda event: dock.session.guarded(partial(self._clicked, event)),
        )
        self.animals = tick("Animals", "Add each animal's mean profile.", self.refresh)
        self.cells = tick("Cells", "Add the cells' profiles. Click one to open that cell.", self.refresh)
        self.effect = tick("Effect", "Show the difference between the groups at each radius instead.", self.refresh)
        self.fill(self.plot, row(self.animals, self.cells, self.effect), stretch=self.plot)

    def refresh(self) -> None:
        self.animals.enabled = self.cells.enabled = not self.effect.value
        if self.effect.value and (curves := effects.contrasts(self.analysis)):
            self.draw(effects.draw_effects, columns=1 if len(curves) < 3 else 2)
        elif self.effect.value and effects.all_curves(self.analysis):
            self.draw(screens.draw_heat_map)
        elif self.analysis.design.trend and not (self.analysis.factors or self.animals.value or self.cells.value):
            self.draw(trends.draw_trend)
        else:
            self.draw(profiles.draw_profiles, animals=self.animals.value, cells=self.cells.value)

    def table(self) -> tuple[str, pd.DataFrame]:
        name = "per_radius" if self.effect.value else "group_means"
        return name, getattr(self.analysis, name)

    def _clicked(self, event: Any) -> None:
        if self.cells.value and not self.effect.value:
            heights = [np.interp(event.xdata, self.analysis.radii, curve) for curve in self.analysis.counts]
            if (index := nearest_point(event, np.full(len(heights), event.xdata), np.array(heights))) is not None:
                self._open_cell(*self.analysis.cells[["animal", "cell"]].iloc[index])


class EndpointsPage(Page):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self.plot = ReportPlot(dock.viewer, "Small dots are cells, and large symbols are the animals' means.")
        self.endpoint = Choice("The number that sums up each cell.")
        self.endpoint.changed.connect(self.refresh)
        self.fill(self.endpoint, self.plot, stretch=self.plot)

    def refresh(self) -> None:
        names = endpoints.known_endpoints(self.analysis)
        self.endpoint.offer(
            [(capitalized(Words(self.analysis).endpoint(name)), name) for name in names], self.endpoint.value
        )
        if names:
            self.draw(endpoints.draw_endpoints, names=[self.endpoint.value])
        elif self.plot:
            self.plot.show_figure(None)

    def table(self) -> tuple[str, pd.DataFrame]:
        return "endpoints", self.analysis.endpoints


class ChecksPage(Page):
    def __init__(self, dock: Dock, open_cell: OpenCell) -> None:
        super().__init__()
        self._open_cell = open_cell
        self.plot = ReportPlot(
            dock.viewer, "Whether the finding holds.", lambda event: dock.session.guarded(partial(self._clicked, event))
        )
        self.check = Choice("Which check to show.")
        self.check.changed.connect(self.refresh)
        self.hint = Text()
        self.fill(self.check, self.plot, self.hint, stretch=self.plot)

    def refresh(self) -> None:
        terms = self.analysis.sensitivity["term"].unique()
        by_term = [(f"Sensitivity of {term_name(term, self.analysis)}: do choices matter?", term) for term in terms]
        self.check.offer([("Diagnostics: does the model fit?", None), *by_term], self.check.value)
        if self.analysis.overall["p"].isna().all() and self.plot:
            self.hint.setText("The areas were not tested, so there is nothing to check.")
            self.plot.show_figure(None)
        elif self.check.value is None:
            self.hint.setText("Each dot is a cell. Click one that lies far out, to open it.")
            self.draw(checks.draw_diagnostics, columns=2)
        else:
            self.hint.setText("A finding is robust if its dots stay on one side of the dashed line.")
            self.draw(_draw_sensitivity, term=self.check.value)

    def table(self) -> tuple[str, pd.DataFrame]:
        name = "diagnostics" if self.check.value is None else "sensitivity"
        return name, getattr(self.analysis, name)

    def _clicked(self, event: Any) -> None:
        across = dict(zip(event.canvas.figure.axes, ("fitted", "normal_quantile"), strict=False)).get(event.inaxes)
        cells = self.analysis.diagnostics
        if self.check.value is None and across:
            index = nearest_point(event, cells[across].to_numpy(), cells["residual"].to_numpy())
            if index is not None:
                self._open_cell(*cells[["animal", "cell"]].iloc[index])


class TablesPage(Page):
    def __init__(self, dock: Dock, open_cell: OpenCell) -> None:
        super().__init__()
        self._open_cell = open_cell
        self.name = Choice("Which table to show.")
        self.name.changed.connect(self.refresh)
        self.view = FrameView("Click a heading to sort. Double-click a cell's row to open that cell.")
        self.view.doubleClicked.connect(lambda index: dock.session.guarded(partial(self._clicked, index.row())))
        self.fill(self.name, self.view, stretch=self.view)

    def refresh(self) -> None:
        tables = MAIN_TABLES | DETAIL_TABLES
        words = Words(self.analysis)
        entries = [
            (f"{name}: {words.renamed(about)}", name)
            for name, about in tables.items()
            if len(getattr(self.analysis, name))
        ]
        self.name.offer(entries, self.name.value)
        table = self.table()[1]
        # A narrow dock shows only the first columns, so p and q move up beside the labels.
        tests = [name for name in ("p", "q") if name in table and "estimate" in table]
        rest = [name for name in table if name not in tests]
        at = rest.index("estimate") if tests else 0
        self.view.show_frame(table[[*rest[:at], *tests, *rest[at:]]])

    def table(self) -> tuple[str, pd.DataFrame]:
        return self.name.value, getattr(self.analysis, self.name.value)

    def _clicked(self, shown_row: int) -> None:
        table = self.table()[1]
        if {"animal", "cell"} <= set(table):
            self._open_cell(*table[["animal", "cell"]].iloc[self.view.rows.order[shown_row]])


class NotesPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self.notes = Notes("The findings in full, then warnings, files that failed, and how the inputs were read.")
        self.fill(self.notes, stretch=self.notes)

    def show_run(self, run: Run) -> None:
        self.analysis = run.analysis
        said = [" ".join([finding.headline, *finding.support]) for finding in findings(run.analysis)]
        failed = [f"Not used: {file}: {reason}" for file, reason in run.failures.items()]
        warnings = [f"Warning: {warning}" for warning in run.analysis.warnings]
        self.notes.say([*failed, *warnings, *said, *run.notes], between="\n\n")

    def table(self) -> tuple[str, pd.DataFrame]:
        return "overall", self.analysis.overall


def _draw_sensitivity(figure: Figure, analysis: Analysis, theme: Theme, term: str) -> None:
    """A dock has room for one term's panel."""
    narrowed = copy(analysis)
    narrowed.sensitivity = analysis.sensitivity[analysis.sensitivity["term"] == term]
    checks.draw_sensitivity(figure, narrowed, theme)
