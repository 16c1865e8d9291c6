"""The Image dock: from one open image to its cells, rings, profiles and measures, with no study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from qtpy.QtWidgets import QFileDialog, QTabWidget

from shollkit.errors import InputError
from shollkit.gui import image_layers, tools
from shollkit.gui.controls import Text, row
from shollkit.gui.image_controls import DockOnImage
from shollkit.gui.image_pages import ChannelStrip, TuningPage, WherePage
from shollkit.gui.image_results import ImageResults
from shollkit.gui.jobs import Job
from shollkit.gui.mark_layers import label_image, lying_on
from shollkit.gui.messages import notify
from shollkit.gui.plots import ReportPlot, nearest_point
from shollkit.gui.ring_overlay import RingOverlay
from shollkit.gui.saving import ask_for_file
from shollkit.gui.tables import FrameView
from shollkit.measure.spheres import CenteredCell
from shollkit.phrases import counted, joined
from shollkit.study.editable import EditableStudy
from shollkit.study.one_image import TIME, add_to_study, copy_into, write_into

_FIRST_COLUMNS = ("cell", TIME, "region", "total_length", "sum_intersections", "peak", "stems", "total_tips", "quality")


class ImageDock(DockOnImage):
    shows_names = True

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.results, self.rings = ImageResults(self.session), RingOverlay(self.stage)
        self.picked: float | None = None
        self._tabled = self.results.measured
        self._tuned = self.session.settings.tracing
        self.channels, self.where, self.tuning = ChannelStrip(self), WherePage(self), TuningPage(self)
        self.analyse = self.button(
            "Analyse this image", "Trace, count and measure its cells.", self._analyse, "G", main=True
        )
        self.state = Text(bold=True)
        self.plot = ReportPlot(
            self.viewer, "Click a curve to go to its cell, and to light up that ring.", self._plot_clicked
        )
        self.table = FrameView("Each cell's measures. Click a row to go to its cell, or a heading to sort.")
        self.table.clicked.connect(lambda index: self.session.guarded(lambda: self._row_clicked(index.row())))
        self.pages = QTabWidget()
        pages: dict[str, Any] = {
            "Profiles": self.plot,
            "Measures": self.table,
            "Where": self.where.widget,
            "How": self.tuning.widget,
        }
        for name, page in pages.items():
            self.pages.addTab(page, name)
        for page in (self.where.widget, self.tuning.widget):
            page.setContentsMargins(4, 8, 4, 0)
        self.export = self.button("Export…", "Save the profiles and the measures, for Excel or as CSV.", self._export)
        self.as_layers = self.button(
            "As layers", "Add Labels and Points layers, with the measures as features.", self._add_layers
        )
        self.add = self.button(
            "Add to a study…", "Put this image, with its marks and edits, into a study.", self._add_to_study
        )
        self.mend = self.button(
            "Mend", "Correct the tracing by hand, in the Trace dock.", lambda: self.session.go("Trace")
        )
        self.key("H", self.stage.toggle_tracing)
        self.fill(
            self.image_form,
            self.channels,
            row(self.analyse, self.mend, stretch=0),
            self.state,
            self.pages,
            row(self.export, self.as_layers, self.add),
            stretch=self.pages,
        )
        self.results.changed.connect(self._show_results)
        for event in ("inserted", "removed", "renamed"):
            self.follow(getattr(self.viewer.layers.events, event), self._list_layers)
        self.follow(self.session.study_changed, self._settings_changed)
        self.follow(self.stage.changed, self._refresh)
        self.follow(self.session.review.changed, self._refresh)
        self.follow(self.viewer.dims.events.ndisplay, self._draw_rings)

    def front_changed(self) -> None:
        if self.in_front:
            self.session.pointer.use(tools.Tool(self.stage))
            self._refresh()
        else:
            self.rings.hide()

    def _analyse(self) -> None:
        self.session.tracer.trace_all()
        self.pages.setCurrentIndex(0)

    def _settings_changed(self) -> None:
        tuned, self._tuned = self._tuned, self.session.settings.tracing
        self._refresh()
        if self.in_front and self.stage.can_trace and tuned != self._tuned:
            self.session.tracer.preview()

    def _list_layers(self) -> None:
        if self.in_front and not self.stage.is_rearranging:
            self.channels.refresh()
            self.where.refresh()
            self.state.setText(self._state())

    def _refresh(self) -> None:
        if not self.in_front or self.session.review.is_blind:
            return
        self.refresh_image()
        self._list_layers()
        self.tuning.refresh()
        if self.stage.can_trace:
            self.session.tracer.get_ready()
        self.results.update()

    def _show_results(self) -> None:
        document, measured = self.stage.document, self.results.measured
        has_results, is_alone = not measured.profiles.empty, document.save is None
        self.analyse.text = f"Analyse {'every frame' if self.stage.frame_count > 1 else 'this image'} (G)"
        self.analyse.enabled = self.tuning.try_here.enabled = self.stage.image_layer is not None
        self.mend.enabled = bool(document.cells)
        self.export.enabled = has_results
        self.as_layers.enabled = has_results and self.stage.can_trace and is_alone
        self.add.enabled = self.stage.can_trace and is_alone
        self.emphasise(self.open, self.stage.image_layer is None and not document.cells and not self.channels.channels)
        self.emphasise(self.analyse, self.stage.can_trace and not document.cells)
        self.emphasise(self.export, has_results)
        self.state.setText(self._state())
        if measured is not self._tabled:
            self._tabled = measured
            first = [name for name in _FIRST_COLUMNS if name in measured.metrics]
            self.table.show_frame(measured.metrics[[*first, *measured.metrics.columns.drop(first)]])
        self.plot.show_figure(self.results.drawer())
        self._draw_rings()

    def _state(self) -> str:
        document, measured = self.stage.document, self.results.measured
        if self.needs_pixel_size:
            return "The pixel size is not stated. Type it and press Set, or take it from a scale bar with Bar…"
        if not any(frame.cells for frame in document.movie):
            if self.stage.image_layer is None:
                return (
                    "Click the channel that shows the cells."
                    if self.channels.channels
                    else "Drop an image on the window."
                )
            return "Nothing is traced yet."
        cells = measured.cells.get(document)
        if cells is None or measured.problem:
            return measured.problem or "Not measured yet."
        left_out = [cell.left_out for cell in cells if cell.left_out]
        counts = counted(sum(cell.measures is not None for cell in cells), "cell")
        counts += f" at time point {document.time}" * bool(document.time)
        skipped = f", and {len(left_out):,} left out ({left_out[0]})" if left_out else ""
        return f"{counts}{skipped}." + " None reaches the first ring." * (measured.profiles.empty and not left_out)

    def _draw_rings(self) -> None:
        document = self.stage.document
        if not self.in_front or document.cell is None:
            self.rings.hide()
            return
        rings, largest = self.session.rings(), self.session.settings.measures.largest_radius
        try:
            cell = CenteredCell(document.cell.arbor, rings, document.center)
            radii = cell.radii()
        except InputError:  # the state line says why
            self.rings.hide()
            return
        radii = radii[radii <= (largest or np.inf)]
        self.rings.show(cell, radii, cell.count(radii), self.picked if self.picked in radii else None)

    def _plot_clicked(self, event: Any) -> None:
        profiles, document = self.results.measured.profiles, self.stage.document
        if document.time is not None:
            profiles = profiles[profiles["cell"] == self.results.measured.name_of(document)]
        index = nearest_point(event, profiles["radius"].to_numpy(), profiles["intersections"].to_numpy())
        self.picked = None if index is None else float(profiles["radius"].iloc[index])
        self.session.guarded(self._draw_rings if index is None else lambda: self._go_to(profiles.iloc[index]))

    def _row_clicked(self, shown: int) -> None:
        self.picked = None
        self._go_to(self.table.rows.frame.iloc[self.table.rows.order[shown]])
        if self.stage.document.cell is not None:
            self.stage.look_at(self.stage.document.cell.arbor.xyz)

    def _go_to(self, row: Any) -> None:
        if TIME in row:
            self.stage.go_to_frame(int(row[TIME]) - 1)
        names = [cell.name for cell in self.results.measured.cells.get(self.stage.document, [])]
        if row["cell"] in names:
            self.stage.document.select(names.index(row["cell"]))

    def _export(self) -> None:
        kinds = {".xlsx": "Excel workbook", ".csv": "Two CSV files"}
        if path := ask_for_file(self, "Export the profiles and measures", self.stage.document.stem, kinds):
            self.session.jobs.start(
                "save",
                "Saving",
                lambda _: self.results.write(path),
                lambda paths: notify(f"Saved {joined(path.name for path in paths)}."),
            )

    def _add_layers(self) -> None:
        document, measured, layer, image = (
            self.stage.document,
            self.results.measured,
            self.stage.image_layer,
            self.stage.image(),
        )
        features = measured.metrics if document.time is None else measured.metrics.query(f"{TIME} == {document.time}")
        arbors = {scored.name: arbor for scored, arbor in zip(measured.cells[document], document.arbors, strict=True)}
        cells, axes = [arbors[name] for name in features["cell"]], len(image.shape)
        features = features.reset_index(drop=True)

        def done(labels: np.ndarray) -> None:
            look = lying_on(layer, axes)
            numbered = features.assign(index=features.index + 1)
            self.viewer.add_labels(labels, name=f"{document.name} cells", features=numbered, **look)
            somata = np.reshape([cell.center[axes - 1 :: -1] for cell in cells], (-1, axes)) / image.spacing()
            self.viewer.add_points(somata, name=f"{document.name} somata", features=features, **look)

        self.session.jobs.start(
            "layers", "Drawing the cells", lambda _: label_image(cells, image.shape, image.spacing()), done
        )

    def _add_to_study(self) -> None:
        session, layer, document = self.session, self.stage.image_layer, self.stage.document
        opened = session.study
        chosen = opened.folder if opened else QFileDialog.getExistingDirectory(self, "The study's folder, old or new")
        if not chosen or layer is None:
            return
        folder, images, marks, settings = (
            Path(chosen),
            self.stage.frame_images(),
            session.tracer.marks,
            session.settings,
        )
        source = image_layers.source_of(layer)
        steps = {frame.time: frame.now for frame in document.movie if frame.holds_work}
        times: list[int | None] = [*range(1, len(images) + 1)] if len(images) > 1 else [None]
        cells = {time: steps[time].cells if time in steps else [] for time in times}
        tracing = session.tracer.settings

        def work(_: Job) -> tuple[EditableStudy, Any]:
            own = copy_into(folder, source) if source else write_into(folder, document.stem, images)
            return opened or EditableStudy(folder), own

        def done(found: tuple[EditableStudy, Any]) -> None:
            study, own = found
            if not study.settings_path.exists():  # a new study counts as this image was counted
                rings = settings.rings
                study.settings = replace(study.settings, tracing=tracing, rings=rings, measures=settings.measures)
            add_to_study(study, own, marks, cells)
            for step in steps.values():
                step.is_on_disk = True
            session.take_study(study)
            notify(f"Saved {own.file} in the study. Fill in its animal and group.")

        session.jobs.start("study", "Adding the image", work, done)
