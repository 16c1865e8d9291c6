"""shollkit gui"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from shollkit.errors import InputError, ShollkitError, require_extra


def gui(
    study: Annotated[
        Path | None, typer.Argument(help="A study's folder, study.toml or zip; or an image, tracing or table.")
    ] = None,
) -> None:
    """Open napari with shollkit's docks.

    Image takes one image to its profiles. Study, Trace, Rings, Review and Results take a folder of images or
    tracings to a figure and a p value. They give the same numbers as `shollkit run`.

    \b
    Examples:
      shollkit gui
      shollkit gui neuron.tif
      shollkit gui my-study
    """
    require_extra("gui", "napari", "qtpy")
    if study is not None and not study.exists():
        raise InputError(f"{study}: there is no such folder or file")
    # Qt would abort the process.
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & {
        key for key, value in os.environ.items() if value
    }:
        raise ShollkitError("there is no display to open a window on; use a desktop or `ssh -X`, or use `shollkit run`")
    from shollkit.gui.launch import launch

    launch(study)
