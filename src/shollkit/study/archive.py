"""Unpacking a study. Its zip may come from anyone, so only plain files leave it, and only into a new folder."""

import io
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, TypeVar, cast

from shollkit.errors import InputError, Progress, naming
from shollkit.study.bounds import Bounds, TooLarge, find_study, is_clutter, plain_name, size_text

T = TypeVar("T")

_CHUNK = 1 << 20
# Several times what an entry really takes in a zip's index.
_INDEX_BYTES_PER_FILE = 400
_MAX_TAR_HEADER_BYTES = 4096
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
    OverflowError,
    RecursionError,
)


def open_archive(path: Path, progress: Progress | None = None) -> Path:
    """Unpack a zip into a new folder beside it, and return the folder that holds its study.toml."""
    folder, copies = path.with_suffix(""), 1
    while os.path.lexists(folder):
        copies += 1
        folder = path.with_name(f"{path.stem} ({copies})")
    with naming(path), reading_archive(path, Bounds()) as archive:
        study = find_study(archive.sizes)
        needed = Bounds().measure(archive.sizes)
        if needed > shutil.disk_usage(path.parent).free:
            raise TooLarge(f"unpacked it takes {size_text(needed)}, which this disk has no room for")
        fill_folder(folder, archive.sizes, archive.open, progress)
    return folder / study


@dataclass(frozen=True)
class Archive:
    """The plain files of an open zip or tar, under names that are safe to create."""

    sizes: dict[str, int]
    open: Callable[[str], IO[bytes]]


def _by_name(entries: Iterable[tuple[str, T]], require_plain: Callable[[str, T], None]) -> dict[str, T]:
    named: dict[str, T] = {}
    for given, entry in entries:
        if is_clutter(name := plain_name(given)):
            continue
        require_plain(name, entry)
        if named.setdefault(name, entry) is not entry:
            raise InputError(f"it holds {name!r} twice; zip the study's folder afresh")
    return named


def _zip_archive(packed: zipfile.ZipFile, bounds: Bounds) -> Archive:
    bounds.check_count(len(packed.infolist()))
    files = ((entry.filename, entry) for entry in packed.infolist() if not entry.filename.endswith(("/", "\\")))
    named = _by_name(files, _require_plain_file)
    return Archive({name: entry.file_size for name, entry in named.items()}, lambda name: packed.open(named[name]))


def _tar_archive(file: IO[bytes], bounds: Bounds) -> Archive:
    """A browser can join a folder's files into a tar without reading them, which a zip's checksums rule out."""
    packed = tarfile.TarFile(fileobj=file, encoding="utf-8", tarinfo=_TarEntry)
    for count, _ in enumerate(packed, 1):
        bounds.check_count(count)
    # tarfile takes a missing or damaged header for the end.
    file.seek(packed.offset)
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it stops early")
    named = _by_name(((entry.name, entry) for entry in packed if not entry.isdir()), _require_plain_member)
    sizes = {name: entry.size for name, entry in named.items()}
    return Archive(sizes, lambda name: cast(IO[bytes], packed.extractfile(named[name])))


class _TarEntry(tarfile.TarInfo):
    """tarfile reads whole, and keeps, the headers that hold long names. So their size has a limit."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        entry = super().frombuf(buf, encoding, errors)
        if entry.size < 0 or (not entry.isreg() and entry.size > _MAX_TAR_HEADER_BYTES):
            raise tarfile.ReadError("a header is too long")
        return entry


def _require_plain_member(name: str, entry: tarfile.TarInfo) -> None:
    if not entry.isreg() or entry.issparse() or entry.size < 0:
        raise InputError(f"{name!r} is a link or a device; put the file itself in the tar")


def _require_plain_file(name: str, entry: zipfile.ZipInfo) -> None:
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
        raise InputError(f"{name!r} is a link or a device; put the file itself in the zip")
    if entry.flag_bits & 1:
        raise InputError(f"{name!r} has a password; zip the study without one")
    # zipfile puts no bound on the memory that its other methods unpack into.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name!r} is not compressed with Deflate; zip it with that method, or use the folder itself")
    if entry.header_offset < 0:
        raise zipfile.BadZipFile("a file starts before the zip does")


@contextmanager
def reading_archive(path: Path, bounds: Bounds) -> Iterator[Archive]:
    """Open a zip, or a tar that is not compressed."""
    try:
        with _IndexGuard(path, bounds) as file:
            if _is_tar(file):
                yield _tar_archive(file, bounds)
            else:
                with _zip_file(file) as packed:
                    yield _zip_archive(packed, bounds)
    except _DAMAGE as error:
        raise InputError(f"it is not a zip, or is damaged ({error}); zip the study's folder afresh") from None


def _is_tar(file: IO[bytes]) -> bool:
    header = file.read(tarfile.BLOCKSIZE)
    file.seek(0)
    return header[257:262] == b"ustar" and not header.startswith(b"PK\x03\x04")


def _zip_file(file: IO[bytes]) -> zipfile.ZipFile:
    # macOS writes names in UTF-8 without the flag that says so. Windows follows the standard, code page 437.
    try:
        return zipfile.ZipFile(file, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(file)


class _IndexGuard(io.BufferedReader):
    """zipfile takes in a zip's whole index with one read. This refuses an endless index before it fills the memory."""

    def __init__(self, path: Path, bounds: Bounds) -> None:
        super().__init__(io.FileIO(path))
        self._bounds = bounds

    def read(self, size: int | None = -1) -> bytes:
        self._bounds.check_count(((size or 0) - _CHUNK) // _INDEX_BYTES_PER_FILE)
        return super().read(size)


def fill_folder(
    folder: Path,
    sizes: Mapping[str, int],
    open_file: Callable[[str], AbstractContextManager[IO[bytes]]],
    progress: Progress | None = None,
) -> None:
    """Make `folder` with a copy of each file. It appears whole or not at all."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        for done, (name, left) in enumerate(sizes.items()):
            with open_file(name) as source, _new_file(partial, name) as copy:
                while left >= 0 and (chunk := source.read(_CHUNK)):
                    left -= copy.write(chunk)
                    if progress:
                        progress(done, len(sizes))
                if left:
                    raise InputError(f"{name!r} is damaged, or changed while it was copied; try again")
        # Many at once share the disk's flushes, which is over ten times faster for small files.
        with ThreadPoolExecutor(16) as threads:
            for _ in threads.map(_sync, (partial / name for name in sizes)):
                if progress:
                    progress(len(sizes), len(sizes))
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _sync(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _new_file(folder: Path, name: str) -> IO[bytes]:
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return (folder / name).open("xb")
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{name!r} differs from another name only in case or accents; rename one") from None
