"""[rings]: where the spheres lie and which neurites they count."""

from dataclasses import dataclass
from typing import Literal

from shollkit.errors import InputError
from shollkit.settings.section import Section, require_positive, setting

# Each name's SWC types.
NEURITE_TYPES = {"axon": (2,), "basal": (3,), "apical": (4,), "dendrite": (3, 4)}


@dataclass(frozen=True)
class Rings(Section):
    step: float = setting(10.0, "Distance between rings, in µm.")
    start: float | Literal["soma"] | None = setting(
        None, "Leave out rings below this radius: µm, or 'soma' for each cell's soma edge."
    )
    end: float | None = setting(None, "Leave out rings beyond this radius, in µm.")
    neurites: tuple[str, ...] = setting(
        (), "Count only these neurites: axon, basal, apical, dendrite or SWC type numbers. All of them by default."
    )
    project: bool = setting(False, "Flatten the cell along z, and count on circles instead of spheres.")

    def __post_init__(self) -> None:
        names = self.neurites.split(",") if isinstance(self.neurites, str) else self.neurites or ()
        object.__setattr__(self, "neurites", tuple(map(str, names)))
        require_positive("the step", self.step)
        require_positive("the end radius", self.end)
        if self.start not in (None, "soma"):
            if isinstance(self.start, str) or not 0 <= self.start < float("inf"):
                raise InputError(f"the start radius must be a number of µm or 'soma', not {self.start!r}")
            if self.end is not None and self.start > self.end:
                raise InputError(f"the start radius, {self.start:g} µm, lies beyond the end radius, {self.end:g} µm")
        self.neurite_types()

    def neurite_types(self) -> list[int]:
        """The SWC types that `neurites` names."""
        types: list[int] = []
        for given in self.neurites:
            name = given.strip().lower().removesuffix("s")
            if name not in NEURITE_TYPES and not name.isdecimal():
                raise InputError(f"unknown neurite type {given!r}; use {', '.join(NEURITE_TYPES)} or an SWC number")
            types += NEURITE_TYPES.get(name) or [int(name)]
        return types
