"""Replacing the results in a folder, so that old and new are never mixed and nothing of the user's is lost.

Only what the same study wrote, and nobody has changed, is deleted. Anything else in the way is set aside.
The state folder holds the lock, the cache, results not yet moved in, and the record of what was written.
"""

import hashlib
import os
import shutil
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from shollkit.errors import FileInUse, InputError
from shollkit.io.written import (
    RECORD,
    RUN_RECORD,
    SET_ASIDE_FOLDER,
    STATE_FOLDER,
    digest_of,
    files_in,
    write_record,
    written_in,
)
from shollkit.phrases import listing

# On Windows a virus scanner or a sync client holds a file for a moment; Excel holds it until it is closed.
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)


@dataclass(frozen=True)
class Staging:
    folder: Path  # empty, to write the new results into
    notes: list[str] = field(default_factory=list)  # once they are moved in: what was set aside, and where


@contextmanager
def replacing(out: Path, origin: str, inputs: Iterable[Path] = ()) -> Iterator[Staging]:
    """Give an empty folder to write into. If all goes well, its files then replace the last results in `out`.

    Results of another `origin` are set aside whole. Other files in `out` stay, and `inputs` are never moved.
    """
    if out.is_file():
        raise InputError(f"{out}: this is a file; name a folder for the results")
    state = out / STATE_FOLDER
    state.mkdir(parents=True, exist_ok=True)
    staging, ready = Staging(state / "staging"), state / "ready"
    with _locked(out):
        if ready.exists():  # a run was killed while it moved its results in
            staging.notes.extend(_move_in(ready, out))
        shutil.rmtree(staging.folder, ignore_errors=True)
        staging.folder.mkdir()
        try:
            yield staging
            _refuse_to_move(inputs, out, files_in(staging.folder))
            write_record(staging.folder, origin)
            with _uninterrupted():
                _rename(staging.folder, ready)
                try:
                    staging.notes.extend(_move_in(ready, out))
                except FileInUse:
                    if (ready / RECORD).exists():  # the old results are all back in place
                        _rename(ready, staging.folder)
                    raise
        finally:
            shutil.rmtree(staging.folder, ignore_errors=True)


def origin_of(path: Path, out: Path, *choices: object) -> str:
    """Names the analysis of `path` with these choices. It stays the same when `path` and `out` move together."""
    try:
        way = Path(os.path.relpath(path.resolve(), out.resolve()))
    except ValueError:  # another drive
        way = path.resolve()
    return hashlib.sha256(ascii((way.as_posix(), choices)).encode()).hexdigest()[:20]


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    try:
        held = FileLock(out / STATE_FOLDER / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{out}: another run is writing here; wait for it, or choose another folder") from None
    with held:
        yield


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C for the moment that the move takes."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _refuse_to_move(inputs: Iterable[Path], out: Path, new: set[str]) -> None:
    root = out.resolve()
    touched = {root / name for name in _in_the_way(out, new) | written_in(out).digests.keys()}
    for path in inputs:
        real = Path(os.path.realpath(path))  # Path.resolve would raise on a loop of links
        if real in touched:
            raise InputError(f"{path}: this input would be replaced by the results; choose another output folder")


def _in_the_way(out: Path, new: Iterable[str]) -> set[str]:
    """Whatever has the name of a new file, or is a file with the name of one of their folders."""
    names = set(new)
    folders = {str(folder) for name in names for folder in PurePosixPath(name).parents}
    return {name for name in names | {name for name in folders if not (out / name).is_dir()} if _exists(out / name)}


def _move_in(ready: Path, out: Path) -> list[str]:
    """All old results leave before any new one comes. Safe to repeat after a kill: the record moves in between."""
    notes = []
    if (ready / RECORD).exists():
        notes += _clear(ready, out)
        _rename(ready / RECORD, out / RECORD)
    new = sorted(name for name in files_in(ready) if not name.startswith(f"{STATE_FOLDER}/"))
    if appeared := sorted(_in_the_way(out, new)):  # since the kill
        aside = _new_aside_folder(out)
        _move_all({out / name: aside / name for name in appeared}, out)
        notes.append(_told(appeared, aside))
    for name in sorted(new, key=lambda name: name != RUN_RECORD):  # it marks the others as results
        _rename(ready / name, out / name)
    shutil.rmtree(ready)
    return notes


def _clear(ready: Path, out: Path) -> list[str]:
    """Take the old results out of the way, or else, if one is in use, leave them all."""
    old, new = written_in(out), written_in(ready)
    is_other = old.origin not in (None, new.origin)
    ours = {name for name in old.digests if (out / name).is_file()}
    # Where case is ignored, a file whose name only changes case is in both sets.
    alike = {name.casefold(): out / name for name in ours}
    others = _in_the_way(out, new.digests) - ours
    names = sorted(ours | {name for name in others if not _is_same_file(out / name, alike.get(name.casefold()))})
    digests = {name: _digest_now(out / name) for name in names}
    if all(digests[name] == new.digests.get(name) for name in names):
        is_other = False  # the same numbers by another road
    spent = {name for name, now in digests.items() if now in (old.digests.get(name), new.digests.get(name))}
    kept = [name for name in names if is_other or name not in spent]
    aside, waste = _new_aside_folder(out), ready / STATE_FOLDER / "old"
    in_order = sorted(names, key=lambda name: name == RUN_RECORD)
    targets = {name: waste / str(number) for number, name in enumerate(in_order)}  # Windows limits a path's length
    targets |= {name: aside / name for name in kept}
    _move_all({out / name: target for name, target in targets.items()}, out)
    if is_other:
        return [f"This folder held the results of another analysis. They are now in {aside}."]
    return [_told(kept, aside)] if kept else []


def _told(names: list[str], aside: Path) -> str:
    return f"Kept, as they may hold your own work: {listing(names)}. They are now in {aside}."


def _digest_now(path: Path) -> str:
    """Empty for what cannot be read, which is then never deleted."""
    with suppress(OSError):
        return digest_of(path) if path.is_file() and not path.is_symlink() else ""
    return ""


def _new_aside_folder(out: Path) -> Path:
    today = time.strftime("%Y-%m-%d")
    return next(path for n in count(1) if not _exists(path := out / SET_ASIDE_FOLDER / f"{today}_{n}"))


def _move_all(moves: dict[Path, Path], out: Path) -> None:
    """Every move, or none. Folders that are left empty go."""
    done: list[Path] = []
    try:
        for source, target in moves.items():
            _rename(source, target)
            done.append(source)
    except (OSError, FileInUse):
        for source in reversed(done):
            _rename(moves[source], source)
        raise
    finally:
        folders = {folder for path in (*moves, *moves.values()) for folder in path.parents if out in folder.parents}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def _rename(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    raise FileInUse(source)


def _is_same_file(path: Path, other: Path | None) -> bool:
    return other is not None and path.exists() and path.samefile(other)


def _exists(path: Path) -> bool:
    return os.path.lexists(path)
