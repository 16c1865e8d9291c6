"""What a run knows beside its statistics: its settings, its inputs, what went wrong, and the cells to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shollkit.arbor import Arbor

# The gallery draws at most this many cells, so that a large study's report stays small.
GALLERY_LIMIT = 300


@dataclass(frozen=True)
class Backdrop:
    """A small projection of an image, to draw tracings over."""

    jpeg: bytes
    size: tuple[float, float]  # width and height in µm
    corner: tuple[float, float]  # x and y of the top left corner in µm, half a pixel before the origin


@dataclass(frozen=True)
class GalleryCell:
    """A tracing to show. Its quality and flags are the arbor's own."""

    arbor: Arbor
    file: str
    group: str = ""
    animal: str = ""
    backdrop: Backdrop | None = None
    center: np.ndarray | tuple[float, ...] | None = None  # of the rings, if not the arbor's own
    excluded: str = ""  # the reason, for a cell that is left out of the statistics
    link: str = ""  # the path of its file from the results folder, with forward slashes
    label: str = ""  # its `cell` in the results, if that is not the arbor's name


@dataclass(frozen=True)
class RunRecord:
    """Everything here but the gallery goes into run.json."""

    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # section -> setting -> value
    inputs: Mapping[str, str] = field(default_factory=dict)  # file -> SHA-256
    notes: Sequence[str] = ()  # sentences on how the inputs were understood
    failures: Mapping[str, str] = field(default_factory=dict)  # file -> why it could not be used
    exclusions: Mapping[str, str] = field(default_factory=dict)  # file or cell -> why it was left out
    gallery: Sequence[GalleryCell] = ()
    title: str = ""  # the name of the study's folder, or of the table
    command: str = ""  # the command line that repeats the run
    traced_files: int = 0  # how many images were traced automatically


def gallery_choice(groups: Sequence[str], doubtful: Sequence[bool], quality: Sequence[float] = ()) -> list[int]:
    """Which cells to show: all, or else up to half of the worst, and the rest spread evenly through each group.

    The worst are those of the lowest `quality`, which is NaN for a cell that has none, or else the doubtful ones.
    """
    order = np.argsort(np.asarray(groups, str), kind="stable")
    scores = np.asarray(quality, float) if len(quality) else np.full(len(order), np.nan)
    flagged = order[np.asarray(doubtful, bool)[order] & np.isnan(scores[order])]
    lowest = np.argsort(scores, kind="stable")[: np.isfinite(scores).sum()]
    chosen = _spread(flagged, GALLERY_LIMIT // (4 if len(lowest) else 2))
    chosen = np.append(chosen, lowest[: GALLERY_LIMIT // 2 - len(chosen)])
    others = _spread(order[~np.isin(order, chosen)], GALLERY_LIMIT - len(chosen))
    return sorted([*chosen.tolist(), *others.tolist()])


def _spread(cells: np.ndarray, most: int) -> np.ndarray:
    return cells if len(cells) <= most else cells[np.linspace(0, len(cells) - 1, most).round().astype(int)]
