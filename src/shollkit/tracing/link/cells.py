"""Decide which somata are cells, and give each its tree."""

from dataclasses import dataclass, replace

import numpy as np

from shollkit.errors import InputError
from shollkit.settings.tracing import Tracing
from shollkit.tracing.detect.detection import Detection, Soma
from shollkit.tracing.link.forest import Forest, Growth
from shollkit.tracing.link.passages import Passages, find_passages
from shollkit.tracing.link.pruning import believed, past_twigs
from shollkit.tracing.link.rivals import CROWDED, outweighed
from shollkit.tracing.link.segments import Lines, Segments, point_search
from shollkit.tracing.link.territory import territories

NO_CELL = "no cell was found: nothing like a neurite stands out of the background. Check the channel and the pixel size"
NO_SOMA = (
    "no cell body with neurites was found. If the image shows a cell, "
    "give its centre in µm with --center or a center column"
)

_ROUNDS = 2
_ON_SOMA = 1.3  # radii from its centre


@dataclass(frozen=True, eq=False)
class Cells:
    lines: Lines
    forest: Forest
    probability: np.ndarray  # of each node
    somata: list[Soma]
    grown: np.ndarray  # whether each soma was taken for one
    touching: np.ndarray  # the somata whose cells touch another


def link_cells(detection: Detection, somata: list[Soma], settings: Tracing, marked: bool) -> Cells:
    """Grow the cells. If `marked`, the first soma is the user's, and is beyond doubt.

    A fork, a growth cone or a speck can look like a soma. So all are grown once, and those that are outweighed by a
    cell that they meet give way to it. If most of such a one's cable then goes to nobody, it was a soma after all.
    """
    if not somata:
        raise InputError(NO_SOMA)
    segments, passages, stems = find_passages(detection, somata, settings.max_gap)
    lines, territory, centers = (
        segments.lines,
        territories(somata, segments.lines),
        np.array([soma.center for soma in somata]),
    )
    growth = Growth(segments, passages, stems, somata, territory)

    def grown_from(chosen: np.ndarray) -> tuple[Forest, Forest, np.ndarray]:
        whole = growth.grow(chosen)
        return whole, *believed(whole, lines, somata, territory, settings.sensitivity)

    spared = (np.arange(len(somata)) == 0) & marked
    chosen = spared | [soma.probability > 0 and soma.radius >= settings.min_soma_radius for soma in somata]
    whole, forest, probability = grown_from(chosen)
    for _ in range(_ROUNDS):
        cable = np.bincount(forest.soma, probability, len(somata))
        weaker = outweighed(somata, cable, _meetings(whole, segments, passages, stems, chosen), marked) & ~spared
        if not weaker.any():
            break
        before, chosen = forest, chosen & ~weaker
        whole, forest, probability = grown_from(chosen)
        taken = np.bincount(before.soma, np.isin(before.point, forest.point) - 0.5, len(somata)) >= 0
        if (back := weaker & ~taken & (point_search(centers[chosen]).query(centers)[0] > CROWDED)).any():
            spared, chosen = spared | back, chosen | back
            whole, forest, probability = grown_from(chosen)

    kept = past_twigs(forest, lines, settings.min_branch)
    forest = forest.keeping(kept)
    touching = np.unique(_meetings(forest, segments, passages, stems, chosen))
    return Cells(lines, forest, probability[kept], somata, chosen, touching)


def _meetings(
    forest: Forest, segments: Segments, passages: Passages, stems: Passages, chosen: np.ndarray
) -> np.ndarray:
    """The (n, 2) pairs of somata with a passage between their trees, each way round."""
    owner = np.full(len(segments.lines.points), -1)
    owner[forest.point] = forest.soma
    # By the point next to each end, since the end itself is shared with the other segments there.
    owner = owner[segments.next_point]
    one = np.append(owner[passages.start], np.where(chosen[stems.start], stems.start, -1))
    other = np.append(owner[passages.end], owner[stems.end])
    pairs = np.column_stack([one, other])[(one >= 0) & (other >= 0) & (one != other)]
    return np.unique(np.vstack([pairs, pairs[:, ::-1]]), axis=0)


def marked_first(detection: Detection, center: np.ndarray) -> list[Soma]:
    """The somata, led by the one at the user's centre. Without a body there, it is a bare root. z may be NaN."""

    def distance(positions: np.ndarray) -> np.ndarray:
        return np.sqrt(np.nansum((positions - center) ** 2, axis=-1))

    somata, points, margin = detection.somata, detection.points, 2 * detection.voxel[2]
    holding = [
        soma
        for soma in somata
        if distance(soma.center) < _ON_SOMA * soma.radius + margin or distance(soma.body).min() < margin
    ]
    if holding:
        own = max(holding, key=lambda soma: soma.probability)
        # What may be the cut end of an axon says nothing about the cell's size.
        own = replace(own, probability=1.0, reach=own.reach if own.probability > 0.5 else np.inf)
    else:
        nearest = distance(points.position).argmin()
        root = np.where(np.isnan(center), points.position[nearest], center)
        own = Soma(root, float(points.radius[nearest]), 1.0, float(points.height[nearest]), root[None])
    return [own, *(soma for soma in somata if soma not in holding)]
