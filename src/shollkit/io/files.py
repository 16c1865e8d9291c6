"""What every reader does first: find the file, turn its bytes into text, and report damage as bad input."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import chardet

from shollkit.errors import InputError, ShollkitError
from shollkit.limits import MAX_TEXT_BYTES, require_at_most

# Unicode, and what Windows writes in Western Europe and the Americas, Japan, China and Russia.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932", "gb18030", "cp1251")
_CHUNK = 1 << 22
_GZIP, _BEST_GZIP_RATIO = b"\x1f\x8b", 1_100


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError("this is not a file" if path.exists() else "there is no such file; check its name and folder")
    if not path.stat().st_size:
        raise InputError("the file is empty; save or copy it again")


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    require_file(path)
    require_at_most(path.stat().st_size, MAX_TEXT_BYTES, "bytes", "split the file")
    with reporting_damage("a file", OSError), path.open("rb") as file:
        yield file


def read_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read()


def read_text(path: Path) -> str:
    return decoded(read_bytes(path))


def decoded(content: bytes) -> str:
    """Bytes as text, with every kind of line end as a newline."""
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None or "\0" in (text := content.decode(encoding, "replace")):
        raise InputError("the file is not plain text, or is damaged; save it again as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def unpacked_chunks(path: Path) -> Iterator[bytes]:
    """A file's bytes piece by piece, unpacked if it is gzipped."""
    content = read_bytes(path)
    if not content.startswith(_GZIP):
        yield from (content[start : start + _CHUNK] for start in range(0, len(content), _CHUNK))
        return
    # The trailer states the unpacked size, so an honest file is refused at once; any other, when it gets there.
    unpacked, stated = 0, int.from_bytes(content[-4:], "little")
    if stated <= _BEST_GZIP_RATIO * len(content):
        require_at_most(stated, MAX_TEXT_BYTES, "unpacked bytes", "split the file")
    with reporting_damage("gzip"), gzip.open(io.BytesIO(content)) as file:
        while chunk := file.read(_CHUNK):
            unpacked += len(chunk)
            require_at_most(unpacked, MAX_TEXT_BYTES, "unpacked bytes", "split the file")
            yield chunk


def line_at(text: str, position: int) -> int:
    """The number of the line that holds a character."""
    return text.count("\n", 0, position) + 1


@contextmanager
def reporting_damage(format_name: str, errors: type[Exception] = Exception) -> Iterator[None]:
    """Other people's readers raise errors of every type on a damaged file. Turn them into bad input."""
    try:
        yield
    except ShollkitError:
        raise
    except errors as error:
        cause = str(error)[:200] or type(error).__name__
        raise InputError(f"cannot be read as {format_name} ({cause}); copy or export it again") from error
