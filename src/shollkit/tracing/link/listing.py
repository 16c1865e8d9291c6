"""Which of the grown trees are reported as cells. The others keep their cable, so this changes no tracing."""

import numpy as np

from shollkit.errors import InputError
from shollkit.tracing.link.cells import NO_SOMA, Cells
from shollkit.tracing.link.rivals import HUB, UNLABELLED
from shollkit.tracing.link.segments import norm

_LEAST_LIGHT, _LEAST_BRIGHTNESS = 0.03, 0.12  # of the typical cell's; less is debris, or an unlabelled cell
_LEAST_CABLE = 5.0  # µm outside the soma
_MOST_LOOSE = 0.15  # of a mask's lines, before the user is told


def listed(cells: Cells, marked: bool) -> tuple[list[int], tuple[str, ...]]:
    """The somata of the cells from the top of the image down, and a note on the bodies that were left out."""
    forest, points, number = cells.forest, cells.lines.points, len(cells.somata)
    length = norm(forest.steps(points.position))
    cable = np.bincount(forest.soma, length, number)
    if marked:
        if not cable[0]:
            raise InputError(
                "no neurite was found at the given centre. It is in µm, as X,Y[,Z]; check that it is on a soma"
            )
        return [0], ()
    probability, height, radius = np.array([(soma.probability, soma.height, soma.radius) for soma in cells.somata]).T
    is_cell = cable >= _LEAST_CABLE
    if not is_cell.any():
        raise InputError(NO_SOMA)
    light = np.bincount(forest.soma, length * points.height[forest.point], number).clip(1e-30)
    brightness, evidence = light / cable.clip(1e-9), probability * light

    def typical(values: np.ndarray) -> float:
        """The median over the image's stain, so that many faint things do not outvote one bright cell."""
        return float(
            np.quantile(
                values[is_cell], 0.5, weights=(probability * light * brightness)[is_cell], method="inverted_cdf"
            )
        )

    is_bright = (brightness >= _LEAST_BRIGHTNESS * typical(brightness)) & (
        (height >= UNLABELLED * typical(height)) | (radius < HUB)
    )
    is_cell &= is_bright & (evidence >= _LEAST_LIGHT * typical(evidence))
    if not is_cell.any():
        raise InputError(NO_SOMA)
    bare = np.count_nonzero(cells.grown & ~is_cell & (probability > 0.5))
    bodies = "1 stained body" if bare == 1 else f"{bare} stained bodies"
    note = f"Left out as debris: {bodies} with few or faint neurites. To trace one, give its centre."
    order = sorted(np.flatnonzero(is_cell).tolist(), key=lambda soma: tuple(cells.somata[soma].center[1:]))
    return order, (note,) if bare else ()


def loose_note(cells: Cells) -> tuple[str, ...]:
    """In a mask, someone has said that every line is a neurite, so it matters if many belong to no cell."""
    piece = cells.lines.piece
    if (loose := 1 - np.isin(piece, piece[cells.forest.point]).mean()) < _MOST_LOOSE:
        return ()
    return (
        f"{loose:.0%} of the mask's lines are joined to no cell, and are not counted. To join them, raise max_gap.",
    )
