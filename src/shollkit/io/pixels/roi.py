"""The centre of the rings, from a selection made in Fiji."""

from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from shollkit.errors import naming
from shollkit.io.files import read_bytes, reporting_damage
from shollkit.io.pixels.series import Series


def marked_center(series: Series, roi_file: Path | None) -> tuple[float, ...] | None:
    """The marked pixel as x, y and, if the ROI lies in one slice, z.

    An area counts only in a file of its own, since one saved in an image is often left over from cropping.
    An overlay counts only if it is a single point, since its lines are scale bars and arrows.
    """
    if roi_file:
        with naming(roi_file.name), reporting_damage("a Fiji ROI"):
            return _center(ImagejRoi.frombytes(read_bytes(roi_file)), series)
    for stored, usable in ((series.rois, (ROI_TYPE.POINT, ROI_TYPE.LINE)), (series.overlay, (ROI_TYPE.POINT,))):
        marks = [roi for roi in map(ImagejRoi.frombytes, stored) if roi.roitype in usable]
        if len(marks) == 1:
            return _center(marks[0], series)
    return None


def _center(roi: ImagejRoi, series: Series) -> tuple[float, ...] | None:
    points = np.asarray(roi.coordinates(), float)
    if roi.roitype == ROI_TYPE.POINT and len(points) > 1:
        return None
    if roi.roitype in (ROI_TYPE.POINT, ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE):
        x, y = points[0]
    elif roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        # An area's outline runs along the corners of pixels, half a pixel before their centres.
        x, y = (roi.left + roi.right - 1) / 2, (roi.top + roi.bottom - 1) / 2
    else:
        x, y = _centroid(points) - 0.5
    z = _slice_number(roi, series)
    return (float(x), float(y), z - 1.0) if z else (float(x), float(y))


def _centroid(outline: np.ndarray) -> np.ndarray:
    following = np.roll(outline, -1, axis=0)
    area = outline[:, 0] * following[:, 1] - following[:, 0] * outline[:, 1]
    return area @ (outline + following) / (3 * area.sum()) if area.sum() else outline.mean(axis=0)


def _slice_number(roi: ImagejRoi, series: Series) -> int:
    """From 1, or 0 for all slices. A plain position counts through the channels first."""
    sizes = dict(zip(series.axes, series.shape, strict=True))
    position = roi.position or (0 if roi.counter_positions is None else int(roi.counter_positions[0]))
    if roi.z_position or not position:
        return int(roi.z_position)
    return (position - 1) // sizes.get("C", 1) % sizes.get("Z", sizes.get("Q", 1)) + 1
