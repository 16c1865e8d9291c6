"""What the user should know about the cells and their counts, as sentences."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from shollkit.phrases import counted, joined, listing
from shollkit.stats.codes import combine, means_by, one_of_each
from shollkit.stats.design.labels import yes_or_no
from shollkit.stats.design.layout import Layout
from shollkit.stats.design.ranges import Ranges
from shollkit.stats.inference.labelling import Labelling, can_relabel
from shollkit.stats.inference.model import NO_SPREAD, Model

_UNEVEN_CUT_SHARE = 0.15
_MOST_NAMED = 12


def data_cautions(ranges: Ranges, model: Model, cells: pd.DataFrame) -> list[str]:
    if not model.layout.design.is_tested:
        return [*_duplicates(ranges, cells), *_some_axons(model.layout, cells), *_cut_cells(ranges)]
    return [
        *_duplicates(ranges, cells),
        *_some_axons(model.layout, cells),
        *_cut_cells(ranges),
        *_range(ranges),
        *_signal(model, cells),
        *_uneven_spread(ranges),
        *_permutations(model),
    ]


def _by_group(layout: Layout, values: np.ndarray, style: str) -> str:
    group = combine(layout.group)
    means = means_by(group, values[:, None].astype(float))[0][:, 0]
    names = layout.describe(one_of_each(group))["group"]
    return "; ".join(f"{name}: {mean:{style}}" for name, mean in zip(names, means, strict=True))


def _duplicates(ranges: Ranges, cells: pd.DataFrame) -> Iterator[str]:
    """Simple cells share a profile by chance, so a match counts only if chance is unlikely to explain it."""
    values = np.nan_to_num(ranges.profiles.values)
    surprise = np.log1p(np.abs(np.diff(values, axis=1, prepend=0))).sum(axis=1)
    telling = surprise > np.log(10 * len(values) ** 2)
    if "total_length" in cells.columns:
        length = pd.to_numeric(cells["total_length"], errors="coerce").fillna(0).to_numpy(float)
        values, telling = np.column_stack([values, length.round(6)]), telling | (length % 1 > 0)
    copies: dict[bytes, list[str]] = {}
    for cell in np.flatnonzero(telling):
        copies.setdefault(values[cell].tobytes(), []).append(ranges.profiles.full_names[cell])
    if same := [" = ".join(names[:4]) for names in copies.values() if len(names) > 1]:
        yield f"Some cells look duplicated, as they have the same profile: {listing(same)}. Exclude any that is a copy."


def _some_axons(layout: Layout, cells: pd.DataFrame) -> Iterator[str]:
    if "has_axon" in cells.columns:
        flags = yes_or_no(cells["has_axon"])
        if (flags == 1).any() and (flags == 0).any():
            yield (
                f"An axon is traced in only some cells ({_by_group(layout, flags, '.0%')}), which adds to their "
                "counts. Count dendrites alone: in the study's ring settings, set neurites to dendrite."
            )


def _cut_cells(ranges: Ranges) -> Iterator[str]:
    layout, is_cut = ranges.profiles.layout, ranges.profiles.cut[:, -1]
    if not is_cut.any():
        return
    if not layout.design.is_tested:
        rule = "Their outer counts are too low"
    elif ranges.settings.cut_rule == "limit-range":
        rule = f"Only radii where at most {ranges.most_cut:,} of them are cut are tested"
    else:
        rule = "Every ring that leaves its image is dropped"
    yield f"{is_cut.sum():,} of {len(is_cut):,} cells leave their image, and are cut. {rule}, and reach is censored."
    if limiting := ranges.limiting_cells:
        yield _limited_range(ranges, limiting)
    if np.ptp(means_by(combine(layout.group), is_cut[:, None])[0]) > _UNEVEN_CUT_SHARE:
        yield (
            f"More cells are cut in one group ({_by_group(layout, is_cut, '.0%')}), so its outer counts are too low. "
            "Image every group with the same field, large enough for whole cells."
        )


def _limited_range(ranges: Ranges, limiting: list[tuple[int, float]]) -> str:
    names, radii = ranges.profiles.full_names, ranges.profiles.radii
    cells = [f"{names[cell]} (from {radius:g} µm)" for cell, radius in limiting[:_MOST_NAMED]]
    cells += [f"{len(limiting) - _MOST_NAMED:,} more"] * (len(limiting) > _MOST_NAMED)
    reach = radii[(np.abs(ranges.profiles.values) > 0).any(axis=0)][-1]
    if ranges.is_widened:
        start = "To keep a useful range, more cut cells than usual are counted, with their outer counts too low"
    elif ranges.uncut[0]:
        start = (
            f"Cut cells end the range at {radii[ranges.uncut.argmin() - 1]:g} µm of the {reach:g} µm that cells reach"
        )
    else:
        start = "Cut cells leave no range at all"
    way_out = "Image them again with a larger field, or exclude them if their framing was the fault"
    stricter = "set max_cut_share = 0.1 to keep to the usual share" if ranges.is_widened else "raise max_cut_share"
    return f"{start}: {joined(cells)}. {way_out}; or {stricter}."


def _uneven_spread(ranges: Ranges) -> Iterator[str]:
    """CR2's df assume one spread. That matters only for a very small group that is also the more variable."""
    layout = ranges.profiles.layout
    if not ranges.whole.any() or layout.is_pooled or len(layout.between) < len(layout.conditions):
        return
    areas, group = means_by(layout.unit, ranges.curves.sum(axis=1, keepdims=True))[0], combine(layout.group)
    own = group[layout.unit_cell]
    means, sizes = (part[:, 0] for part in means_by(own, areas))
    relative = areas[:, 0] / np.where(means > 0, means, np.nan)[own] - 1
    spread = np.sqrt(np.bincount(own, np.nan_to_num(relative) ** 2) / np.maximum(sizes - 1, 1))
    names, largest = layout.describe(one_of_each(group))["group"], sizes.argmax()
    for small in np.flatnonzero((sizes <= 3) & (2 * sizes <= sizes[largest]) & (spread > 2 * spread[largest])):
        yield (
            f"{names[small]} has only {counted(sizes[small], layout.block_noun)}, which vary over twice as much as "
            f"the {sizes[largest]} in {names[largest]}. If that is so in general, p values near α are too small."
        )


