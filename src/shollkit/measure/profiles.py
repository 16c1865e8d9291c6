"""One cell's Sholl profile and its crossings, as tables."""

from typing import Any

import pandas as pd

from shollkit.arbor import Arbor
from shollkit.measure.spheres import CenteredCell, Point
from shollkit.settings.rings import Rings


def profile(arbor: Arbor, step: float = Rings.step, *, center: Point | None = None, **rings: Any) -> pd.DataFrame:
    """Count a cell's intersections: a row per ring, with `radius`, `intersections` and `cut`.

    The other keywords are the settings of `Rings`: start, end, neurites and project.
    """
    cell = CenteredCell(arbor, Rings(step, **rings), center)
    radii = cell.radii()
    columns = {"radius": radii, "intersections": cell.count(radii), "cut": cell.is_cut(radii)}
    return pd.DataFrame(columns, copy=False)


def crossings(arbor: Arbor, step: float = Rings.step, *, center: Point | None = None, **rings: Any) -> pd.DataFrame:
    """A row per intersection that `profile` counts, with its `radius`, `x`, `y`, `z` and the edge's child `node`."""
    cell = CenteredCell(arbor, Rings(step, **rings), center)
    radii = cell.radii()
    found = cell.crossings(radii)
    x, y, z = found.xyz.T
    table = pd.DataFrame({"radius": radii[found.ring], "x": x, "y": y, "z": z, "node": found.node})
    return table.sort_values(["radius", "node"], ignore_index=True)
