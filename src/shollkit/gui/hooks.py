"""What napari.yaml adds to napari's File menu: the reader, the SWC writer and the samples."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari

from shollkit.errors import InputError
from shollkit.gui.document import DOCUMENT
from shollkit.gui.file_layers import LayerData, image_layer, layers_of
from shollkit.io.formats import kind_of
from shollkit.io.pixels.contents import image_contents
from shollkit.settings.reading import Reading
from shollkit.study.sample import sample_folder


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """It declines what it cannot open, and files that are to be stacked."""
    return _read if isinstance(path, str) and kind_of(path) in ("image", "reconstruction") else None


def write_tracing(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """A tracing layer's cells as one SWC file, in µm."""
    document = attributes.get("metadata", {}).get(DOCUMENT)
    if document is None or not document.cells:
        raise InputError("this layer holds no tracing; select the tracing layer, and save again")
    target = path if path.lower().endswith(".swc") else f"{path}.swc"
    document.write(target)
    return [target]


def sample_cell() -> list[LayerData]:
    return _sample("WT/mouse02/cell2.tif", "synthetic neuron")


def sample_stack() -> list[LayerData]:
    return _sample("WT/mouse01/cell1.tif", "synthetic stack")


def _read(path: str) -> list[LayerData]:
    _watch_viewer()
    if kind_of(path) != "image":
        return layers_of(Path(path), Reading())
    # A reader cannot ask, so it shows the first of several series, and says so in the layer's name.
    layers, total = layers_of(Path(path), Reading(series="1")), len(image_contents(Path(path)))
    for _, look, _ in layers:
        look["name"] += f" (series 1 of {total})" * (total > 1)
    return layers


def _sample(file: str, name: str) -> list[LayerData]:
    _watch_viewer()
    return [image_layer(sample_folder() / file, Reading(), name)]


def _watch_viewer() -> None:
    """Keep tracings in register with their images, even while no dock is open."""
    from shollkit.gui.session import Session  # napari asks every reader about every file, and this is slow to import

    if (viewer := napari.current_viewer()) is not None:
        Session.of(viewer)
