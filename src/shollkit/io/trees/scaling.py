"""From a reconstruction's own unit to µm, and the check that the result can be a cell."""

import numpy as np

from shollkit.errors import InputError
from shollkit.io.trees.nodes import Nodes
from shollkit.io.units import per_axis
from shollkit.settings.reading import Reading

# In µm. A mouse's longest axons span about 13 mm; with a scale from the user, anything up to a metre is believed.
_SMALLEST_CELL, _LARGEST_CELL, _LARGEST_WITH_SCALE = 1.5, 15_000.0, 1e6
# A cell of over 2 mm whose neurites are typically over 20 µm thick is a small one, in the voxels of an EM stack.
_LARGE_CELL, _THICKEST_NEURITES = 2_000.0, 10.0


def factors(nodes: Nodes, reading: Reading) -> np.ndarray:
    """What to multiply x, y and z by."""
    return _microns_per_unit(nodes, reading) * per_axis(reading.shrinkage)


def _microns_per_unit(nodes: Nodes, reading: Reading) -> np.ndarray:
    if reading.scale:
        return np.array(per_axis(reading.scale))
    size = reading.pixel_size
    if nodes.unit == "pixels":
        if size is None:
            raise InputError("the tracing is in pixels; give the pixel size in µm with --pixel-size or its column")
        if len(size) < 3 and np.ptp(nodes.xyz[:, 2]):
            raise InputError("the tracing is in pixels and has depth; give the pixel size in µm as X,Y,Z")
        return np.array(per_axis(size)) / nodes.voxel
    if nodes.unit is None and size and set(size) != {1}:
        raise InputError(
            "a pixel size was given, but this file does not say whether it is in pixels or µm; set the scale "
            "(--scale, or a scale column) to the pixel size if it is in pixels, or to 1 if it is in µm"
        )
    return np.full(3, nodes.unit or 1.0)


def require_plausible(xyz: np.ndarray, radius: np.ndarray, *, trusted: bool) -> None:
    """Stop at a cell whose size shows that its unit is not µm."""
    extent = max(float(axis.max() - axis.min()) for axis in xyz.T)
    if trusted:
        implausible = extent > _LARGEST_WITH_SCALE
    else:
        too_thick = extent > _LARGE_CELL and np.median(radius) > _THICKEST_NEURITES
        implausible = too_thick or extent > _LARGEST_CELL or 0 < extent < _SMALLEST_CELL
    if implausible:
        raise InputError(
            f"the cell would be {extent:,.6g} µm across, so its unit is probably not µm; give the µm per unit with "
            "--scale or a scale column (0.001 for nm, 1000 for mm, the voxel size for voxels, 1 if it is that size)"
        )
