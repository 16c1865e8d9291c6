"""What is on the canvas: one image and one tracing, kept in register."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari import Viewer, layers
from psygnal import Signal
from qtpy.QtCore import QTimer
from superqt.utils import qdebounced

from shollkit.arbor import Frame
from shollkit.errors import InputError
from shollkit.gui import image_layers, shapes
from shollkit.gui.calibration import companions, following
from shollkit.gui.document import DOCUMENT, Document
from shollkit.gui.image_layers import IMAGE, ImageLayer, Placement
from shollkit.gui.overlay import Lines, Marks
from shollkit.image import Image
from shollkit.tracing.grid import frame_of
from shollkit.tracing.picking import Sight

_CLICK_PIXELS = 10
_ALL_PLANES = 1e6  # µm either side of the slider


class Stage:
    changed = Signal()  # another image or tracing, or an edit

    def __init__(self, viewer: Viewer, owner: Any) -> None:
        self.viewer = viewer
        self.image_layer: ImageLayer | None = None
        self.document = Document()
        self.placement = Placement()
        self.all_planes = True
        self.tracing, self.preview = Lines(viewer, "tracing", 1.8), Lines(viewer, "preview", 3.5)
        self.rings, self.crossings = Lines(viewer, "rings", 1.5), Marks(viewer, "crossings", 6)
        self._image_under: WeakKeyDictionary[layers.Layer, ImageLayer] = WeakKeyDictionary()
        self.rings_drawn_by: object = None
        self._whole = np.empty(0, bool)  # which cells are drawn whole
        self._adopted: WeakSet[layers.Layer] = WeakSet()
        self.is_rearranging = self._was_calibrated = self._y_up = False
        self.document.changed.connect(self.redraw)
        viewer.layers.events.inserted.connect(self._layer_added)
        viewer.layers.events.removed.connect(self._layer_removed)
        viewer.layers.selection.events.active.connect(self._layer_selected)
        self._view_moved_soon = qdebounced(self._view_moved, timeout=80, parent=owner)
        viewer.scene.camera.events.zoom.connect(self._camera_changed)
        viewer.scene.camera.events.center.connect(self._camera_changed)
        viewer.dims.events.point.connect(self._slid)
        for layer in list(viewer.layers):
            self.adopt(layer)

    @property
    def ndim(self) -> int:
        """The number of dimensions of the overlays."""
        in_stack = self.image_layer is not None and image_layers.space_axes(self.image_layer) == 3
        return 3 if in_stack or self.document.save or self.document.now.has_depth else 2

    @property
    def helpers(self) -> list[layers.Layer]:
        """The layers that only show what a dock is doing."""
        return [lines.layer for lines in (self.rings, self.crossings, self.preview) if lines.layer is not None]

    @property
    def is_deep(self) -> bool:
        """Whether there is more than one plane to look at."""
        layer = self.image_layer
        in_stack = layer is not None and image_layers.space_axes(layer) == 3 and layer.level_shapes[0][-3] > 1
        return bool(in_stack) or self.document.now.has_depth

    @property
    def middle(self) -> np.ndarray:
        """The middle of the view, in the cells' µm."""
        return self.placement.from_world(np.array([0, *self.viewer.scene.camera.center][-3:]))

    def image(self) -> Image:
        if self.image_layer is None:
            raise InputError("there is no image to trace; drop one on the window, or choose it under “Image”")
        return image_layers.image_of(self.image_layer, self.viewer.dims.point)

    @property
    def can_trace(self) -> bool:
        return self.image_layer is not None and image_layers.is_calibrated(self.image_layer)

    @property
    def frame_count(self) -> int:
        """The number of time points; 1 for a still image."""
        axis = None if self.image_layer is None else image_layers.time_axis(self.image_layer)
        return 1 if axis is None or self.image_layer is None else int(self.image_layer.level_shapes[0][axis])

    @property
    def frame_index(self) -> int:
        if (layer := self.image_layer) is None or (axis := image_layers.time_axis(layer)) is None:
            return 0
        return int(np.clip(round(layer.world_to_data(self.viewer.dims.point)[axis]), 0, self.frame_count - 1))

    def frame_images(self) -> list[Image]:
        if self.image_layer is None or self.frame_count == 1:
            return [self.image()]
        return [image_layers.image_of(self.image_layer, self.viewer.dims.point, at) for at in range(self.frame_count)]

    def go_to_frame(self, index: int) -> None:
        if (layer := self.image_layer) is not None and (axis := image_layers.time_axis(layer)) is not None:
            self.viewer.dims.set_point(axis - layer.ndim, layer.translate[axis] + index * layer.scale[axis])

    def frame(self) -> Frame | None:
        return None if self.image_layer is None else frame_of(self.image())

    def show(self, image_layer: ImageLayer | None, document: Document, tracing_layer: layers.Layer | None) -> None:
        """Work on these from now on. Without a tracing layer, one is made when there is something to draw."""
        self._follow(image_layer)
        self.document.changed.disconnect(self.redraw)
        self.document = document
        document.changed.connect(self.redraw)
        self.tracing.adopt(tracing_layer)
        self.tracing.name = "tracing" if document.save else f"{document.stem} tracing"
        self.preview.hide()
        self.redraw()

    def return_to(self, image_layer: ImageLayer | None, document: Document) -> None:
        """Show these again, as far as their layers are still there."""
        own = next((layer for layer in self.viewer.layers if layer.metadata.get(DOCUMENT) is document), None)
        self.show(image_layer if image_layer in self.viewer.layers else None, document, own)

    def adopt(self, layer: layers.Layer) -> None:
        """Take up a new tracing, or an image that was opened to be traced."""
        if (document := layer.metadata.get(DOCUMENT)) is not None:
            layer.blending, layer.opacity = "translucent_no_depth", 1
            self.return_to(self._image_under.get(layer, None if self.document.save else self.image_layer), document)
        elif isinstance(layer, ImageLayer) and (self.image_layer is None or IMAGE in layer.metadata):
            # Which of several channels shows the cells is for the user to say.
            self.choose_image(None if layer.blending == "additive" else layer)

    def choose_image(self, layer: ImageLayer | None) -> None:
        """The tracing stays if it has no image yet, or if this one is another view of the same field."""
        old, own = self.image_layer, [lines for lines, image in self._image_under.items() if image is layer]
        if layer is not None and image_layers.is_calibrated(layer):
            image_layers.calibrate(layer, image_layers.pixel_size_of(layer))  # from nm or mm to µm
        if own := [lines for lines in own if lines in self.viewer.layers and DOCUMENT in lines.metadata]:
            self.show(layer, own[-1].metadata[DOCUMENT], own[-1])
        elif self.document.cells and (_same_field(old, layer) or (old is None and not self.document.save)):
            self.show(layer, self.document, self.tracing.layer)
        else:
            self.show(layer, Document(name="cell" if layer is None else layer.name), None)
        if layer is not None and len(self.document.movie) == 1 < self.frame_count:
            self.document.as_movie(self.frame_count, self.frame_index)
        self._slid()

    def calibrate(self, pixel_size: tuple[float, ...]) -> None:
        """Correct the image's pixel size. What lies on it stretches with it."""
        if self.image_layer is None or self.document.save:
            raise InputError("a study's pixel size is set in the Study dock, under Settings or in a pixel_size column")
        with self.rearranging():
            for layer in (*companions(self.image_layer, self.viewer.layers), self.image_layer):
                image_layers.calibrate(layer, pixel_size[: layer.ndim])
        self._image_moved()
        self.viewer.reset_view()

    def redraw(self) -> None:
        self.placement = Placement() if self.image_layer is None else image_layers.placement_of(self.image_layer)
        if self.document.cells or self.tracing.layer is not None:
            self._draw_tracing()
            self.tracing.layer.metadata[DOCUMENT] = self.document
            self._adopted.add(self.tracing.layer)
            if self.image_layer is not None:
                self._image_under[self.tracing.layer] = self.image_layer
                self._lift_over_image()
        self.show_all_planes(self.all_planes)
        self._turn_upright()
        if self.document.cells or (self.image_layer is not None and image_layers.is_calibrated(self.image_layer)):
            self.viewer.canvas.overlays.scale_bar.visible = True
        self.changed.emit()

    def draw(self, lines: Lines, segments: np.ndarray, colors: Any) -> None:
        with self.rearranging():
            lines.draw(segments, colors, self.placement, self.ndim, quick=lines is not self.tracing)

    def mark(self, points: np.ndarray, colors: np.ndarray, size: int) -> None:
        with self.rearranging():
            self.crossings.screen_width = size
            self.crossings.mark(points, colors, self.placement, self.ndim)

    def toggle_tracing(self) -> None:
        if self.tracing.layer is not None:
            self.tracing.layer.visible = not self.tracing.layer.visible
            self.tracing.fit_width()

    @contextmanager
    def rearranging(self) -> Iterator[None]:
        """The layers that come, go or move meanwhile are our own doing, and need no answer."""
        before, self.is_rearranging = self.is_rearranging, True
        try:
            yield
        finally:
            self.is_rearranging = before

    def remove(self, *unwanted: layers.Layer | None) -> None:
        """All in one step, since napari collects the garbage of the whole program after each."""
        if present := [layer for layer in unwanted if layer is not None and layer in self.viewer.layers]:
            with self.rearranging(), self.viewer.layers.batched_update():
                for layer in present:
                    self.viewer.layers.remove(layer)

    def recolor(self, current_edges: np.ndarray | None = None) -> None:
        layer = self.tracing.layer
        if layer is not None and layer.visible and len(layer.data) and len(self._whole) == len(self.document.cells):
            layer.edge_color = shapes.document_colors(self.document, self._whole, current_edges)

    def show_all_planes(self, wanted: bool) -> None:
        """In the 2D view, look through the whole depth, or at the slider's plane."""
        self.all_planes, dims = wanted, self.viewer.dims
        if self.ndim == 3 and dims.ndim >= 3:
            margins = (*dims.margin_left[:-3], *[_ALL_PLANES if wanted or not self.is_deep else 0] * 3)
            dims.margin_left = dims.margin_right = margins
            if isinstance(self.image_layer, layers.Image) and self.image_layer.projection_mode == "mean":
                self.image_layer.projection_mode = "max"
        elif _ALL_PLANES in dims.margin_left:
            dims.margin_left = dims.margin_right = (0,) * dims.ndim

    def look_at(self, points: np.ndarray) -> None:
        """Fill the canvas with these points, and enough around them to see what a tracing has missed."""
        world, camera = self.placement.to_world(points), self.viewer.scene.camera
        low, high = world.min(axis=0), world.max(axis=0)
        camera.center = tuple((low + high) / 2)
        camera.zoom = float((np.array(self.viewer.canvas.size) / np.maximum(1.35 * (high - low)[1:], 30)).min())
        self.fit_widths()

    def sight(self, event: Any) -> Sight:
        """The line of sight through a mouse event."""
        dims, depth = self.viewer.dims, np.inf
        position = np.array([0, *event.position][-3:], float)
        if dims.ndisplay == 3 and event.view_direction is not None:
            direction = np.array([0, *event.view_direction][-3:], float)
        else:
            hidden = next(axis for axis in range(3) if axis + dims.ndim - 3 not in dims.displayed)
            direction = np.eye(3)[hidden]
            depth = np.inf if self.all_planes or not self.is_deep else 1.5 * self.placement.scale[hidden]
        origin, ahead = self.placement.from_world(np.array([position, position + direction]))
        reach = _CLICK_PIXELS / self.viewer.scene.camera.zoom
        return Sight(origin, (ahead - origin) / np.linalg.norm(ahead - origin), reach, depth)

    def fit_widths(self) -> None:
        for lines in (self.tracing, self.rings, self.crossings, self.preview):
            lines.fit_width()

    def _slid(self) -> None:
        """In a time-lapse each frame has its own cells. The one that was being looked at stays so."""
        old = self.document
        if len(old.movie) == self.frame_count > 1 and (new := old.movie[self.frame_index]) is not old:
            if old.cell is not None and new.cells:
                new.current = int(
                    np.argmin([np.linalg.norm(cell.center - old.cell.arbor.center) for cell in new.arbors])
                )
            self.show(self.image_layer, new, self.tracing.layer)

    def _draw_tracing(self) -> None:
        self._whole = whole = shapes.cells_to_draw(self.document, self.middle)
        self.draw(
            self.tracing, shapes.document_segments(self.document, whole), shapes.document_colors(self.document, whole)
        )

    def _view_moved(self) -> None:
        self.fit_widths()
        is_partial = self.tracing.layer is not None and self.tracing.layer.visible and not self._whole.all()
        if is_partial and not np.array_equal(self._whole, shapes.cells_to_draw(self.document, self.middle)):
            self._draw_tracing()

    def _camera_changed(self) -> None:
        self._view_moved_soon()

    def _follow(self, image_layer: ImageLayer | None) -> None:
        """Move with the image, if the user or another plugin moves it."""
        for name in ("scale", "translate", "rotate", "affine"):
            if self.image_layer is not None:
                getattr(self.image_layer.events, name).disconnect(self._image_moved)
            if image_layer is not None:
                getattr(image_layer.events, name).connect(self._image_moved)
        self.image_layer = image_layer
        self._was_calibrated = image_layer is not None and image_layers.is_calibrated(image_layer)

    def _image_moved(self) -> None:
        if self.is_rearranging or (layer := self.image_layer) is None:
            return
        is_calibrated, before = image_layers.is_calibrated(layer), self.placement.scale[::-1]
        is_new = not self._was_calibrated or not np.array_equal(image_layers.placement_of(layer).scale, before[::-1])
        if is_calibrated and is_new and not self.document.save:
            self._stretch_tracings(layer, before)
        self._was_calibrated = is_calibrated
        self.redraw()

    def _stretch_tracings(self, image_layer: ImageLayer, before: np.ndarray) -> None:
        """Every tracing on the image or on its other channels, with its history."""
        field, shown = [image_layer, *companions(image_layer, self.viewer.layers)], (self.document, self.tracing.layer)
        lying = {layer.metadata[DOCUMENT]: layer for layer, under in self._image_under.items() if under in field}
        for document, layer in (lying | dict([shown])).items():
            follow = following(self.image(), before, self._was_calibrated, document.arbors)
            for frame in document.movie:
                frame.rescale(follow)
            if layer is not None and layer is not self.tracing.layer:
                placement = image_layers.placement_of(image_layer)
                layer.scale = placement.scale[-layer.ndim :]
                whole = shapes.cells_to_draw(document, self.middle)
                layer.data = shapes.as_vectors(shapes.document_segments(document, whole), placement, layer.ndim)

    def _turn_upright(self) -> None:
        """Neurolucida's y points up. Over an image, the image decides."""
        y_up = self.image_layer is None and any(arbor.y_up for arbor in self.document.arbors)
        if y_up != self._y_up:
            self._y_up, camera = y_up, self.viewer.scene.camera
            camera.orientation2d = ("up" if y_up else "down", camera.orientation2d[1])

    def _lift_over_image(self) -> None:
        stack = self.viewer.layers
        for overlay in (self.tracing, self.rings, self.crossings, self.preview):
            if overlay.layer is not None and stack.index(overlay.layer) < stack.index(self.image_layer):
                stack.move(stack.index(overlay.layer), len(stack))

    def _layer_added(self, event: Any) -> None:
        layer = event.value
        if self.is_rearranging:
            return
        if DOCUMENT in layer.metadata and self.image_layer is not None and layer.ndim < self.image_layer.ndim:
            # It must be replaced by one of three dimensions, but napari has yet to select it.
            QTimer.singleShot(0, lambda: self.adopt(layer) if layer in self.viewer.layers else None)
        else:
            self.adopt(layer)

    def _layer_selected(self, event: Any) -> None:
        layer = event.value
        document = None if layer is None or self.is_rearranging else layer.metadata.get(DOCUMENT)
        if document is not None and document is not self.document and layer in self._adopted & {*self.viewer.layers}:
            self.return_to(self._image_under.get(layer), document)

    def _layer_removed(self, event: Any) -> None:
        if self.is_rearranging:
            return
        if event.value.metadata.get(DOCUMENT) is self.document:
            self.show(self.image_layer, Document(name=getattr(self.image_layer, "name", "cell")), None)
        elif event.value is self.image_layer:
            # The tracing stays where it is: napari may be in the middle of removing every layer.
            self._follow(None)
            self.changed.emit()


def _same_field(one: ImageLayer | None, other: ImageLayer | None) -> bool:
    """Whether `other` can be a filtered or segmented copy of `one`, and is not a file of its own."""
    if one is None or other is None or IMAGE in other.metadata or other.source.path not in (None, one.source.path):
        return False
    return np.array_equal(one.level_shapes[0][: one.ndim][-2:], other.level_shapes[0][: other.ndim][-2:])
