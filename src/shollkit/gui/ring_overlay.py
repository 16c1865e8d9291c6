"""A cell's rings and crossings, drawn over the image."""

import numpy as np

from shollkit.gui import shapes
from shollkit.gui.stage import Stage
from shollkit.measure.spheres import CenteredCell

# More than this cannot be told apart on a screen. All are still counted, and a picked ring is always drawn whole.
_MOST_RINGS_DRAWN, _MOST_SPHERES_DRAWN, _MOST_CROSSINGS_DRAWN = 60, 4, 4000


class RingOverlay:
    """Each dock that shows rings has one. They share the stage's layers, which belong to whichever drew last."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def show(self, cell: CenteredCell, radii: np.ndarray, counts: np.ndarray, picked: float | None = None) -> None:
        self.stage.rings_drawn_by = self
        self._draw_rings(cell, radii, picked)
        self._draw_crossings(cell, radii, counts, picked)
        self._color_branches(cell, radii, counts)

    def hide(self) -> None:
        if self.stage.rings_drawn_by is self:
            self.stage.rings_drawn_by = None
            self.stage.rings.hide()
            self.stage.crossings.hide()
            self.stage.recolor()

    def _draw_rings(self, cell: CenteredCell, radii: np.ndarray, radius: float | None) -> None:
        viewer = self.stage.viewer
        spheres = viewer.dims.ndisplay == 3 and self.stage.is_deep and not cell.rings.project
        drawn = radii[:: len(radii) // _MOST_RINGS_DRAWN + 1]
        rings = shapes.circles(cell.center, drawn).reshape(-1, 2, 3)
        if spheres:
            whole = drawn[:: -(len(drawn) // _MOST_SPHERES_DRAWN + 1)]
            rings = np.concatenate([rings, shapes.circles(cell.center, whole, spheres).reshape(-1, 2, 3)])
        picked = shapes.circles(cell.center, [radius] if radius else [], spheres).reshape(-1, 2, 3)
        arms = 7 / viewer.scene.camera.zoom * np.eye(3)[: 2 + spheres]
        bright = np.concatenate([picked, np.stack([cell.center - arms, cell.center + arms], axis=1)])
        colors = np.repeat([shapes.RING, shapes.PICKED], [len(rings), len(bright)], axis=0)
        self.stage.draw(self.stage.rings, np.concatenate([rings, bright]), colors)

    def _draw_crossings(self, cell: CenteredCell, radii: np.ndarray, counts: np.ndarray, picked: float | None) -> None:
        if picked:
            points, size = cell.crossings(np.array([picked])).xyz, 10
            colors = np.tile(shapes.PICKED, (len(points), 1))
        else:
            every = int(counts.sum()) // _MOST_CROSSINGS_DRAWN + 1
            found = cell.crossings(radii[::every])
            points, colors, size = found.xyz, shapes.count_colors(counts)[::every][found.ring], 6
        self.stage.mark(points, colors, size)

    def _color_branches(self, cell: CenteredCell, radii: np.ndarray, counts: np.ndarray) -> None:
        """Each edge takes the colour of the nearest ring's count. What is not counted is grey."""
        palette = np.vstack([shapes.count_colors(counts), shapes.LEFT_OUT])
        entry = np.full(len(cell.arbor), len(radii))
        if len(radii):
            ring = np.rint((np.sqrt(cell.distance2[cell.child]) - radii[0]) / cell.rings.spacing).astype(int)
            entry[cell.child] = np.where((ring < -1) | (ring > len(radii)), -1, ring.clip(0, len(radii) - 1))
        self.stage.recolor(palette.take(entry[cell.arbor.edges], axis=0))
