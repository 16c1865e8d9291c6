"""From stored values to brightness: palettes, inverted look-up tables, transparency and RGB."""

import numpy as np

from shollkit.errors import InputError

RGB_NAMES = ("red", "green", "blue")
_SAMPLED_PIXELS = 250_000
# The colours of one stain rise and fall together; those of two stains do not.
_ONE_STAIN_CORRELATION = 0.8


def inverted(pixels: np.ndarray) -> np.ndarray:
    """An image whose zero is white, as it is shown."""
    return pixels.max() - pixels if pixels.dtype.kind == "f" else ~pixels


def through_palette(pixels: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """The brightness of indexed pixels, given an (n, 3) palette from 0 to 255."""
    light = palette.mean(axis=1)
    steps = np.abs(np.diff(palette.astype(float), axis=0)).max(axis=1)
    is_grey = not np.ptp(palette, axis=1).any()
    if not is_grey and np.count_nonzero(steps) >= 15 and np.percentile(steps, 90) <= 16:
        # A smooth run of colours, such as Green or Fire, only dresses up values that are intensities already.
        falling = np.corrcoef(light, np.arange(len(light)))[0, 1] < -0.9
        return (len(light) - 1 - pixels).astype(pixels.dtype) if falling else pixels
    return np.rint(light).astype(np.uint8).take(pixels, mode="clip")


def without_alpha(pixels: np.ndarray) -> np.ndarray:
    """Lay pixels whose last sample is opacity on black or white, whichever shows them."""
    colors, alpha = pixels[..., :-1], pixels[..., -1:]
    if alpha.min() == alpha.max():
        return colors
    full = float(alpha.max())
    background = full if colors[alpha[..., 0] > 0].max() < full / 2 else 0.0
    share = alpha.astype(np.float32) / full
    return (colors * share + background * (1 - share)).astype(pixels.dtype)


def one_stain(pixels: np.ndarray) -> np.ndarray:
    """An RGB image's one informative channel, or all three for a colour photograph. A merge of stains is refused."""
    colors = pixels.reshape(-1, 3)
    varying = [index for index in range(3) if np.ptp(colors[:, index].astype(np.float32))] or [0]
    if all(np.array_equal(colors[:, varying[0]], colors[:, other]) for other in varying[1:]):
        return pixels[..., varying[0]]

    # An odd stride, so that the sample does not keep to a few columns of an image of even width.
    sample = colors[:: len(colors) // _SAMPLED_PIXELS | 1, varying].astype(float)
    light = sample.mean(axis=1)
    on_light_ground = np.median(light) > (light.min() + light.max()) / 2
    contrast = np.percentile(sample, 99.9, axis=0) - np.median(sample, axis=0)
    stained = np.flatnonzero(contrast > 0.2 * contrast.max())
    if on_light_ground or len(stained) < 2 or np.corrcoef(sample[:, stained].T).min() >= _ONE_STAIN_CORRELATION:
        return pixels
    names = ", ".join(RGB_NAMES[varying[index]] for index in stained)
    raise InputError(f"the colours show different stains; choose the channel with the cells ({names}) with --channel")
