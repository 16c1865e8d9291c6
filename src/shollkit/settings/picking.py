"""Building a section from keywords or options that are named after its settings."""

from dataclasses import fields
from typing import Any, TypeVar

T = TypeVar("T")


def section_of(kind: type[T], chosen: dict[str, Any]) -> T:
    """Other names are ignored, and None leaves a setting at its default."""
    given = {entry.name: chosen.get(entry.name) for entry in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in given.items() if value is not None})
