"""Everything that is measured on one cell: its profile, with any further columns, and the measures of its tree."""

from dataclasses import dataclass

import numpy as np

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.measure.branches import Branches
from shollkit.measure.intensity import shell_intensity
from shollkit.measure.parts import angular_measures, order_measures, split_crossings
from shollkit.measure.paths import PathCell
from shollkit.measure.shells import Shells, has_known_thickness
from shollkit.measure.spheres import ON_SPHERE, CenteredCell, Point, ring_radii
from shollkit.measure.tree import tree_measures
from shollkit.settings.measures import SHELL_MEASURES, Measures
from shollkit.settings.rings import Rings
from shollkit.tracing.edits import within


@dataclass(frozen=True)
class CellMeasures:
    """Radii are µm, or percentages of the cell's reach where the settings scale them.

    With the same settings, every cell has the same keys. Past a cell's last row, every column is 0.
    """

    profile: dict[str, np.ndarray]  # radius, intersections, then the shell measures and the parts asked for
    metrics: dict[str, float]
    first_radius: float  # the first ring past the start, whether the cell reaches it or not
    cut_radius: float  # from here on the counts are lower bounds; inf for a whole cell
    field_radius: float  # rings beyond this leave the image; inf with no image


def measure_cell(
    arbor: Arbor,
    rings: Rings | None = None,
    measures: Measures | None = None,
    center: Point | None = None,
    image: Image | None = None,
) -> CellMeasures:
    """Measure one cell: its profile, and the size and branching of its tree.

    Parameters
    ----------
    arbor : Arbor
        The cell, from `read` or `trace`.
    rings : Rings, optional
        The step, start, end and neurites.
    measures : Measures, optional
        What to measure beside the intersections.
    center : (x, y) or (x, y, z), optional
        The centre of the rings, in µm. By default the soma's centroid.
    image : Image, optional
        The image that it was traced in. Only intensity needs it.

    Returns
    -------
    CellMeasures
        With the columns of the `profile`, and the `metrics`.
    """
    rings, measures = rings or Rings(), measures or Measures()
    arbor = within_largest_radius(arbor, rings, measures, center)
    cell = (PathCell if measures.distance == "path" else CenteredCell)(arbor.rooted_at_soma(), rings, center)
    unit = cell.reach / 100 if measures.scale_to_reach and cell.reach else 1.0
    first, radii = _radii(cell, unit, closing_shell=bool(measures.shells))
    branches, found, cut_radius = Branches(cell), cell.crossings(radii * unit), cell.cut_radius()

    profile = {"radius": radii, "intersections": np.bincount(found.ring, minlength=len(radii))}
    if measures.shells:
        bounds = np.append(first - rings.spacing, radii) * unit
        profile |= _shell_columns(branches, bounds, measures, image)
    for name, chosen in split_crossings(branches, found, measures).items():
        profile[f"intersections_{name}"] = np.bincount(found.ring[chosen], minlength=len(radii))

    metrics = tree_measures(branches)
    if "order" in measures.split:
        metrics |= order_measures(branches, measures.orders)
    # Past the cut, the image's shape would pass for the cell's.
    complete = radii[found.ring] * unit < cut_radius * (1 - ON_SPHERE)
    metrics |= angular_measures(cell, found.xyz[complete], measures.sectors)

    if measures.scale_to_reach and np.isfinite(cut_radius):
        cut_radius = 0.0  # the reach is unknown, so no ring lies where it should
    metrics = {name: float(value) for name, value in metrics.items()}
    return CellMeasures(profile, metrics, first, cut_radius / unit, cell.field_radius() / unit)


def within_largest_radius(arbor: Arbor, rings: Rings, measures: Measures, center: Point | None) -> Arbor:
    if measures.largest_radius is None:
        return arbor
    middle = CenteredCell(arbor, Rings(), center).center
    return within(arbor.rooted_at_soma(), middle, measures.largest_radius, 2 if rings.project else 3)


def _radii(cell: CenteredCell, unit: float, closing_shell: bool) -> tuple[float, np.ndarray]:
    """The first ring, and all that the cell reaches. Shells need one more, to hold the farthest tip."""
    rings = cell.rings
    start = cell.arbor.soma_radius / unit if rings.start == "soma" else rings.start or 0
    last = cell.reach / unit + (rings.spacing if closing_shell else 0)
    first = ring_radii(rings.spacing, start, start + rings.spacing)[0]
    return float(first), ring_radii(rings.spacing, start, min(last, rings.end or np.inf))


def _shell_columns(
    branches: Branches, bounds: np.ndarray, measures: Measures, image: Image | None
) -> dict[str, np.ndarray]:
    cell = branches.cell
    shells, columns = Shells(cell, bounds), {}
    for name in (name for name in SHELL_MEASURES if name in measures.shells):
        if name == "intensity":
            if image is None:
                raise InputError("intensity needs the cell's image, and this is a tracing alone; leave intensity out")
            columns[name] = shell_intensity(cell, image, bounds)
        elif name in ("forks", "tips"):
            columns[name] = shells.count(branches.fork_nodes if name == "forks" else branches.tip_nodes)
        elif name != "cable" and len(cell.child) and not has_known_thickness(cell):
            raise InputError(f"{name} needs the neurites' thickness, which this tracing lacks; measure cable instead")
        else:
            columns[name] = shells.clip(name)
    return columns
