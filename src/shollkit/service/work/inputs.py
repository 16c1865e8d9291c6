"""Bringing a job's files into its folder: from its upload, from a folder on the server, and those sent later."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO

from shollkit.errors import InputError
from shollkit.io.study_files import REVIEW_FOLDER, SETTINGS_FILE, SHEET_NAME
from shollkit.service.storage import additions
from shollkit.service.storage.contents import study_folder, without_old_results
from shollkit.service.storage.granted import granted_folder
from shollkit.service.storage.setup import Setup
from shollkit.service.storage.workspace import bounds_of, files_in
from shollkit.service.work.context import JobContext
from shollkit.service.work.progress import Reporter
from shollkit.study.archive import fill_folder, reading_archive

_OWN_FILES = (SHEET_NAME, SETTINGS_FILE)

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]


def take_in(context: JobContext, reporter: Reporter) -> Path:
    """Do whatever of it is still to do, and return the study's folder. After a kill, it can be done again."""
    job, workspace = context.job, context.workspace
    if not workspace.inputs.exists():
        _fetch(context, reporter)
    workspace.upload.unlink(missing_ok=True)
    study = workspace.study(job.study)
    context.jobs.update(job.id, ["running"], study=study.relative_to(workspace.inputs).as_posix())
    for addition in additions.waiting(workspace):
        try:
            _merge(context, addition, study, reporter)
        except InputError as error:
            addition.discard()
            raise InputError(f"the new files were not taken: {error}") from error
        addition.discard()
    context.jobs.reserve(job.id, workspace.size())
    return study


def _fetch(context: JobContext, reporter: Reporter) -> None:
    job, workspace, bounds = context.job, context.workspace, bounds_of(context.settings)

    def fill(sizes: Mapping[str, int], open_file: Opener) -> None:
        sizes = without_old_results(sizes)
        context.jobs.reserve(job.id, bounds.measure(sizes) + workspace.size())
        # The report is titled after the study's folder, so it needs one.
        is_loose = not study_folder(sizes).parts or job.folder is not None
        top = f"{job.file_name}/" if is_loose else ""
        fill_folder(
            workspace.inputs,
            {top + name: size for name, size in sizes.items()},
            lambda name: open_file(name.removeprefix(top)),
            partial(reporter.report, "copying" if job.folder else "unpacking"),
        )
        if job.folder:  # an upload was counted as it arrived
            context.jobs.count_usage(job.id, size=sum(sizes.values()))

    if job.folder is None:
        with reading_archive(workspace.upload, bounds) as archive:
            fill(archive.sizes, archive.open)
    else:
        folder = granted_folder(context.database, job.user, job.folder)
        fill(folder.sizes(bounds), folder.open)


def _merge(context: JobContext, addition: additions.Addition, study: Path, reporter: Reporter) -> None:
    workspace, bounds = context.workspace, bounds_of(context.settings)
    unpacked = workspace.additions / "unpacked"
    shutil.rmtree(unpacked, ignore_errors=True)
    with reading_archive(addition.archive, bounds) as archive:
        places = addition.places(without_old_results(archive.sizes), study)
        sizes = {place: archive.sizes[name] for place, name in places.items()}
        bounds.measure({name: path.stat().st_size for name, path in files_in(study).items()} | sizes)
        context.jobs.reserve(context.job.id, bounds.measure(sizes) + workspace.size())
        fill_folder(unpacked, sizes, lambda place: archive.open(places[place]), partial(reporter.report, "unpacking"))

    # A sheet or settings that are sent replace what was chosen on the page.
    setup = Setup.load(workspace)
    if SHEET_NAME in sizes:
        setup = setup.model_copy(update={"table": None, "names": None, "labels": None, "edits": {}})
    if SETTINGS_FILE in sizes:
        setup = setup.model_copy(update={"settings": {}})
    setup.save(workspace)
    for name in sizes:
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (unpacked / name).replace(workspace.as_sent(study, name) if name in _OWN_FILES else study / name)
    _retire_reviews(study, sizes)
    shutil.rmtree(unpacked)
    os.utime(workspace.inputs)  # tells the helpers that what they remember of the files is out of date


def _retire_reviews(study: Path, replaced: Collection[str]) -> None:
    """A file that its lab has replaced is traced and reviewed afresh. Its old review would only make it fail."""
    if not (study / REVIEW_FOLDER).is_dir():
        return
    from shollkit.study.review import put_away
    from shollkit.study.review_files import ReviewFiles, subject_of
    from shollkit.study.source import Source

    subjects = {path: subject_of(path) for path in ReviewFiles(study).paths}
    digests = {
        one.file: Source(study / one.file, one.file).digest() for one in subjects.values() if one.file in replaced
    }
    for path, subject in subjects.items():
        # The reviewed content may only have moved to another of the names.
        if subject.file in digests and subject.digest not in digests.values():
            put_away(path)
