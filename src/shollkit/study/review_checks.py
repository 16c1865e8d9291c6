"""The reviews that no row of a study took up."""

from contextlib import suppress
from pathlib import Path

from shollkit.errors import InputError
from shollkit.io.study_files import REVIEW_FOLDER
from shollkit.study.batch import Failed
from shollkit.study.file_work import ScoredFile
from shollkit.study.review_files import ReviewFiles, subject_of
from shollkit.study.study import Study


def changed_since_review(study: Study, scored: dict[int, ScoredFile]) -> dict[int, Failed]:
    """A file that was saved again may hold the cell that was excluded or mended, so it must not count as it is."""
    reviews, known = ReviewFiles(study.folder), {file.digest for file in scored.values()}
    unused = {subject_of(path): path for path in _unused(reviews, scored)}
    lost = {subject.file: subject for subject in unused if subject.digest not in known}
    rows = [row for row in scored if study.sources[row].file in lost]
    rows = [row for row in rows if not reviews.about(study.sources[row], scored[row].digest)]
    for source in (source for row, source in enumerate(study.sources) if rows and row not in scored):
        with suppress(InputError):
            known.add(source.digest())  # the reviewed file may only have been renamed
    way_out = f"put the old file back, review it again, or delete {REVIEW_FOLDER}"
    return {
        row: Failed(f"it has changed since it was reviewed; {way_out}/{unused[subject].name}")
        for row in rows
        if (subject := lost[study.sources[row].file]).digest not in known
    }


def unused_reviews(study: Study, scored: dict[int, ScoredFile]) -> list[str]:
    """Each with the file that it was about. Those of rows that failed or are excluded need no word."""
    passed_over = {source.file for row, source in enumerate(study.sources) if row not in scored}
    files = {path.name: subject_of(path).file for path in _unused(ReviewFiles(study.folder), scored)}
    return [f"{REVIEW_FOLDER}/{name} ({file or 'damaged'})" for name, file in files.items() if file not in passed_over]


def _unused(reviews: ReviewFiles, scored: dict[int, ScoredFile]) -> list[Path]:
    applied = {name for file in scored.values() for name in file.reviews}
    return sorted(path for path in reviews.paths if path.name not in applied)
