"""Images and tracings as napari's layer data, in µm: the reader, the SWC writer and the samples."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import napari
import numpy as np

from shollkit.errors import InputError, naming
from shollkit.gui import shapes
from shollkit.gui.document import DOCUMENT, Document
from shollkit.gui.image_layers import MICRONS, Placement, image_look
from shollkit.io.files import reporting_damage
from shollkit.io.formats import kind_of, stem_of
from shollkit.io.images import read_image, reader_of
from shollkit.io.pixels.choosing import choose, with_known_axes
from shollkit.io.reconstructions import read
from shollkit.io.swc import write_swc
from shollkit.settings.reading import Reading
from shollkit.study.review import ReviewedCell
from shollkit.study.sample import sample_folder

LayerData = tuple[Any, dict[str, Any], str]
_CHANNEL_COLORS = ("green", "magenta", "cyan", "gray")


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's reader hook. It declines what it cannot open, and files that are to be stacked."""
    return _read if isinstance(path, str) and kind_of(path) in ("image", "reconstruction") else None


def write_tracing(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """napari's writer hook: a tracing layer's cells as one SWC file, in µm."""
    document = attributes.get("metadata", {}).get(DOCUMENT)
    if document is None or not document.cells:
        raise InputError("this layer holds no tracing; select the tracing layer, and save again")
    target = path if path.lower().endswith(".swc") else f"{path}.swc"
    write_swc(document.arbors, target)
    return [target]


def sample_cell() -> list[LayerData]:
    return _sample(dimensions=2)


def sample_stack() -> list[LayerData]:
    return _sample(dimensions=3)


def layers_of(path: Path, reading: Reading) -> list[LayerData]:
    """A tracing's layer, or a layer for each channel of an image."""
    if kind_of(path) != "image":
        return [tracing_layer(Document([ReviewedCell(arbor) for arbor in read(path, reading)], stem_of(path)))]
    channels = [] if reading.channel else _channel_names(path, reading)
    if len(channels) < 2:
        return [_image_layer(path, reading, stem_of(path))]
    layers = []
    for index, channel in enumerate(channels):
        layers.append(_image_layer(path, replace(reading, channel=str(index + 1)), f"{stem_of(path)} {channel}"))
        layers[-1][1].update(colormap=_CHANNEL_COLORS[index % len(_CHANNEL_COLORS)], blending="additive")
    return layers


def tracing_layer(document: Document) -> LayerData:
    ndim = 3 if shapes.has_depth(document) else 2
    segments = shapes.document_segments(document)
    look = {
        "name": f"{document.name} tracing",
        "vector_style": "line",
        "edge_color": shapes.document_colors(document) if len(segments) else "white",
        "units": (MICRONS,) * ndim,
        "metadata": {DOCUMENT: document},
    }
    return shapes.as_vectors(segments, Placement(), ndim), look, "vectors"


def unused_path(parent: Path, name: str) -> Path:
    """`name` inside `parent`, with a number after it if that is taken."""
    return next(path for n in count(1) if not (path := parent / (f"{name} {n}" if n > 1 else name)).exists())


def _read(path: str) -> list[LayerData]:
    _watch_viewer()
    if kind_of(path) != "image":
        return layers_of(Path(path), Reading())
    # A reader cannot ask, so it shows the first of several series or time points, and says so in the layer's name.
    with naming(path), reporting_damage("an image"), reader_of(Path(path)).opened(Path(path)) as found:
        counts = {"series": len(found), "time point": dict(zip(found[0].axes, found[0].shape, strict=True)).get("T", 1)}
    layers = layers_of(Path(path), Reading(series="1", time=1))
    for _, look, _ in layers:
        look["name"] += "".join(f" ({what} 1 of {total})" for what, total in counts.items() if total > 1)
    return layers


def _sample(dimensions: int) -> list[LayerData]:
    _watch_viewer()
    # The stacks are the largest files.
    images = sorted(sample_folder().rglob("*.tif"), key=lambda path: path.stat().st_size)
    path = images[-1 if dimensions == 3 else len(images) // 2]
    return [_image_layer(path, Reading(), "synthetic stack" if dimensions == 3 else "synthetic neuron")]


def _watch_viewer() -> None:
    """Keep tracings in register with their images, even while no dock is open."""
    from shollkit.gui.session import Session

    if (viewer := napari.current_viewer()) is not None:
        Session.of(viewer)


def _channel_names(path: Path, reading: Reading) -> list[str]:
    with naming(path), reporting_damage("an image"), reader_of(path).opened(path) as found:
        series = found[choose("series", reading.series, len(found), [series.name for series in found])]
        series, _ = with_known_axes(series, reading)
    total = dict(zip(series.axes, series.shape, strict=True)).get("C", 1)
    names = series.channels if len(series.channels) == total else [""] * total
    return [name or f"channel {index + 1}" for index, name in enumerate(names)]


def _image_layer(path: Path, reading: Reading, name: str) -> LayerData:
    image = read_image(path, reading)
    return np.asarray(image.pixels), {"name": name, "rgb": image.rgb, **image_look(image)}, "image"
