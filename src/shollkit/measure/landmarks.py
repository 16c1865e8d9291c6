"""A few points by which a cell is known again in another file."""

from dataclasses import dataclass

import numpy as np

from shollkit.arbor import NO_PARENT, SOMA, Arbor

_MOST_TIPS = 24


@dataclass(frozen=True)
class Landmarks:
    soma: list[float]
    soma_radius: float
    total_tips: int
    tips: list[list[float]]  # the outermost, nearest first
    spread: list[float]  # how far each of those lies from the middle of all the tips; no shift or turn changes it


def landmarks_of(arbor: Arbor) -> Landmarks:
    is_tip = (arbor.kind != SOMA) & (arbor.parent != NO_PARENT)
    is_tip[arbor.parent[arbor.parent != NO_PARENT]] = False
    tips = arbor.xyz[is_tip]
    spread = np.linalg.norm(tips - tips.sum(axis=0) / max(len(tips), 1), axis=1)
    kept = np.argsort(spread, kind="stable")[-_MOST_TIPS:]
    return Landmarks(
        arbor.center.tolist(),
        arbor.soma_radius,
        len(tips),
        tips[kept].round(1).tolist(),
        spread[kept].round(3).tolist(),
    )
