"""What a draft asks, and what the user has answered."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Self, TypeVar

from shollkit.settings.design import Design, as_names
from shollkit.settings.reading import Reading
from shollkit.settings.section import Section
from shollkit.settings.study import Settings
from shollkit.settings.tables import TableLayout

S = TypeVar("S", bound=Section)
_ROLES = ("animal", "group", "reference", "within")
_WORDS = {"pixel_size": "X[,Y,Z]", "axes": "LETTERS", "time": "NUMBER", "only": "TEXT", "project": ""}


@dataclass(frozen=True)
class Answers:
    """What the files do not say. Everything is optional.

    Attributes
    ----------
    names : str
        A pattern for the files' names, such as ``"{treatment}_prep-{culture}_cell-{cell}"``.
    labels : Path
        A sheet with a row per animal.
    animal, group, reference, within : tuple of str
        As in `Design`.
    reading : Reading
        The channel, pixel size and so on. Its series may be ``"all"``, for a row per series.
    only : str
        Use only the files whose paths hold this text, in which ``*`` stands for anything.
    table : TableLayout
        How to read exported counts.
    step : float or "auto"
        The distance between rings, in µm.
    project : bool
        Flatten all cells along z.
    """

    names: str | None = None
    labels: Path | None = None
    animal: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    reference: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    reading: Reading = field(default_factory=Reading)
    only: str | None = None
    table: TableLayout = field(default_factory=TableLayout)
    step: float | str | None = None
    project: bool | None = None

    def __post_init__(self) -> None:
        for name in _ROLES:
            object.__setattr__(self, name, as_names(getattr(self, name)))
        for name in ("names", "only"):
            object.__setattr__(self, name, (getattr(self, name) or "").strip() or None)
        object.__setattr__(self, "labels", Path(self.labels) if self.labels else None)

    def with_roles(self, design: Design) -> Self:
        """These answers, with the unit and the groups that a design states."""
        roles = {name: getattr(design, name) for name in _ROLES}
        roles["animal"] = () if design.animal == ("animal",) else design.animal
        return replace(self, **roles)

    def over(self, settings: Settings) -> Settings:
        """Some settings, with these answers in place of their own."""
        design = {name: given for name in _ROLES if (given := getattr(self, name))}
        rings = {name: given for name in ("step", "project") if (given := getattr(self, name)) is not None}
        if self.group and self.group != settings.design.group:
            design.setdefault("reference", ())
        return replace(
            settings,
            design=replace(settings.design, **design),
            reading=overlaid(settings.reading, self.reading),
            table=overlaid(settings.table, self.table),
            rings=replace(settings.rings, **rings),
        )


@dataclass(frozen=True)
class Question:
    """Something that only the user can say."""

    option: str  # the field of `Answers`, or of its `reading`, that answers it; or "design"
    text: str
    choices: tuple[str, ...] = ()
    blocking: bool = True  # a run would be refused, or would fail on some files

    def way_out(self, command: str = "") -> str:
        """What follows the text: the command to type, or with none, the option to add."""
        verb, start = ("Type", f"\n  {command} ") if command else ("Add", "\n  ")
        flag = f"--{self.option.replace('_', '-')}"
        if self.option in ("design", "labels"):
            return "."
        if self.option not in ("animal", "group"):
            word = quoted(self.choices[0]) if len(self.choices) == 1 else _WORDS.get(self.option, "NAME")
            among = f"  (one of {', '.join(map(quoted, self.choices[:12]))})" * (len(self.choices) > 1)
            return f". {verb}:{start}{flag} {word}{among}".rstrip()
        columns = [choice for choice in self.choices if choice != "file"]
        ways = [f"{flag} COLUMN  (one of {', '.join(map(quoted, columns))})"] * bool(columns)
        ways.append(f"--names PATTERN {flag} COLUMN  (if it is a part of the files' names)")
        ways.append(f"--labels SHEET {flag} COLUMN  (if it is in a sheet with a row per animal or file)")
        ways += ["--animal file  (if every file is from an animal of its own)"] * ("file" in self.choices)
        return f". {verb} one of:" + "".join(start + way for way in ways)


def overlaid(section: S, given: S) -> S:
    """A section with the settings that `given` states."""
    stated = {entry.name: value for entry in fields(given) if (value := getattr(given, entry.name)) != entry.default}
    return replace(section, **stated)


def quoted(word: object) -> str:
    """A word as it must be typed in a shell, on Windows too."""
    text = str(word)
    return text if text and all(letter.isalnum() or letter in "_-.,/\\:" for letter in text) else f'"{text}"'
