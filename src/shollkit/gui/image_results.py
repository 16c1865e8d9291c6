"""The profiles and measures of the cells on the canvas, kept up to date in the background."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from psygnal import Signal

from shollkit.errors import InputError
from shollkit.gui.document import Document
from shollkit.gui.jobs import Job
from shollkit.gui.saving import unused_path
from shollkit.report.figures.style import Theme
from shollkit.report.tables import write_csv
from shollkit.study.cell_scores import ScoredCell, Scorer
from shollkit.study.one_image import TIME, image_tables
from shollkit.study.time_lapse import named_through_time

if TYPE_CHECKING:
    from shollkit.gui.session import Session

_MOST_CURVES = 200  # more only make a grey band
_CHOSEN = "#E69F00"
_TIMES = ListedColormap(colormaps["viridis"](np.linspace(0.25, 0.9, 64)))  # the ends vanish on black or white


@dataclass(frozen=True)
class Measured:
    profiles: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    cells: dict[Document, list[ScoredCell]] = field(default_factory=dict)  # of each frame, in its own order
    problem: str = ""

    def name_of(self, document: Document) -> str | None:
        """What the tables call the cell that is being looked at."""
        cells = self.cells.get(document, [])
        return cells[document.current].name if document.current < len(cells) else None


class ImageResults:
    changed = Signal()

    def __init__(self, session: "Session") -> None:
        self.session, self.stage = session, session.stage
        self.measured = Measured()
        self._made_from: object = None

    def update(self) -> None:
        """Measure again, if the cells, the settings or the regions have changed. `changed` fires either way."""
        document, marks = self.stage.document, self.session.tracer.marks
        frames = {frame: frame.cells for frame in document.movie}
        settings = replace(self.session.settings, rings=self.session.rings())
        if (made_from := (frames, settings, marks.regions)) == self._made_from:
            self.changed.emit()
            return
        self._made_from = made_from
        self.session.jobs.abandon("measure")
        self._show(Measured())  # outdated numbers must not be exported meanwhile
        if not any(frames.values()):
            return
        images = self.stage.frame_images() if self.stage.can_trace else []

        def work(job: Job) -> Measured:
            arbors = [[cell.arbor for cell in cells] for cells in frames.values()]
            arbors = named_through_time(arbors, document.stem) if len(frames) > 1 else arbors
            done, total = count(), sum(map(len, arbors))
            scored: dict[Document, list[ScoredCell]] = {}
            for index, ((frame, cells), named) in enumerate(zip(frames.items(), arbors, strict=True)):
                image = images[index] if index < len(images) else None
                is_traced = image is not None and any(arbor.frame for arbor in named)
                scorer = Scorer(cells, settings, frame.given_center, (lambda image=image: image) if is_traced else None)  # type: ignore[misc]
                scored[frame] = []
                for cell, arbor in zip(cells, named, strict=True):
                    job.progress(next(done), total)
                    region = (
                        marks.region_of(arbor.center.tolist(), image.spacing()[::-1])
                        if image and marks.regions
                        else None
                    )
                    scored[frame].append(replace(scorer.score(cell), name=arbor.name, region=region))
            return Measured(*image_tables({frame.time: cells for frame, cells in scored.items()}, settings), scored)

        def failed(error: Exception) -> None:
            self._show(Measured(problem=self.session.worded(error)))

        self.session.jobs.start("measure", "Measuring", work, self._show, failed)

    def write(self, path: Path) -> list[Path]:
        """A workbook with both tables, or the profiles as CSV with the measures in a second file beside it."""
        tables = {"profiles": self.measured.profiles, "measures": self.measured.metrics}
        if tables["profiles"].empty:
            raise InputError("there are no profiles to export yet")
        if path.suffix.lower() == ".csv":
            paths = [path, unused_path(path.parent, f"{path.stem} measures", ".csv")]
            for table, target in zip(tables.values(), paths, strict=True):
                write_csv(table, target)
            return paths
        as_text = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
        with pd.ExcelWriter(path, engine="xlsxwriter", engine_kwargs=as_text) as book:
            for name, table in tables.items():
                table.to_excel(book, sheet_name=name, index=False, freeze_panes=(1, 0))
        return [path]

    def drawer(self) -> partial[None] | None:
        profiles, document = self.measured.profiles, self.stage.document
        return (
            None
            if profiles.empty
            else partial(_draw_profiles, profiles, self.measured.name_of(document), document.time)
        )

    def _show(self, measured: Measured) -> None:
        self.measured = measured
        self.changed.emit()


def _draw_profiles(profiles: pd.DataFrame, chosen: str | None, time: int | None, figure: Figure, theme: Theme) -> None:
    """Every cell with their mean; in a time-lapse, the chosen cell at every time."""
    figure.set_layout_engine("constrained")
    axes = figure.add_subplot()
    own = profiles[profiles["cell"] == chosen]
    curves = (profiles if time is None else own).pivot(
        index="cell" if time is None else TIME, columns="radius", values="intersections"
    )
    drawn = curves[:: len(curves) // _MOST_CURVES + 1]
    lines = np.stack(np.broadcast_arrays(drawn.columns.to_numpy(float), drawn.to_numpy(float)), axis=-1)
    if time is None:
        axes.add_collection(
            LineCollection(list(lines), color=theme.faint, lw=0.7, alpha=min(0.6, 4 / np.sqrt(len(lines))))
        )
        if len(curves) > 1:
            axes.plot(curves.mean(), color=theme.ink, lw=2, label=f"mean of {len(curves):,} cells")
    else:
        scale = ScalarMappable(Normalize(profiles[TIME].min(), profiles[TIME].max()), _TIMES)
        axes.add_collection(LineCollection(list(lines), colors=scale.to_rgba(drawn.index.to_numpy()), lw=1.3))
        figure.colorbar(scale, ax=axes, label="Time point", aspect=45, pad=0.02, ticks=MaxNLocator(5, integer=True))
        own = own[own[TIME] == time]
    label = "this cell" if time is None else f"this cell at time point {time}"
    axes.plot(own["radius"], own["intersections"], "o-", color=_CHOSEN, ms=3, lw=1.5, label=label)
    axes.autoscale_view()
    axes.set(xlabel="Radius (µm)", ylabel="Intersections", xlim=(0, None), ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.legend(frameon=False, loc="upper right")
