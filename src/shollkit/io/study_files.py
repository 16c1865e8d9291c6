"""What a study's folder holds: the names of shollkit's own files, and the files that may hold cells."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from shollkit.io.formats import (
    SLICE_SUFFIXES,
    is_hidden,
    is_neurolucida_binary,
    kind_by_name,
    natural_order,
    way_to_convert,
)
from shollkit.io.written import RUN_RECORD, STATE_FOLDER, results_in

SETTINGS_FILE = "study.toml"
SHEET_NAME = "cells.csv"
REVIEW_FOLDER = "review"
RESULTS_FOLDER = "results"

NEUROLUCIDA_BINARY = "in Neurolucida, save this binary tracing as ASC or XML"
_SHEET_COPIES = {Path(SHEET_NAME).with_suffix(suffix).name for suffix in (".csv", ".tsv", ".xlsx")}
# Only a z in the name tells slices (cell_z01.tif) from numbered cells (cell01.tif).
_SLICE_NUMBER = re.compile(r"(?i)(?<![a-z])(z|slice|plane)[_ -]?\d+")
_CHANNEL_NUMBER = re.compile(r"(?i)(?<![a-z])ch[_ -]?\d+|(?<=\d)c\d+")


@dataclass
class Listing:
    """A folder's files, by their relative paths with forward slashes."""

    kinds: dict[str, str] = field(default_factory=dict)  # "image", "reconstruction" or "table", in natural order
    unreadable: dict[str, str] = field(default_factory=dict)  # data in a format that is not read: how to convert it
    stacks: set[str] = field(default_factory=set)  # the images that are folders of slices
    skipped: list[str] = field(default_factory=list)  # folders named results that shollkit did not write

    def add(self, file: str) -> None:
        """Add a file by what its name says."""
        name = file.rpartition("/")[2].casefold()
        if way := way_to_convert(name):
            self.unreadable[file] = way
        elif (kind := kind_by_name(name)) and name not in _SHEET_COPIES and not name.startswith("readme"):
            self.kinds[file] = kind


def list_folder(folder: Path) -> Listing:
    """Everything under a folder that looks like data. Links to folders are not followed."""
    listing = Listing()
    _add_folder(listing, folder)
    return listing


def study_files(folder: Path, *, tables: bool = False) -> list[str]:
    """The images and reconstructions under a folder, and its tables if asked, as sorted relative paths."""
    return [file for file, kind in list_folder(folder).kinds.items() if tables or kind != "table"]


def is_skipped_folder(name: str) -> bool:
    """Hidden folders, shollkit's own, and those that hold the planes of an Olympus file."""
    folded = name.casefold()
    return is_hidden(name) or folded in (RESULTS_FOLDER, REVIEW_FOLDER) or folded.endswith(".oif.files")


def _add_folder(listing: Listing, top: Path) -> None:
    orders: dict[str, list[str | int]] = {}  # names repeat from folder to folder
    results: set[str] = set()
    pending: list[tuple[str, os.DirEntry[str] | None]] = [("", None)]
    while pending:
        path, entry = pending.pop()
        if path in results:
            continue
        if entry and not _is_folder(entry):
            _add_file(listing, path, entry)
            continue
        try:
            with os.scandir(entry or top) as found:
                inside = {each.name: each for each in found}
        except OSError as error:
            listing.unreadable[path or "."] = f"this folder cannot be opened ({error.strerror})"
            continue
        if entry and SETTINGS_FILE in inside:
            continue  # another study
        if has_results := bool(inside.keys() & {STATE_FOLDER, RUN_RECORD}):
            results |= {file.relative_to(top).as_posix() for file in results_in(top / path)}
        if entry and is_skipped_folder(entry.name):
            listing.skipped += [path] * (entry.name.casefold() == RESULTS_FOLDER and bool(inside) and not has_results)
        elif entry and (path.lower().endswith(".zarr") or inside.keys() & {"zarr.json", ".zgroup"}):
            listing.kinds[path] = "image"
        elif entry and _are_slices([name for name in inside if not is_hidden(name)]):
            listing.kinds[path] = "image"
            listing.stacks.add(path)
        elif not (entry and entry.is_symlink()):
            orders |= {name: natural_order(name) for name in inside if name not in orders}
            for name in sorted(inside, key=orders.__getitem__, reverse=True):
                if not is_hidden(name):
                    pending.append((f"{path}/{name}" if path else name, inside[name]))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """A link that leads nowhere is a file, and fails when it is read."""
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()


def _add_file(listing: Listing, path: str, entry: os.DirEntry[str]) -> None:
    suffix = path[-4:].lower()
    if suffix == ".dat" and is_neurolucida_binary(Path(entry)):
        listing.unreadable[path] = NEUROLUCIDA_BINARY
    elif suffix == ".xml" and Path(entry).is_file():  # microscopes leave other XML beside their images
        with Path(entry).open("rb") as xml:
            if b"<mbf" in xml.read(2_000):
                listing.add(path)
    else:
        listing.add(path)


def _are_slices(names: list[str]) -> bool:
    names = [name for name in names if name.lower().endswith(SLICE_SUFFIXES)]
    # "slice1.tif" alone is as often a slice of tissue, so it takes a long run of them.
    enough = 3 if names and re.search(r"(?i)(?<![a-z])z[_ -]?\d", names[0]) else 16
    if len(names) < enough or not _SLICE_NUMBER.search(names[0]):
        return False
    return len({_SLICE_NUMBER.sub("", _CHANNEL_NUMBER.sub("", name)) for name in names}) == 1
