"""Automatic tracing of the image on the canvas, in another process, which is the only way to stop it at any moment."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Labels

from shollkit.arbor import Arbor
from shollkit.gui.jobs import Job
from shollkit.gui.questions import ask
from shollkit.settings.tracing import Tracing
from shollkit.study.review import ReviewedCell, with_missing_cells
from shollkit.study.worker import Worker
from shollkit.tracing.automatic import trace

if TYPE_CHECKING:
    from shollkit.gui.session import Session


class Tracer:
    def __init__(self, session: "Session") -> None:
        self.session, self.stage = session, session.stage
        self._worker = Worker()

    @property
    def settings(self) -> Tracing:
        tracing = self.session.settings.tracing
        return replace(tracing, content="labels") if isinstance(self.stage.image_layer, Labels) else tracing

    def trace_all(self) -> None:
        """What a person has traced, edited or judged goes only if they say so."""
        document = self.stage.document
        self.stage.image()  # refuse before asking

        def add(found: list[Arbor]) -> None:
            if len(cells := with_missing_cells(document.cells, found, document.name)) > len(document.cells):
                document.change(cells, len(cells) - 1)

        def start_afresh(found: list[Arbor]) -> None:
            if document.now is not asked_about and document.holds_work:  # it was edited while the tracer ran
                add(found)
            else:
                # In a study, the file may be a reconstruction, whose review holds only edited tracings.
                cells = [ReviewedCell(arbor, edited=document.save is not None) for arbor in found]
                document.change(cells, is_automatic=True)

        asked_about = document.now
        begin = partial(self._start, document.given_center)
        if not document.holds_work:
            begin(start_afresh)
            return
        answers = {"Replace it all": start_afresh, "Keep it, and add missing cells": add}
        actions = {label: partial(self.session.guarded, partial(begin, done)) for label, done in answers.items()}
        question = "This image has a tracing that was edited, reviewed or imported."
        ask(self.session.window, question, {**actions, "Cancel": lambda: None})

    def trace_at(self, soma: np.ndarray, done: Callable[[list[Arbor]], None]) -> None:
        self._start(tuple(soma[: len(self.stage.image().shape)]), done)

    def _start(self, center: tuple[float, ...] | None, done: Callable[[list[Arbor]], None]) -> None:
        layer, document = self.stage.image_layer, self.stage.document
        image, call = (
            replace(self.stage.image(), name=document.name),
            partial(trace, center=center, settings=self.settings),
        )

        def work(job: Job) -> list[Arbor]:
            worker, job.interrupt = self._worker, self._stop
            loaded = replace(image, pixels=np.asarray(image.pixels))
            job.progress(0, 0)
            return worker.call(call, loaded, time_limit=self.session.settings.batch.time_limit)

        def finish(found: list[Arbor]) -> None:
            if document is not self.stage.document and not document.save and self.session.review.queue is None:
                self.stage.return_to(layer, document)
            done(found)

        self.session.jobs.start("trace", "Tracing", work, finish)

    def _stop(self) -> None:
        stopped, self._worker = self._worker, Worker()
        stopped.close()
