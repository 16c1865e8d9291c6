"""One channel of one image or stack, with its calibration."""

from dataclasses import dataclass

import numpy as np

from shollkit.errors import InputError


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels run (z,) y, x, as in numpy and napari. Sizes and positions run x, y(, z), in µm."""

    pixels: np.ndarray
    pixel_size: tuple[float, ...] | None = None  # None means unknown, never 1 µm; may lack z in a stack
    name: str = "image"
    rgb: bool = False  # the pixels have a last axis of red, green and blue
    center: tuple[float, ...] | None = None  # from a Fiji ROI stored with the image
    nuclei: np.ndarray | None = None  # a nuclear stain of the same field, if one was asked for
    notes: tuple[str, ...] = ()  # sentences for the user on how the file was understood
    points: tuple[tuple[float, ...], ...] = ()  # several Fiji points, each of which picks a cell
    outlines: tuple[np.ndarray, ...] = ()  # Fiji areas, each (n, 2) corners: one soma, or a region of cells

    def __post_init__(self) -> None:
        if len(self.shape) not in (2, 3) or 0 in self.shape:
            raise InputError(f"expected a 2D image or a 3D stack of one channel, not an array of shape {self.shape}")

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of pixels along (z,) y, x."""
        return self.pixels.shape[:-1] if self.rgb else self.pixels.shape

    def spacing(self) -> tuple[float, ...]:
        """The pixel size along each array axis, (z,) y, x. It is never guessed."""
        if self.pixel_size is None:
            raise InputError("the image states no pixel size; give it in µm with --pixel-size or a pixel_size column")
        x, *others = self.pixel_size
        size = (x, *others) if others else (x, x)
        if len(size) < len(self.shape):
            raise InputError("the stack states no z step; give the pixel size in µm as X,Y,Z")
        return tuple(float(length) for length in size[: len(self.shape)][::-1])
