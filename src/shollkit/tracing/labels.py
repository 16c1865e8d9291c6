"""Label images, in which each number is one cell."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from shollkit.arbor import Arbor, Frame
from shollkit.errors import InputError
from shollkit.limits import require_at_most
from shollkit.settings.tracing import Tracing
from shollkit.tracing.cells import NO_CELL, Cells, find_network, grown
from shollkit.tracing.choosing import soma_at
from shollkit.tracing.crests import find_crests
from shollkit.tracing.field import mask_field
from shollkit.tracing.quality import TOUCHES, frame_doubts, scored, tree_doubts
from shollkit.tracing.shaping import shaped
from shollkit.tracing.somata import Blobs

_HIGHEST_LABEL = 100_000
_MARGIN = 4  # pixels around each cell


def trace_labels(
    planes: np.ndarray, spacing: np.ndarray, frame: Frame, settings: Tracing, center: np.ndarray | None
) -> dict[int, Arbor]:
    """Each label's cell, or only that of the label nearest to `center`."""
    labels = planes if planes.dtype.kind in "iu" else np.nan_to_num(planes).astype(np.int32)
    require_at_most(int(labels.max()), _HIGHEST_LABEL, "labels", "number the cells from 1")
    boxes = {label: box for label, box in enumerate(ndimage.find_objects(labels), 1) if box}
    if center is not None and boxes:
        inside = np.argwhere(labels > 0)
        nearest = int(labels[tuple(inside[np.nansum((inside * spacing - center) ** 2, axis=1).argmin()])])
        boxes = {nearest: boxes[nearest]}
    arbors = {}
    for label, box in boxes.items():
        box = tuple(slice(max(0, side.start - _MARGIN), side.stop + _MARGIN) for side in box)
        own = labels[box] == label
        corner = np.array([side.start for side in box]) * spacing
        if cells := _one_cell(own, corner, spacing, settings, center):
            (tree,) = cells.trees
            arbor = shaped(tree, cells, frame, center)
            touches = (labels[box][ndimage.maximum_filter(own, 3) & ~own] > 0).any()
            arbors[label] = scored(arbor, frame_doubts(arbor) | tree_doubts(tree, cells) | {TOUCHES: 0.2 * touches})
    if not arbors:
        raise InputError(NO_CELL)
    if specks := [str(label) for label in boxes if label not in arbors]:
        first = min(arbors)
        arbors[first] = replace(arbors[first], notes=(f"Labels left out as too small to trace: {', '.join(specks)}.",))
    return arbors


def _one_cell(
    mask: np.ndarray, corner: np.ndarray, spacing: np.ndarray, settings: Tracing, center: np.ndarray | None
) -> Cells | None:
    """The mask's tree, rooted where it is thickest. None for a speck."""
    field = mask_field(mask, lambda plane: plane.astype(np.float32), spacing)
    field = replace(field, origin=field.origin + corner)
    try:
        network = find_network(field, find_crests(field), settings)
    except InputError:
        return None
    blobs = Blobs(field, settings.min_soma_radius).find()
    if center is None:
        center = blobs[0].center if blobs else network.points.position[network.points.radius.argmax()]
    trees = grown(field, network, [soma_at(center, blobs, network)], settings)
    return Cells(field, network, trees)
