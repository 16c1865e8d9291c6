"""How many animals and cells a study of two groups needs.

With as many animals in each group and cells in each animal, the default test is exactly Student's t test on the
animals' means, or the paired one. For the level it is very nearly that test on their logarithms. So its power comes
from the noncentral t distribution.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from shollkit.errors import InputError
from shollkit.phrases import counted, listing, plural
from shollkit.settings.power import MOST_ANIMALS, Power
from shollkit.stats.analysis import Analysis
from shollkit.stats.inference.log_link import fit_means
from shollkit.stats.inference.model import Model
from shollkit.stats.inference.outcomes import Outcomes

_CELLS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50, 100, 200, 500)


@dataclass(frozen=True)
class PowerResult:
    settings: Power  # with what was taken from the pilot filled in
    table: pd.DataFrame  # animals (in each group), cells (of an animal in one group), power, cost
    notes: list[str]
    noun: str = "animal"

    @property
    def target(self) -> float:
        return self.settings.target

    @property
    def cheapest(self) -> pd.Series | None:
        enough = self.table[self.table["power"] >= self.target]
        return enough.sort_values(["cost", "power"], ascending=[True, False]).iloc[0] if len(enough) else None

    @property
    def sentence(self) -> str:
        given = self.settings
        case = (
            f"an effect of {given.effect:.3g}, with SDs of {given.animal_sd:.3g} between {plural(self.noun)}"
            f"{' in their response' if given.paired else ''} and {given.cell_sd:.3g} between cells"
        )
        best = self.table.loc[self.table["power"].idxmax()] if self.cheapest is None else self.cheapest
        animals, cells = counted(int(best["animals"]), self.noun), counted(int(best["cells"]), "cell")
        design = f"{animals} with {cells} in each condition" if given.paired else f"{animals} a group with {cells} each"
        if self.cheapest is None:
            best_one = f"The best, {design}, has {best['power']:.0%}."
            return f"No design tried reaches {self.target:.0%} power for {case}. {best_one}"
        return f"For {case}, the cheapest design with {self.target:.0%} power is {design} ({best['power']:.0%})."


def power_analysis(settings: Power, pilot: Analysis | None = None) -> PowerResult:
    """Power over animals × cells. The pilot supplies whichever of the effect and the SDs are not stated."""
    notes: list[str] = []
    if pilot is not None:
        settings, notes = _from_pilot(settings, pilot)
    if settings.effect is None or settings.animal_sd is None or settings.cell_sd is None:
        raise InputError("give a pilot study, or state the effect and the SDs between animals and between cells")
    some_cells = [*(n for n in _CELLS if n < settings.most_cells), settings.most_cells]
    animals, cells = np.meshgrid(np.arange(2, (settings.most_animals or MOST_ANIMALS) + 1), some_cells)

    # In pairs, the SD between animals is that of the difference itself.
    groups = 1 if settings.paired else 2
    se = np.sqrt((groups * settings.animal_sd**2 + 2 * settings.cell_sd**2 / cells) / animals)
    df = groups * (animals - 1)
    critical = special.stdtrit(df, 1 - settings.alpha / 2) ** 2
    # Far out in the tail the noncentral distribution underflows to NaN.
    power = 1 - np.nan_to_num(special.ncfdtr(1, df, np.minimum(abs(settings.effect) / se, 100) ** 2, critical))
    cost = animals * (groups * settings.animal_cost + 2 * cells * settings.cell_cost)

    columns = {"animals": animals, "cells": cells, "power": power, "cost": cost}
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    result = PowerResult(settings, table, notes, pilot.layout.noun if pilot else "animal")
    if settings.most_animals is None and result.cheapest is not None:
        shown = table["animals"] <= max(round(1.6 * result.cheapest["animals"]), 10)
        return replace(result, table=table[shown].reset_index(drop=True))
    return result


def _from_pilot(settings: Power, pilot: Analysis) -> tuple[Power, list[str]]:
    """The level's SDs are shares of the mean area, which are near SDs of its logarithm."""
    model = Model(pilot.layout, pilot.settings).plain()
    layout, nouns = model.layout, plural(model.layout.noun)
    if not layout.levels and settings.effect is None:
        raise InputError("the pilot has no groups to take an effect from; name them with --group, or state --effect")
    if not layout.has_animals:
        raise InputError("the pilot does not say which animal each cell came from; name that column with --animal")
    name, values = _outcome(pilot.families, settings.outcome)
    fitted = fit_means(model, values) if name == "level" else model.fit(values)
    if fitted.notes[0]:
        raise InputError(f"the pilot gives no test of {settings.outcome}; choose another outcome")
    variances = dict(zip(model.groupings, fitted.parts[0].fits.variances[0, :-1], strict=False))
    paired = bool(layout.levels) and next(iter(layout.levels)) not in layout.between
    # An animal's own variance cancels in pairs. Between groups, an animal with several units averages over them.
    block, *_ = layout.groupings
    own = sum(variance for key, variance in variances.items() if key != block and "cell" not in key)
    units = len(layout.unit_cell) / (layout.block.max() + 1)
    if len(layout.unit_cell) == len(layout.unit) and None in (settings.cell_sd, settings.animal_sd):
        raise InputError("the pilot has one cell an animal, so it cannot tell cells' SD from animals'; state both")
    same_cell = 0 if paired else sum(variance for key, variance in variances.items() if "cell" in key)
    found = {
        "animal_sd": float(np.sqrt(2 * own if paired else variances.get(block, 0) + own / units)),
        "cell_sd": float(np.sqrt(fitted.parts[0].fits.variances[0, -1] + same_cell)),
    }
    if layout.levels:
        found["effect"] = float(max(fitted.contrasts(layout.coding.terms[0]).estimate[0], key=abs))
    taken = {name: value for name, value in found.items() if getattr(settings, name) is None}
    notes = []
    if "effect" in taken:
        notes.append("The effect is the pilot's own, which is often too hopeful. State the smallest one that matters.")
    if "animal_sd" in taken:
        notes.append(f"The SD between {nouns} rests on {len(layout.animal.names)} {nouns}, so try a larger one too.")
    if pilot.design.above:
        notes.append(f"The plan takes its {nouns} as independent, that is, one from each {pilot.design.above[0]}.")
    return replace(settings, paired=paired if layout.levels else settings.paired, **taken), notes  # type: ignore[arg-type]


def _outcome(families: list[Outcomes], wanted: str) -> tuple[str, np.ndarray]:
    """The name and the (cells, 1) values of the outcome with this name, or at this radius."""
    columns = {
        name if np.isnan(radius) else f"{radius:g}": family.values[:, [place]]
        for family in families
        for place, (name, radius) in enumerate(zip(family.names, family.radii, strict=True))
    }
    for name, values in columns.items():
        if name.casefold() == wanted.strip().casefold().removesuffix(".0"):
            return name, values
    raise InputError(f"the pilot has no outcome '{wanted}'; it has {listing(sorted(columns, reverse=True), 30)}")
