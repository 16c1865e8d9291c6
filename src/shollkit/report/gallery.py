"""Each cell's tracing over its image, as the numbers that the report's template turns into SVG."""

from base64 import b64encode
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import PIL.Image

from shollkit.arbor import AXON
from shollkit.report.record import Backdrop, GalleryCell

SIDE = 400  # a tile's width and height in its own units
_PICTURE_PIXELS = 400
_MOST_STROKES = 3000


@dataclass(frozen=True)
class Tile:
    cell: GalleryCell
    dendrites: str  # SVG path data
    axons: str
    center: tuple[int, int]
    picture: str  # a data URL, or empty
    bar: float  # the scale bar's length in the tile's units
    bar_microns: float


def tile(cell: GalleryCell) -> Tile:
    """A square view that holds the whole cell."""
    arbor = cell.arbor
    low, high = arbor.xyz[:, :2].min(axis=0), arbor.xyz[:, :2].max(axis=0)
    side = max(1.15 * (high - low).max(), 20.0)
    corner = (low + high - side) / 2
    points = (arbor.xyz[:, :2] - corner) * SIDE / side
    x, y = (np.asarray(arbor.center if cell.center is None else cell.center)[:2] - corner) * SIDE / side
    if arbor.y_up and not cell.backdrop:
        points[:, 1], y = SIDE - points[:, 1], SIDE - y
    axon = arbor.edge_kind == AXON
    paths = (_path(points[arbor.parent[edges]], points[edges]) for edges in (arbor.edges[~axon], arbor.edges[axon]))
    bar = _round_length(side / 4)
    picture = _picture(cell.backdrop, corner, side) if cell.backdrop else ""
    return Tile(cell, next(paths), next(paths), (round(x), round(y)), picture, round(bar * SIDE / side, 1), bar)


def _path(starts: np.ndarray, ends: np.ndarray) -> str:
    """The edges snapped to a grid, which is coarser for a dense cell so that no tile grows large."""
    for grid in (1, 2, 4, 8, 16, 32):
        strokes = np.rint(np.hstack([starts, ends]) / grid).astype(np.int64) * grid
        strokes = strokes[(strokes[:, :2] != strokes[:, 2:]).any(axis=1)]
        _, first = np.unique(strokes @ (2 * SIDE) ** np.arange(4), return_index=True)
        if len(first) <= _MOST_STROKES:
            break
    strokes = strokes[np.sort(first)]
    jumps = np.append(True, (strokes[1:, :2] != strokes[:-1, 2:]).any(axis=1))
    return "".join(
        f"M{x} {y}l{to_x - x} {to_y - y}" if jump else f" {to_x - x} {to_y - y}"
        for (x, y, to_x, to_y), jump in zip(strokes.tolist(), jumps.tolist(), strict=False)
    )


def _picture(backdrop: Backdrop, corner: np.ndarray, side: float) -> str:
    """The part of the image in view. What lies outside the image is grey."""
    whole = PIL.Image.open(BytesIO(backdrop.jpeg))
    box = (np.array([corner, corner + side]) - backdrop.corner) / backdrop.size * whole.size
    view = whole.transform(
        (_PICTURE_PIXELS, _PICTURE_PIXELS),
        PIL.Image.Transform.EXTENT,
        box.ravel().tolist(),
        PIL.Image.Resampling.BILINEAR,
        fillcolor=110,
    )
    encoded = BytesIO()
    view.save(encoded, "JPEG", quality=55)
    return f"data:image/jpeg;base64,{b64encode(encoded.getvalue()).decode()}"


def _round_length(most: float) -> float:
    decade = 10 ** np.floor(np.log10(most))
    return float(max(step * decade for step in (1, 2, 5) if step * decade <= most * (1 + 1e-9)))
