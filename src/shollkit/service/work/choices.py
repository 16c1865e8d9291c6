"""Settings as a form holds them, which is as text, and back."""

from collections.abc import Mapping
from dataclasses import Field, asdict
from typing import Any

from shollkit.errors import InputError
from shollkit.service.storage.setup import SETTINGS, Value, takes_names
from shollkit.settings.section import types_of
from shollkit.settings.study import Settings
from shollkit.study.config import parse_settings
from shollkit.study.sheet import typed_numbers


def with_choices(settings: Settings, chosen: Mapping[str, Mapping[str, Value]]) -> Settings:
    sections = asdict(settings)
    for section, values in chosen.items():
        for key, value in values.items():
            if key not in SETTINGS.get(section, {}):
                raise InputError(f"there is no setting {key[:100]!r} under {section[:100]!r}")
            sections[section][key] = _from_text(SETTINGS[section][key], value)
    return parse_settings(sections)


def _from_text(entry: Field[Any], value: Value) -> object:
    """pydantic makes numbers and truth values of the rest."""
    if isinstance(value, list) or takes_names(entry):
        return value or entry.default
    if not (text := value.strip()):
        return entry.default
    types, name = types_of(entry), entry.name.replace("_", " ")
    if tuple[float, ...] in types:
        return typed_numbers(text, name, decimal_comma=entry.name != "end")
    return text.replace(",", ".") if float in types and text.startswith("0,") else text


def as_text(settings: Settings) -> dict[str, dict[str, Value]]:
    """Those that differ from the defaults."""
    shown: dict[str, dict[str, Value]] = {section: {} for section in SETTINGS}
    for section, entries in SETTINGS.items():
        for key, entry in entries.items():
            if (value := getattr(getattr(settings, section), key)) != entry.default:
                shown[section][key] = list(value) if takes_names(entry) else text_of(value)
    return shown


def text_of(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(map(text_of, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
