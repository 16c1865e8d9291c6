"""Find how wide the neurites look, and prepare the image to suit."""

import numpy as np

from shollkit.tracing.crests import Crests, find_crests
from shollkit.tracing.field import MARGIN, Field, Grey, grey_field

_USUAL_WIDTH = 1.2  # µm; a thin dendrite under a common objective, tried first
_CLEAR_CONTRAST = 15.0  # noise levels
_MOST_DEPTH = 3.2  # voxels from a neurite's middle to half its brightness, along z
_FINEST_SHARE = 0.7  # the finest branches are thinner than the typical one


def at_neurite_scale(planes: np.ndarray, grey: Grey, spacing: np.ndarray, width: float | None) -> tuple[Field, Crests]:
    """Look at the given or the usual width, and look again if the neurites turn out to be quite unlike that."""
    first = width or _USUAL_WIDTH
    field = grey_field(planes, grey, spacing, first)
    crests = find_crests(field)
    if not len(crests):
        return field, crests
    width = width or _better_width(field, crests, spacing[2])
    # Without optical sectioning a neurite is a sheet along z, on which noise would draw branches.
    depth = crests.typical(crests.depth)
    smeared = depth > _MOST_DEPTH * field.voxel[0]
    if width == first and not smeared:
        return field, crests
    del field  # a large stack has no room for two
    field = grey_field(planes, grey, spacing, width, 2 * _FINEST_SHARE * depth * smeared)
    return field, find_crests(field)


def _better_width(field: Field, crests: Crests, pixel: float) -> float:
    seen = 2 * float(field.unblurred(crests.typical(crests.radius)))
    # Smoothing costs fine branches, so a clear image gets more only if its neurites would not fit in the margin.
    faint = crests.typical(crests.contrast / crests.noise) < _CLEAR_CONTRAST
    wider = seen > (2 * max(_USUAL_WIDTH, 2 * pixel) if faint else 0.7 * MARGIN * field.voxel[2])
    finer = seen < 0.6 * _USUAL_WIDTH and field.voxel[2] > pixel
    return _FINEST_SHARE * seen if wider or finer else _USUAL_WIDTH
