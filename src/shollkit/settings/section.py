"""What the sections of the settings share."""

import math
from dataclasses import field, fields
from typing import Any, ClassVar, TypeVar

from shollkit.errors import InputError

T = TypeVar("T")


class Section:
    """Base of each section's dataclass."""

    # pydantic reads this when it checks a study.toml: a misspelt key is an error, and `reference = 0` is text.
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "coerce_numbers_to_str": True}

    @classmethod
    def describe(cls, name: str) -> str:
        """A setting's explanation, for --help and tooltips."""
        declared: Any = cls
        return next(str(entry.metadata["description"]) for entry in fields(declared) if entry.name == name)


def setting(default: T, description: str) -> T:
    """Declare a setting with its default and the sentence that explains it."""
    return field(default=default, metadata={"description": description})


def require_positive(name: str, *values: float | None) -> None:
    for value in values:
        if value is not None and not (math.isfinite(value) and value > 0):
            raise InputError(f"{name} must be a number above 0, not {value:g}")
