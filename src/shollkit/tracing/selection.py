"""The cells that a Fiji selection stands for: one at each point, the soma that an area outlines, or those inside it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from skimage.measure import points_in_poly

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.image import Image

# In µm across. An area with no soma found inside it can outline one only up to this size.
_WIDEST_SOMA = 60.0
# An outline drawn by hand is up to this many times as wide as the soma that was found in it.
_LOOSEST_OUTLINE = 2.5
_SAME_SOMA = 2.0  # µm between two centres


def selected_cells(
    image: Image, trace_all: Callable[[], list[Arbor]], trace_at: Callable[[tuple[float, ...]], list[Arbor]]
) -> list[Arbor]:
    """The cells of the image's `points` and `outlines`, named by their order."""
    cells = [cell for point in image.points for cell in trace_at(point)]
    if image.outlines:
        cells += _in_outlines(image.outlines, trace_all, trace_at)
    distinct: list[Arbor] = []
    for cell in cells:
        if all(np.linalg.norm(cell.center - other.center) > max(other.soma_radius, _SAME_SOMA) for other in distinct):
            distinct.append(cell)
    if not distinct:
        raise InputError(
            "no soma was found inside the Fiji ROI; mark each cell with a point instead, or remove the ROI"
        )
    names = [image.name] if len(distinct) == 1 else [f"{image.name}_{n}" for n in range(1, len(distinct) + 1)]
    return [replace(cell, name=name) for cell, name in zip(distinct, names, strict=True)]


def _in_outlines(
    outlines: tuple[np.ndarray, ...],
    trace_all: Callable[[], list[Arbor]],
    trace_at: Callable[[tuple[float, ...]], list[Arbor]],
) -> list[Arbor]:
    shapes = [_centroid_and_width(outline) for outline in outlines]
    try:
        found = trace_all()
    except InputError:
        if min(width for _, width in shapes) > _WIDEST_SOMA:
            raise
        found = []  # the user's outline may show a soma that the tracer missed
    centers = np.array([cell.center[:2] for cell in found]).reshape(-1, 2)
    inside = np.array([points_in_poly(centers, outline) for outline in outlines])
    kept = inside.sum(axis=0) % 2 == 1  # an outline inside another is a hole in it
    cells = []
    for at, (centroid, width) in enumerate(shapes):
        own = [found[index] for index in np.flatnonzero(inside[at] & kept)]
        is_hole = any(points_in_poly(outlines[at][:1], other)[0] for other in outlines if other is not outlines[at])
        widest = _LOOSEST_OUTLINE * 2 * own[0].soma_radius if own else _WIDEST_SOMA
        cells += trace_at(centroid) if len(own) < 2 and width <= widest and not is_hole else own
    return cells


def _centroid_and_width(outline: np.ndarray) -> tuple[tuple[float, ...], float]:
    """The width is that of a circle with the same area."""
    following = np.roll(outline, -1, axis=0)
    twice = outline[:, 0] * following[:, 1] - following[:, 0] * outline[:, 1]
    centroid = twice @ (outline + following) / (3 * twice.sum()) if twice.sum() else outline.mean(axis=0)
    return tuple(centroid.tolist()), float(np.sqrt(2 * abs(twice.sum()) / np.pi))
