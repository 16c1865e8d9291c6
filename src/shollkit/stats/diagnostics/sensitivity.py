"""Whether the findings survive other reasonable choices, and whether one animal makes or hides them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.settings.statistics import Statistics
from shollkit.stats.design.profiles import Profiles
from shollkit.stats.design.ranges import Ranges
from shollkit.stats.design.scales import SCALES
from shollkit.stats.inference.along_radius import AlongRadius
from shollkit.stats.inference.model import Model
from shollkit.stats.inference.whole_profile import WholeProfile

# In a large study no single animal decides much, so only the most influential ones are left out in turn.
_MOST_VALUES_REFITTED = 3_000_000
_MOST_ANIMALS, _LEAST_ANIMALS = 60, 3
OF_RADII_ALONE = "with the radii on the scale"
_COLUMNS = ("term", "change", "left_out", "estimate", "level_p", "shape_p", "significant_radii", "same_finding")


class _Result(NamedTuple):
    estimate: float
    level_p: float
    shape_p: float
    significant_radii: int

    def verdict(self, alpha: float) -> tuple[bool, ...]:
        found = self.level_p < alpha
        return found, found and self.estimate > 0, self.shape_p < alpha, self.significant_radii > 0


def sensitivity_table(whole: WholeProfile, along: AlongRadius, influence: pd.DataFrame) -> pd.DataFrame:
    """The finding is the same if level, shape and 'any radius' each stay on their side of alpha."""
    profiles, settings = whole.ranges.profiles, whole.ranges.settings
    original = _results(whole, along)
    rows = [(term, "as analysed", "", *result, True) for term, result in original.items()]
    for change, left_out, other_profiles, other_settings in _variants(profiles, settings, influence) if rows else ():
        try:
            ranges, model = Ranges(other_profiles, other_settings), Model(other_profiles.layout, other_settings)
            # The transform has no part in level and shape.
            other = whole if other_settings.transform != settings.transform else WholeProfile(ranges, model)
            results = _results(other, AlongRadius(ranges, model))
        except InputError:  # Such as a root of negative values.
            continue
        for term, new in results.items():
            same = new.verdict(settings.alpha) == original[term].verdict(settings.alpha)
            rows.append((term, change, left_out, *new, same))
    order = {term: place for place, term in enumerate(original)}
    table = pd.DataFrame(sorted(rows, key=lambda row: order[row[0]]), columns=list(_COLUMNS))
    return table.astype({"same_finding": bool})


def _results(whole: WholeProfile, along: AlongRadius) -> dict[str, _Result]:
    results = {}
    for term, tests in along.tests.items():
        level, shape = whole.tests(term)
        found = int((tests["q"] < along.model.settings.alpha).sum())
        results[term.name] = _Result(level["estimate"][0], level["p"][0], shape["p"][0], found)
    return results


def _variants(
    profiles: Profiles, settings: Statistics, influence: pd.DataFrame
) -> Iterator[tuple[str, str, Profiles, Statistics]]:
    """Each change in words, the animal that it leaves out, and what to analyse."""
    layout = profiles.layout
    for transform in ("log1p", "sqrt", "none") if settings.model in ("mixed", "two-stage") else ():
        if transform != settings.transform:
            yield f"{OF_RADII_ALONE} {SCALES[transform]}", "", profiles, replace(settings, transform=transform)
    if settings.model == "mixed":
        yield f"on {layout.block_noun} means", "", profiles, replace(settings, model="two-stage")
    if len(profiles.radii) >= 4:
        yield "with twice the step", "", profiles.at(slice(1, None, 2)), settings
    if profiles.outside is not None and (profiles.outside.any() or profiles.cut.any()):
        if settings.cut_rule == "limit-range":
            yield "dropping rings that leave the image", "", profiles, replace(settings, cut_rule="drop-rings")
        else:
            yield "testing only where few cells are cut", "", profiles, replace(settings, cut_rule="limit-range")

    of_animals = influence[influence["unit"] == "animal"]
    ranked = of_animals.sort_values("shift", key=np.abs, ascending=False, kind="stable")["name"].drop_duplicates()
    work = profiles.values.size * max(1, layout.fixed.shape[1] // 4)
    chosen = set(ranked[: np.clip(_MOST_VALUES_REFITTED // work, _LEAST_ANIMALS, _MOST_ANIMALS)])
    for code, name in enumerate(layout.animal.names):
        if name in chosen:
            try:
                yield f"without {layout.noun} {name}", name, profiles.without(layout.animal.codes == code), settings
            except InputError:  # Too few would be left; a warning says so.
                continue
