"""Sholl counts straight on a mask's pixels, by Fiji's rules: the groups of touching pixels on each ring."""

from itertools import product

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.measure.spheres import CenteredCell, Point, ring_radii
from shollkit.settings.masks import MaskCount
from shollkit.settings.rings import Rings


def cell_mask_profile(
    image: Image, traced: list[Arbor], center: Point | None, rings: Rings, like: MaskCount
) -> tuple[np.ndarray, np.ndarray]:
    """`mask_profile` around the one cell that was traced in the mask."""
    if len(traced) > 1:
        raise InputError(f"the mask holds {len(traced)} cells, whose pixels would be counted together; crop it to one")
    cell = CenteredCell(traced[0], rings, center)
    return mask_profile(image, cell.center, rings, like, cell.arbor.soma_radius)


def mask_profile(
    image: Image, center: Point, rings: Rings, like: MaskCount = "fiji", soma_radius: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The radii, up to the last ring that meets the mask, and the count on each. `center` is x, y(, z) in µm."""
    if rings.neurites:
        raise InputError("a mask's pixels have no neurite types; count on the tracing, or count all neurites")
    mask, spacing = _foreground(image), np.array(image.spacing())
    if rings.project and mask.ndim == 3:
        mask, spacing = mask.max(axis=0), spacing[1:]
    origin = np.rint(np.asarray(center, float)[: mask.ndim][::-1] / spacing).astype(int)
    voxel = float(spacing.prod() ** (1 / mask.ndim))

    reach = np.linalg.norm((np.argwhere(mask) - origin) * spacing, axis=1).max() + voxel
    start = soma_radius if rings.start == "soma" else rings.start
    radii = ring_radii(rings.spacing, start or 0, min(reach, rings.end or np.inf))
    if mask.ndim == 2:
        pixel_radii = np.floor(radii / voxel + (1 if like == "snt" else 0.5) + 1e-9).astype(int)
        padded = np.pad(mask, 1)
        counts = np.array([_count_on_circle(padded, origin + 1, radius) for radius in pixel_radii], int)
    else:
        counts = _count_in_shells(mask, origin, spacing, radii, voxel)
    last = len(np.trim_zeros(counts, "b"))
    return radii[:last], counts[:last]


def _foreground(image: Image) -> np.ndarray:
    """The cell is the rarer of a mask's two values, whichever is drawn white."""
    grey = image.pixels.max(axis=-1) if image.rgb else image.pixels
    bright = grey == grey.max()
    if bright.all() or not (bright | (grey == grey.min())).all():
        raise InputError("counting on pixels needs a mask of two values; threshold it, or count on the tracing")
    return bright if bright.mean() <= 0.5 else ~bright


def _count_on_circle(mask: np.ndarray, origin: np.ndarray, radius: int) -> int:
    """`mask` has an empty border, so that every pixel on it has eight neighbours."""
    if radius < 1:
        return 0
    pixels = origin + _digital_circle(radius)
    pixels = pixels[((pixels >= 0) & (pixels < mask.shape)).all(axis=1)]
    pixels = pixels[mask[tuple(pixels.T)]]
    group = _groups(pixels)
    sizes = np.bincount(group)
    return len(sizes) - int(_is_stair_corner(mask, pixels[sizes[group] == 1]).sum())


def _digital_circle(radius: int) -> np.ndarray:
    """The pixels of a circle with no diagonal steps, so that no line slips through it."""
    x, y, octant = 0, int(radius), []
    while x <= y:
        octant.append((x, y))
        if abs(x * x + (y - 1) ** 2 - radius**2) < abs((x + 1) ** 2 + y * y - radius**2):
            y -= 1
        else:
            x += 1
    quadrant = np.vstack([octant, np.fliplr(octant)])
    return np.unique(np.vstack([quadrant * signs for signs in product((1, -1), repeat=2)]), axis=0)


def _is_stair_corner(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Whether each pixel is the outer corner of a step, where a slanted edge only grazes the ring."""
    y, x = pixels.T
    corner = np.zeros(len(pixels), bool)
    for down, right in product((1, -1), repeat=2):
        filled = mask[y + down, x + right] & mask[y + down, x] & mask[y, x + right]
        opposite = mask[y - down, x - right] | mask[y - down, x] | mask[y, x - right]
        corner |= filled & ~opposite
    return corner


def _count_in_shells(
    mask: np.ndarray, origin: np.ndarray, spacing: np.ndarray, radii: np.ndarray, voxel: float
) -> np.ndarray:
    faces = ndimage.generate_binary_structure(3, 1)
    faces[1, 1, 1] = False
    voxels = np.argwhere(mask & ndimage.binary_dilation(mask, faces))
    distance = np.linalg.norm((voxels - origin) * spacing, axis=1)
    return np.array([_groups(voxels[np.abs(distance - radius) < voxel]).max(initial=-1) + 1 for radius in radii], int)


def _groups(pixels: np.ndarray) -> np.ndarray:
    """Number the groups of pixels that touch, at a corner or more."""
    pairs = KDTree(pixels).query_pairs(1, p=np.inf, output_type="ndarray")
    touching = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(pixels), len(pixels)))
    return connected_components(touching, directed=False)[1]
