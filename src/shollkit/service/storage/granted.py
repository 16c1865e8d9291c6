"""Reading a folder that the administrator gave to a user.

The server's account can read every lab's files, and the user can change their folder at any moment. So a path
is first resolved and checked, and then opened in a way that fails if any part of it has since become a link.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from shollkit.errors import InputError
from shollkit.io.formats import is_hidden, natural_order
from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database
from shollkit.study.bounds import Bounds, is_clutter, plain_name

_CAN_OPEN_STEP_BY_STEP = os.open in os.supports_dir_fd


class NotGranted(InputError):
    """The same refusal for every place outside the user's folders, whether or not it exists."""


@dataclass(frozen=True)
class GrantedFolder:
    folder: Path
    roots: Sequence[Path]
    forbidden: Sequence[Path] = ()  # the service's own data, wherever it has been moved

    def _require_folder(self) -> None:
        if not self.roots:
            raise NotGranted("you have no folders on this server; upload the study, or ask the administrator for one")
        if "\0" in str(self.folder) or not self.folder.is_absolute() or self._resolved(self.folder) is None:
            raise NotGranted(f"give the full path of a folder inside {' or '.join(map(str, self.roots))}")
        if not os.path.isdir(self.folder):  # noqa: PTH112 (Path.is_dir raises for some paths)
            raise InputError(f"{self.folder}: there is no such folder, or the service may not read it")

    def sizes(self, bounds: Bounds) -> dict[str, int]:
        """Every file's size, by its path inside the folder."""
        self._require_folder()
        sizes: dict[str, int] = {}
        pending, seen = ["."], 0
        while pending:
            name = pending.pop()
            with self._entry(name) as (status, handle):
                if not stat.S_ISDIR(status.st_mode):
                    _require_plain_file(name, status)
                    sizes[name] = status.st_size
                    continue
                with os.scandir(handle) as entries:
                    for entry in entries:
                        bounds.check_count(seen := seen + 1)
                        if not is_clutter(entry.name):
                            pending.append(plain_name(f"{name}/{entry.name}"))
        return dict(sorted(sizes.items()))

    def listing(self, bounds: Bounds) -> tuple[list[str], int]:
        """The folders directly inside that the user may enter, and how many files lie beside them."""
        self._require_folder()
        folders, files = [], 0
        with self._entry(".") as (_, handle), os.scandir(handle) as entries:
            for seen, entry in enumerate(entries):
                bounds.check_count(seen)
                # Whether a link leads to a folder is told only if the user may go there.
                if is_hidden(entry.name) or not entry.name.isprintable() or not self._may_see(entry):
                    continue
                if entry.is_dir():
                    folders.append(entry.name)
                else:
                    files += 1
        return sorted(folders, key=natural_order), files

    def _may_see(self, entry: os.DirEntry[str]) -> bool:
        return not entry.is_symlink() or self._resolved(self.folder / entry.name) is not None

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self._entry(name) as (status, handle):
            _require_plain_file(name, status)
            file = open(os.dup(handle) if isinstance(handle, int) else handle, "rb")  # noqa: PTH123, SIM115
        with file:
            # Windows lets nobody move an open file, so a second look there settles which file this is.
            if isinstance(handle, Path) and not _is_same_file(file, handle):
                raise InputError(f"{name!r} changed while it was copied; try again")
            yield file

    def _resolved(self, path: Path) -> Path | None:
        """Where the path leads, if the user may go there."""
        # Merely looking at a network path makes Windows sign in to the machine that it names.
        if path.drive.casefold() not in {root.drive.casefold() for root in self.roots}:
            return None
        target = Path(os.path.realpath(path))
        is_granted = any(map(target.is_relative_to, self.roots))
        return target if is_granted and not any(map(target.is_relative_to, self.forbidden)) else None

    @contextmanager
    def _entry(self, name: str) -> Iterator[tuple[os.stat_result, int | Path]]:
        target = self._resolved(self.folder / name)
        if target is None:
            raise NotGranted(f"{name!r} is a link that leads outside your folders; put the file itself there")
        try:
            handle = _open_without_links(target) if _CAN_OPEN_STEP_BY_STEP else target
            status = os.stat(handle)  # noqa: PTH116 (it may be a descriptor)
        except OSError as error:
            raise InputError(f"{name!r} cannot be read ({error.strerror}); mend or remove it, then try again") from None
        try:
            yield status, handle
        finally:
            if isinstance(handle, int):
                os.close(handle)


def granted_folder(database: Database, user: str, folder: str) -> GrantedFolder:
    return GrantedFolder(Path(folder), Accounts(database).roots(user), (database.folder, database.jobs_folder))


def _open_without_links(path: Path) -> int:
    # With O_PATH, a folder on the way need only be searchable. With O_NONBLOCK, a named pipe cannot hold us up.
    through = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    descriptor = os.open(path.anchor, through)
    for depth, part in enumerate(path.parts[1:], 2):
        flags = through if depth < len(path.parts) else os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        parent = descriptor
        try:
            descriptor = os.open(part, flags, dir_fd=parent)
        finally:
            os.close(parent)
    return descriptor


def _is_same_file(file: IO[bytes], path: Path) -> bool:
    opened = os.fstat(file.fileno())
    return path.resolve() == path and os.path.samestat(opened, path.lstat()) and opened.st_nlink == 1


def _require_plain_file(name: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{name!r} is not an ordinary file; remove it")
    # Its other name may be in another lab's folder, and nothing says where.
    if status.st_nlink > 1:
        raise NotGranted(f"{name!r} is a hard link; replace it with a copy")
