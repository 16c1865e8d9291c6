"""The scored files of a study, joined to the sample sheet as the tables that the statistics take."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import matching_columns
from shollkit.io.sample_sheet import SETTING_COLUMNS
from shollkit.io.study_files import SHEET_NAME
from shollkit.measure.cell import CellMeasures
from shollkit.measure.spheres import ON_SPHERE, ring_radii
from shollkit.study.batch import Failed
from shollkit.study.cell_scores import ScoredCell
from shollkit.study.file_work import ScoredFile
from shollkit.study.marks import REGION
from shollkit.study.study import Study
from shollkit.study.time_lapse import track_names

MAX_PROFILE_ROWS = 50_000_000


@dataclass(frozen=True)
class StudyCell:
    row: int  # of the sample sheet
    label: str  # its `cell` in the results, unique within its animal
    scored: ScoredCell

    @property
    def exclusion(self) -> str:
        """Why it is not counted, or an empty string if it is."""
        return self.scored.reason or "excluded in review" if self.scored.verdict == "excluded" else self.scored.left_out


def study_cells(study: Study, outcomes: list[ScoredFile | Failed | None]) -> list[StudyCell]:
    """Every cell of every file that was scored, excluded ones too, in the sheet's order."""
    found = [
        (row, cell) for row, outcome in enumerate(outcomes) if isinstance(outcome, ScoredFile) for cell in outcome.cells
    ]
    sheet = study.sheet
    # A cell that was measured again keeps its label, so the occasion is part of what tells cells apart.
    design, tracked = study.settings.design, _names_through_time(study, outcomes)
    columns = [
        column for name in (*design.animal, *design.repeated) for column in matching_columns(sheet.columns, name)[:1]
    ]
    animals = list(map(tuple, sheet[columns].to_numpy()))
    given = sheet["cell"].fillna("").tolist() if "cell" in sheet else [""] * len(sheet)

    def candidates(row: int, cell: ScoredCell) -> tuple[str, str, str]:
        file = study.sources[row].file
        name = tracked.get((row, cell.name), cell.name)
        part = name.removeprefix(study.sources[row].stem)  # "_2" for the second cell of a file
        return given[row] + part if given[row] else name, file + part, f"{file}{part} (row {row + 1})"

    options = [[(animals[row], label) for label in candidates(row, cell)] for row, cell in found]
    uses = Counter(option for own in options for option in set(own))
    labels = [next(label for animal, label in own if uses[animal, label] == 1) for own in options]
    return [StudyCell(row, label, cell) for (row, cell), label in zip(found, labels, strict=True)]


def _names_through_time(study: Study, outcomes: list[ScoredFile | Failed | None]) -> dict[tuple[int, str], str]:
    """For the rows that are frames of one time-lapse: each cell's name in all of them, by its row and own name."""
    movies: dict[object, dict[int, list[ScoredCell]]] = defaultdict(dict)
    for row, (source, file) in enumerate(zip(study.sources, outcomes, strict=True)):
        if isinstance(file, ScoredFile) and source.reading.time is not None:
            movies[source.file, source.center, source.reading.series, source.reading.channel][row] = file.cells
    names: dict[tuple[int, str], str] = {}
    for frames in (frames for frames in movies.values() if len(frames) > 1):
        rows = sorted(frames, key=lambda row: study.sources[row].reading.time or 0)
        somata = [np.reshape([cell.landmarks.soma for cell in frames[row]], (-1, 3)) for row in rows]
        for row, own in zip(rows, track_names(somata, study.sources[rows[0]].stem), strict=True):
            names |= {(row, cell.name): name for cell, name in zip(frames[row], own, strict=True)}
    return names


def cell_tables(study: Study, cells: list[StudyCell]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The long table of profiles, and a table with a row per cell, for the cells that are not excluded."""
    counted = [cell for cell in cells if cell.scored.measures is not None]
    measures = [cell.scored.measures for cell in cells if cell.scored.measures is not None]
    of_cell, profile = _profile_columns(measures, study.settings.rings.spacing)
    facts = pd.DataFrame([_facts(cell) | own.metrics for cell, own in zip(counted, measures, strict=True)])

    sheet = study.sheet.iloc[[cell.row for cell in counted]].reset_index(drop=True)
    labels = sheet.drop(columns=[*SETTING_COLUMNS, "file", "cell"], errors="ignore")
    clashes = labels.columns.intersection([*facts.columns, *profile])
    for name in study.settings.design.columns:
        for column in clashes.intersection(matching_columns(sheet.columns, name)):
            raise InputError(f"the results have a column '{column}' of their own; rename the one in {SHEET_NAME}")
    labels = labels.rename(columns={name: f"sheet_{name}" for name in clashes})
    if any(cell.scored.region is not None for cell in counted):
        typed = labels.get(REGION, [""] * len(counted))
        labels[REGION] = [cell.scored.region or label for cell, label in zip(counted, typed, strict=True)]
    labels["cell"] = [cell.label for cell in counted]
    profiles = labels.take(of_cell).reset_index(drop=True).assign(**profile)
    return profiles, pd.concat([labels, sheet["file"], facts], axis=1)


def _facts(cell: StudyCell) -> dict[str, object]:
    scored = cell.scored
    return {
        "review": scored.verdict,
        "edited": scored.edited,
        "quality": np.nan if scored.quality is None else scored.quality,
        "snr": np.nan if scored.snr is None else scored.snr,
        "flags": "; ".join(scored.flags),
        "has_axon": scored.has_axon,
        "is_3d": scored.is_3d,
    }


def _profile_columns(cells: list[CellMeasures], step: float) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each cell's rows from its first ring to the last that any cell reaches, and which cell each row is of."""
    last = max(cell.profile["radius"].max(initial=0) for cell in cells)
    radii = ring_radii(step, 0, last)
    if not len(radii):
        raise InputError("no cell reaches the first ring; check the units, or use a smaller step")
    if len(cells) * len(radii) > MAX_PROFILE_ROWS:
        raise InputError(f"{len(cells):,} cells at {len(radii):,} radii are too many rows; use a larger step or an end")

    first = radii.searchsorted(np.array([cell.first_radius for cell in cells]) - step / 2)
    of_cell, ring = np.nonzero(np.arange(len(radii)) >= first[:, None])
    columns = {"radius": radii[ring]}
    for name in list(cells[0].profile)[1:]:
        is_count = all(cell.profile[name].dtype.kind == "i" or not len(cell.profile[name]) for cell in cells)
        values = np.zeros((len(cells), len(radii)), int if is_count else float)
        for row, start, cell in zip(values, first, cells, strict=True):
            row[start : start + len(cell.profile[name])] = cell.profile[name]
        columns[name] = values[of_cell, ring]

    cut, field = np.array([(cell.cut_radius, cell.field_radius) for cell in cells]).T
    columns["cut"] = columns["radius"] >= cut[of_cell] * (1 - ON_SPHERE)
    columns["ring_outside"] = columns["radius"] > field[of_cell]
    return of_cell, columns
