"""Finished work, stored under a hash of everything that it depends on.

Entries are JSON, never pickles: a results folder may come from anyone.
"""

import hashlib
import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

import shollkit
from shollkit.io.atomic import write_atomically
from shollkit.io.study_files import STATE_FOLDER

# The code that a cached result can depend on.
_CODE = ("arbor.py", "image.py", "report/thumbnails.py", "settings", "io", "tracing", "measure", "study")
_ENTRIES = f"??/{'[0-9a-f]' * 32}.json"


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def inside(cls, out: Path) -> Self:
        """The cache of a results folder."""
        return cls(out.absolute() / STATE_FOLDER / "cache")

    def key(self, *dependencies: object) -> str:
        """A name for the result of these inputs and settings under this version of the code."""
        return hashlib.sha256(repr((_code_version(), dependencies)).encode()).hexdigest()[:32]

    def get(self, key: str, compute: Callable[[], Any]) -> Any:
        """The entry, computed and stored first if it is absent or damaged. Either way it has been through JSON."""
        with suppress(OSError, ValueError):
            return json.loads(self._path(key).read_bytes())
        text = json.dumps(compute(), default=_as_json)
        try:
            write_atomically(self._path(key), text, durable=False)
        except PermissionError:  # on Windows, while another worker reads the same entry
            if not self._path(key).exists():
                raise
        return json.loads(text)

    def trim(self, in_use: Collection[str]) -> None:
        """Keep these entries, and as many of the newest others, so that going back a step is quick too."""
        with suppress(OSError):  # tidying must not fail a run
            others = [path for path in self.folder.glob(_ENTRIES) if path.stem not in in_use]
            for path in sorted(others, key=lambda path: path.stat().st_mtime_ns, reverse=True)[len(in_use) :]:
                path.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json"


def _as_json(value: Any) -> Any:
    return vars(value) if is_dataclass(value) else np.asarray(value).tolist()


@cache
def _code_version() -> str:
    return f"{shollkit.__version__} {code_digest(Path(shollkit.__file__).parent)}"


def code_digest(package: Path) -> str:
    """A hash of every file that a result can depend on, the tracer's weights among them."""
    digest = hashlib.sha256()
    for part in _CODE:
        for path in sorted((package / part).rglob("*")) or [package / part]:
            if path.is_file() and "__pycache__" not in path.parts[len(package.parts) :]:
                digest.update(path.read_bytes())
    return digest.hexdigest()
