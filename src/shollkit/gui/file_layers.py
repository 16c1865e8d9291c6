"""Image and tracing files as napari's layer data, in µm."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shollkit.errors import naming
from shollkit.gui import shapes
from shollkit.gui.document import DOCUMENT, Document
from shollkit.gui.image_layers import MICRONS, PIXELS, SOURCE, Placement, image_look
from shollkit.io.formats import kind_of, stem_of
from shollkit.io.images import read_image
from shollkit.io.pixels.choosing import choose
from shollkit.io.pixels.contents import image_contents
from shollkit.io.reconstructions import read
from shollkit.settings.reading import Reading
from shollkit.study.review import ReviewedCell
from shollkit.study.source import Source

LayerData = tuple[Any, dict[str, Any], str]
_CHANNEL_COLORS = ("green", "magenta", "cyan", "gray")


def layers_of(path: Path, reading: Reading) -> list[LayerData]:
    """A tracing's layer, or a layer for each channel of an image. A time-lapse is whole unless a time point is set."""
    if kind_of(path) != "image":
        return [_tracing_layer(Document([ReviewedCell(arbor) for arbor in read(path, reading)], stem_of(path)))]
    with naming(path):
        found = image_contents(path, reading.axes)
        series = found[choose("series", reading.series, len(found), [series.name for series in found])]
    frames = 1 if reading.time else series.time_points
    if reading.channel or len(series.channels) < 2:
        return [image_layer(path, reading, stem_of(path), frames)]
    layers = []
    for number, channel in enumerate(series.channels, 1):
        name = f"{stem_of(path)} {channel or f'channel {number}'}"
        layers.append(image_layer(path, replace(reading, channel=str(number)), name, frames))
        layers[-1][1].update(colormap=_CHANNEL_COLORS[(number - 1) % len(_CHANNEL_COLORS)], blending="additive")
    return layers


def image_layer(path: Path, reading: Reading, name: str, frames: int = 1) -> LayerData:
    image = read_image(path, replace(reading, time=1) if frames > 1 else reading)
    pixels, look = np.asarray(image.pixels), image_look(image)
    if frames > 1:
        pixels = _movie(path, reading, pixels, frames)
        look["axis_labels"] = ("time", *"zyx"[-len(image.shape) :])
        if "scale" in look:
            look["scale"], look["units"] = (1.0, *look["scale"]), ("pixel", *look["units"])
    look["metadata"] |= {SOURCE: Source(path, path.name, reading), PIXELS: pixels}
    return pixels, {"name": name, "rgb": image.rgb, **look}, "image"


def _movie(path: Path, reading: Reading, first: np.ndarray, frames: int) -> Any:
    """Each frame is read when it is looked at."""
    from dask import array, delayed

    def frame(time: int) -> np.ndarray:
        return read_image(path, replace(reading, time=time)).pixels

    return array.stack(
        [array.from_delayed(delayed(frame)(time + 1), first.shape, first.dtype) for time in range(frames)]
    )


def _tracing_layer(document: Document) -> LayerData:
    ndim = 3 if document.now.has_depth else 2
    whole = shapes.cells_to_draw(document, document.arbors[0].center)
    segments = shapes.document_segments(document, whole)
    look = {
        "name": f"{document.name} tracing",
        "vector_style": "line",
        "edge_color": shapes.document_colors(document, whole) if len(segments) else "white",
        "units": (MICRONS,) * ndim,
        "metadata": {DOCUMENT: document},
    }
    return shapes.as_vectors(segments, Placement(), ndim), look, "vectors"
