"""The marks on a study's images, kept in review/marks/ and found by each image's content."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from shollkit.errors import InputError
from shollkit.io.atomic import write_atomically
from shollkit.io.study_files import REVIEW_FOLDER
from shollkit.study.marks import Marks
from shollkit.study.review import put_away
from shollkit.study.review_files import review_path
from shollkit.study.source import Source, require_inside

FORMAT = 1
MARKS_FOLDER = f"{REVIEW_FOLDER}/marks"


def load_marks(study_folder: Path, source: Source, digest: str, confined_to: Path | None = None) -> Marks:
    """The marks on this content and series, whichever channel or time point they were drawn on."""
    return next((marks for _, marks in _stored(study_folder, source, digest, confined_to)), Marks())


def save_marks(study_folder: Path, source: Source, digest: str, marks: Marks) -> None:
    new = study_folder / MARKS_FOLDER / review_path(study_folder, source, digest).name
    path = next((path for path, _ in _stored(study_folder, source, digest)), new)
    if path.exists() and load_marks(study_folder, source, digest) != marks:
        put_away(path)
    if marks:
        about = {"format": FORMAT, "file": source.file, "series": source.reading.series}
        write_atomically(path, json.dumps(about | {"marks": asdict(marks)}))


def _stored(
    study_folder: Path, source: Source, digest: str, confined_to: Path | None = None
) -> list[tuple[Path, Marks]]:
    found = []
    prefix = review_path(study_folder, source, digest).name.partition("-")[0]
    for path in sorted((study_folder / MARKS_FOLDER).glob(f"{prefix}-*.json")):
        require_inside(confined_to, path)
        try:
            document = json.loads(path.read_bytes())
            is_later, marks = document["format"] > FORMAT, Marks(**document["marks"])
            reading = replace(source.reading, series=document["series"])
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"its marks, {MARKS_FOLDER}/{path.name}, are damaged; restore or delete them") from None
        if is_later:
            raise InputError(f"its marks, {MARKS_FOLDER}/{path.name}, are from a later shollkit; upgrade to open them")
        if source.reads_same_plane(reading):
            found.append((path, marks))
    return found
