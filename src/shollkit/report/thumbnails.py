"""Small pictures of images and tracings, for the gallery."""

from io import BytesIO

import numpy as np
import PIL.Image

from shollkit.image import Image
from shollkit.report.record import Backdrop

BACKDROP_PIXELS = 512


def backdrop(image: Image, side: int = BACKDROP_PIXELS) -> Backdrop:
    """The image's projection along z, with its contrast stretched, as a JPEG of some tens of kB."""
    pixels = image.pixels.mean(axis=-1, dtype=np.float32) if image.rgb else image.pixels
    if pixels.ndim == 3:
        sample = pixels[:, ::4, ::4]
        dark_on_light = np.mean(sample) < np.median(sample) - 0.05 * np.std(sample)
        pixels = pixels.min(axis=0) if dark_on_light else pixels.max(axis=0)
    picture = PIL.Image.fromarray(np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0))
    picture.thumbnail((side, side), PIL.Image.Resampling.BOX)
    small = np.asarray(picture)
    low, high = np.percentile(small, [1, 99.7])
    stretched = np.clip((small - low) / ((high - low) or (small.max() - low) or 1), 0, 1)
    encoded = BytesIO()
    PIL.Image.fromarray((255 * stretched).astype(np.uint8)).save(encoded, "JPEG", quality=60)

    dy, dx = image.spacing()[-2:]
    return Backdrop(encoded.getvalue(), (pixels.shape[1] * dx, pixels.shape[0] * dy), (-dx / 2, -dy / 2))