def _range(ranges: Ranges) -> Iterator[str]:
    radii, split = ranges.profiles.radii[ranges.whole], ranges.settings.split
    if not (ranges.reasons == "").any():
        yield f"No radius could be tested: {'; '.join(dict.fromkeys(ranges.reasons))}."
    if not len(radii):
        yield "Level, shape and the endpoints could not be tested: no radius has counts from nearly every cell."
        return
    if skipped := int((~ranges.whole & (np.abs(ranges.profiles.values) > 0).any(axis=0)).sum()):
        yield (
            f"Level, shape, sums and areas cover {radii[0]:g} to {radii[-1]:g} µm. They leave out {skipped} of the "
            "radii, where cells are cut or have no count."
        )
    if len(lacking := np.flatnonzero(np.isnan(ranges.curves[:, 0]))):
        names = listing(ranges.profiles.full_names[cell] for cell in lacking)
        yield f"Level, shape and the endpoints leave out {counted(len(lacking), 'cell')} with missing counts: {names}."
    if split is not None and not radii[0] < split < radii[-1]:
        yield f"The split at {split:g} µm lies outside {radii[0]:g} to {radii[-1]:g} µm, so one of the areas is empty."


def _signal(model: Model, cells: pd.DataFrame) -> Iterator[str]:
    if "snr" not in cells.columns:
        return
    snr = pd.to_numeric(cells["snr"], errors="coerce").to_numpy(float, na_value=np.nan)
    snr = np.where(np.isfinite(snr) & (snr > 0), snr, np.nan)
    two_sided = Model(model.layout, replace(model.settings, alternative="two-sided"))
    fitted = two_sided.fit(np.log(snr)[:, None])
    for term in model.layout.coding.terms[: len(model.layout.levels)]:
        if fitted.test(term)["p"][0] < 0.05 or fitted.notes[0] == NO_SPREAD:
            yield (
                f"Signal quality differs with {term.name} (signal to noise, {_by_group(model.layout, snr, '.1f')})"
                ". Faint neurites are missed more often, which can look like less branching. Review the tracings."
            )


def _permutations(model: Model) -> Iterator[str]:
    layout, settings = model.layout, model.settings
    chosen = settings.correction in ("max", "cluster")
    for factor in () if layout.is_pooled else layout.levels:
        if (smallest := Labelling.of(layout, factor).smallest_p(settings)) > settings.alpha:
            advice = "Choose another correction." if chosen else "The other tests are not affected."
            yield (
                f"There are too few {layout.block_nouns} for a permutation test of {factor} ever to reject: its "
                f"smallest possible p is {smallest:.2g}. {advice}"
            )
    if chosen and (others := [term.name for term in layout.coding.terms if not can_relabel(layout, term)]):
        yield f"Relabelling {layout.block_nouns} cannot test {listing(others)}, whose q values are Holm's instead."
