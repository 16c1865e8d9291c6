"""Residuals of the level's model, and the animals and cells that move its result the most."""

import numpy as np
import pandas as pd
from scipy import special

from shollkit.stats.codes import means_by
from shollkit.stats.design.profiles import Profiles
from shollkit.stats.frames import stacked
from shollkit.stats.inference.log_link import fit_means
from shollkit.stats.inference.model import Columns
from shollkit.stats.inference.outcomes import Outcomes

# Leaving out one of these moves the effect by this many standard errors. Among five animals a group, an ordinary
# animal moves it by about 0.4.
INFLUENTIAL_SHIFT = {"animal": 1.0, "cell": 0.5}
OUTLYING_RESIDUAL = 3.5
_MOST_REFITS = {"animal": 60, "cell": 10}
_MOST_VALUES_REFITTED = 2_000_000
_COLUMNS = ("term", "unit", "name", "shift", "p_without", "influential")


def _predicted(level: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    """For each cell: its group's area, and the logarithm of its block's over that."""
    model = level.fitted.model
    fixed, random = (
        part[model.layout.unit if model.is_two_stage else slice(None), 0] for part in level.fitted.predicted()
    )
    return np.exp(fixed), random


def residual_columns(level: Outcomes) -> Columns:
    """Residuals are relative to the fitted area, as the model takes the spread to be."""
    expected, random = _predicted(level)
    residual = level.values[:, 0] / (fitted := expected * np.exp(random)) - 1
    known = ~np.isnan(residual)
    spread = np.sqrt((residual[known] ** 2).sum() / max(known.sum() - level.fitted.model.fixed.shape[1], 1))
    rank = pd.Series(residual).rank().to_numpy()
    return {
        "expected": expected,
        "fitted": fitted,
        "residual": residual / (spread or 1),
        "normal_quantile": special.ndtri((rank - 3 / 8) / (known.sum() + 1 / 4)),
        "animal_effect": random,
    }


def influence_table(profiles: Profiles, level: Outcomes) -> pd.DataFrame:
    """Refit without each of the animals and cells most likely to matter. The largest shift comes first."""
    layout, model, parts = profiles.layout, level.fitted.model, []
    if level.fitted.notes[0] or not layout.coding.terms:
        return stacked([], _COLUMNS)
    distance = level.values / _predicted(level)[0][:, None] - 1
    animal_distance = np.abs(means_by(layout.animal.codes, distance)[0])
    pull = np.abs(distance[:, 0]) / np.bincount(layout.unit)[layout.unit]
    candidates = (
        ("animal", layout.animal.codes, layout.animal.names, animal_distance[:, 0]),
        ("cell", np.arange(len(pull)), profiles.full_names, pull),
    )
    for unit, codes, names, likely in candidates:
        chosen = np.argsort(-likely, kind="stable")[
            : min(_MOST_REFITS[unit], max(3, _MOST_VALUES_REFITTED // model.fixed.size))
        ]
        shifts, p = np.full((2, len(layout.coding.terms), len(chosen)), np.nan)
        for place, code in enumerate(chosen):
            without = fit_means(model, np.where(codes[:, None] == code, np.nan, level.values))
            for index, term in enumerate(layout.coding.terms):
                # An odd animal inflates the standard error, so the one without it is the yardstick.
                each = without.compare(term)
                moved = ((each["estimate"] - level.fitted.contrasts(term).estimate) / each["se"])[0]
                shifts[index, place] = moved[np.nan_to_num(np.abs(moved), nan=-1).argmax()]
                p[index, place] = without.test(term)["p"][0]
        for term, shift, p_without in zip(layout.coding.terms, shifts, p, strict=True):
            rows = {"name": np.array(names, object)[chosen], "shift": shift, "p_without": p_without}
            rows["influential"] = np.abs(shift) > INFLUENTIAL_SHIFT[unit]
            order = np.argsort(-np.abs(shift), kind="stable")
            parts.append({"term": term.name, "unit": unit} | {name: values[order] for name, values in rows.items()})
    return stacked(parts)
