"""The Review dock: a queue of cells to accept, exclude or mend, blind by default."""

from napari import Viewer

from shollkit.errors import InputError
from shollkit.gui.controls import Bar, Choice, Text, column, form, quietly, row, tick, tip
from shollkit.gui.dock import Dock
from shollkit.gui.jobs import Job
from shollkit.gui.plots import ProfilePlot, theme_of
from shollkit.gui.review_window import ReviewWindow
from shollkit.io.formats import kind_of
from shollkit.measure.spheres import CenteredCell
from shollkit.study.batch import Failed
from shollkit.study.comparable import score_alike
from shollkit.study.gathering import study_cells
from shollkit.study.review_queue import REASONS, ReviewQueue

_WELCOME = (
    "Check each cell's tracing, the most doubtful first. One key accepts it, one excludes it, and one lets you mend "
    "it. Everything is saved at once, so you can stop at any time."
)
_VERDICTS = {"unreviewed": "Not reviewed yet", "accepted": "Accepted", "excluded": "Excluded"}


class ReviewDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.review = review = self.session.review
        self.blind = tick(
            "Blind: hide groups, animals and file names",
            "So that knowing a cell's group cannot sway you. The docks that name them are covered meanwhile.",
            lambda: review.set_blind(self.blind.value),
            value=review.blind,
        )
        self.begin = self.button("Start reviewing", "Trace what is not traced yet, and begin.", self.start, main=True)
        self.welcome = Text(_WELCOME)

        self.title, self.details, self.tally = Text(bold=True), Text(), Text()
        self.plot = ProfilePlot(lambda _: None)
        self.plot.setToolTip(tip("This cell's profile, on the study's rings."))
        self.done = Bar()
        self.done.setFixedHeight(8)
        self.reason = Choice("Why a cell is excluded: pick one, press its number, or type your own. It is reported.")
        self.reason.offer([(reason, reason) for reason in REASONS])
        self.reason.native.setEditable(True)
        self.reason.native.setInsertPolicy(self.reason.native.InsertPolicy.NoInsert)
        # Give the keys back to the review once a reason is chosen.
        self.reason.native.activated.connect(lambda _: self.setFocus())
        self.reason.native.lineEdit().returnPressed.connect(self.setFocus)
        for number, reason in enumerate(REASONS, 1):
            self.key(str(number), lambda reason=reason: self.reason.native.setCurrentText(reason))  # type: ignore[misc]
        self.accept = self.button("Accept", "The tracing is right.", lambda: review.judge("accepted"), "A", main=True)
        self.exclude = self.button("Exclude", "Leave the cell out, for the reason below.", self._exclude, "X")
        self.edit = self.button("Edit", "Mend the tracing in the Trace dock.", lambda: self.session.go("Trace"), "E")
        self.back = self.button("Back", "The cell before.", review.back, "B")
        self.skip = self.button("Next", "The next cell, with no verdict on this one.", review.skip, "N")
        self.peek = self.button(
            "Hide tracing", "Hide or show it, to see the image under it.", self.stage.toggle_tracing, "H"
        )
        self.stop = self.button("Stop", "End the review for now. All is saved.", review.stop)
        self.finish = self.button(
            "Finish and analyse", "End the review, and run the study.", self.session.start_run, main=True
        )

        self.all_cells = self.button("All cells…", "A gallery and a list, to judge many at once.", self._show_all)
        self.overview: ReviewWindow | None = None

        self._start_page = column(self.welcome, self.begin)
        self._cell_page = column(
            self.title,
            self.details,
            self.plot,
            row(self.accept, self.exclude, self.edit),
            form({"Reason (1–5)": self.reason}),
            row(self.back, self.skip, self.peek),
            self.done,
            self.tally,
            row(self.all_cells, self.stop, self.finish),
            stretch=self.plot,
        )
        pages = column(self._start_page, self._cell_page, stretch=self._cell_page)
        self.fill(self.blind, pages, stretch=pages)
        self.follow(self.viewer.events.theme, self._retheme)
        self.follow(review.changed, self._refresh)

    def start(self) -> None:
        study = self.session.save_study()

        def work(job: Job) -> ReviewQueue:
            if all(kind_of(source.path) == "table" for source in study.sources):
                raise InputError("this study holds tables of counts, so there are no tracings to review")
            fitted, outcomes = score_alike(study, study.results_folder, progress=job.progress)
            failures = {row: outcome.reason for row, outcome in enumerate(outcomes) if isinstance(outcome, Failed)}
            return ReviewQueue(fitted, study_cells(fitted, outcomes), failures)

        self.session.jobs.start("study", "Getting the cells ready", work, self.review.start)

    def _show_all(self) -> None:
        self.overview = self.overview or ReviewWindow(self)
        self.overview.refresh()
        self.overview.show()

    def _exclude(self) -> None:
        if not (reason := self.reason.native.currentText().strip()):
            raise InputError("give a reason for excluding the cell")
        self.review.judge("excluded", reason)

    def _retheme(self) -> None:
        self.plot.restyle(theme_of(self.viewer))
        self._refresh()

    def _refresh(self) -> None:
        review = self.review
        queue, entry = review.queue, review.entry
        quietly(self.blind, review.blind)
        self._start_page.setVisible(queue is None)
        self._cell_page.setVisible(queue is not None)
        self.accept.enabled = self.exclude.enabled = self.edit.enabled = review.file is not None
        if self.overview is not None and self.overview.isVisible():
            self.overview.refresh()
            self.overview.setVisible(queue is not None)
        if queue is None or entry is None:
            return
        self.title.setText(f"Cell {review.position + 1:,} of {len(queue.entries):,}")
        self.details.setText("\n".join(self._details()))
        tally = queue.tally()
        left = tally["unreviewed"]
        self.done.show_steps(len(queue.entries) - left, len(queue.entries))
        to_go = f"{left:,} to go; these count as they are." if left else "and none left: the review is complete."
        self.tally.setText(f"{tally['accepted']:,} accepted, {tally['excluded']:,} excluded, {to_go}")
        self.emphasise(self.accept, left > 0)
        self.emphasise(self.finish, left == 0)
        self._plot_profile()

    def _details(self) -> list[str]:
        review = self.review
        queue, entry = review.queue, review.entry
        if queue is None or entry is None:
            return []
        names = [] if review.blind else [", ".join(filter(None, queue.study.sheet.iloc[entry.row]))]
        if review.file is None:
            return [*names, self.session.worded(review.problem) if review.problem else "Opening…"]
        if (cell := review.file.document.cell) is None:
            return [
                *names,
                self.session.worded(entry.doubt or "nothing is traced"),
                "Trace it under Edit, or exclude it.",
            ]
        verdict = (
            _VERDICTS[cell.verdict] + f": {review.blinded(cell.reason)}" * bool(cell.reason) + ", edited" * cell.edited
        )
        quality = "" if cell.arbor.quality is None else f" Tracing quality: {cell.arbor.quality:.0%}."
        doubts = ", ".join(filter(None, [*cell.arbor.flags, "" if cell.edited else entry.doubt]))
        return [*names, f"{verdict}.{quality}", f"Doubts: {review.blinded(doubts)}." if doubts else "No doubts."]

    def _plot_profile(self) -> None:
        file = self.review.file
        if file is None or file.document.cell is None:
            self.plot.show_cell(None)
            return
        try:
            cell, rings = file.document.cell, self.session.rings()
            self.plot.show_cell(CenteredCell(cell.arbor, rings, file.document.center))
        except InputError:  # the Rings dock says why
            self.plot.show_cell(None)
