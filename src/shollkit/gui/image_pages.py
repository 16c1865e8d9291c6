"""The Image dock's pages of choices: which channel, where to trace, and how."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari import layers
from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QLineEdit, QListWidget, QListWidgetItem

from shollkit.errors import InputError
from shollkit.gui.calibration import companions
from shollkit.gui.controls import Choice, Text, column, form, number, quietly, row, tick, tip
from shollkit.gui.dock import Dock
from shollkit.gui.image_layers import IMAGE, SOURCE, space_axes
from shollkit.gui.mark_layers import NAME, ROLES, lying_on
from shollkit.settings.measures import Measures
from shollkit.settings.rings import Rings
from shollkit.settings.tracing import Tracing

_THUMBNAIL = 64
# Each role's label, what it does, and the colour of a new layer.
_ROLES = {
    "points": ("Pick cells", "Trace only the cells whose somata have a point of this layer.", "#F0E442"),
    "inside": ("Only inside", "Trace nothing outside the shapes or labels of this layer.", "#56B4E9"),
    "blanks": ("Blank out", "Replace what lies under these shapes or labels by background, as for debris.", "#D55E00"),
    "regions": (
        "Regions",
        "Each cell gets the name of the shape or label that holds its soma, as 'region'.",
        "#CC79A7",
    ),
}


class ChannelStrip(QListWidget):
    """A picture of each channel of the last file that had several. A click takes that one, and shows it alone."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self.dock, self.channels = dock, list[layers.Image]()
        self.setToolTip(tip("Click the channel that shows the cells."))
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setWrapping(False)
        self.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))
        self.setFixedHeight(_THUMBNAIL + 40)
        self.itemClicked.connect(lambda item: dock.session.guarded(partial(self._choose, self.row(item))))

    def refresh(self) -> None:
        present, chosen = self.dock.viewer.layers, self.dock.stage.image_layer
        last = chosen or next((layer for layer in reversed(present) if SOURCE in layer.metadata), None)
        field = [] if last is None else [last, *companions(last, present)]
        channels = [layer for layer in present if layer in field and SOURCE in layer.metadata]
        if channels != self.channels:
            self.channels = channels
            self.clear()
            for layer in channels:
                name = layer.name.removeprefix(layer.metadata[SOURCE].stem).strip()
                self.addItem(QListWidgetItem(QIcon(_thumbnail(layer)), name))
        self.setVisible(len(channels) > 1)
        self.setCurrentRow(channels.index(chosen) if chosen in channels else -1)

    def _choose(self, index: int) -> None:
        chosen = self.channels[index]
        for layer in self.channels:
            layer.visible = layer is chosen
        chosen.colormap = "gray"  # on which every colour of a tracing stands out
        self.dock.viewer.layers.selection.active = chosen
        self.dock.stage.choose_image(chosen)


def _thumbnail(layer: layers.Image) -> QPixmap:
    image = layer.metadata[IMAGE]
    stride = max(image.shape[-2:]) // (3 * _THUMBNAIL) + 1
    planes = image.pixels.reshape(-1, *image.pixels.shape[len(image.shape) - 2 :])[:, ::stride, ::stride]
    low, high = layer.contrast_limits
    levels = np.nan_to_num((planes.max(axis=(0, 3) if image.rgb else 0).astype(float) - low) / (high - low)).clip(0, 1)
    colours = (255 * layer.colormap.map(levels.ravel())).astype(np.uint8).tobytes()
    height, width = levels.shape
    return QPixmap.fromImage(QImage(colours, width, height, QImage.Format.Format_RGBA8888).copy())


