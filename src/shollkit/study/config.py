"""Reading and writing study.toml."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from dataclasses import Field, fields
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_origin

from pydantic import TypeAdapter, ValidationError

from shollkit.errors import InputError, naming
from shollkit.io.atomic import write_atomically
from shollkit.io.files import decoded
from shollkit.settings.section import types_of
from shollkit.settings.study import Settings

# A study.toml that states no `format` has this one.
FORMAT = 1
MAX_BYTES = 1_000_000
_SECTIONS: dict[str, Any] = {entry.name: entry.type for entry in fields(Settings)}
_NEXT_SETTINGS = {
    "design": {
        "group": '"genotype"  # the column of cells.csv to compare, or a list such as ["genotype", "sex"]',
        "reference": '"WT"  # by default the level named like a control, else the first alphabetically',
        "animal": '"culture"  # the column of the units that the tests count, if it is not animal',
        "within": '"hemisphere"  # a factor that varies inside an animal',
    },
    "rings": {"step": "10  # µm", "neurites": '["basal", "apical"]'},
    "reading": {"pixel_size": "[0.5, 0.5, 2]  # µm, for images that do not state it", "channel": '"GFP"'},
}


def read_settings(path: Path) -> Settings:
    with naming(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a settings file may hold at most {MAX_BYTES:,} bytes")
        try:
            document = tomllib.loads(decoded(path.read_bytes()))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f'{error}. Text goes in straight quotes, as in group = "genotype"') from None
        return parse_settings(document)


def parse_settings(document: dict[str, Any]) -> Settings:
    """Check the sections of a study.toml, given as dictionaries."""
    sections = _lower_keys(document)
    if sections.pop("format", FORMAT) != FORMAT:
        raise InputError("it was written by a later shollkit; upgrade to open it")
    for name, kind in _SECTIONS.items():
        if isinstance(sections.get(name), dict):
            section = sections[name] = _lower_keys(sections[name])
            for entry in fields(kind):
                if entry.name in section:
                    section[entry.name] = _as_declared(section[entry.name], entry)
    try:
        return _adapter().validate_python(sections)
    except ValidationError as error:
        raise InputError(_explained(error.errors()[0])) from None


def first_settings_toml(settings: Settings) -> str:
    """A study.toml to start from, with the usual next settings as comments."""
    import tomlkit

    stated, sections = _stated(settings), []
    for name in _SECTIONS:
        own = {key: value for (section, key), value in stated.items() if section == name}
        hints = [f"# {key} = {hint}\n" for key, hint in _NEXT_SETTINGS.get(name, {}).items() if key not in own]
        if own or hints:
            sections.append(f"[{name}]\n{tomlkit.dumps(own)}{''.join(hints)}")
    return "\n".join(sections)


def write_settings(settings: Settings, path: Path) -> None:
    """Write the settings that differ from the defaults. In an existing file, comments and other lines are kept."""
    import tomlkit

    try:
        before, document = _stated(read_settings(path)), tomlkit.parse(decoded(path.read_bytes()))
    except (InputError, FileNotFoundError):
        before, document = {}, tomlkit.document()
    after = _stated(settings)
    for section, key in before | after:
        if before.get((section, key)) != after.get((section, key)):
            table = document.setdefault(_as_spelt(section, document), {})
            if (section, key) in after:
                table[_as_spelt(key, table)] = after[section, key]
            else:
                del table[_as_spelt(key, table)]
    document.setdefault(_as_spelt("design", document), {})
    write_atomically(path, tomlkit.dumps(document))


def _stated(settings: Settings) -> dict[tuple[str, str], Any]:
    """The values that differ from the defaults, by section and key."""
    sections = _adapter().dump_python(settings, mode="json", exclude_defaults=True, exclude_none=True)
    return {
        (name, key): value[0] if name == "design" and isinstance(value, list) and len(value) == 1 else value
        for name, section in sections.items()
        for key, value in section.items()
    }


@cache
def _adapter() -> TypeAdapter[Settings]:
    return TypeAdapter(Settings)


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    for name, count in Counter(map(_plain, table)).items():
        if count > 1:
            raise InputError(f"{name} is there twice, in different spellings; join them")
    return {_plain(key): value for key, value in table.items()}


def _as_spelt(name: str, table: Iterable[str]) -> str:
    return next((key for key in table if _plain(key) == name), name)


def _plain(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _as_declared(value: Any, entry: Field[Any]) -> Any:
    """Let one value stand for a list of one, as in `pixel_size = 0.5`, and a choice be written in any case."""
    types = types_of(entry)
    origins = set(map(get_origin, types))
    if isinstance(value, bool) and bool not in types:  # pydantic would take true for 1
        raise InputError(f"{entry.name} is not true or false. {entry.metadata['description']}")
    if Literal in origins and isinstance(value, str):
        return value.strip().lower()
    return [value] if origins == {tuple} and not isinstance(value, list | tuple | None) else value


def _explained(problem: Any) -> str:
    section, key = (*problem["loc"], None)[:2]
    if problem["type"] == "unexpected_keyword_argument":
        return _unknown(str(section), key)
    cause = problem.get("ctx", {}).get("error")
    return f"[{section}] {cause}" if cause else f"[{section}] {key or ''}: {problem['msg'].lower()}"


def _unknown(section: str, key: str | None) -> str:
    homes = {name: [entry.name for entry in fields(kind)] for name, kind in _SECTIONS.items()}
    name, known = (key, homes[section]) if key else (section, list(homes))
    if home := next((other for other, keys in homes.items() if name in keys), None):
        return f"{name} belongs under [{home}]"
    where = f"[{section}] has no setting {key!r}" if key else f"there is no section [{section}]"
    close = get_close_matches(name, known, n=1)
    return f"{where}; did you mean {close[0]}?" if close else f"{where}; there are {', '.join(known)}"
