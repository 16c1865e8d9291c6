"""All the work on one file of a study: read or trace it, apply its review, and measure its cells.

Tracings and measures are cached apart, so that a new step or a new measure traces nothing again.
"""

from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shollkit.arbor import APICAL, AXON, BASAL, Arbor
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.io.formats import source_files
from shollkit.io.reconstructions import parse_swc
from shollkit.io.study_files import REVIEW_FOLDER
from shollkit.io.swc import swc_text
from shollkit.io.written import digest_of
from shollkit.measure.cell import CellMeasures, measure_cell
from shollkit.measure.landmarks import Landmarks, landmarks_of
from shollkit.measure.spheres import CenteredCell
from shollkit.report.record import Backdrop
from shollkit.settings.measures import Measures
from shollkit.settings.rings import Rings
from shollkit.settings.study import Settings
from shollkit.study.cache import Cache
from shollkit.study.review import Review, ReviewedCell, Verdict, load_review, rings_center, save_review
from shollkit.study.review_files import ReviewFiles
from shollkit.study.source import ALL_DENDRITES, Source, require_inside

_STRAY = "a point with no neurites; accept it in review to count it as a cell"
_COUNT_ON_TRACINGS = "set the masks' count back to tracing"


@dataclass(frozen=True)
class FileTask:
    """What a worker needs to know about one file."""

    source: Source
    settings: Settings
    reviews: ReviewFiles
    cache: Cache
    confined_to: Path | None = None


@dataclass(frozen=True)
class ScoredCell:
    name: str
    verdict: Verdict
    reason: str  # why it is excluded
    edited: bool
    quality: float | None
    flags: tuple[str, ...]
    snr: float | None
    has_axon: bool  # as counted
    is_3d: bool  # as counted: a flattened cell is not
    center: tuple[float, ...]
    measures: CellMeasures | None  # None for a cell that is excluded or left out
    landmarks: Landmarks
    left_out: str = ""  # why it is not counted, though nobody excluded it


@dataclass(frozen=True)
class ScoredFile:
    digest: str
    cells: list[ScoredCell]
    notes: list[str]
    traced_now: bool  # False when the tracing came from the cache, a review or the file itself
    cache_keys: tuple[str, ...]  # the entries that the same run would use again
    reviews: tuple[str, ...]  # the names of the review documents that were applied


def score_file(task: FileTask) -> ScoredFile:
    return FileWork(task).score()


