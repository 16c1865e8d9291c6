"""The values that are tested, as a family: the radii, the level, or the endpoints."""

from dataclasses import dataclass

import numpy as np

from shollkit.stats.inference.model import Fitted


@dataclass(frozen=True)
class Outcomes:
    names: np.ndarray  # "radius", "level" or an endpoint's name
    radii: np.ndarray  # NaN for an outcome that is not one radius
    values: np.ndarray  # (cells, outcomes) on the scale of the tests, all NaN for an outcome that is not tested
    fitted: Fitted

    @classmethod
    def named(cls, names: list[str], values: np.ndarray, fitted: Fitted) -> "Outcomes":
        return cls(np.array(names, object), np.full(len(names), np.nan), values, fitted)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"outcome": self.names, "radius": self.radii}
