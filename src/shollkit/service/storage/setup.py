"""What a lab has chosen for a job. It is kept as changes to the files as they were sent, so any can be taken back."""

from collections.abc import Mapping
from dataclasses import Field as Setting
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, Field

from shollkit.errors import InputError
from shollkit.io.atomic import write_atomically
from shollkit.service.storage.workspace import Workspace
from shollkit.settings.section import types_of
from shollkit.settings.study import Settings

Value = str | list[str]

_DRAFTING = ("names", "labels", "only")
# These two have fields of their own in a set-up, and the design names the other three.
_NOT_OFFERED = {("table", name) for name in ("labels", "names", "group", "animal", "others")}
_SECTIONS: dict[str, Any] = {section.name: section.type for section in fields(Settings)}
SETTINGS: dict[str, dict[str, Setting[Any]]] = {
    section: {entry.name: entry for entry in fields(kind) if (section, entry.name) not in _NOT_OFFERED}
    for section, kind in _SECTIONS.items()
}


class Setup(BaseModel, extra="forbid"):
    table: str | None = Field(default=None, description="The one table of counts, if the files are not cells.")
    names: str | None = Field(
        default=None, max_length=1000, description="A pattern for the files' names, as for `init`."
    )
    labels: str | None = Field(default=None, description="A sheet with a row per animal, among the job's files.")
    only: str | None = Field(
        default=None, max_length=1000, description="Use only the files whose paths hold this text."
    )
    settings: dict[str, dict[str, Value]] = Field(
        default={}, description='By section and key of study.toml, as text. "" or [] stands for the default.'
    )
    columns: list[str] = Field(default=[], max_length=100, description="Columns to add to the sample sheet.")
    edits: dict[str, dict[str, str]] = Field(
        default={}, description="Entries of the sample sheet, by row's key and column."
    )
    add_unlisted: bool = Field(default=False, description="Give a row to each file that the lab's own sheet lacks.")

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        return cls.model_validate_json(workspace.setup.read_bytes()) if workspace.setup.exists() else cls()

    def save(self, workspace: Workspace) -> None:
        write_atomically(workspace.setup, self.model_dump_json())

    @classmethod
    def from_options(cls, options: Mapping[str, list[str]], table: str | None) -> Self:
        """From the options of `init` and `stats`. Where two sections share a name, a table's goes to [table]."""
        setup = cls(table=table)
        sections = sorted(SETTINGS, key=lambda name: (name == "table") != bool(table))
        homes = {key: section for section in reversed(sections) for key in SETTINGS[section]}
        for given, values in options.items():
            key = given.strip().lower().lstrip("-").replace("-", "_")
            if not (values := [value.strip() for value in values if value.strip()]):
                continue
            if key.startswith("no_") and key[3:] in homes:
                key, values = key[3:], ["false"]
            if key in _DRAFTING:
                setattr(setup, key, values[-1][:1000])
            elif key in homes:
                entry = SETTINGS[homes[key]][key]
                setup.settings.setdefault(homes[key], {})[key] = values if takes_names(entry) else values[-1]
            else:
                close = get_close_matches(key[:100], [*_DRAFTING, *homes], n=1)
                way_out = f"did you mean {close[0]}?" if close else "they are those of init and stats"
                raise InputError(f"there is no option {given[:100]!r}; {way_out}")
        return setup


def takes_names(entry: Setting[Any]) -> bool:
    return tuple[str, ...] in types_of(entry)
