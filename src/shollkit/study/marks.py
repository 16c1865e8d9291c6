"""What a person has marked on an image: the cells to take, where to trace, what to blank out, and named regions.

Marks are in pixels, so a corrected pixel size leaves them in place. An area holds through the depth of a stack.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.settings.tracing import Tracing

REGION = "region"  # the column of the results

# Closed outlines of x, y corners. A place is in the area if an odd number of them surround it, which allows holes.
Area = list[list[list[float]]]
_RIM = 8  # pixels around a blank, whose background fills it


@dataclass(frozen=True)
class Marks:
    points: list[list[float]] = field(default_factory=list)  # x, y(, z) of each soma to take
    inside: list[Area] = field(default_factory=list)  # nothing outside these is traced
    blanks: list[Area] = field(default_factory=list)
    regions: dict[str, list[Area]] = field(default_factory=dict)  # a cell is of the region that holds its soma

    def __bool__(self) -> bool:
        return bool(self.points or self.inside or self.blanks or self.regions)

    def region_of(self, soma: Sequence[float], pixel_size: Sequence[float]) -> str:
        """The first that holds the soma, or an empty string."""
        at = np.divide([soma[:2]], pixel_size[:2])
        return next((name for name, areas in self.regions.items() if _holds(areas, at)[0]), "")


def trace_marked(
    image: Image, marks: Marks, center: tuple[float, ...] | None = None, settings: Tracing | None = None
) -> list[Arbor]:
    """`trace`, as the marks direct it. A `center` takes the place of their points."""
    size = np.array(image.spacing()[::-1])  # an unknown one is refused before the tracer is loaded
    from shollkit.tracing.automatic import trace
    from shollkit.tracing.edits import keeping_attached

    image = _blanked(image, marks.blanks) if marks.blanks else image
    if marks.points and center is None:
        points = tuple(tuple((size[: len(point)] * point[: len(size)]).tolist()) for point in marks.points)
        center, image = points[0] if len(points) == 1 else None, replace(image, center=None, points=points, outlines=())
    cells = trace(image, center=center, settings=settings)
    if marks.inside:
        clipped = (keeping_attached(cell, _holds(marks.inside, cell.xyz[:, :2] / size[:2])) for cell in cells)
        if not (cells := [cell for cell in clipped if cell is not None]):
            raise InputError("no cell body lies inside the area that is marked for tracing; draw it again")
    return cells


def _holds(areas: list[Area], points: np.ndarray) -> np.ndarray:
    """Whether any of the areas holds each of (n, 2) points."""
    from skimage.measure import points_in_poly

    held = np.zeros(len(points), bool)
    for area in areas:
        surrounded = np.zeros(len(points), bool)
        for outline in map(np.array, area):
            near = ((points >= outline.min(axis=0)) & (points <= outline.max(axis=0))).all(axis=1)
            surrounded[near] ^= points_in_poly(points[near], outline)
        held |= surrounded
    return held


def _blanked(image: Image, blanks: list[Area]) -> Image:
    """Each blank is filled with pixels of the background around it, since a flat patch would have edges to trace."""
    pixels, rng = np.array(image.pixels), np.random.default_rng(0)
    planes = pixels if len(image.shape) == 3 else pixels[None]
    for area in blanks:
        corners = np.vstack(area)
        left, top = np.maximum(np.floor(corners.min(axis=0)).astype(int) - _RIM, 0)
        right, bottom = np.maximum(np.ceil(corners.max(axis=0)).astype(int) + _RIM + 1, 0)
        box = planes[:, top:bottom, left:right]
        blank = _mask(area, (left, top), box.shape[1:3])
        for plane in box if blank.any() and not blank.all() else ():
            around = plane[~blank]
            level = around.reshape(len(around), -1).sum(axis=1, dtype=float)
            away = np.nan_to_num(np.abs(level - np.nanmedian(level)))
            plane[blank] = rng.choice(around[away <= 3 * np.median(away)], np.count_nonzero(blank))
    return replace(image, pixels=pixels)


def _mask(area: Area, corner: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
    from PIL import Image as Picture
    from PIL import ImageDraw

    mask = np.zeros(shape, bool)
    for outline in area if mask.size else ():
        picture = Picture.new("1", (shape[1], shape[0]))
        ImageDraw.Draw(picture).polygon(np.subtract(outline, corner).round().ravel().tolist(), fill=1)
        mask ^= np.asarray(picture)
    return mask
