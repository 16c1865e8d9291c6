"""[rings]: where the spheres lie and which neurites they count."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

from shollkit.errors import InputError
from shollkit.settings.design import as_names
from shollkit.settings.section import Section, require_positive, setting

# Each name's SWC types.
NEURITE_TYPES = {"axon": (2,), "basal": (3,), "apical": (4,), "dendrite": (3, 4)}
DEFAULT_STEP = 10.0  # µm
_FEWEST_RINGS = 12  # that an automatic step gives the typical cell


@dataclass(frozen=True)
class Rings(Section):
    step: float | Literal["auto"] = setting(
        DEFAULT_STEP, "Distance between rings, in µm. In a study, 'auto' suits it to the cells' size.", takes="UM"
    )
    start: float | Literal["soma"] | None = setting(
        None, "Leave out rings below this radius: µm, or 'soma' for each cell's soma edge.", takes="UM"
    )
    end: float | None = setting(None, "Leave out rings beyond this radius, in µm.", takes="UM")
    neurites: tuple[str, ...] = setting(
        (),
        "Count only these neurites: axon, basal, apical, dendrite (all but the axon) or SWC type numbers. "
        "By default all count, but axons are left out of a study in which only some cells have one.",
        takes="TYPES",
    )
    project: bool = setting(False, "Flatten the cell along z, and count on circles instead of spheres.")

    def __post_init__(self) -> None:
        names = (name.strip() for entry in as_names(self.neurites) for name in entry.split(","))
        object.__setattr__(self, "neurites", as_names(list(names)))
        if isinstance(self.start, str):
            object.__setattr__(self, "start", _from_text(self.start, "start radius", "soma"))
        if isinstance(self.step, str):
            object.__setattr__(self, "step", _from_text(self.step, "step", "auto"))
        require_positive("the step", None if isinstance(self.step, str) else self.step)
        require_positive("the end radius", self.end)
        if self.start is not None and self.start != "soma":
            if not 0 <= self.start < float("inf"):
                raise InputError(f"the start radius must be 0 or more µm, not {self.start:g}")
            if self.end is not None and self.start > self.end:
                raise InputError(f"the start radius, {self.start:g} µm, lies beyond the end radius, {self.end:g} µm")
        self.neurite_types()

    @property
    def spacing(self) -> float:
        """The step in µm. An automatic one must have been `fitted` first."""
        if isinstance(self.step, str):
            raise InputError("an automatic step is chosen for a whole study; give a number of µm here, as in --step 5")
        return self.step

    def fitted(self, reaches: Iterable[float]) -> "Rings":
        """These rings, with an automatic step replaced by one that suits cells that reach so many µm.

        It is the largest of 0.1, 0.2, 0.5, 1, 2, 5, 10, ... that gives the median cell at least 12 rings.
        """
        if not isinstance(self.step, str):
            return self
        start = self.start if isinstance(self.start, int | float) else 0
        spans = [span for reach in reaches if (span := min(reach, self.end or math.inf) - start) > 0]
        if not spans:
            return replace(self, step=DEFAULT_STEP)
        most = max(median(spans) / _FEWEST_RINGS, 0.1)
        steps = (float(f"{digit}e{math.floor(math.log10(most))}") for digit in (1, 2, 5))
        return replace(self, step=max(step for step in steps if step <= most * (1 + 1e-9)))

    def neurite_types(self) -> list[int]:
        """The SWC types that `neurites` names."""
        types: list[int] = []
        for given in self.neurites:
            name = given.lower().removesuffix("s")
            if name not in NEURITE_TYPES and not name.isdecimal():
                raise InputError(f"unknown neurite type {given!r}; use {', '.join(NEURITE_TYPES)} or an SWC number")
            types += NEURITE_TYPES.get(name) or [int(name)]
        return types


def _from_text(text: str, what: str, word: str) -> float | str:
    try:
        return word if text.strip().lower() == word else float(text)
    except ValueError:
        raise InputError(f"the {what} must be a number of µm or '{word}', not {text!r}") from None