class FileWork:
    """Each step is done when first needed, and at most once. Pass `digest` if the file has been hashed already."""

    def __init__(self, task: FileTask, digest: str | None = None) -> None:
        self.task, self.source, self.settings, self.cache = task, task.source, task.settings, task.cache
        if task.confined_to is not None:
            require_inside(task.confined_to, self.source.path, task.reviews.study_folder / REVIEW_FOLDER)
            require_inside(task.confined_to, *source_files(self.source.path))
        self.digest = digest or self.source.digest()
        self._documents = task.reviews.about(self.source, self.digest)
        require_inside(task.confined_to, *self._documents)
        self.traced_now = False

    def score(self) -> ScoredFile:
        reviews = [(path.name, digest_of(path)) for path in self._documents]
        settings = self.settings
        tracing = settings.tracing if self.source.is_image else None
        key = self._key("measures", reviews, tracing, settings.rings, self._measures, settings.masks)
        entry = self.cache.get(key, self._measure)
        keys = (key, self._tracings_key, self._image_key) if self.source.is_image else (key,)
        cells = [_from_json(cell) for cell in entry["cells"]]
        return ScoredFile(self.digest, cells, entry["notes"], self.traced_now, keys, tuple(entry["reviews"]))

    @cached_property
    def review(self) -> Review | None:
        return load_review(self.source, self._documents, self._pixel_size, self._unreviewed)

    @cached_property
    def cells(self) -> list[ReviewedCell]:
        """The file's cells as reviewed, or else as read or traced."""
        return self.review.cells if self.review else self._unreviewed()

    def save(self, cells: list[ReviewedCell]) -> None:
        """Store these as the row's review, in place of what `cells` came from."""
        replaces = self.review.absorbed if self.review else ()
        save_review(self.task.reviews.study_folder, self.source, cells, self.digest, replaces)

    def swc_texts(self) -> dict[str, str]:
        """Each of `cells` as SWC, by its name."""
        if self.source.is_image and self.review is None:
            return {cell["name"]: cell["swc"] for cell in self._traced}
        return {cell.arbor.name: swc_text(cell.arbor) for cell in self.cells}

    def backdrop(self) -> Backdrop | None:
        """A small picture of the image, to draw its tracings over."""
        if not self.source.is_image:
            return None
        picture = self._image_facts["backdrop"]
        return Backdrop(b64decode(picture["jpeg"]), tuple(picture["size"]), tuple(picture["corner"]))

    def _unreviewed(self) -> list[ReviewedCell]:
        if not self.source.is_image:
            return [ReviewedCell(arbor) for arbor in self.source.cells()]
        return [
            ReviewedCell(replace(parse_swc(cell["swc"], cell["name"])[0], notes=tuple(cell["notes"])))
            for cell in self._traced
        ]

    def _pixel_size(self) -> list[float]:
        return self._image_facts["pixel_size"]

    def _key(self, step: str, *dependencies: object) -> str:
        source = self.source
        return self.cache.key(step, self.digest, source.path.name, source.reading, source.center, *dependencies)

    @property
    def _tracings_key(self) -> str:
        return self._key("tracings", self.settings.tracing)

    @property
    def _image_key(self) -> str:
        return self._key("image")

    @cached_property
    def _traced(self) -> list[dict[str, Any]]:
        return self.cache.get(self._tracings_key, self._trace)

    @cached_property
    def _image(self) -> Image:
        return self.source.image()

    @cached_property
    def _image_facts(self) -> dict[str, Any]:
        def look() -> dict[str, Any]:
            from shollkit.report.thumbnails import backdrop

            picture = backdrop(self._image)
            return {
                "notes": self._image.notes,
                "pixel_size": self._image.spacing()[::-1],
                "backdrop": vars(picture) | {"jpeg": b64encode(picture.jpeg).decode()},
            }

        return self.cache.get(self._image_key, look)

    @property
    def _measures(self) -> Measures:
        return self.settings.measures.providing(self.settings.statistics.response)

    def _trace(self) -> list[dict[str, Any]]:
        self.traced_now = True
        arbors = self.source.cells(self.settings.tracing, self._image)
        return [{"name": arbor.name, "swc": swc_text(arbor), "notes": arbor.notes} for arbor in arbors]

    def _measure(self) -> dict[str, Any]:
        cells = [self._scored(cell) for cell in self.cells]
        notes = [note for cell in self.cells for note in cell.arbor.notes]
        if self.source.is_image:
            notes += self._image_facts["notes"]
            if self.settings.rings.neurites and not all(cell.edited for cell in self.cells):
                notes.append(ALL_DENDRITES)
        reviews = [path.name for path in self.review.applied] if self.review else []
        return {"cells": cells, "notes": list(dict.fromkeys(notes)), "reviews": reviews}

    def _scored(self, cell: ReviewedCell) -> ScoredCell:
        arbor, snr = cell.arbor, cell.arbor.found.get("snr")
        center, rings = rings_center(self.cells, self.source.center), self.settings.rings
        counted = arbor.ends_edge if cell.verdict == "excluded" else CenteredCell(arbor, rings).counted
        left_out = _STRAY if cell.is_stray else "" if counted.any() else _untraced(arbor, rings)
        is_counted = cell.verdict != "excluded" and not left_out
        depths = np.append(arbor.xyz[counted, 2], arbor.xyz[arbor.parent[counted], 2])
        has_depth = len(arbor.frame.pixels) == 3 if arbor.frame else bool(len(depths) and np.ptp(depths))
        return ScoredCell(
            name=arbor.name,
            verdict=cell.verdict,
            reason=cell.reason,
            edited=cell.edited,
            quality=arbor.quality,
            flags=arbor.flags,
            snr=None if snr is None else float(snr),
            has_axon=bool((arbor.edge_neurite[counted[arbor.edges]] == AXON).any()),
            is_3d=has_depth and not rings.project,
            center=(*(center or ()), *arbor.center[len(center or ()) :]),
            measures=self._measured(cell, center) if is_counted else None,
            landmarks=landmarks_of(arbor),
            left_out=left_out,
        )

    def _measured(self, cell: ReviewedCell, center: tuple[float, ...] | None) -> CellMeasures:
        rings, measures, is_image = self.settings.rings, self._measures, self.source.is_image
        image = self._image if is_image and "intensity" in measures.shells else None
        measured = measure_cell(cell.arbor, rings, measures, center, image)
        if (like := self.settings.masks.count) == "tracing":
            return measured
        if not is_image:
            raise InputError(f"only a mask can be counted on its pixels; {_COUNT_ON_TRACINGS}")
        if len(measured.profile) > 2 or measures.distance != "straight" or measures.scale_to_reach:
            raise InputError(f"counting on pixels gives plain intersections only; {_COUNT_ON_TRACINGS}")
        from shollkit.measure.mask_pixels import cell_mask_profile

        radii, counts = cell_mask_profile(self._image, [other.arbor for other in self.cells], center, rings, like)
        return replace(measured, profile={"radius": radii, "intersections": counts})


def _untraced(arbor: Arbor, rings: Rings) -> str:
    """Why a cell with nothing to count is no zero. It may truly lack an apical dendrite, or any neurite at all."""
    types = set(rings.neurite_types())
    if not len(arbor.edges) or not (types == {AXON} or types >= {BASAL, APICAL}):
        return ""
    return "its axon is not traced" if types == {AXON} else "all of it is marked as axon, and axons are left out"


def _from_json(cell: dict[str, Any]) -> ScoredCell:
    measures = cell["measures"]
    if measures is not None:
        profile = {name: np.array(values) for name, values in measures["profile"].items()}
        measures = CellMeasures(**measures | {"profile": profile})
    frozen: dict[str, Any] = {"flags": tuple(cell["flags"]), "center": tuple(cell["center"])}
    return replace(ScoredCell(**cell | frozen), measures=measures, landmarks=Landmarks(**cell["landmarks"]))
