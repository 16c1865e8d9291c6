"""Designs that cannot be tested, refused with the reason before any work is done."""

import math

import numpy as np

from shollkit.errors import InputError
from shollkit.phrases import counted, listing, one, plural
from shollkit.stats.codes import means_by, strays
from shollkit.stats.design.layout import Layout

MOST_GROUPS = 64
MOST_COVARIATE_COLUMNS = 200
MOST_COMPARISONS = 5000


def check_layout(layout: Layout) -> None:
    if not layout.design.is_tested:
        return
    _check_levels(layout)
    _check_animals(layout)
    _check_replicates(layout)
    if layout.is_pooled and layout.between != list(layout.conditions):
        raise InputError(f"a pooled spread needs each {layout.block_noun} to lie in one group; set spread to own")
    if layout.covariates or layout.design.trend or layout.is_pooled or not layout.design.interactions:
        _check_confounding(layout)


def _check_levels(layout: Layout) -> None:
    for factor, names in layout.levels.items():
        if len(names) < 2:
            raise InputError(f"'{factor}' is {names[0]} for every cell, so there is nothing to compare it with")
    if (groups := math.prod(map(len, layout.levels.values()))) > MOST_GROUPS:
        raise InputError(
            f"{listing(layout.levels)} would make {groups:,} groups, more than the limit of {MOST_GROUPS}; "
            "name a column of measurements as a covariate or a trend instead"
        )
    if layout.trend is not None and not np.ptp(layout.trend):
        raise InputError(f"'{layout.design.trend[0]}' is {layout.trend[0]:g} for every cell, so it has no trend")
    if len(layout.levels) > 1 and layout.coding.most_comparisons > MOST_COMPARISONS:
        raise InputError(
            f"the interaction of {listing(layout.levels)} would take more than {MOST_COMPARISONS:,} comparisons; "
            "compare each level with the reference alone (versus = 'reference')"
        )


def _check_animals(layout: Layout) -> None:
    design, animal, noun = layout.design, layout.animal, layout.noun
    for column in (*design.factors, *design.above):
        labels = layout.labels[column]
        if column in design.varying or not len(odd := strays(labels.codes, animal.codes)):
            continue
        first = animal.codes[odd].min()
        under = " and ".join(labels.names[code] for code in np.unique(labels.codes[animal.codes == first]))
        both = [column, *design.animal]
        ways = f"name them by both columns (animal = {both}, or --animal {' --animal '.join(both)})"
        if column in design.factors:
            ways += f". If {column} varies inside {one(noun)}, declare it (within = '{column}', or --within {column})"
        raise InputError(
            f"{noun} {animal.names[first]} is listed under {column} {under}. "
            f"If these are different {plural(noun)}, {ways}"
        )


def _check_replicates(layout: Layout) -> None:
    noun, cells = layout.block_noun, layout.unit_cell
    if not layout.block.max():
        raise InputError(f"all the cells come from 1 {noun}, and a test needs several to see how {plural(noun)} vary")
    sets = [(factor, layout.labels[factor].codes, names) for factor, names in layout.levels.items()]
    if len(sets) > 1 and layout.design.interactions:
        sets.append(("", layout.group, layout.group_names))
    for factor, codes, names in sets:
        seen = np.zeros((len(names), layout.block.max() + 1), bool)
        seen[codes[cells], layout.block[cells]] = True
        blocks = seen.sum(axis=1)
        if blocks.min() >= (1 if layout.is_pooled else 2):
            continue
        way_out = f"More cells cannot make up for that: add {plural(noun)}, or leave that group out"
        if not factor:
            way_out = "Add to it, or test each factor without the interaction (interactions = false)"
        raise InputError(
            f"{factor or 'the group'} {names[blocks.argmin()]} has {counted(blocks.min(), noun)}, and a test needs "
            f"at least 2 in each group to see how {plural(noun)} vary. {way_out}"
        )


def _check_confounding(layout: Layout) -> None:
    if layout.coding.covariate_columns > MOST_COVARIATE_COLUMNS:
        raise InputError(f"the covariates have more than {MOST_COVARIATE_COLUMNS} levels in all; leave some out")
    earlier = [*layout.levels, *layout.design.trend]
    columns = layout.fixed[:, : layout.fixed.shape[1] - layout.coding.covariate_columns]
    columns = columns / np.maximum(np.abs(columns).max(axis=0), 1e-300)
    if np.linalg.matrix_rank(columns) < columns.shape[1]:
        if layout.design.trend:
            raise InputError(
                f"'{earlier[-1]}' does not vary inside each group, so its slope cannot be told from "
                f"{listing(earlier[:-1])}; test the trend alone, or give all groups one slope (interactions = false)"
            )
        raise InputError(f"{listing(earlier)} are confounded: one is fixed by the others. Test only one of them")
    for name, more in layout.covariates.items():
        columns = np.hstack([columns, more])
        if np.linalg.matrix_rank(columns) < columns.shape[1]:
            raise InputError(
                f"'{name}' is confounded with {' or '.join(earlier)}: the data cannot tell their effects apart. "
                f"If each group has several of its own, name '{name}' under above instead; otherwise the groups "
                "need to be sampled side by side"
            )
        earlier.append(name)

    # The blocks show the error only if the columns that are constant in each block leave them some freedom.
    constant = [j for j in range(columns.shape[1]) if not len(strays(columns[:, j], layout.block))]
    by_block = means_by(layout.block, columns[:, constant])[0]
    if layout.between and np.linalg.matrix_rank(by_block) >= len(by_block):
        raise InputError(
            f"there are too few {layout.block_nouns} to fit {listing(earlier)} and still see how they vary; "
            + ("leave some of those columns out" if len(earlier) > 1 else "some group needs several")
        )
