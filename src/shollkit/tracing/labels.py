"""Label images, in which each number is one cell."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.limits import require_at_most
from shollkit.settings.tracing import Tracing
from shollkit.tracing.detect.detection import Detection
from shollkit.tracing.detect.mask import detect_in_mask
from shollkit.tracing.grid import frame_of, planes_of, voxel_of
from shollkit.tracing.link.arbors import arbors_of
from shollkit.tracing.link.cells import NO_CELL, link_cells, marked_first
from shollkit.tracing.link.quality import TOUCHES, flagged

_HIGHEST_LABEL = 100_000


def trace_labels(image: Image, settings: Tracing, center: np.ndarray | None) -> dict[int, Arbor]:
    """Each label's cell, rooted where it is thickest, or only that of the label nearest to `center` (z, y, x)."""
    planes, spacing = planes_of(image), voxel_of(image)
    labels = planes if planes.dtype.kind in "iu" else np.nan_to_num(planes).astype(np.int32)
    require_at_most(int(labels.max()), _HIGHEST_LABEL, "labels", "number the cells from 1")
    boxes = {label: box for label, box in enumerate(ndimage.find_objects(labels), 1) if box}
    if center is not None and boxes:
        inside = np.argwhere(labels > 0)
        nearest = int(labels[tuple(inside[np.nansum((inside * spacing - center) ** 2, axis=1).argmin()])])
        boxes = {nearest: boxes[nearest]}
    arbors = {}
    for label, box in boxes.items():
        box = tuple(slice(max(0, side.start - 1), side.stop + 1) for side in box)
        own = labels[box] == label
        detection = detect_in_mask(own, np.asarray, spacing, np.array([side.start for side in box]) * spacing)
        if len(detection.edges):
            root = _thickest(detection) if center is None else center
            cells = link_cells(detection, marked_first(detection, root)[:1], settings, marked=True)
            touches = (labels[box][ndimage.maximum_filter(own, 3) & ~own] > 0).any()
            arbors[label] = flagged(arbors_of(cells, [0], frame_of(image), center)[0], {TOUCHES: 0.05 * touches})
    if not arbors:
        raise InputError(NO_CELL)
    if specks := [str(label) for label in boxes if label not in arbors]:
        first = min(arbors)
        arbors[first] = replace(arbors[first], notes=(f"Labels left out as too small to trace: {', '.join(specks)}.",))
    return arbors


def _thickest(detection: Detection) -> np.ndarray:
    if detection.somata:
        return max(detection.somata, key=lambda soma: soma.radius).center
    return detection.points.position[detection.points.radius.argmax()]
