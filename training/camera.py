"""From light to the pixels that a lab saves: noise, saturation, processing and marks."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from training.canvas import Targets, smooth_noise
from training.cells import draw


def photographed(rng: np.random.Generator, light: np.ndarray, drawn: float = 0.03) -> np.ndarray:
    """Noisy grey levels in which cells are bright. A brightfield image is negated, as the tracer does.

    A share `drawn` of the images have hard edges.
    """
    shape = light.shape
    snr = draw(rng, 1.6, 12) if rng.random() < 0.55 else draw(rng, 8, 150)
    snr /= 1.3 if len(light) > 1 else 1
    if rng.random() < drawn:  # a drawing in a few shades, or a segmentation
        shades = np.floor(light.clip(0, rng.uniform(0.4, 2)) / rng.uniform(0.15, 0.4))
        if drawn > 0.1 and rng.random() < 0.4:
            return rng.poisson(draw(rng, 0.01, 3) + draw(rng, 3, 30) * (shades > 0))
        return shades + (rng.random() < 0.5) * rng.normal(0, 0.1, shape)
    lamp = np.exp(rng.uniform(0, 0.2) * smooth_noise(rng, shape, draw(rng, 60, 300)))
    if rng.random() < 0.2:  # a seam between tiles, or the edge of the tissue
        sides = np.tanh(smooth_noise(rng, shape, draw(rng, 100, 900), draw(rng, 100, 900)) * draw(rng, 10, 300))
        lamp = lamp * (1 + rng.uniform(0, 0.7) * sides)
    noise = rng.standard_normal(shape, np.float32)
    if rng.random() < 0.35:
        noise = ndimage.gaussian_filter(noise, (0, *rng.uniform(0.3, 1.1) * rng.uniform(0.7, 1.2, 2)))
        noise /= noise.std()
    if rng.random() < 0.18:  # Golgi or DAB
        absorbance = draw(rng, 0.2, 2.5)
        return -(lamp**0.3) * np.exp(-absorbance * light) + noise * (1 - np.exp(-absorbance)) / max(snr, 3)

    background = draw(rng, 0.03, 400)
    signal = snr * np.sqrt(background) + snr**2 / 2 * (background < 5)
    photons = (background * lamp + signal * light).astype(np.float32)
    if background < 8 and rng.random() < 0.7:
        pixels = rng.poisson(photons) * np.exp(rng.uniform(0, 0.6) * noise) + rng.choice([0, 0.1, 0.3]) * noise[:, ::-1]
    else:
        pixels = photons + noise * np.sqrt(photons if rng.random() < 0.7 else background)
    if rng.random() < 0.55:
        pixels = np.minimum(pixels, background + signal * draw(rng, 0.25, 3) + 3 * np.sqrt(background))
    if rng.random() < 0.3:  # the background was subtracted
        pixels = np.maximum(
            pixels - background - np.sqrt(background) * rng.uniform(-0.5, min(0.3 * snr, rng.choice([2, 8]))), 0
        )
    if rng.random() < 0.2:
        step = np.sqrt(background) * draw(rng, 0.3, max(min(snr / 5, 4), 0.5))
        pixels = np.round(pixels / step) * step
    return pixels


def processed(rng: np.random.Generator, pixels: np.ndarray, targets: Targets) -> np.ndarray:
    """The image as it may have been edited. What is blacked out is taken from the targets too."""
    pixels = (pixels - pixels.min() * rng.uniform(0.7, 1) * (pixels.min() > 0)).astype(np.float32)
    pixels -= min(pixels.min(), 0)
    if rng.random() < 0.15:
        pixels **= draw(rng, 0.5, 1.4)
    if rng.random() < 0.25:
        pixels = ndimage.gaussian_filter(pixels, (0, *[draw(rng, 0.35, 1.2)] * 2))
    elif rng.random() < 0.07:  # enlarged from fewer pixels
        size, method = pixels.shape[:0:-1], Image.Resampling(rng.choice([0, 2]))
        small = tuple((np.array(size) / rng.uniform(1.3, 3)).astype(int).tolist())
        pixels = np.stack(
            [Image.fromarray(plane).resize(small, Image.Resampling.BOX).resize(size, method) for plane in pixels]
        )
    top, rows = float(pixels.max()), pixels.shape[1]
    if rng.random() < 0.15:
        pixels[rng.random(pixels.shape, np.float32) < draw(rng, 2e-5, 3e-3)] = top * draw(rng, 0.5, 30)
    if rng.random() < 0.2:
        sketch = Image.new("1", pixels.shape[:0:-1])
        if rng.random() < 0.5:
            corner = rng.uniform(-0.3, 0.9, 2) * rows
            ImageDraw.Draw(sketch).rectangle([*corner, *corner + rng.uniform(0.1, 0.8, 2) * rows], fill=1)
            blank = np.asarray(sketch)
        else:
            angles = np.sort(rng.uniform(0, 2 * np.pi, 12))
            outline = rows * (0.5 + rng.uniform(0.3, 0.8, 12) * np.array([np.cos(angles), np.sin(angles)]))
            ImageDraw.Draw(sketch).polygon(outline.T.ravel().tolist(), fill=1)
            blank = ~np.asarray(sketch)
        # Black is bright in a negated brightfield image.
        _cover(pixels, targets, blank, rng.choice([0, -draw(rng, 0.01, 1) * top, top], p=[0.5, 0.3, 0.2]))
    if rng.random() < 0.12:
        sketch = Image.new("1", pixels.shape[:0:-1])
        x, y = rng.uniform(0, 0.8, 2) * rows
        ImageDraw.Draw(sketch).rectangle([x, y, x + draw(rng, 15, 200), y + draw(rng, 1, 9)], fill=1)
        text = f"{rng.choice([5, 10, 20, 25, 50, 100, 200])} " + rng.choice(["um", "microns", "GFP", "DAPI", "min"])
        ImageDraw.Draw(sketch).text((x, y + 10), text, fill=1, font_size=round(draw(rng, 8, 30)))
        _cover(pixels, targets, np.asarray(sketch).T if rng.random() < 0.2 else np.asarray(sketch), top)
    return pixels


def _cover(pixels: np.ndarray, targets: Targets, area: np.ndarray, level: float) -> None:
    pixels[:, area] = level
    targets.line[:, area] = 0
    targets.coarse[:, :, area[::2, ::2]] = np.array([0, 0, 0, np.nan, 0, 0, np.nan, np.nan])[:, None, None]
