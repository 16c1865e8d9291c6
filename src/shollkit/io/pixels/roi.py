"""Selections made in Fiji: points that mark cells, and areas that outline a soma or a region."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from shollkit.errors import naming
from shollkit.io.files import read_bytes, reporting_damage
from shollkit.io.pixels.series import Series

_LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
_OVAL_CORNERS = 72


@dataclass
class Selection:
    """In pixels, from the first one's centre."""

    points: list[tuple[float, ...]] = field(default_factory=list)  # x, y and, if it lies in one slice, z
    outlines: list[np.ndarray] = field(default_factory=list)  # each (n, 2)


def selection_of(series: Series, roi_file: Path | None) -> Selection:
    """An area counts only in a file of its own, since one saved in an image is often left over from cropping.

    Of an overlay only the points count, since its lines are scale bars and arrows.
    """
    if roi_file:
        with naming(roi_file.name), reporting_damage("a Fiji ROI"):
            return _selection([ImagejRoi.frombytes(read_bytes(roi_file))], series)
    for stored, usable in ((series.rois, (ROI_TYPE.POINT, ROI_TYPE.LINE)), (series.overlay, (ROI_TYPE.POINT,))):
        if marks := [roi for roi in map(ImagejRoi.frombytes, stored) if roi.roitype in usable]:
            return _selection(marks, series)
    return Selection()


def _selection(rois: list[ImagejRoi], series: Series) -> Selection:
    selection = Selection()
    for roi in rois:
        if roi.roitype == ROI_TYPE.POINT or roi.roitype in _LINES:
            points = np.asarray(roi.coordinates(), float)[: 1 if roi.roitype in _LINES else None].tolist()
            for index, (x, y) in enumerate(points):
                z = _slice_number(roi, index, series)
                selection.points.append((x, y, z - 1.0) if z else (x, y))
        else:
            # An area's outline runs along the corners of pixels, half a pixel before their centres.
            selection.outlines += [outline - 0.5 for outline in _outlines(roi)]
    selection.points = list(dict.fromkeys(selection.points))
    return selection


def _outlines(roi: ImagejRoi) -> list[np.ndarray]:
    if roi.roitype == ROI_TYPE.OVAL:
        angle = np.linspace(0, 2 * np.pi, _OVAL_CORNERS, endpoint=False)
        corner, size = np.array([roi.left, roi.top]), np.array([roi.right - roi.left, roi.bottom - roi.top])
        return [corner + size * (1 + np.column_stack([np.cos(angle), np.sin(angle)])) / 2]
    return [np.asarray(outline, float) for outline in roi.coordinates(multi=True) if len(outline) > 2]


def _slice_number(roi: ImagejRoi, point: int, series: Series) -> int:
    """From 1, or 0 for all slices. A plain position counts through the channels first."""
    sizes = dict(zip(series.axes, series.shape, strict=True))
    own = 0 if roi.counter_positions is None else int(roi.counter_positions[point])
    position = own or roi.position
    if not own and (roi.z_position or not position):
        return int(roi.z_position)
    return (position - 1) // sizes.get("C", 1) % sizes.get("Z", sizes.get("Q", 1)) + 1
