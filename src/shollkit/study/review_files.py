"""The documents in a study's review/ folder, found by the content of the file that each is about."""

import hashlib
import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4

from shollkit.io.study_files import REVIEW_FOLDER
from shollkit.settings.reading import Reading
from shollkit.study.source import Source

_PREFIX = 20  # characters of the content's hash that begin a name
_NAMED_BY_CONTENT = re.compile(rf"[0-9a-f]{{{_PREFIX}}}-[0-9a-f]{{8}}")


@dataclass(frozen=True)
class Subject:
    """The file that a document is about, as it was when it was reviewed. Both are empty for a damaged document."""

    file: str
    digest: str


@dataclass(frozen=True)
class ReviewFiles:
    """The folder as it is at first use. Each process lists it once, however many tasks carry this value."""

    study_folder: Path
    moment: str = field(default_factory=lambda: uuid4().hex)

    @property
    def paths(self) -> list[Path]:
        return _listing(self).paths

    def about(self, source: Source, digest: str) -> list[Path]:
        """The documents about this content, under whatever name it had. The one for this very row comes first."""
        listing, own = _listing(self), review_path(self.study_folder, source, digest)
        found = {*listing.by_content.get(digest[:_PREFIX], ())}
        if listing.first_format_names and source.has_several_files:
            for old in source.digests_with_names(listing.first_format_names):
                found.update(listing.by_content.get(old[:_PREFIX], ()))
        by_name = own.with_name(first_format_name(source.file, source.center, source.reading))
        if by_name in listing.by_content.get("", ()):  # damaged, so only its name tells whose it is
            found.add(by_name)
        return sorted(found, key=lambda path: (path != own, path != by_name, len(path.name), path.name))


def review_path(study_folder: Path, source: Source, digest: str) -> Path:
    """Where a row's review is saved. The name gives away no group or animal."""
    reading = source.reading
    part = _hashed([source.center, reading.channel, reading.series, reading.time, reading.axes])
    return study_folder / REVIEW_FOLDER / f"{digest[:_PREFIX]}-{part[:8]}.json"


def first_format_name(file: str, center: tuple[float, ...] | None, reading: Reading) -> str:
    """Format 1 keeps the centre nowhere but in this name."""
    return f"{_hashed([file, center, reading.channel, reading.series, reading.time])[:_PREFIX]}.json"


def subject_of(path: Path) -> Subject:
    with suppress(OSError):
        status = path.stat()
        return _subject(path, status.st_mtime_ns, status.st_size)
    return Subject("", "")


class _Listing:
    def __init__(self, folder: Path) -> None:
        self.paths = [path for path in folder.glob("[!.]*.json") if not path.is_dir()]
        self._others = {path: subject_of(path) for path in self.paths if not _NAMED_BY_CONTENT.fullmatch(path.stem)}
        self.first_format_names = {PurePosixPath(subject.file).name for subject in self._others.values()}

    @cached_property
    def by_content(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.paths:
            found[(self._others[path].digest if path in self._others else path.name)[:_PREFIX]].append(path)
        return found


@lru_cache(maxsize=2)
def _listing(files: ReviewFiles) -> _Listing:
    return _Listing(files.study_folder / REVIEW_FOLDER)


@cache
def _subject(path: Path, *_stamp: int) -> Subject:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        document = json.loads(path.read_bytes())
        return Subject(str(document["file"]), str(document["sha256"]))
    return Subject("", "")


def _hashed(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
