"""napari's Points, Shapes and Labels layers as the marks on an image, and an image's cells as such layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from napari import layers

from shollkit.arbor import SOMA, Arbor
from shollkit.gui.image_layers import ImageLayer, placement_of, space_axes
from shollkit.study.marks import Area, Marks

# The key under which an image layer's metadata holds the layer that plays each role.
ROLES = "shollkit marks"
NAME = "name"  # the feature that names a region
_OUTLINE_TOLERANCE = 0.4  # pixels


def marks_on(image: ImageLayer | None, present: Sequence[layers.Layer]) -> Marks:
    if image is None:
        return Marks()
    chosen = {role: layer for role, layer in image.metadata.get(ROLES, {}).items() if layer in present}
    areas = {role: _areas(layer, image) for role, layer in chosen.items() if role != "points"}
    regions: dict[str, list[Area]] = {}
    for name, area in areas.get("regions", ()):
        regions.setdefault(name, []).append(area)
    points = []
    if "points" in chosen and len(chosen["points"].data):
        axes = min(space_axes(image), space_axes(chosen["points"]))
        points = _in_pixels(chosen["points"].data, chosen["points"], image)[:, :axes].tolist()
    inside, blanks = ([area for _, area in areas.get(role, ())] for role in ("inside", "blanks"))
    return Marks(points, inside, blanks, regions)


def lying_on(image: ImageLayer, axes: int) -> dict[str, Any]:
    """The keywords of a new layer in the image's pixels, along its last axes."""
    look = {"scale": image.scale[-axes:], "translate": image.translate[-axes:], "units": image.units[-axes:]}
    return look | ({"rotate": image.rotate, "affine": image.affine} if axes == image.ndim else {})


def label_image(cells: Sequence[Arbor], shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """Each cell drawn with its number from 1, as thick as it was traced."""
    labels, size = np.zeros(shape, np.min_scalar_type(len(cells))), np.array(spacing)
    for number, cell in enumerate(cells, 1):
        pixels, parent = (
            cell.xyz[:, len(shape) - 1 :: -1] / size,
            np.where(cell.parent < 0, np.arange(len(cell)), cell.parent),
        )
        steps = np.ceil(np.abs(pixels - pixels[parent]).max(axis=1)).astype(int) + 1
        node = np.repeat(np.arange(len(cell)), steps)
        share = (np.arange(len(node)) - (steps.cumsum() - steps)[node]) / steps[node]
        points = np.rint(pixels[node] + share[:, None] * (pixels[parent] - pixels)[node]).astype(int)
        radius = np.rint(np.where((cell.kind[node] == SOMA) & (share > 0), 0, cell.radius[node]) / size[-1]).astype(int)
        for width in np.unique(radius):
            reach = np.floor(width * size[-1] / size).astype(int)
            offsets = np.indices(tuple(2 * reach + 1)).reshape(len(shape), -1).T - reach
            ball = offsets[np.linalg.norm(offsets * size, axis=1) <= width * size[-1]]
            at = (points[radius == width, None] + ball).reshape(-1, len(shape))
            labels[tuple(at[((at >= 0) & (at < shape)).all(axis=1)].T)] = number
    return labels


def _areas(layer: layers.Layer, image: ImageLayer) -> list[tuple[str, Area]]:
    """Each shape that encloses something, or each label as seen from above, with its name."""
    if isinstance(layer, layers.Labels):
        found = _label_outlines(layer)
    else:
        names = layer.features.get(NAME, pd.Series([""] * layer.nshapes)).fillna("").astype(str).str.strip()
        found = [
            (name or f"region {number}", [_ellipse(corners) if kind == "ellipse" else corners])
            for number, (name, kind, corners) in enumerate(zip(names, layer.shape_type, layer.data, strict=True), 1)
            if kind not in ("line", "path")
        ]
    return [(name, [_in_pixels(line, layer, image)[:, :2].tolist() for line in lines]) for name, lines in found]


def _label_outlines(layer: layers.Labels) -> list[tuple[str, list[np.ndarray]]]:
    from skimage.measure import approximate_polygon, find_contours, regionprops

    data = np.asarray(layer.data[0] if layer.multiscale else layer.data)
    found = []
    for region in regionprops(data.reshape(-1, *data.shape[-2:]).max(axis=0).astype(np.uint32)):
        lines = find_contours(np.pad(region.image, 1), 0.5)
        corner = np.subtract(region.bbox[:2], 1)
        found.append(
            (f"region {region.label}", [approximate_polygon(line, _OUTLINE_TOLERANCE) + corner for line in lines])
        )
    return found


def _ellipse(corners: np.ndarray) -> np.ndarray:
    """napari keeps the four corners of its box."""
    turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None]
    one, other = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
    return corners.mean(axis=0) + np.cos(turn) * one + np.sin(turn) * other


def _in_pixels(data: np.ndarray, layer: layers.Layer, image: ImageLayer) -> np.ndarray:
    """A layer's own coordinates as the image's pixels along x, y, z."""
    own, target = placement_of(layer), placement_of(image)
    zyx = np.pad(np.asarray(data, float)[:, -space_axes(layer) :], ((0, 0), (3, 0)))[:, -3:]
    return (target.from_world(own.to_world((zyx * own.scale)[:, ::-1])) / target.scale[::-1]).round(2)
