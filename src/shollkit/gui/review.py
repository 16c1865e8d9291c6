"""Going through a study's cells on the canvas. The next file is read while this one is being looked at."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from napari import layers
from psygnal import Signal

from shollkit.errors import InputError
from shollkit.gui.document import Document
from shollkit.gui.image_layers import MICRONS, image_look
from shollkit.gui.jobs import Job, Jobs
from shollkit.gui.stage import Stage
from shollkit.image import Image
from shollkit.study.file_work import FileWork
from shollkit.study.review import ReviewedCell, Verdict
from shollkit.study.review_queue import Entry, ReviewQueue
from shollkit.study.scoring import file_task
from shollkit.study.study import Study
from shollkit.tracing.edits import new_cell
from shollkit.tracing.grid import planes_of, voxel_of
from shollkit.wording import described

# A file that takes longer than this to read is waited for with a progress bar.
_QUICK_SECONDS = 0.1


@dataclass(frozen=True)
class OpenFile:
    document: Document
    image: Image | None
    look: dict[str, Any]


class Review:
    changed = Signal()
    saved = Signal()

    def __init__(self, stage: Stage, jobs: Jobs) -> None:
        self.stage, self.viewer, self.jobs = stage, stage.viewer, jobs
        self.queue: ReviewQueue | None = None
        self.position = 0
        self.blind = True
        self.file: OpenFile | None = None  # None while it is being read, or if it cannot be
        self.problem = ""
        self._reader = ThreadPoolExecutor(1, "shollkit: reading")
        self._files: dict[int, Future[OpenFile]] = {}
        self._visited: list[Entry] = []
        self._set_aside: list[layers.Layer] = []
        self._image_layer: layers.Image | None = None
        self._tracing_layer: layers.Layer | None = None
        stage.changed.connect(self._follow_edits)

    @property
    def is_blind(self) -> bool:
        return self.blind and self.queue is not None

    @property
    def entry(self) -> Entry | None:
        return self.queue.entries[self.position] if self.queue else None

    def start(self, queue: ReviewQueue, position: int = 0, *, blind: bool | None = None) -> None:
        """The user's own layers, whose names may give a cell away, are put aside until the review stops."""
        if not queue.entries:
            raise InputError("the study has no cell to review")
        if self.queue is None:
            self._set_aside = [layer for layer in self.viewer.layers if layer not in self.stage.helpers]
            self.stage.remove(*self.viewer.layers)
            self.stage.show(None, Document(), None)
            self.viewer.status = "Ready"  # it names the last layer under the mouse
        self.queue, self._files, self._visited = queue, {}, []
        self.blind = self.blind if blind is None else blind
        self.show(position)

    def stop(self) -> None:
        if self.queue is None:
            return
        self.queue, self.file, self._files, self.blind = None, None, {}, True
        self.jobs.abandon("cell")
        self._clear_canvas()
        while self._set_aside:
            self.viewer.add_layer(self._set_aside.pop(0))
        self.changed.emit()

    def set_blind(self, blind: bool) -> None:
        self.blind = blind
        self.changed.emit()

    def blinded(self, message: str) -> str:
        return self.queue.blinded(message, self.entry.row) if self.blind and self.queue and self.entry else message

    def show(self, position: int) -> None:
        if self.queue is None or "verdicts" in self.jobs.running:
            return
        self.position, self.file, self.problem = position, None, ""
        entry, following = self.queue.entries[position], self.queue.next_unreviewed(position)
        wanted = [entry] if following is None else [entry, self.queue.entries[following]]
        # The file before this one stays open too, so that its edits can still be undone after going back.
        kept = {other.row for other in (*wanted, *self._visited[-1:])}
        for row in self._files.keys() - kept:
            self._files.pop(row).cancel()
        for other in wanted:
            if other.row not in self._files:
                self._files[other.row] = self._reader.submit(self._open, self.queue.study, other)

        reading = self._files[entry.row]
        self.jobs.abandon("cell")
        if _is_ready(reading, _QUICK_SECONDS):
            self._arrived(reading)
        else:
            self.jobs.start("cell", "Opening the cell", partial(_wait, reading), lambda _: self._arrived(reading))
            self.changed.emit()

    def judge(self, verdict: Verdict, reason: str = "") -> None:
        """Save the verdict on the cell that is on the canvas, and go on to the next that has none."""
        if self.queue is None or self.file is None:
            return
        document = self.file.document
        if self.stage.document is not document:  # its layer was deleted, and nobody can judge what they do not see
            self.show(self.position)
            return
        if document.cell is not None:
            document.judge(verdict, reason)
        elif verdict == "excluded":
            document.change([ReviewedCell(new_cell((0, 0, 0), document.name), verdict, reason, edited=True)])
        else:
            raise InputError("nothing is traced in this image; trace it under Edit, or exclude it")
        self.go_to(self.queue.next_unreviewed(self.position))

    def judge_many(self, entries: list[Entry], verdict: Verdict, reason: str = "") -> None:
        """The open files are let go meanwhile, or their next edit would store the old verdicts again."""
        if (queue := self.queue) is None:
            return

        def resume() -> None:
            if "verdicts" not in self.jobs.running:  # done, failed or cancelled
                self.jobs.busy_changed.disconnect(resume)
                self._files = {}
                self.saved.emit()
                self.show(self.position)

        self.jobs.start(
            "verdicts", "Saving", lambda job: queue.judge(entries, verdict, reason, job.progress), lambda _: None
        )
        self.jobs.abandon("cell")
        self.file = None
        self.stage.show(self._image_layer, Document(), self._tracing_layer)
        self.jobs.busy_changed.connect(resume)
        self.changed.emit()

    def skip(self) -> None:
        if self.queue is not None:
            self.go_to((self.position + 1) % len(self.queue.entries))

    def back(self) -> None:
        if self.queue is not None:
            last = self._visited.pop() if self._visited else None
            self.show(self.queue.entries.index(last) if last in self.queue.entries else max(self.position - 1, 0))

    def go_to(self, position: int | None) -> None:
        if position is not None and self.entry:
            self._visited.append(self.entry)
            self.show(position)

    def _open(self, study: Study, entry: Entry) -> OpenFile:
        source = study.sources[entry.row]
        work = FileWork(file_task(study, source, study.results_folder))
        image = source.image() if source.is_image else source.image_beside()
        look = {} if image is None else image_look(image) | {"scale": voxel_of(image)}
        has_no_cell = entry.name is None and source.is_image and work.review is None

        def save(cells: list[ReviewedCell]) -> None:
            work.save(cells)
            self.saved.emit()

        cells, is_automatic = [] if has_no_cell else work.cells, source.is_image and work.review is None
        document = Document(cells, source.stem, save, source.center, is_automatic=is_automatic)
        document.marks = work.marks
        return OpenFile(document, image, look)

    def _arrived(self, reading: Future[OpenFile]) -> None:
        if (error := reading.exception()) is not None:
            self.problem = described(error)
            self._clear_canvas()
            self.changed.emit()
            return
        file = reading.result()
        document, names = file.document, [arbor.name for arbor in file.document.arbors]
        document.current = names.index(self.entry.name) if self.entry and self.entry.name in names else 0
        with self.stage.rearranging():
            self._show_image(file)
        self.file, self.stage.all_planes = file, True
        self.stage.show(self._image_layer, document, self._tracing_layer)
        if document.cell is not None and len(document.cell.arbor) > 1:
            self.stage.look_at(document.cell.arbor.xyz)
        else:
            self.viewer.reset_view()

    def _show_image(self, file: OpenFile) -> None:
        """Every image is shown as a stack, in the one layer, which is far quicker than a new layer for each."""
        image, layer = file.image, self._image_layer
        if layer is not None and (image is None or layer.rgb != image.rgb or layer not in self.viewer.layers):
            self.stage.remove(layer)
            layer = self._image_layer = None
        if image is None:
            return
        pixels = planes_of(image)
        look: dict[str, Any] = file.look | {"units": (MICRONS,) * 3}
        if layer is None:
            self._image_layer = self.viewer.add_image(pixels, name="image", rgb=image.rgb, **look)
            return
        if len(pixels) > 1:
            layer.visible = False  # so that the stack is projected once, and not after each of these steps
        layer.data, layer.metadata = pixels, look["metadata"]
        layer.scale, layer.projection_mode, layer.rendering = look["scale"], look["projection_mode"], look["rendering"]
        low, high = look["contrast_limits"]
        layer.contrast_limits_range = (min(low, 0), high + 3 * (high - low))
        layer.contrast_limits = (low, high)
        if not layer.visible:
            layer.visible = True

    def _clear_canvas(self) -> None:
        self.stage.remove(self._tracing_layer, self._image_layer, *self.stage.helpers)
        self._image_layer = self._tracing_layer = None
        self.stage.show(None, Document(), None)

    def _follow_edits(self) -> None:
        if self.queue is not None and self.file is not None and self.stage.document is self.file.document:
            self._tracing_layer = self.stage.tracing.layer
            document, entry = self.file.document, self.queue.entries[self.position]
            # Updating looks through the whole queue, which a cell that is merely shown does not call for.
            if document.past or document.future or (document.cell and document.cell.arbor.name) != entry.name:
                self.position = self.queue.update(self.position, document.cells, document.current)
            self.changed.emit()


def _is_ready(reading: Future[Any], seconds: float) -> bool:
    return bool(wait([reading], seconds).done)


def _wait(reading: Future[Any], job: Job) -> None:
    while not _is_ready(reading, 0.1):
        job.progress(0, 0)
