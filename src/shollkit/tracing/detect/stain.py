"""What kind of picture this is, and its pixels as grey levels in which cells are bright."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shollkit.image import Image
from shollkit.tracing.grid import planes_of

_PATCH, _MOST_PATCHES = 40, 600  # pixels along a side, and how many are looked at
_MOST_LABEL_CONTACT = 0.2  # grey levels differ between most neighbours, labels only where two cells meet


@dataclass(frozen=True)
class Stain:
    """How cells show in an image."""

    polarity: str  # "bright" or "dark"
    weights: tuple[float, ...] | None = None  # of red, green and blue
    threshold: float | None = None  # in a mask: grey levels above this are 1, and the rest 0

    def grey(self, pixels: np.ndarray) -> np.ndarray:
        """Any part of the image as new float32 grey levels. Dark cells are negated, so the levels may be below 0."""
        levels = np.array(pixels, np.float32)
        if self.weights is not None:
            levels = levels[..., :3] @ np.array(self.weights, np.float32)
        if pixels.dtype.kind == "f":
            levels[~np.isfinite(levels)] = 0
        if self.polarity == "dark":
            np.negative(levels, out=levels)
        return levels if self.threshold is None else (levels > self.threshold).astype(np.float32)

    def highest(self, planes: np.ndarray) -> float:
        """The highest grey level in a stack."""
        if self.weights is None and planes.dtype.kind != "f":
            return float(self.grey(np.array([planes.min(), planes.max()])).max())
        return max(float(self.grey(plane).max()) for plane in planes)


def find_stain(image: Image, polarity: str = "auto") -> Stain:
    """Cells are the rare, small things that stand far from their surroundings: see to which side, in which colour."""
    if polarity != "auto" and not image.rgb:
        return Stain(polarity)
    planes = planes_of(image)
    channels = [planes[..., colour] for colour in range(3)] if image.rgb else [planes]
    skew = np.array([_skew(channel) for channel in channels], float)
    bright, dark = skew.clip(0).sum(axis=1), -skew.clip(None, 0).sum(axis=1)
    if polarity == "auto":
        polarity = "dark" if dark.sum() > bright.sum() else "bright"
    if not image.rgb:
        return Stain(polarity)
    weights = (dark if polarity == "dark" else bright) ** 2 + 1e-30
    return Stain(polarity, tuple(weights / weights.sum()))


def find_mask(image: Image, polarity: str = "auto") -> Stain:
    """In a mask, cells are the rarer of the two values."""
    planes, weights = planes_of(image), (1.0, 1.0, 1.0) if image.rgb else None
    lowest = -Stain("dark", weights).highest(planes)
    bright = Stain("bright", weights, lowest)
    if polarity == "auto":
        polarity = "dark" if np.mean([bright.grey(plane).mean() for plane in planes]) > 0.5 else "bright"
    return bright if polarity == "bright" else Stain("dark", weights, -Stain("bright", weights).highest(planes))


def find_content(image: Image) -> str:
    """Whether the pixels are a binary "mask", cell "labels" or "grey" levels."""
    planes = planes_of(image)
    values = np.empty(0, planes.dtype)
    contacts = inside = 0
    for plane in planes:
        # With colours, one number for each, so that a black and white picture saved as RGB is still a mask.
        plane = plane[..., :3].sum(axis=-1) if image.rgb else plane
        plane = np.nan_to_num(plane) if plane.dtype.kind == "f" else plane
        left, right = plane[:, :-1], plane[:, 1:]
        both, differ = (left != 0) & (right != 0), left != right
        inside += int(np.count_nonzero(both))
        contacts += int(np.count_nonzero(both & differ))
        # One row shows most images to have many levels, and spares sorting them all.
        if contacts > max(1000, _MOST_LABEL_CONTACT * inside) and len(np.union1d(values, plane[len(plane) // 2])) > 2:
            return "grey"
        values = np.union1d(values, np.append(right[differ], plane[:, 0]))
    if len(values) <= 2:
        return "mask"
    # Labels count up from 1, with some left out. A drawing in a few shades spreads over the whole range.
    counted = values[0] == 0 and (values == np.round(values)).all() and values[-1] <= 20 + 10 * len(values)
    return "labels" if counted and not image.rgb and contacts <= _MOST_LABEL_CONTACT * inside else "grey"


def _skew(channel: np.ndarray) -> np.ndarray:
    """For patches spread over the image, how much further the bright pixels lie from the median than the dark ones."""
    size = np.minimum(_PATCH, channel.shape[1:])
    grid = sliding_window_view(channel, size, axis=(1, 2))[:, :: size[0], :: size[1]]
    number = math.prod(grid.shape[:3])
    chosen = np.unravel_index(np.random.default_rng(0).permutation(number)[:_MOST_PATCHES], grid.shape[:3])
    patches = np.sort(Stain("bright").grey(grid[chosen]).reshape(len(chosen[0]), -1))
    # Percentiles, so that hot pixels have no say.
    lowest, low, middle, high = patches[:, (np.array([0, 0.01, 0.5, 0.99]) * patches.shape[1]).astype(int)].T
    # Nor has the rim of a blacked-out area, unless black is the usual background.
    varied, on_black = high > low, low == lowest.min()
    if np.count_nonzero(varied & on_black) < np.count_nonzero(varied & ~on_black):
        varied &= ~on_black
    # Judged by the image's usual level too, or the inside of a large soma would pass for the background.
    usual = np.clip(np.median(middle[varied]) if varied.any() else 0, low, high)
    return np.where(varied, high + low - middle - usual, 0)
