"""What was sent, as far as the names of its files tell: where the study is, and what lies beside it."""

from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from shollkit.errors import InputError
from shollkit.io.formats import IMAGE_SUFFIXES, RECONSTRUCTION_SUFFIXES, TABLE_SUFFIXES, is_hidden
from shollkit.io.study_files import RESULTS_FOLDER, RUN_RECORD, SETTINGS_FILE, SHEET_NAME, STATE_FOLDER
from shollkit.phrases import counted, listing
from shollkit.study.bounds import folders_with, only_study

_CELL_SUFFIXES = (*IMAGE_SUFFIXES, *RECONSTRUCTION_SUFFIXES)


def study_folder(names: Collection[str]) -> PurePosixPath:
    """The folder with study.toml, else the one with cells.csv, else the one that holds everything."""
    if not names:
        raise InputError("it holds no files")
    if prepared := _prepared(names):
        return only_study(prepared)
    top, *others = {name.partition("/")[0] for name in names}
    return PurePosixPath("." if others or top in names or top.lower().endswith(".zarr") else top)


def is_prepared(names: Collection[str]) -> bool:
    """Whether the study came with its settings, and so has nothing left to be asked."""
    return str(study_folder(names) / SETTINGS_FILE) in names


def lone_table(names: Collection[str], labels: str | None = None) -> str | None:
    """The table of counts, as a path inside the study's folder, if that and a sheet of animals are all there is."""
    folder = study_folder(names)
    if _prepared(names) or any(name.lower().endswith(_CELL_SUFFIXES) or ".zarr/" in name.lower() for name in names):
        return None
    tables = [str(PurePosixPath(name).relative_to(folder)) for name in names if is_table(name)]
    counts = [table for table in tables if table != labels]
    return counts[0] if len(counts) == 1 else None


def is_table(name: str) -> bool:
    own = name.rpartition("/")[2]
    return own.lower().endswith(TABLE_SUFFIXES) and not is_hidden(own) and not own.lower().startswith("readme")


def left_out(names: Collection[str], folder: str, used: Collection[str]) -> str | None:
    """A sentence on the cells that were sent and that the study never looks at: in other studies, or outside it."""
    study = PurePosixPath(folder)
    inner = _prepared(names) - {study}
    unused = [
        path
        for path in map(PurePosixPath, names)
        if (path.name.lower().endswith(_CELL_SUFFIXES) or is_table(path.name))
        and not any(str(part) in used for part in (path, *path.parents))
    ]
    sentences = []
    if others := sorted({str(folder) for path in unused for folder in inner.intersection(path.parents)}):
        what = "is a study of its own, and was" if len(others) == 1 else "are studies of their own, and were"
        sentences.append(f"{listing(others)} {what} not run with this one; send each on its own to run it.")
    if outside := [str(path) for path in unused if study not in path.parents]:
        sentences.append(f"Left out, as outside {study}: {counted(len(outside), 'file')}, {listing(outside, 3)}.")
    return " ".join(sentences) or None


def _prepared(names: Collection[str]) -> set[PurePosixPath]:
    """The folders that hold a study's settings or, if there are none, its sample sheet."""
    return folders_with(SETTINGS_FILE, names) or folders_with(SHEET_NAME, names)


def without_old_results(sizes: Mapping[str, int]) -> dict[str, int]:
    """Leave out a results folder, so that it is never handed back beside a new one, and any cache that was sent.

    Results under another name stay: they may have been written among the data.
    """
    stale = set()
    for name in sizes:
        folder, found, _ = f"/{name}".partition(f"/{STATE_FOLDER}/")
        if found:
            is_results = folder.endswith(f"/{RESULTS_FOLDER}") and f"{folder}/{SETTINGS_FILE}"[1:] not in sizes
            stale.add(folder[1:] if is_results else f"{folder}/{STATE_FOLDER}"[1:])
        elif f"/{name}".endswith(f"/{RESULTS_FOLDER}/{RUN_RECORD}"):
            stale.add(name.rpartition("/")[0])
    return {name: size for name, size in sizes.items() if stale.isdisjoint(map(str, PurePosixPath(name).parents))}
