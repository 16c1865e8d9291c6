"""One image's cells outside any study: their tables, and adding them to a study later."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.io.formats import source_files
from shollkit.io.sample_sheet import READING_COLUMNS
from shollkit.io.study_files import RESULTS_FOLDER
from shollkit.settings.design import Design
from shollkit.settings.study import Settings
from shollkit.stats.analysis import Analysis
from shollkit.study.cache import Cache
from shollkit.study.cell_scores import ScoredCell
from shollkit.study.editable import EditableStudy
from shollkit.study.file_names import FileNames
from shollkit.study.file_work import FileTask, FileWork
from shollkit.study.gathering import StudyCell, cell_tables
from shollkit.study.mark_files import save_marks
from shollkit.study.marks import Marks
from shollkit.study.review import ReviewedCell, put_away
from shollkit.study.review_files import ReviewFiles
from shollkit.study.sheet import row_reading
from shollkit.study.source import Source
from shollkit.study.study import Study

TIME = "time"


def image_tables(
    frames: Mapping[int | None, list[ScoredCell]], settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The profiles and the measures that a study of this image alone would give. Frames have a column `time`."""
    settings = replace(settings, design=Design())
    study = Study(Path(), settings, pd.DataFrame({"file": [""], "animal": [""]}))
    tables = []
    for time, cells in frames.items():
        if any(cell.measures and len(cell.measures.profile["radius"]) for cell in cells):
            profiles, metrics = cell_tables(study, [StudyCell(0, cell.name, cell) for cell in cells])
            analysis = Analysis(profiles, settings.design, settings.statistics, metrics, measures=settings.measures)
            tables.append([_for_one_image(table, time) for table in (profiles, analysis.metrics)])
    if not tables:
        return pd.DataFrame(), pd.DataFrame()
    profiles, metrics = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    return profiles, metrics


def _for_one_image(table: pd.DataFrame, time: int | None) -> pd.DataFrame:
    table = table.drop(columns=["file", "animal"], errors="ignore")
    if time is not None:
        table.insert(list(table.columns).index("cell") + 1, TIME, time)
    return table


def copy_into(folder: Path, source: Source) -> Source:
    """The image inside the folder: where it lies already, or a copy under a name that is free."""
    if source.path.resolve().is_relative_to(folder.resolve()):
        file = source.path.resolve().relative_to(folder.resolve()).as_posix()
        return replace(source, path=folder / file, file=file)
    parts = {path: path.relative_to(source.path.parent) for path in source_files(source.path)}
    for home in (Path(f"added {n}" if n > 1 else "") for n in count(1)):
        copy = replace(source, path=folder / home / source.path.name, file=(home / source.path.name).as_posix())
        if copy.path.exists() and copy.digest() == source.digest():
            break
        if not copy.path.exists() and not any((folder / home / part).exists() for part in parts.values()):
            for path, part in parts.items():
                (folder / home / part).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / home / part)
            break
    return copy


def write_into(folder: Path, name: str, frames: list[Image]) -> Source:
    """Pixels that come from no file of ours, as a TIFF in the folder."""
    import tifffile

    stem, first = FileNames().new(name), frames[0]
    path = next(path for n in count(1) if not (path := folder / f"{stem}{f' {n}' * (n > 1)}.ome.tif").exists())
    axes = "T" + "ZYX"[-len(first.shape) :] + "S" * first.rgb
    sizes = {f"PhysicalSize{axis}": size for axis, size in zip("XYZ", first.spacing()[::-1], strict=False)}
    pixels = np.stack([np.asarray(frame.pixels) for frame in frames])
    pixels = (
        pixels.astype(np.uint8)
        if pixels.dtype == bool
        else pixels.astype(np.int32)
        if pixels.dtype == np.int64
        else pixels
    )
    tifffile.imwrite(path, pixels, photometric="rgb" if first.rgb else "minisblack", metadata={"axes": axes, **sizes})
    return Source(path, path.name)


def add_to_study(
    study: EditableStudy, source: Source, marks: Marks, frames: Mapping[int | None, list[ReviewedCell]]
) -> None:
    """Give an image in the study's folder its rows, and store its marks and the cells of each frame that has any.

    Its animal and group are the user's to fill in. An earlier review of it is kept in review/replaced/.
    """
    sheet, digest = study.sheet, source.digest()
    reading = {column: getattr(source.reading, name) for column, name in READING_COLUMNS.items()}
    entries = {column: _as_typed(value) for column, value in reading.items() if value is not None}
    rows = [{**entries, **({"frame": str(time), TIME: str(time)} if time else {})} for time in frames]
    for row, cells in zip(rows, frames.values(), strict=True):
        sheet = _with_row(sheet, source.file, row)
        if cells:
            listed = replace(source, reading=row_reading(row, study.settings.reading))
            task = FileTask(
                listed, study.settings, ReviewFiles(study.folder), Cache.inside(study.folder / RESULTS_FOLDER)
            )
            work = FileWork(task, digest)
            for earlier in work.review.absorbed if work.review else ():
                put_away(earlier)
            work.save(cells)
    save_marks(study.folder, source, digest, marks)
    study.sheet, study.unlisted = sheet, [file for file in study.unlisted if file != source.file]
    if len(frames) > 1 and not study.settings.design.repeated:
        study.settings = replace(study.settings, design=replace(study.settings.design, repeated=TIME))
    try:
        study.save()
    except InputError:
        if not study.is_saved:  # else it is written, and only waits for the image's labels
            raise


def _with_row(sheet: pd.DataFrame, file: str, entries: dict[str, str]) -> pd.DataFrame:
    """In place of the file's row for that plane, or of one that names no plane. It keeps the file's labels."""
    sheet = sheet.assign(**{column: "" for column in entries if column not in sheet})
    own = sheet[sheet["file"] == file]
    planes = own.columns.intersection(["series", "channel", "frame"])
    same = own.index[[all(row[name] in ("", entries.get(name, "1")) for name in planes) for _, row in own.iterrows()]]
    row = (own.iloc[0].to_dict() if len(own) else {}) | {"file": file, "center": ""} | entries
    new = pd.DataFrame([row]).reindex(columns=sheet.columns)
    if len(same):
        sheet.loc[same[0], list(entries)] = list(entries.values())
        return sheet
    return pd.concat([sheet, new], ignore_index=True).fillna("")


def _as_typed(value: object) -> str:
    return " ".join(f"{number:.12g}" for number in value) if isinstance(value, tuple) else str(value)
