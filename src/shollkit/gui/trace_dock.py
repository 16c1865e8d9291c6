"""The Trace dock: automatic tracing, and the tools that draw and mend a tracing."""

from functools import partial

import numpy as np
from napari import Viewer
from qtpy.QtWidgets import QButtonGroup, QTabWidget

from shollkit.arbor import APICAL, AXON, BASAL, UNTYPED, Arbor
from shollkit.errors import InputError
from shollkit.gui import image_layers, tools
from shollkit.gui.cell_views import PathList, SideViews
from shollkit.gui.controls import Choice, Text, quietly, row, tick
from shollkit.gui.drag_tools import DragNode, Lasso
from shollkit.gui.image_controls import DockOnImage
from shollkit.gui.image_layers import ImageLayer
from shollkit.gui.jobs import Job
from shollkit.gui.saving import ask_for_file
from shollkit.phrases import counted
from shollkit.study.review import is_on_soma
from shollkit.tracing import edits
from shollkit.tracing.picking import Sight

# Each tool's key, and what to do with it.
TOOLS = {
    "Look": ("L", "Click a cell to select it. A drag moves the view, and H hides or shows the tracing."),
    "Click a soma": ("S", "Click a cell body, and its cell is traced automatically."),
    "New cell": ("W", "Click a cell body to start a cell by hand. Then draw its neurites."),
    "Draw": ("D", "Click along a neurite, or just its tip: the path snaps to it. Right-click or Esc ends it."),
    "Delete": ("R", "Click a branch to remove it from its fork onward, or a soma to remove its cell."),
    "Trim": ("K", "Click a branch to remove what lies beyond the click."),
    "Cut": ("C", "Click a branch to cut it loose there. It still counts until you delete or move it."),
    "Join": ("J", "Click a loose piece or another cell, and then the place where it attaches."),
    "Re-root": ("O", "Click the place on the tracing where the cell begins. The rings are centred there."),
    "Move": ("M", "Click a branch, and then the place on another cell that it grows from."),
    "Lasso": ("X", "Drag a loop around branches to delete them, with all that lies beyond them."),
    "Lasso to cell": ("V", "Click a cell, and then drag a loop around other cells' branches to give them to it."),
    "Drag": ("P", "Drag a point of the tracing, or a soma, to where it belongs."),
    "Set type": ("T", "Click a branch to give it the chosen type, or a soma to give it to the whole cell."),
}
_TYPES = [("axon", AXON), ("basal dendrite", BASAL), ("apical dendrite", APICAL), ("no type", UNTYPED)]


