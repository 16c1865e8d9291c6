"""Layers that are drawn over the image, and made again if the user deletes them."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from napari import Viewer, layers

from shollkit.gui.image_layers import MICRONS, Placement
from shollkit.gui.shapes import as_vectors

_THUMBNAIL_VECTORS = 32
_DIAGONAL = np.array([0, 1, 1]) / np.sqrt(2)


class Lines:
    """Segments that keep their width on the screen at any zoom.

    One layer is reused from cell to cell: adding or removing a layer takes napari a tenth of a second.
    """

    def __init__(self, viewer: Viewer, name: str, screen_width: float) -> None:
        self.viewer, self.name, self.screen_width = viewer, name, screen_width
        self._layer: Any = None

    @property
    def layer(self) -> Any:
        """The layer, if it is in the viewer."""
        return self._layer if self._layer is not None and self._layer in self.viewer.layers else None

    def adopt(self, layer: layers.Layer | None) -> None:
        self._layer = layer
        if layer is not None:
            # napari paints a thumbnail at each change, in a Python loop over up to 1,024 vectors. It has no public
            # way to ask for fewer. Should this name change, the layer only gets slower.
            self._layer._max_vectors_thumbnail = _THUMBNAIL_VECTORS

    def draw(self, segments: np.ndarray, colors: Any, placement: Placement, ndim: int, *, quick: bool = False) -> None:
        """If it is `quick`, the viewer is not told, and spares itself measuring the extent of all its layers."""
        self._show(as_vectors(segments, placement, ndim), colors, placement, quick)

    def hide(self) -> None:
        if self.layer is not None and self.layer.visible:
            self.layer.visible = False

    def fit_width(self) -> None:
        if (layer := self.layer) is not None and layer.visible:
            width = self.screen_width / self.viewer.scene.camera.zoom / layer.scale[-1]
            if not 0.8 < width / layer.edge_width < 1.25:
                layer.edge_width = width

    def _show(self, vectors: np.ndarray, colors: Any, placement: Placement, quick: bool) -> None:
        ndim = vectors.shape[-1]
        if self.layer is None or self.layer.ndim != ndim:
            self._renew(ndim)
        layer = self._layer
        if not np.array_equal(layer.scale, placement.scale[-ndim:]):
            layer.scale = placement.scale[-ndim:]
        with layer.events.data.blocker() if quick else nullcontext():
            layer.data = vectors
        if not layer.visible:  # napari slices a layer only while it is visible, and its colours must fit the slice
            layer.visible = True
        if len(vectors) and not (layer.edge_color == np.float32(colors)).all():
            layer.edge_color = np.asarray(colors)
        self.fit_width()

    def _renew(self, ndim: int) -> None:
        """A layer cannot change its number of dimensions. The user's selection stays as it was."""
        old = self.layer
        kept = {"name": self.name} if old is None else {"name": old.name, "metadata": old.metadata}
        look = {"vector_style": "line", "blending": "translucent_no_depth", "opacity": 1}
        self.adopt(layers.Vectors(ndim=ndim, units=(MICRONS,) * ndim, **look, **kept))
        selected = set(self.viewer.layers.selection) - {old}
        if old is not None:
            self.viewer.layers.remove(old)
        self.viewer.add_layer(self._layer)
        self.viewer.layers.selection = selected or {self._layer}


class Marks(Lines):
    """Diamonds, each of two short, wide vectors. A Points layer takes several times as long to change."""

    def mark(self, points: np.ndarray, colors: np.ndarray, placement: Placement, ndim: int) -> None:
        starts = np.repeat(placement.to_data(points), 2, axis=0)
        vectors = np.stack([starts, np.tile([_DIAGONAL, -_DIAGONAL], (len(points), 1))], axis=1)
        self._show(vectors[..., -ndim:], np.repeat(colors, 2, axis=0), placement, quick=True)

    def fit_width(self) -> None:
        super().fit_width()
        if (layer := self.layer) is not None and layer.visible and layer.length != layer.edge_width / 2:
            layer.length = layer.edge_width / 2
