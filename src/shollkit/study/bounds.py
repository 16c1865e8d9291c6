"""What a study from someone else may hold: how many files, how large, and under which names."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath

from shollkit.errors import InputError
from shollkit.io.study_files import SETTINGS_FILE
from shollkit.phrases import listing
from shollkit.study.file_names import is_windows_device

MAX_DEPTH = 32
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 700
# What a file or folder takes on disk, however little it holds.
_BLOCK = 4096
_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", ".git"}


@dataclass(frozen=True)
class Bounds:
    """The most that one study may hold. Folders count as files."""

    files: int = 1_000_000
    size: int = 4 * 10**12

    def check_count(self, count: int) -> None:
        if count > self.files:
            raise TooLarge(
                f"it holds more than the limit of {self.files:,} files; leave out what the study does not use"
            )

    def measure(self, sizes: Mapping[str, int]) -> int:
        """The bytes that these files take on disk, if they are within the bounds."""
        folders: set[str] = set()
        for name in sizes:
            while (name := name.rpartition("/")[0]) and name not in folders:
                folders.add(name)
            self.check_count(len(sizes) + len(folders))
        if clash := folders & sizes.keys():
            raise InputError(f"{min(clash)!r} is both a file and a folder; rename one")
        total = sum(sizes.values())
        if total > self.size:
            raise TooLarge(f"its files take {size_text(total)}, over the limit of {size_text(self.size)} for a study")
        return sum(map(size_on_disk, sizes.values())) + _BLOCK * len(folders)


class TooLarge(InputError):
    """Input past a stated limit."""


def size_on_disk(size: int) -> int:
    return max(size, _BLOCK)


def size_text(size: float) -> str:
    unit, scale = next((pair for pair in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)) if size >= pair[1]), ("kB", 1e3))
    return f"{size / scale:.4g} {unit}"


def plain_name(name: str) -> str:
    """A path inside a study, with forward slashes. Any that could lead outside the study is refused."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    shown = repr(name[:200])
    if not parts or PureWindowsPath(name).anchor or ".." in parts:
        raise InputError(f"the path {shown} leads outside the study; zip the study's folder itself")
    if any(character < " " or "\ud800" <= character <= "\udfff" for character in name):
        raise InputError(f"the path {shown} holds characters that are not text; rename it")
    too_long = len(name.encode()) > _MAX_PATH_BYTES or max(len(part.encode()) for part in parts) > _MAX_NAME_BYTES
    if too_long or len(parts) > MAX_DEPTH:
        raise InputError(f"the path {shown} is too long, or over {MAX_DEPTH} folders deep; shorten it")
    if os.name == "nt" and any(map(_is_special_on_windows, parts)):
        raise InputError(f"Windows does not allow the name {shown}; rename it")
    return "/".join(parts)


def _is_special_on_windows(part: str) -> bool:
    return ":" in part or part != part.rstrip(". ") or is_windows_device(part)


def is_clutter(name: str) -> bool:
    """Whether a file manager or git left this file. Other hidden files are kept: a zarr's metadata is among them."""
    return any(part in _CLUTTER or part.startswith("._") for part in name.split("/"))


def find_study(names: Collection[str]) -> PurePosixPath:
    """The folder with a study.toml."""
    if not (found := folders_with(SETTINGS_FILE, names)):
        raise InputError(f"it holds no {SETTINGS_FILE}; make one with `shollkit init FOLDER`, or in napari")
    return only_study(found)


def folders_with(file: str, names: Collection[str]) -> set[PurePosixPath]:
    return {PurePosixPath(name).parent for name in names if name.rpartition("/")[2] == file}


def only_study(folders: set[PurePosixPath]) -> PurePosixPath:
    """The one that all the others lie in. Between studies that lie apart, at whatever depth, we never choose."""
    outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
    if len(outermost) > 1:
        raise InputError(f"it holds several studies, {listing(outermost)}; send one at a time")
    return outermost[0]
