"""The Rings dock: one cell's rings, crossings and profile, live."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from qtpy.QtWidgets import QApplication

from shollkit.errors import InputError
from shollkit.gui.controls import Choice, Text, form, number, quietly, row, tick
from shollkit.gui.dock import Dock
from shollkit.gui.plots import ProfilePlot, theme_of
from shollkit.gui.ring_overlay import RingOverlay
from shollkit.measure.spheres import CenteredCell
from shollkit.phrases import counted
from shollkit.settings.rings import NEURITE_TYPES, Rings
from shollkit.tracing import edits


class RingsDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.center: np.ndarray | None = None  # where it was dragged to; None at the cell's own
        self.picked: float | None = None
        self.counted: CenteredCell | None = None
        self.radii, self.counts = np.empty(0), np.empty(0, int)
        self._rings = self.session.rings()
        self._is_exploring = False  # the rings on show are the user's, and no longer the study's
        self._arbor = None
        self.overlay = RingOverlay(self.stage)

        self.step = number(Rings.describe("step"), 1)
        self.step.min = 0.01
        self.start = number("Leave out rings below this radius.", 5, at_zero="first ring")
        self.end = number(Rings.describe("end"), 10, at_zero="last tip")
        self.neurites = Choice("Count only the neurites of this type.")
        for control in (self.step, self.start, self.end, self.neurites):
            control.changed.connect(changed := self.guarded(self._rings_edited))
        self.from_soma = tick("at the soma's edge", "Leave out the rings inside each cell's soma.", changed)
        self.project = tick("Flatten along z", Rings.describe("project"), changed)
        self.plot = ProfilePlot(lambda radius: self.session.guarded(lambda: self.pick(radius)))
        self.reading, self.hint = Text(bold=True), Text()
        self.reset = self.button("Reset centre", "Put the centre back on the soma.", lambda: self.move_center(None))
        self.keep = self.button("Keep centre", "Move the soma here, as an edit to the tracing.", self._keep_center)
        self.copy = self.button("Copy counts", "Copy the profile, to paste into a spreadsheet.", self._copy)
        self.use = self.button(
            "Use these rings for the whole study", "Save them in the study's settings.", self._use_in_study, main=True
        )
        self.fill(
            form(
                {
                    "Step": row(self.step, self.project),
                    "Start": row(self.start, self.from_soma),
                    "End": row(self.end, self.neurites),
                }
            ),
            self.plot,
            self.reading,
            self.hint,
            row(self.reset, self.keep, self.copy),
            self.use,
            stretch=self.plot,
        )
        self.follow(self.viewer.events.theme, self._retheme)
        self.follow(self.session.study_changed, self._settings_changed)
        self.follow(self.stage.changed, self._cell_changed)
        self.follow(self.viewer.dims.events.ndisplay, self._recount)

    def move_center(self, center: np.ndarray | None) -> None:
        self.center = center
        self._recount(refit=center is None)

    def pick(self, radius: float) -> None:
        """Light up the crossings of the nearest ring."""
        if len(self.radii):
            self.picked = float(self.radii[np.abs(self.radii - radius).argmin()])
            self._recount(refit=False)

    def front_changed(self) -> None:
        handle = (lambda: self.counted and self.counted.center, self.move_center)
        self.session.pointer.handle = handle if self.in_front else None  # type: ignore[assignment]
        if self.in_front:
            self._recount()
        else:
            self._clear()

    def _cell_changed(self) -> None:
        cell = self.stage.document.cell
        arbor = cell and cell.arbor
        if arbor is not self._arbor:
            self._arbor, self.center, self.picked = arbor, None, None  # type: ignore[assignment]
        if self._is_exploring:
            self._recount()
        else:
            self._settings_changed()

    def _retheme(self) -> None:
        self.plot.restyle(theme_of(self.viewer))
        self._recount()

    def _settings_changed(self) -> None:
        self._rings = rings = self.session.rings()
        self._is_exploring = False
        quietly(self.step, rings.spacing)
        quietly(self.start, 0 if rings.start == "soma" else rings.start or 0)
        quietly(self.from_soma, rings.start == "soma")
        quietly(self.end, rings.end or 0)
        quietly(self.project, rings.project)
        choices = dict.fromkeys([(), *[(name,) for name in NEURITE_TYPES], rings.neurites])
        self.neurites.offer([(", ".join(names) or "all neurites", names) for names in choices], rings.neurites)
        self._recount()

    def _rings_edited(self) -> None:
        start: Any = "soma" if self.from_soma.value else self.start.value or None
        try:
            self._rings = Rings(self.step.value, start, self.end.value or None, self.neurites.value, self.project.value)
        except InputError as error:  # as while the end is being stepped up past the start
            self._clear(self.session.worded(error))
            self.use.enabled = False
            return
        self.picked, self._is_exploring = None, True
        self._recount()

    def _recount(self, *, refit: bool = True) -> None:
        document = self.stage.document
        self.start.enabled = not self.from_soma.value
        self.use.native.setVisible(self.session.study is not None)
        self.use.enabled = self._rings != self.session.rings()
        self.reset.enabled = self.keep.enabled = self.center is not None
        if not self.in_front:
            return
        if document.cell is None:
            self._clear("No cell is open. Trace an image, drop a tracing on the window, or review the study.")
            return
        center = document.center if self.center is None else self.center
        try:
            self.counted = CenteredCell(document.cell.arbor, self._rings, center)
            self.radii = self.counted.radii()
        except InputError as error:
            self._clear(self.session.worded(error))
            return
        self.counts = self.counted.count(self.radii)
        self.picked = self.picked if self.picked in self.radii else None
        self.overlay.show(self.counted, self.radii, self.counts, self.picked)
        cut = self.counted.cut_radius()
        self.plot.show_profile(self.radii, self.counts, self.picked, cut, refit)
        self._describe(cut)

    def _describe(self, cut: float) -> None:
        if self.picked:
            count = int(self.counts[self.radii == self.picked][0])
            self.reading.setText(f"{counted(count, 'intersection')} at {self.picked:g} µm")
        elif len(self.radii):
            peak = self.radii[self.counts.argmax()]
            self.reading.setText(f"{self.counts.sum():,} intersections; the peak is {self.counts.max()} at {peak:g} µm")
        else:
            self.reading.setText("The cell does not reach the first ring.")
        hints = ["Drag the cross to move the centre. Click the plot to check a count."]
        if len(self.radii) and cut <= self.radii[-1]:
            hints.append(f"A neurite leaves the image at {cut:.0f} µm (dotted), so later counts may be too low.")
        settings = self.session.settings
        if (
            settings.measures.distance != "straight"
            or settings.measures.scale_to_reach
            or settings.masks.count != "tracing"
        ):
            hints.append("These are plain rings; the study's settings count in another way.")
        self.hint.say(" ".join(hints))
        self.copy.enabled = True

    def _clear(self, why: str = "") -> None:
        self.counted, self.radii, self.counts = None, np.empty(0), np.empty(0, int)
        self.overlay.hide()
        self.plot.show_cell(None)
        self.reading.setText(why)
        self.hint.say("")
        self.copy.enabled = False

    def _keep_center(self) -> None:
        document = self.stage.document
        if self.center is not None:
            document.edit({document.current: edits.move_soma(document.arbors[document.current], self.center)})

    def _copy(self) -> None:
        table = pd.DataFrame({"radius": self.radii, "intersections": self.counts})
        QApplication.clipboard().setText(table.to_csv(sep="\t", index=False))  # type: ignore[union-attr]

    def _use_in_study(self) -> None:
        self.session.change_settings(replace(self.session.settings, rings=self._rings))
        self.session.save_study()
