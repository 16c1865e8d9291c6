"""Automatic tracing of the image on the canvas, in another process, which is the only way to stop it at any moment."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Labels

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.gui import shapes
from shollkit.gui.jobs import Job
from shollkit.gui.mark_layers import marks_on
from shollkit.gui.questions import ask
from shollkit.image import Image
from shollkit.settings.tracing import Tracing
from shollkit.study.marks import Marks, trace_marked
from shollkit.study.review import ReviewedCell, with_missing_cells
from shollkit.study.worker import Worker

if TYPE_CHECKING:
    from shollkit.gui.session import Session

# A preview traces at most this many pixels, so that it comes within a second.
_PREVIEW_PIXELS, _PREVIEW_VOXELS = 512**2, 1_500_000


class Tracer:
    def __init__(self, session: "Session") -> None:
        self.session, self.stage = session, session.stage
        self._worker, self._turn = Worker(), threading.Lock()

    @property
    def settings(self) -> Tracing:
        tracing = self.session.settings.tracing
        return replace(tracing, content="labels") if isinstance(self.stage.image_layer, Labels) else tracing

    @property
    def marks(self) -> Marks:
        return self.stage.document.marks or marks_on(self.stage.image_layer, self.stage.viewer.layers)

    def get_ready(self) -> None:
        """Load the tracer while the user looks at the image."""
        self._worker.start("shollkit.study.marks", "shollkit.tracing.automatic")

    def trace_all(self) -> None:
        """Every cell of every frame. What a person has traced, edited or judged goes only if they say so."""
        images, document = self.stage.frame_images(), self.stage.document
        asked_about = {frame: frame.now for frame in document.movie}

        def take(found: list[list[Arbor]], keep: bool) -> None:
            frames = document.as_movie(len(found), self.stage.frame_index)
            # The frame on show goes last, as its change is what the docks hear of.
            for frame, arbors in sorted(
                zip(frames, found, strict=True), key=lambda pair: pair[0] is self.stage.document
            ):
                # It may also have been edited while the tracer ran.
                if frame.holds_work and (keep or frame.now is not asked_about.get(frame)):
                    if len(cells := with_missing_cells(frame.cells, arbors, frame.stem)) > len(frame.cells):
                        frame.change(cells, len(cells) - 1)
                else:
                    # In a study, the file may be a reconstruction, whose review holds only edited tracings.
                    cells = [ReviewedCell(arbor, edited=frame.save is not None) for arbor in arbors]
                    frame.change(cells, _largest(arbors), is_automatic=True)

        def begin(keep: bool) -> None:
            self.session.guarded(lambda: self._start(images, document.given_center, partial(take, keep=keep)))

        if not any(frame.holds_work for frame in document.movie):
            begin(keep=False)
            return
        answers = {"Replace it all": partial(begin, False), "Keep it, and add missing cells": partial(begin, True)}
        question = "This image has a tracing that was edited, reviewed or imported."
        ask(self.session.window, question, {**answers, "Cancel": lambda: None})

    def trace_at(self, soma: np.ndarray, done: Callable[[list[Arbor]], None]) -> None:
        image = self.stage.image()
        self._start([image], tuple(soma[: len(image.shape)]), lambda found: done(found[0]))

    def preview(self) -> None:
        """Trace the middle of the view with today's settings, and show that without keeping it."""
        image, layer, settings = self.stage.image(), self.stage.image_layer, self.settings
        assert layer is not None
        depth, size = int(np.prod(image.shape[:-2])), np.array(image.shape[-2:])
        side = np.sqrt(min(_PREVIEW_PIXELS, _PREVIEW_VOXELS / depth))
        spacing = np.array(image.spacing()[-2:])
        half = (
            np.minimum(np.array(self.stage.viewer.canvas.size) / self.stage.viewer.scene.camera.zoom / spacing, side)
            / 2
        )
        low = np.clip(self.stage.middle[1::-1] / spacing - half, 0, np.maximum(size - 2 * half, 0)).astype(int)
        part = (slice(None),) * (len(image.shape) - 2) + tuple(map(slice, low, np.ceil(low + 2 * half).astype(int)))

        def work(job: Job) -> list[Arbor]:
            crop = Image(np.array(image.pixels[part]), image.pixel_size, rgb=image.rgb)
            with suppress(InputError):  # no cell is in view
                return self._call(job, crop, Marks(), None, settings)
            return []

        def show(found: list[Arbor]) -> None:
            segments = np.concatenate([np.empty((0, 2, 3)), *map(shapes.cell_segments, found)])
            if self.stage.image_layer is layer:
                self.stage.draw(self.stage.preview, segments + np.append((low * spacing)[::-1], 0), shapes.PICKED)

        self.session.jobs.abandon("preview")
        self.session.jobs.start("preview", "Trying the settings", work, show)

    def _start(
        self, images: list[Image], center: tuple[float, ...] | None, done: Callable[[list[list[Arbor]]], None]
    ) -> None:
        layer, document, marks, settings = self.stage.image_layer, self.stage.document, self.marks, self.settings

        def work(job: Job) -> list[list[Arbor]]:
            job.interrupt, found, errors = self._stop, list[list[Arbor]](), []
            for image in images:
                job.progress(*(len(found), len(images)) if len(images) > 1 else (0, 0))
                try:
                    loaded = replace(image, pixels=np.asarray(image.pixels), name=document.stem)
                    found.append(self._call(job, loaded, marks, center, settings))
                except InputError as error:  # a frame may well be empty
                    found.append([])
                    errors.append(error)
            if len(errors) == len(images):
                raise errors[0]
            return found

        def finish(found: list[list[Arbor]]) -> None:
            is_elsewhere = self.stage.document not in document.movie
            if is_elsewhere and not document.save and self.session.review.queue is None:
                self.stage.return_to(layer, document)
            self.stage.preview.hide()
            done(found)

        self.session.jobs.abandon("preview")
        self.session.jobs.start("trace", "Tracing", work, finish)

    def _call(
        self, job: Job, image: Image, marks: Marks, center: tuple[float, ...] | None, settings: Tracing
    ) -> list[Arbor]:
        with self._turn:
            worker = self._worker
            job.progress(*job.steps)  # it may have been cancelled while it waited
            return worker.call(
                trace_marked, image, marks, center, settings, time_limit=self.session.settings.batch.time_limit
            )

    def _stop(self) -> None:
        stopped, self._worker = self._worker, Worker()
        stopped.close()


def _largest(arbors: list[Arbor]) -> int:
    return int(np.argmax([arbor.edge_lengths.sum() for arbor in arbors] or [0]))
