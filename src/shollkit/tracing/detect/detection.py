"""What a detector hands to linking. Positions are µm and run z, y, x; a 2D image is a stack of one plane."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

MAX_NEURITE_VOXELS = 20_000_000  # before thinning


@dataclass(frozen=True, eq=False)
class Soma:
    """A place that may be a cell body."""

    center: np.ndarray
    radius: float
    probability: float
    height: float  # grey levels above the background
    body: np.ndarray  # (n, 3) positions spread over its inside; at least the centre
    reach: float = np.inf  # µm that a cell which looks like this usually extends


@dataclass(frozen=True, eq=False)
class Points:
    """Points on the centre lines of neurites."""

    position: np.ndarray  # (n, 3)
    probability: np.ndarray  # that a neurite is there
    radius: np.ndarray  # µm, at half the brightness
    height: np.ndarray  # grey levels above the background
    outward: np.ndarray  # (n, 3); along a unit vector, the log odds that it leads away from the soma

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return replace(self, **{field.name: getattr(self, field.name)[chosen] for field in fields(self)})


@dataclass(frozen=True, eq=False)
class Detection:
    points: Points
    edges: np.ndarray  # (m, 2) neighbouring points; the lines may form loops, and may lie in pieces
    somata: list[Soma]
    voxel: np.ndarray  # µm, of the grid that was searched
