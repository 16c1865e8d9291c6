"""Finished work, stored under a hash of everything that it depends on.

Entries are JSON, never pickles: a results folder may come from anyone.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import shollkit
from shollkit.io.atomic import write_atomically

# The code that a cached result can depend on.
_CODE = ("arbor.py", "image.py", "io/*.py", "tracing/*.py", "measure/*.py", "report/thumbnails.py", "study/*.py")


@dataclass(frozen=True)
class Cache:
    folder: Path

    def key(self, *dependencies: object) -> str:
        """A name for the result of these inputs and settings under this version of the code."""
        return hashlib.sha256(repr((_code_version(), dependencies)).encode()).hexdigest()[:32]

    def load(self, key: str) -> Any:
        """The entry, or None if it is absent or damaged."""
        try:
            return json.loads(self._path(key).read_bytes())
        except (OSError, ValueError):
            return None

    def get(self, key: str, compute: Callable[[], Any]) -> Any:
        """The entry, computed and stored first if need be. Either way it has been through JSON, so both agree."""
        entry = self.load(key)
        if entry is None:
            text = json.dumps(compute(), default=lambda value: np.asarray(value).tolist())
            write_atomically(self._path(key), text)
            entry = json.loads(text)
        return entry

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json"


@cache
def _code_version() -> str:
    package = Path(shollkit.__file__).parent
    code = b"".join(path.read_bytes() for pattern in _CODE for path in sorted(package.glob(pattern)))
    return f"{shollkit.__version__} {hashlib.sha256(code).hexdigest()}"
