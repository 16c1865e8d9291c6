"""The simulated designs of docs/validation.md. Each is a scenario, and what a user would write under [design]."""

from benchmarks.simulated import Scenario

SIDES = {"within": "side"}
PAIRED = {"group": "side", **SIDES}
TREND = {"group": None, "trend": "dose"}
DOSES = (0, 1, 2, 4)
DAYS = {"sides": 3, "doses": (0, 7, 14), "same_cells": True}

# None has a true effect.
DESIGNS = {
    "2 v 2": (Scenario((2, 2), ((4, 10),)), {}),
    "3 v 3": (Scenario((3, 3), ((4, 10),)), {}),
    "5 v 5": (Scenario(), {}),
    "12 v 12": (Scenario((12, 12)), {}),
    "4 v 9": (Scenario((4, 9)), {}),
    "one cell an animal": (Scenario((6, 6), ((1, 1),)), {}),
    "2 cells against 20": (Scenario(cells=((1, 3), (15, 25))), {}),
    "animals alike": (Scenario(animal_sd=0), {}),
    "animals unlike": (Scenario(animal_sd=0.3), {}),
    "a fifth of the cells empty": (Scenario(cells=((4, 10),), empty=0.2), {}),
    "4 v 9, the 4 vary more": (Scenario((4, 9), animal_spread=(0.5, 0.1)), {}),
    "3 v 9, the 3 vary more": (Scenario((3, 9), animal_spread=(0.5, 0.1)), {}),
    "4 v 9, the 4's cells vary more": (Scenario((4, 9), cell_spread=(0.6, 0)), {}),
    "4 v 7, two kinds of animal": (Scenario((4, 7), animal_sd=0.1, kinds=0.25), {}),
    "4 v 9, outlying animals": (Scenario((4, 9), outliers=0.15), {}),
    "3 groups": (Scenario((4, 4, 4)), {}),
    "4 unequal groups": (Scenario((4, 5, 6, 8), animal_spread=(0.5, 0.3, 0.2, 0.1)), {}),
    "9 treatments against a control": (Scenario((4,) * 10, ((2, 5),)), {}),
    "a screen, 12 treatments in 1 or 2 wells": (Scenario((8, *[1, 2] * 6), ((4, 8),)), {}),
    "group × sex": (Scenario((8, 8), sexes=True), {"group": ("group", "sex")}),
    "a covariate": (Scenario((6, 6), age_effect=0.1), {"covariates": "age"}),
    "trend on dose": (Scenario((12,), doses=DOSES), TREND),
    "trend on a score": (Scenario((10,)), {"group": None, "trend": "age"}),
    "trend by group": (Scenario((8, 8), doses=DOSES), {"trend": "dose"}),
    "within animal": (Scenario((5,), ((4, 10),), sides=2), PAIRED),
    "within, some unpaired": (Scenario((8,), sides=2, lost_sides=0.5), PAIRED),
    "within, 3 levels": (Scenario((5,), sides=3), PAIRED),
    "group × within": (Scenario((5, 5), sides=2), SIDES),
    "group × two parts of each cell": (Scenario((5, 5), sides=2, same_cells=True), {"repeated": "side"}),
    "the same cells on 3 days, as a trend": (Scenario((6,), **DAYS), TREND | {"repeated": "dose"}),
    "litters in groups": (Scenario((4, 4), litters="nested"), {"above": "litter"}),
    "littermates": (Scenario((5, 6), litters="shared"), {"above": "litter"}),
    "images": (Scenario(cells=((1, 5),), images=(1, 4)), {"below": "image"}),
    "cut, fields differ": (Scenario((6, 6), fields=(90, 150)), {}),
    "cut, rings dropped": (Scenario((6, 6), fields=(90, 150)), {"cut_rule": "drop-rings"}),
    "2 of 18 cells cut early, in one group": (Scenario((3, 3), ((3, 3),), clipped=(2, 0)), {}),
    "3 of 18 cells cut early, in one group": (Scenario((3, 3), ((3, 3),), clipped=(3, 0)), {}),
}
FOR_OPTIONS = ["5 v 5", "4 v 9, the 4 vary more", "3 groups", "within animal", "trend on dose"]

_MORE = (0.25, 0.25, 0.2)
EFFECTS = {
    "3 v 3": (Scenario((3, 3), ((6, 6),), effect=(0.45, 0.45, 0.3)), {}),
    "6 v 6": (Scenario((6, 6), effect=_MORE), {}),
    "6 v 6, 5 cells each": (Scenario((6, 6), ((5, 5),), effect=_MORE), {}),
    "4 v 9": (Scenario((4, 9), effect=_MORE), {}),
    "4 v 4, animals alike": (Scenario((4, 4), animal_sd=0.03, effect=_MORE), {}),
    "6 v 6, shape alone": (Scenario((6, 6), effect=(-0.25, -0.25, 0.25)), {}),
    "within 6 animals": (Scenario((6,), ((4, 4),), sides=2, side_effect=(0.2, 0.2, 0.15)), PAIRED),
    "the same cells twice": (
        Scenario((6,), sides=2, same_cells=True, side_effect=(0.2, 0.2, 0.15)),
        {"group": "side", "repeated": "side"},
    ),
    "images": (Scenario((6, 6), ((1, 5),), images=(1, 4), effect=_MORE), {"below": "image"}),
    "trend on dose": (Scenario((12,), doses=DOSES, dose_effect=(0.08, 0.08, 0.06)), TREND),
}

_LARGE = (0.35, 0.35, 0.25)
SEVERAL_GROUPS = {
    "3 × 4, no effect": (Scenario((4, 4, 4), radii=6), {}),
    "6 × 3, no effect": (Scenario((3,) * 6, radii=6), {}),
    "4, 5, 6 and 8, the small vary more, no effect": (
        Scenario((4, 5, 6, 8), animal_spread=(0.5, 0.3, 0.2, 0.1), radii=6),
        {},
    ),
    "3 levels within 5, no effect": (Scenario((5,), sides=3, radii=6), PAIRED),
    "3 × 4, one differs": (Scenario((4, 4, 4), effect=_LARGE, radii=6), {}),
    "6 × 3, one differs": (Scenario((3,) * 6, effect=(0.5, 0.5, 0.35), radii=6), {}),
    "3 levels within 5, one differs": (Scenario((5,), sides=3, side_effect=_MORE, radii=6), PAIRED),
}
