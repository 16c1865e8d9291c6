"""[design]: which columns hold the groups, and how the cells are nested."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

from shollkit.errors import InputError
from shollkit.settings.section import Section, setting

MOST_LEVELS_IN_ALL_PAIRS = 8


def as_names(given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    several = isinstance(given, Sequence) and not isinstance(given, str)
    names = given if several else [given]
    return tuple(dict.fromkeys(str(name) for name in names if str(name).strip()))  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Design(Section):
    """Each setting takes one name or several, and holds a tuple once the section is built."""

    group: str | tuple[str, ...] = setting(
        (), "The column to compare, such as genotype, or several for a factorial design.", takes="COL"
    )
    reference: str | tuple[str, ...] = setting(
        (),
        "The level that the others are compared with, such as WT, or one for each factor (sex=F also works). "
        "By default it is the level named like a control, else the first in natural order.",
        takes="LEVEL",
    )
    within: str | tuple[str, ...] = setting(
        (), "Factors that vary inside an animal, such as hemisphere, layer, drug or time.", takes="COL"
    )
    animal: str | tuple[str, ...] = setting(
        ("animal",),
        "The column that names the unit (animal, culture, patient, well), or several that name it together.",
        takes="COL",
    )
    covariates: str | tuple[str, ...] = setting(
        (), "Columns to adjust for: numbers such as age, or labels such as scorer.", takes="COL"
    )
    batches: str | tuple[str, ...] = setting(
        (), "Columns to adjust for whose values are labels even if they are numbers, as batch 1, 2.", takes="COL"
    )
    above: str | tuple[str, ...] = setting(
        (), "Columns that group animals, outermost first: litter, cage or culture.", takes="COL"
    )
    below: str | tuple[str, ...] = setting(
        (), "Columns that group an animal's cells, outermost first: slice or image.", takes="COL"
    )
    interactions: bool = setting(True, "With several factors, let each one's effect depend on the others.")
    trend: str | tuple[str, ...] = setting(
        (), "A column of numbers whose slope is tested, such as dose, age or a score; alone or by group.", takes="COL"
    )
    repeated: str | tuple[str, ...] = setting(
        (), "Factors, or a trend, at whose levels the same cells were measured again, such as day.", takes="COL"
    )
    compartments: str | tuple[str, ...] = setting(
        (),
        "Parts of each cell to compare as the factor 'compartment', such as basal and apical. "
        "They are read from the columns intersections_basal, and so on.",
        takes="PART",
    )
    versus: Literal["auto", "all", "reference"] = setting(
        "auto",
        "Compare all pairs of a factor's levels, or each with the reference alone. "
        f"auto takes all pairs of up to {MOST_LEVELS_IN_ALL_PAIRS} levels.",
    )

    spread: Literal["auto", "own", "pooled"] = setting(
        "auto",
        "own takes each group's error from its own animals (CR2). pooled takes one from all groups, so that a group "
        "may have a single well. auto pools in a screen of many groups, most with one or two wells.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for entry in fields(self):
            if entry.name not in ("interactions", "versus", "spread"):
                object.__setattr__(self, entry.name, as_names(getattr(self, entry.name)))
        object.__setattr__(self, "animal", self.animal or ("animal",))
        if len(self.trend) > 1:
            raise InputError("only one trend can be tested at a time; name the other columns under covariates")
        if len(self.compartments) == 1:
            raise InputError(
                "compartments compares two or more parts, such as basal and apical; "
                f"to test one alone, set response to intersections_{self.compartments[0]}"
            )
        roles = [*dict.fromkeys([*self.group, *self.factors]), *self.trend]
        roles += [*self.covariates, *self.batches, *self.above, *self.below]
        for name in roles:
            if roles.count(name) > 1:
                raise InputError(
                    f"'{name}' has two roles; name it as only one of group, trend, covariates, batches, above and below"
                )

    @property
    def varying(self) -> tuple[str, ...]:
        """The columns that are declared to vary inside an animal."""
        return tuple(dict.fromkeys([*self.within, *self.repeated]))

    @property
    def factors(self) -> tuple[str, ...]:
        """The columns whose levels are compared: `group`, then any in `within` or `repeated` that it leaves out."""
        return tuple(name for name in dict.fromkeys([*self.group, *self.varying]) if name not in self.trend)

    @property
    def is_tested(self) -> bool:
        """Without a factor or a trend, the cells are only measured."""
        return bool(self.factors or self.trend or self.compartments)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the design names."""
        adjusted = [*self.covariates, *self.batches]
        return tuple(dict.fromkeys([*self.factors, *self.trend, *self.above, *self.animal, *self.below, *adjusted]))