class WherePage:
    """Which layers mark the image, and the limits that hold for every cell."""

    def __init__(self, dock: Dock) -> None:
        self.dock, self.session, self.stage = dock, dock.session, dock.stage
        self.layers = {role: Choice(tooltip) for role, (_, tooltip, _) in _ROLES.items()}
        self.draw = {
            role: dock.button("Draw", f"Add to this layer, or to a new one. {tooltip}", partial(self._draw, role))
            for role, (_, tooltip, _) in _ROLES.items()
        }
        for role, choice in self.layers.items():
            choice.changed.connect(dock.guarded(lambda role=role: self._assign(role, self.layers[role].value or None)))  # type: ignore[misc]
        self.region_name = QLineEdit()
        self.region_name.setPlaceholderText("name of the next region, such as L2/3")
        self.region_name.setToolTip(tip("The name of the next region that you draw, and of any that is selected."))
        self.region_name.textEdited.connect(lambda _: self.session.guarded(self._name_region))
        self.radius = number(Measures.describe("largest_radius"), 5, at_zero="no limit")
        self.radius.changed.connect(changed := dock.guarded(self._limits_edited))
        self.skip_edge = tick("Skip cells at the edge", Measures.describe("skip_edge_cells"), changed)
        rows = {label: row(self.layers[role], self.draw[role], stretch=0) for role, (label, _, _) in _ROLES.items()}
        self.widget = column(
            form({**rows, "": self.region_name, "Largest radius": row(self.radius, self.skip_edge)}),
            Text("Any Points, Shapes or Labels layer will do. Analyse again after changing the first three."),
        )

    def refresh(self) -> None:
        image, measures = self.stage.image_layer, self.session.settings.measures
        chosen = {} if image is None else image.metadata.get(ROLES, {})
        for role, choice in self.layers.items():
            kinds = layers.Points if role == "points" else layers.Shapes | layers.Labels
            offered = [(layer.name, layer) for layer in self.dock.viewer.layers if isinstance(layer, kinds)]
            choice.offer([("none", ""), *offered], chosen.get(role))  # a choice of None would send no signal
            choice.enabled = self.draw[role].enabled = image is not None and self.stage.document.save is None
        quietly(self.radius, measures.largest_radius or 0)
        quietly(self.skip_edge, measures.skip_edge_cells)

    def _assign(self, role: str, layer: layers.Layer | None) -> None:
        if (image := self.stage.image_layer) is None:
            raise InputError("open an image first")
        for channel in (image, *companions(image, self.dock.viewer.layers)):
            if isinstance(channel, layers.Image) or channel is image:
                channel.metadata.setdefault(ROLES, {})[role] = layer
        if role == "regions" and layer is not None:
            getattr(layer.events, "paint" if isinstance(layer, layers.Labels) else "data").connect(self._regions_edited)
        self.stage.changed.emit()

    def _regions_edited(self, event: Any) -> None:
        if not str(getattr(event, "action", "")).endswith("ing"):  # napari tells of a shape before it is there too
            self.stage.changed.emit()

    def _draw(self, role: str) -> None:
        viewer, image, layer = self.dock.viewer, self.stage.image_layer, self.layers[role].value or None
        label, _, color = _ROLES[role]
        if image is None:
            return
        if layer is None:
            width = max(image.level_shapes[0][: image.ndim][-2:]) / 300
            if role == "points":
                # A point that is placed on a projection has no depth to give.
                axes = 2 if self.stage.all_planes else space_axes(image)
                layer = viewer.add_points(
                    ndim=axes, name=label.lower(), face_color=color, size=5 * width, **lying_on(image, axes)
                )
            else:
                named = {"features": {NAME: np.empty(0, object)}, "text": {"string": f"{{{NAME}}}", "color": color}}
                look = {"edge_color": color, "face_color": f"{color}22", "edge_width": width, **lying_on(image, 2)}
                layer = viewer.add_shapes(ndim=2, name=label.lower(), **look, **(named if role == "regions" else {}))
            self._assign(role, layer)
        viewer.layers.selection.active = layer
        layer.mode = {layers.Points: "add", layers.Shapes: "add_polygon_lasso", layers.Labels: "paint"}[type(layer)]
        if role == "regions":
            self._name_region()

    def _name_region(self) -> None:
        layer = self.layers["regions"].value
        if isinstance(layer, layers.Shapes):
            if NAME not in layer.features:
                layer.features = layer.features.assign(**{NAME: ""})
            if layer.mode.startswith("add"):
                layer.selected_data = set()  # or the region that was just drawn would take the next one's name
            layer.current_properties = {**layer.current_properties, NAME: [self.region_name.text().strip()]}
            self.stage.changed.emit()

    def _limits_edited(self) -> None:
        settings = self.session.settings
        limits: dict[str, Any] = {"largest_radius": self.radius.value or None, "skip_edge_cells": self.skip_edge.value}
        self.session.change_settings(replace(settings, measures=replace(settings.measures, **limits)))


class TuningPage:
    """The few settings of the tracer that matter. Each change is tried at once on the part that is in view."""

    def __init__(self, dock: Dock) -> None:
        self.session = dock.session
        self.numbers = {
            "sensitivity": number(Tracing.describe("sensitivity"), 0.1, most=10, decimals=1, unit=""),
            "min_branch": number(Tracing.describe("min_branch"), 1, decimals=1),
            "max_gap": number(Tracing.describe("max_gap"), 1, decimals=1),
        }
        self.numbers["sensitivity"].min = 0.1
        polarities = [("as the image shows", "auto"), ("bright on dark", "bright"), ("dark on bright", "dark")]
        self.polarity = Choice(Tracing.describe("polarity"), polarities)
        self.step = number(Rings.describe("step"), 1)
        self.step.min = 0.01
        for control in (*self.numbers.values(), self.polarity):
            control.changed.connect(dock.guarded(self._edited))
        self.step.changed.connect(dock.guarded(self._step_edited))
        self.more = dock.button(
            "More…", "All the settings of the tracer.", lambda: dock.session.edit_settings(dock, ["tracing"])
        )
        self.try_here = dock.button(
            "Try here", "Trace the part in view, and change nothing.", dock.session.tracer.preview
        )
        labels = ("Sensitivity", "Shortest twig", "Longest gap")
        fields = {**dict(zip(labels, self.numbers.values(), strict=True)), "Cells are": self.polarity}
        self.widget = column(
            form({**fields, "Ring step": self.step}),
            row(self.try_here, self.more),
            Text("A change is tried on the middle of the view, in cyan. Analyse again to use it everywhere."),
        )

    def refresh(self) -> None:
        tracing = self.session.settings.tracing
        for name, control in {**self.numbers, "polarity": self.polarity}.items():
            quietly(control, getattr(tracing, name))
        quietly(self.step, self.session.rings().spacing)

    def _edited(self) -> None:
        settings = self.session.settings
        values: dict[str, Any] = {name: box.value for name, box in self.numbers.items()}
        self.session.change_settings(
            replace(settings, tracing=replace(settings.tracing, polarity=self.polarity.value, **values))
        )

    def _step_edited(self) -> None:
        settings = self.session.settings
        self.session.change_settings(replace(settings, rings=replace(settings.rings, step=self.step.value)))
