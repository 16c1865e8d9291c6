"""Layers that are drawn over the image, and made again if the user deletes them."""

from typing import Any

import numpy as np
from napari import Viewer, layers

from shollkit.gui.image_layers import MICRONS, Placement
from shollkit.gui.shapes import as_vectors

_THUMBNAIL_ITEMS = 48


class Overlay:
    """One layer, reused from cell to cell: adding or removing a layer takes napari a tenth of a second."""

    def __init__(self, viewer: Viewer, name: str) -> None:
        self.viewer, self.name = viewer, name
        self._layer: Any = None

    @property
    def layer(self) -> Any:
        """The layer, if it is in the viewer."""
        return self._layer if self._layer is not None and self._layer in self.viewer.layers else None

    def adopt(self, layer: layers.Layer | None) -> None:
        self._layer = layer
        if layer is not None:
            # napari paints a thumbnail at each change, in a Python loop over up to 1,024 items.
            self._layer._max_vectors_thumbnail = _THUMBNAIL_ITEMS

    def hide(self) -> None:
        if self.layer is not None and self.layer.visible:
            self.layer.visible = False

    def _placed(self, placement: Placement, ndim: int, **look: Any) -> Any:
        """The layer, with the image's scale and this many dimensions."""
        old = self.layer
        if old is None or old.ndim != ndim:
            kept = {"name": self.name} if old is None else {"name": old.name, "metadata": old.metadata}
            self.adopt(self._new_layer(ndim=ndim, units=(MICRONS,) * ndim, opacity=1, **kept, **look))
            selected = set(self.viewer.layers.selection) - {old}
            if old is not None:
                self.viewer.layers.remove(old)
            self.viewer.add_layer(self._layer)
            self.viewer.layers.selection = selected or {self._layer}
        if not np.array_equal(self._layer.scale, placement.scale[-ndim:]):
            self._layer.scale = placement.scale[-ndim:]
        return self._layer

    def _new_layer(self, **look: Any) -> layers.Layer:
        raise NotImplementedError


class Lines(Overlay):
    """Segments that keep their width on the screen at any zoom."""

    def __init__(self, viewer: Viewer, name: str, screen_width: float) -> None:
        super().__init__(viewer, name)
        self.screen_width = screen_width

    def draw(self, segments: np.ndarray, colors: Any, placement: Placement, ndim: int) -> None:
        layer = self._placed(placement, ndim)
        layer.data = as_vectors(segments, placement, ndim)
        if len(segments):
            layer.edge_color = np.asarray(colors)
        self.fit_width()
        if not layer.visible:
            layer.visible = True

    def fit_width(self) -> None:
        if (layer := self.layer) is not None:
            width = self.screen_width / self.viewer.scene.camera.zoom / layer.scale[-1]
            if not 0.8 < width / layer.edge_width < 1.25:
                layer.edge_width = width

    def _new_layer(self, **look: Any) -> layers.Layer:
        return layers.Vectors(vector_style="line", blending="translucent_no_depth", **look)


class Dots(Overlay):
    def draw(self, points: np.ndarray, colors: Any, size: int, placement: Placement, ndim: int) -> None:
        """`size` is in screen pixels."""
        layer = self._placed(placement, ndim)
        layer.data = placement.to_data(points)[:, -ndim:]
        if len(points):
            layer.face_color = np.asarray(colors)
            # Larger than the limit, which then holds the size while the user zooms out.
            layer.size = 3 * size / self.viewer.scene.camera.zoom / layer.scale[-1]
        if layer.canvas_size_limits != (0, size):
            layer.canvas_size_limits = (0, size)
        if not layer.visible:
            layer.visible = True

    def _new_layer(self, **look: Any) -> layers.Layer:
        return layers.Points(size=1, border_width=0, blending="translucent_no_depth", projection_mode="all", **look)
