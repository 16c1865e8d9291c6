"""What the user should know about a design that can be tested, as sentences."""

import pandas as pd

from shollkit.phrases import listing, one, plural
from shollkit.stats.codes import combine, strays
from shollkit.stats.design.layout import BATCH_LIKE, Layout


def design_cautions(layout: Layout, cells: pd.DataFrame) -> list[str]:
    """`cells` has a row for each of the layout's cells, with any columns that the design does not name."""
    if not layout.design.is_tested:
        return []
    return [*_small_groups(layout), *_pairing(layout), *_undeclared_batches(layout, cells)]


def _small_groups(layout: Layout) -> list[str]:
    if layout.is_pooled:
        return [
            f"The groups share one error, from the {layout.block_nouns} of those that have several. A group that "
            "truly varies more than they do is found too often, so confirm each hit with replicates."
        ]
    small = [name for name, number in zip(layout.group_names, layout.group_sizes, strict=True) if number == 2]
    if not small:
        return []
    return [
        f"Only 2 {layout.block_nouns} are in {listing(small)}. The "
        "tests allow for that, but they can find only a very large effect, and neither can be left out as a check."
    ]


def _pairing(layout: Layout) -> list[str]:
    sentences, noun = [], layout.noun
    for factor in layout.design.varying:
        codes = layout.labels[factor].codes
        if not len(strays(codes, layout.animal.codes)):
            sentences.append(
                f"'{factor}' is declared to vary within {plural(noun)}, but no {noun} has two of its levels, "
                f"so nothing is paired. Check that {one(noun)} keeps its name across the levels."
            )
        elif factor in layout.design.repeated and "cell" in layout.labels and not len(strays(codes, layout.cell)):
            sentences.append(
                f"'{factor}' is declared as repeated, but no cell has two of its levels. Check that a cell keeps its "
                "name from one measurement to the next."
            )
    return sentences


def _undeclared_batches(layout: Layout, cells: pd.DataFrame) -> list[str]:
    """A column such as batch or litter that the design leaves out, though no value of it spans a factor's levels."""
    sentences = []
    for name in cells.columns:
        if name in layout.design.columns or not BATCH_LIKE.search(str(name)) or cells[name].isna().any():
            continue
        batch = pd.factorize(cells[name])[0]
        groups_blocks = combine(batch, layout.block).max() > batch.max()
        for factor, levels in layout.levels.items():
            if not groups_blocks or len(strays(layout.labels[factor].codes, batch)):
                continue
            if batch.max() + 1 < 2 * len(levels):
                advice = f"an effect of {factor} cannot be told from an effect of {name}"
            else:
                advice = f"the p values are too small if a {name}'s {plural(layout.noun)} are alike. "
                advice += f"Name '{name}' under above"
            sentences.append(f"'{factor}' is confounded with '{name}': each {name} has only one {factor}, so {advice}.")
    return sentences
