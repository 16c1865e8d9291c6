"""Which of two somata whose trees meet is likelier to be a swelling on the other's neurites."""

import numpy as np

from shollkit.tracing.detect.detection import Soma
from shollkit.tracing.link.segments import norm

CROWDED = 28.0  # µm; a doubtful soma this near to a better one is part of it
HUB = 3.0  # µm of radius, below which a soma is where processes meet, not a filled body
UNLABELLED = 0.25  # a body so much dimmer than another is an unlabelled cell that glows

_SMALLEST, _FILLED = 2.0, 4.0  # µm of radius: less says nothing, and a marked root counts as a filled body
_DOUBTFUL, _SURE = 0.3, 0.75  # probabilities
# As shares of the rival's looks, or of its looks times the root of its cable.
_ALIKE, _PLAIN, _NEGLIGIBLE, _LIGHT = 0.7, 0.35, 0.15, 0.35


def outweighed(somata: list[Soma], cable: np.ndarray, meetings: np.ndarray, marked: bool) -> np.ndarray:
    """Whether each soma gives way, from the cable that it won when all competed, and the (n, 2) pairs that meet."""
    probability, radius, height, center = (
        np.array([getattr(soma, name) for soma in somata]) for name in ("probability", "radius", "height", "center")
    )
    radius[0] = max(radius[0], _FILLED * (marked and somata[0].reach == np.inf))
    looks = probability * np.maximum(radius, _SMALLEST) * height**0.3
    weight = looks * np.sqrt(cable)
    own, other = meetings.T
    is_sure = probability[own] >= _SURE
    # One stain does not show filled bodies in some cells and mere hubs in others.
    is_fork = (radius[own] < HUB) & (radius[other] >= _FILLED)
    is_sure &= ~is_fork
    is_guess = ((probability[own] < _DOUBTFUL) | is_fork) & (probability[other] > 0.5)
    is_crowded = ~is_sure & (norm(center[own] - center[other]) < CROWDED)
    # Two bodies can lie side by side, but two hubs of processes so close are one astrocyte.
    crowding = np.where(radius[own] < HUB, 1, _ALIKE)
    is_unlabelled = (height[own] < UNLABELLED * height[other]) & (radius[own] >= HUB) & (probability[other] > 0.5)
    lost = np.zeros(len(somata), bool)
    while True:
        is_light = (weight[own] < _LIGHT * weight[other]) | is_guess
        needed = np.select([is_crowded, is_light & ~is_sure, is_light], [crowding, _ALIKE, _PLAIN], _NEGLIGIBLE)
        loses = ((looks[own] < needed * looks[other]) | is_unlabelled) & ~lost[own]
        if not loses.any():
            return lost
        lost[own[loses]] = True
        # The winner takes a doubtful soma's place, and so meets the next along the same neurite.
        passed = loses & (probability[own] < _DOUBTFUL)
        np.maximum.at(weight, own[passed], weight[other[passed]])
        np.maximum.at(looks, own[passed], looks[other[passed]])
