"""How far each cell can be expected to extend. Past that, it takes only cable that is plainly attached."""

import numpy as np

from shollkit.tracing.detect.detection import Soma
from shollkit.tracing.link.segments import Lines, point_search

_GLIAL_SOMA, _GLIAL_REACH = 2.6, 60.0  # µm: a small body's radius, and the widest territory of such a cell
_STEEPNESS = 8
_NEIGHBOURHOOD = 150.0  # µm
_LEAST_FIBRE, _FEW_AND_MANY = 2.0, (5, 11)  # voxels; and how many lie within a glial cell's reach
_LIKELY = 0.35  # a soma less probable than this gets a smaller territory


def territories(somata: list[Soma], lines: Lines) -> np.ndarray:
    """The radius in µm for each soma.

    Glia tile the tissue among the processes of cells that are out of view, and would swallow them. A neuron has no
    such bound, so the radius rises steeply for anything that looks larger than a glial cell. The network's estimate
    for one soma is rough, and is averaged with those of its neighbours, which are mostly of its own kind.
    """
    size = np.array([soma.reach * np.sqrt(soma.radius / _GLIAL_SOMA) for soma in somata])
    probability = np.array([soma.probability for soma in somata])
    if len(known := np.flatnonzero(np.isfinite(size))):
        search = point_search(np.array([somata[at].center for at in known]))
        near = search.sparse_distance_matrix(search, 2.5 * _NEIGHBOURHOOD, output_type="ndarray")
        say = np.array([somata[at].probability ** 2 * somata[at].height for at in known]) + 1e-30
        weight = np.exp(-0.5 * (near["v"] / _NEIGHBOURHOOD) ** 2) * say[near["j"]]
        total = np.bincount(near["i"], weight * np.log(size[known])[near["j"]])
        size[known] = np.exp(total / np.bincount(near["i"], weight)) * (probability[known] / _LIKELY).clip(0.1, 1)
    return size * np.maximum(size / _GLIAL_REACH, 1) ** _STEEPNESS / _clutter(somata, lines).clip(1e-6)


def _clutter(somata: list[Soma], lines: Lines) -> np.ndarray:
    """From 0 for a soma on a clean background, where there is nothing to swallow, to 1 among many loose fibres."""
    first = np.unique(lines.piece, return_index=True)[1]
    fibres = lines.points.position[first[np.bincount(lines.piece, lines.points.probability) > _LEAST_FIBRE]]
    near = point_search(fibres).query_ball_point([soma.center for soma in somata], _GLIAL_REACH, return_length=True)
    return np.interp(near, _FEW_AND_MANY, (0, 1))
