"""What a planned study is expected to show, and what it costs."""

import math
from dataclasses import dataclass

from shollkit.errors import InputError
from shollkit.settings.section import Section, require_between, require_positive, require_share, setting

MOST_ANIMALS, MOST_CELLS = 500, 1000


@dataclass(frozen=True)
class Power(Section):
    effect: float | None = setting(
        None, "The difference worth finding. For the level it is ln of the ratio of areas: 0.2 is 22% more.", takes="X"
    )
    animal_sd: float | None = setting(
        None, "The standard deviation between animals, on that scale: 0.1 is 10% of the mean area.", takes="SD"
    )
    cell_sd: float | None = setting(
        None, "The standard deviation between an animal's cells, on that scale.", takes="SD"
    )
    outcome: str = setting("level", "What to take from a pilot: level, an endpoint such as auc, or a radius in µm.")
    paired: bool = setting(
        False, "Each animal gives cells to both groups. The SD between animals is then that of their responses."
    )
    target: float = setting(0.8, "The power wanted.", takes="POWER")
    alpha: float = setting(0.05, "The level of the test.", takes="P")
    animal_cost: float = setting(10.0, "The cost of one more animal, in any unit.", takes="COST")
    cell_cost: float = setting(1.0, "The cost of imaging and tracing one more cell, in the same unit.", takes="COST")
    most_animals: int | None = setting(None, "The most animals in a group to consider. By default, as many as needed.")
    most_cells: int = setting(20, "The most cells of an animal in one group to consider.")

    def __post_init__(self) -> None:
        require_positive("the SD between cells", self.cell_sd)
        require_positive("a cost", self.animal_cost, self.cell_cost)
        if self.effect is not None and not (math.isfinite(self.effect) and self.effect):
            raise InputError(f"the effect must be a number other than 0, not {self.effect:g}")
        if self.animal_sd is not None and not 0 <= self.animal_sd < math.inf:
            raise InputError(f"the SD between animals must be 0 or more, not {self.animal_sd:g}")
        require_share("target", self.target, Power.target)
        require_share("alpha", self.alpha, Power.alpha)
        require_between("most animals", self.most_animals, 2, MOST_ANIMALS)
        require_between("most cells", self.most_cells, 1, MOST_CELLS)
