"""Sholl analysis, from images to a group difference tested with the animal as the unit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shollkit.errors import InputError, ShollkitError

if TYPE_CHECKING:
    from shollkit.arbor import Arbor
    from shollkit.image import Image
    from shollkit.io.counts import read_counts
    from shollkit.io.images import read_image
    from shollkit.io.reconstructions import read
    from shollkit.io.swc import write_swc
    from shollkit.measure.cell import measure_cell
    from shollkit.measure.profiles import crossings, profile
    from shollkit.mixed.fitting import fit
    from shollkit.settings.measures import Measures
    from shollkit.settings.rings import Rings
    from shollkit.stats.analysis import analyze
    from shollkit.study.run import run
    from shollkit.tracing.automatic import trace

__version__ = "0.1.0"

# Each name is imported on first use, so that the command line starts without numpy, pandas or numba.
_HOMES = {
    "Arbor": "arbor",
    "Image": "image",
    "Measures": "settings.measures",
    "Rings": "settings.rings",
    "analyze": "stats.analysis",
    "crossings": "measure.profiles",
    "fit": "mixed.fitting",
    "measure_cell": "measure.cell",
    "profile": "measure.profiles",
    "read": "io.reconstructions",
    "read_counts": "io.counts",
    "read_image": "io.images",
    "run": "study.run",
    "trace": "tracing.automatic",
    "write_swc": "io.swc",
}

__all__ = [
    "Arbor",
    "Image",
    "InputError",
    "Measures",
    "Rings",
    "ShollkitError",
    "analyze",
    "crossings",
    "fit",
    "measure_cell",
    "profile",
    "read",
    "read_counts",
    "read_image",
    "run",
    "trace",
    "write_swc",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'shollkit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"shollkit.{_HOMES[name]}"), name)
    return globals()[name]