class TraceDock(DockOnImage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.all_planes = tick(
            "Show all planes at once",
            "In the 2D view, look through the whole stack. Untick to step through its planes with the slider.",
            lambda: self.stage.show_all_planes(self.all_planes.value),
        )
        self.trace_all = self.button(
            "Trace automatically", "Find and trace every cell.", self.session.tracer.trace_all, "G", main=True
        )
        self.kind = Choice(
            "The type that “Set type” gives. Axons are light blue, basal green, apical pink, and the rest red.", _TYPES
        )
        self.kind.changed.connect(self.guarded(lambda: self.tools["Set type"].native.click()))
        self._make_tools()
        self.hint, self.summary = Text(), Text(bold=True)
        self.undo = self.button("Undo", "Take back the last change.", lambda: self.stage.document.undo(), "Ctrl+Z")
        self.redo = self.button("Redo", "Make the change again.", lambda: self.stage.document.redo(), "Ctrl+Shift+Z")
        self.save = self.button("Save as SWC…", "Write these cells to a file, in µm.", self._save)
        self.settings = self.button("Settings…", "Change how the automatic tracing works.", self._settings)
        self.back = self.button(
            "Back to the review", "Your edits are saved already.", lambda: self.session.go("Review"), "Q", main=True
        )
        self.rings = self.button("Next: see the rings", "Count this cell.", lambda: self.session.go("Rings"))
        self.key("Esc", self._escape)
        self.key("H", self.stage.toggle_tracing)

        self.paths, self.side_views, self.views = PathList(self.stage), SideViews(self.stage), QTabWidget()
        self.views.addTab(self.paths, "Paths")
        self.views.addTab(self.side_views, "Side views")
        self.views.currentChanged.connect(lambda _: self._refresh())
        self.session.pointer.hovered.connect(self._hovered)

        tool = self.tools
        self.fill(
            self.image_form,
            self.all_planes,
            self.summary,
            row(self.trace_all, self.settings, stretch=0),
            row(tool["Look"], tool["Click a soma"], tool["New cell"]),
            row(tool["Draw"], tool["Delete"], tool["Trim"]),
            row(tool["Cut"], tool["Join"], tool["Move"]),
            row(tool["Lasso"], tool["Lasso to cell"], tool["Drag"]),
            row(tool["Re-root"], tool["Set type"], self.kind),
            row(self.undo, self.redo, self.save),
            self.hint,
            self.views,
            self.back,
            self.rings,
            stretch=self.views,
        )
        self.follow(self.stage.changed, self._refresh)
        self.follow(self.session.review.changed, self._refresh)
        self.use("Look")

    def use(self, name: str) -> None:
        stage = self.stage
        makers = {
            "Look": lambda: tools.Tool(stage),
            "Click a soma": lambda: tools.AtPoint(stage, self._trace),
            "New cell": lambda: tools.AtPoint(stage, self._start_cell),
            "Draw": lambda: tools.Draw(stage),
            "Delete": lambda: tools.OnBranch(stage, edits.delete, whole=True),
            "Trim": lambda: tools.OnBranch(stage, edits.delete, whole=False),
            "Cut": lambda: tools.OnBranch(stage, edits.cut, whole=False),
            "Join": lambda: tools.Join(stage),
            "Re-root": lambda: tools.Reroot(stage),
            "Move": lambda: tools.Move(stage),
            "Lasso": lambda: Lasso(stage, gives=False),
            "Lasso to cell": lambda: Lasso(stage, gives=True),
            "Drag": lambda: DragNode(stage),
            "Set type": lambda: tools.OnBranch(stage, partial(edits.set_type, kind=self.kind.value), whole=True),
        }
        self.session.pointer.use(makers[name]())
        self.tools[name].native.setChecked(True)
        self.hint.setText(TOOLS[name][1])
        if name in ("Draw", "New cell", "Join"):
            self._prepare_paths()

    def front_changed(self) -> None:
        self.use("Look")
        self._refresh()

    def _hovered(self, sight: Sight) -> None:
        if self.in_front and self.views.currentWidget() is self.side_views and self.viewer.dims.ndisplay == 2:
            self.side_views.follow(sight.origin)

    def _make_tools(self) -> None:
        self.tools = {
            name: self.button(name, hint, lambda name=name: self.use(name), key)  # type: ignore[misc]
            for name, (key, hint) in TOOLS.items()
        }
        group = QButtonGroup(self)
        for button in self.tools.values():
            button.native.setCheckable(True)
            group.addButton(button.native)

    def _escape(self) -> None:
        if self.session.pointer.tool.held:
            self.session.pointer.let_go()
        else:
            self.use("Look")

    def _start_cell(self, point: np.ndarray) -> None:
        tools.start_cell(self.stage, point)
        self.use("Draw")

    def _prepare_paths(self) -> None:
        """The path search is compiled at its first use on a machine, which takes seconds."""
        layer = self.stage.image_layer
        if layer is None or not image_layers.is_calibrated(layer) or "paths" in self.session.jobs.running:
            return
        image = self.stage.image()

        def work(_: Job) -> None:
            from shollkit.tracing.path import best_path

            best_path(image, (0, 0, 0), (0, 0, 0))

        self.session.jobs.start("paths", "Getting ready to draw", work, lambda _: None)

    def _trace(self, soma: np.ndarray) -> None:
        document = self.stage.document

        def done(found: list[Arbor]) -> None:
            # A soma that has a cell already gets the new tracing in its place.
            near = [is_on_soma(cell, found[0].center) for cell in document.arbors]
            document.edit({[*near, True].index(True): found[0]})

        self.session.tracer.trace_at(soma, done)

    def _settings(self) -> None:
        self.session.edit_settings(self, ["tracing"])

    def _save(self) -> None:
        if not self.stage.document.cells:
            raise InputError("there is no tracing to save yet")
        name = "cell" if self.session.review.is_blind else self.stage.document.name
        if path := ask_for_file(self, "Save the tracing", name, {".swc": "SWC"}):
            self.stage.document.write(path)

    def _refresh(self) -> None:
        layer, document = self.stage.image_layer, self.stage.document
        self.refresh_image()
        quietly(self.all_planes, self.stage.all_planes)
        self.all_planes.native.setVisible(self.stage.is_deep)
        self.trace_all.enabled = layer is not None
        self.emphasise(self.trace_all, not self.needs_pixel_size and not document.cells)
        self.emphasise(self.rings, bool(document.cells) and self.session.review.queue is None)
        self.undo.enabled, self.redo.enabled = bool(document.past), bool(document.future)
        self.save.enabled = self.rings.enabled = bool(document.cells)
        reviewing = self.session.review.queue is not None
        self.back.native.setVisible(reviewing)
        self.back.enabled = reviewing
        self.rings.native.setVisible(not reviewing)
        self.summary.setText(self._state(layer))
        self.views.setTabVisible(1, self.stage.is_deep and layer is not None)
        if self.in_front and self.views.currentWidget() is self.paths:
            self.paths.refresh()

    def _state(self, layer: ImageLayer | None) -> str:
        document = self.stage.document
        if layer is not None and not image_layers.is_calibrated(layer):
            return "This image states no pixel size. Type it above, and press Set."
        if document.cell is None:
            return "Nothing is traced yet." if layer is not None else "Drop an image or a tracing on the window."
        arbor = document.cell.arbor
        which = f"Cell {document.current + 1} of {len(document.cells)}: " if len(document.cells) > 1 else ""
        loose = int((arbor.parent < 0).sum()) - 1
        pieces = f", with {counted(loose, 'loose piece')}" if loose else ""
        doubts = f" Doubts: {', '.join(arbor.flags)}." if arbor.flags else ""
        saved = " Every change is saved in the study." if document.save else ""
        return f"{which}{arbor.edge_lengths.sum():,.0f} µm of neurites{pieces}.{doubts}{saved}"
