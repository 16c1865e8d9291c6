"""How alike an animal's cells are, and what tests that ignore it would have claimed."""

import numpy as np
import pandas as pd
from scipy import special

from shollkit.stats.codes import means_by, sums_by
from shollkit.stats.frames import stacked
from shollkit.stats.inference.log_link import fit_means
from shollkit.stats.inference.model import Model
from shollkit.stats.inference.outcomes import Outcomes


def icc_table(model: Model, families: list[Outcomes]) -> pd.DataFrame:
    plain = model.plain()
    parts = []
    for family in families if model.layout.has_animals else ():
        fitted = fit_means(plain, family.values) if family.names[0] == "level" else plain.fit(family.values)
        animal, cell = fitted.variances()
        icc = animal / (animal + cell)
        sizes = sums_by(model.layout.animal.codes, ~np.isnan(family.values))
        cells = sizes.sum(axis=0)
        companions = (sizes**2).sum(axis=0) / np.maximum(cells, 1) - 1
        effective = np.where(companions == 0, cells, cells / (1 + companions * icc))
        spread = {"animal_sd": np.sqrt(animal), "cell_sd": np.sqrt(cell)}
        parts.append(
            family.columns | {"icc": icc} | spread | {"cells": cells.astype(int), "effective_cells": effective}
        )
    return stacked(parts, ["outcome", "radius", "icc", "animal_sd", "cell_sd", "cells", "effective_cells"])


def naive_table(model: Model, families: list[Outcomes]) -> pd.DataFrame:
    """Student's t and Wilcoxon's tests on cells; for more than two levels, ANOVA and Kruskal–Wallis."""
    layout, parts = model.layout, []
    ranks = [pd.DataFrame(family.values).rank().to_numpy() for family in families]
    for term in layout.coding.terms[: len(layout.levels)]:
        level, df_num = layout.labels[term.name].codes, len(layout.levels[term.name]) - 1
        for family, rank in zip(families, ranks, strict=True):
            share, cells = _explained(level, family.values)
            t_p = special.betainc((cells - df_num - 1) / 2, df_num / 2, 1 - share)
            rank_p = special.chdtrc(df_num, (cells - 1) * _explained(level, rank)[0])
            invalid = {"invalid_t_p": t_p, "invalid_wilcoxon_p": rank_p}
            parts.append({"term": term.name} | family.columns | {"p": family.fitted.test(term)["p"]} | invalid)
    return stacked(parts, ["term", "outcome", "radius", "p", "invalid_t_p", "invalid_wilcoxon_p"])


def _explained(level: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each column's variance that lies between the levels, and its number of cells."""
    mean, cells = means_by(0 * level, values)
    means, sizes = means_by(level, values)
    total = np.nansum((values - mean) ** 2, axis=0)
    return np.minimum((sizes * (means - mean) ** 2).sum(axis=0) / np.where(total > 0, total, np.nan), 1), cells[0]
