"""All the work on one file of a study: read or trace it, apply its review, and measure its cells.

Tracings and measures are cached apart, so that a new step or a new measure traces nothing again.
"""

from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shollkit.image import Image
from shollkit.io.formats import source_files
from shollkit.io.reconstructions import parse_swc
from shollkit.io.study_files import REVIEW_FOLDER
from shollkit.io.swc import swc_text
from shollkit.io.written import digest_of
from shollkit.measure.cell import CellMeasures
from shollkit.measure.landmarks import Landmarks
from shollkit.report.record import Backdrop
from shollkit.settings.study import Settings
from shollkit.study.cache import Cache
from shollkit.study.cell_scores import ScoredCell, Scorer, measures_of
from shollkit.study.mark_files import load_marks
from shollkit.study.marks import REGION, Marks
from shollkit.study.review import Review, ReviewedCell, load_review, save_review
from shollkit.study.review_files import ReviewFiles
from shollkit.study.source import ALL_DENDRITES, Source, require_inside


@dataclass(frozen=True)
class FileTask:
    """What a worker needs to know about one file."""

    source: Source
    settings: Settings
    reviews: ReviewFiles
    cache: Cache
    confined_to: Path | None = None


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
        tracing = self._tracings_key if self.source.is_image else None
        key = self._key("measures", reviews, tracing, settings.rings, measures_of(settings), settings.masks)
        entry = self.cache.get(key, self._measure)
        keys = (key, self._tracings_key, self._image_key) if self.source.is_image else (key,)
        cells = [_from_json(cell) for cell in entry["cells"]]
        if self.marks.regions:
            cells = list(map(self._in_region, cells))
        return ScoredFile(self.digest, cells, entry["notes"], self.traced_now, keys, tuple(entry["reviews"]))

    @cached_property
    def marks(self) -> Marks:
        if not self.source.is_image:
            return Marks()
        return load_marks(self.task.reviews.study_folder, self.source, self.digest, self.task.confined_to)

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
        return self._key("tracings", self.settings.tracing, replace(self.marks, regions={}))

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

    def _trace(self) -> list[dict[str, Any]]:
        self.traced_now = True
        arbors = self.source.cells(self.settings.tracing, self._image, self.marks)
        return [{"name": arbor.name, "swc": swc_text(arbor), "notes": arbor.notes} for arbor in arbors]

    def _measure(self) -> dict[str, Any]:
        scorer = Scorer(
            self.cells, self.settings, self.source.center, (lambda: self._image) if self.source.is_image else None
        )
        cells = list(map(scorer.score, self.cells))
        notes = [note for cell in self.cells for note in cell.arbor.notes]
        if self.source.is_image:
            notes += self._image_facts["notes"]
            if self.settings.rings.neurites and not all(cell.edited for cell in self.cells):
                notes.append(ALL_DENDRITES)
        reviews = [path.name for path in self.review.applied] if self.review else []
        return {"cells": cells, "notes": list(dict.fromkeys(notes)), "reviews": reviews}

    def _in_region(self, cell: ScoredCell) -> ScoredCell:
        region = self.marks.region_of(cell.landmarks.soma, self._pixel_size())
        if region or not cell.measures or REGION not in self.settings.design.columns:
            return replace(cell, region=region)
        return replace(cell, region=region, measures=None, left_out="its soma lies in no named region")


def _from_json(cell: dict[str, Any]) -> ScoredCell:
    measures = cell["measures"]
    if measures is not None:
        profile = {name: np.array(values) for name, values in measures["profile"].items()}
        measures = CellMeasures(**measures | {"profile": profile})
    frozen: dict[str, Any] = {"flags": tuple(cell["flags"]), "center": tuple(cell["center"])}
    return replace(ScoredCell(**cell | frozen), measures=measures, landmarks=Landmarks(**cell["landmarks"]))
