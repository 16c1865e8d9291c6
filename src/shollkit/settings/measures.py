"""[measures]: what is measured beside the count of intersections, and how."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from shollkit.errors import InputError
from shollkit.settings.section import Section, require_among, require_between, require_positive, setting

SHELL_MEASURES = ("cable", "surface", "volume", "forks", "tips", "intensity")
# Each way to split the count, with how the names of its parts begin.
SPLITS = {
    "type": ("axon", "basal", "apical", "other"),
    "order": ("order_",),
    "side": ("above", "below", "left", "right"),
}
MAX_POLYNOMIAL_DEGREE = 30
MAX_ORDERS = 50
MAX_SECTORS = 360


@dataclass(frozen=True)
class Measures(Section):
    shells: tuple[str, ...] = setting(
        (), "Also measure these in the shell inside each ring: cable, surface, volume, forks, tips, intensity."
    )
    split: tuple[str, ...] = setting(
        (), "Also count the intersections apart by: type (of neurite), order (of branch), side (hemishells)."
    )
    orders: int = setting(4, "In a split by order, pool the branches of this order and above.")
    sectors: int = setting(0, "Angular Sholl: count intersections in this many sectors of direction, such as 36.")
    distance: Literal["straight", "path"] = setting(
        "straight", "Measure distance from the centre in a straight line, or by the path along the neurites."
    )
    scale_to_reach: bool = setting(False, "Read the rings' step, start and end as percentages of each cell's reach.")
    trailing_zeros: bool = setting(
        False, "Let the empty rings past a cell's end enter its mean, median, centroid, moments and polynomial."
    )
    enclosing_cutoff: float = setting(1.0, "The enclosing radius is the last with at least this many intersections.")
    polynomial_degree: int | None = setting(
        None, "Degree of the polynomial fitted to each profile. By default, the best from 2 to 8."
    )
    normalizer: Literal["area", "perimeter", "annulus", "volume", "surface", "shell"] = setting(
        "area", "The normaliser whose Sholl decay also gets its intercept, R² and determination ratio."
    )
    largest_radius: float | None = setting(
        None, "Cut each cell off at this distance from its centre, in µm, before anything is measured.", takes="UM"
    )
    skip_edge_cells: bool = setting(False, "Leave out the cells that reach the side of their image.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_among("shells", self.shells, SHELL_MEASURES)
        require_among("split", self.split, tuple(SPLITS))
        require_positive("the enclosing cutoff", self.enclosing_cutoff)
        require_positive("the largest radius", self.largest_radius)
        require_between("orders", self.orders, 2, MAX_ORDERS)
        require_between("sectors", self.sectors or None, 2, MAX_SECTORS)
        require_between("polynomial_degree", self.polynomial_degree, 1, MAX_POLYNOMIAL_DEGREE)
        if "intensity" in self.shells and self.distance == "path":
            raise InputError("intensity is measured in spherical shells, so it needs the straight distance")

    def providing(self, response: str) -> Self:
        """These settings, plus whatever puts the column `response` in the profiles."""
        if response in SHELL_MEASURES and response not in self.shells:
            return replace(self, shells=(*self.shells, response))
        for split, parts in SPLITS.items():
            if split not in self.split and response.startswith(tuple(f"intersections_{part}" for part in parts)):
                return replace(self, split=(*self.split, split))
        return self
