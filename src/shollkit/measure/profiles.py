"""One cell's Sholl profile and its crossings, as tables."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from shollkit.arbor import Arbor
from shollkit.measure.spheres import CenteredCell, Point
from shollkit.settings.design import as_names
from shollkit.settings.rings import DEFAULT_STEP, Rings


def profile(
    arbor: Arbor,
    step: float = DEFAULT_STEP,
    *,
    center: Point | None = None,
    start: float | Literal["soma"] | None = None,
    end: float | None = None,
    neurites: str | Sequence[str] = (),
    project: bool = False,
) -> pd.DataFrame:
    """Count how often a cell crosses each ring.

    Parameters
    ----------
    arbor : Arbor
        The cell, from `read` or `trace`.
    step : float
        Distance between rings, in µm.
    center : (x, y) or (x, y, z), optional
        The centre of the rings, in µm. By default the soma's centroid, else the root.
    start : float or "soma", optional
        Leave out rings below this radius, or inside the soma.
    end : float, optional
        Leave out rings beyond this radius.
    neurites : str or sequence of str
        Count only these: "axon", "basal", "apical", "dendrite" or SWC type numbers. All by default.
    project : bool
        Flatten the cell along z, and count on circles instead of spheres.

    Returns
    -------
    pandas.DataFrame
        A row per ring, with `radius`, `intersections` and `cut`, which is true where the count is a lower bound.
    """
    cell = CenteredCell(arbor, Rings(step, start, end, as_names(neurites), project), center)
    radii = cell.radii()
    columns = {"radius": radii, "intersections": cell.count(radii), "cut": cell.is_cut(radii)}
    return pd.DataFrame(columns, copy=False)


def crossings(
    arbor: Arbor,
    step: float = DEFAULT_STEP,
    *,
    center: Point | None = None,
    start: float | Literal["soma"] | None = None,
    end: float | None = None,
    neurites: str | Sequence[str] = (),
    project: bool = False,
) -> pd.DataFrame:
    """Find each intersection that `profile` counts.

    Parameters
    ----------
    arbor, step, center, start, end, neurites, project
        As for `profile`.

    Returns
    -------
    pandas.DataFrame
        A row per intersection, with its `radius`, `x`, `y`, `z` and the `node` at the far end of its edge.
    """
    cell = CenteredCell(arbor, Rings(step, start, end, as_names(neurites), project), center)
    radii = cell.radii()
    found = cell.crossings(radii)
    x, y, z = found.xyz.T
    table = pd.DataFrame({"radius": radii[found.ring], "x": x, "y": y, "z": z, "node": found.node})
    return table.sort_values(["radius", "node"], ignore_index=True)
