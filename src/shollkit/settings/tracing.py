"""[tracing]: how an image becomes a tracing. The defaults are meant to be left alone."""

from dataclasses import dataclass
from typing import Literal

from shollkit.errors import InputError
from shollkit.settings.section import Section, require_positive, setting


@dataclass(frozen=True)
class Tracing(Section):
    polarity: Literal["auto", "bright", "dark"] = setting(
        "auto", "Whether cells are 'bright' (fluorescence) or 'dark' (Golgi, DAB). By default the image decides."
    )
    content: Literal["auto", "grey", "mask", "labels"] = setting(
        "auto", "Whether pixels are 'grey' levels, a binary 'mask' or cell 'labels'. By default the image decides."
    )
    neurite_width: float | None = setting(
        None, "Typical width of a neurite as it looks in the image, in µm. By default any width is found.", takes="UM"
    )
    sensitivity: float = setting(1.0, "Above 1, follow fainter neurites, and more noise. Below 1, only clearer ones.")
    min_branch: float = setting(
        2.0, "Leave out twigs, such as spines, that stand out less than this, in µm.", takes="UM"
    )
    max_gap: float = setting(10.0, "The longest gap in a neurite that is bridged, in µm.", takes="UM")
    min_soma_radius: float = setting(0.5, "The smallest radius of a cell body, in µm.", takes="UM")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("neurite_width", "sensitivity", "min_soma_radius"):
            require_positive(name, getattr(self, name))
        for name in ("min_branch", "max_gap"):
            if not 0 <= getattr(self, name) < float("inf"):
                raise InputError(f"{name} must be 0 or more µm, not {getattr(self, name):g}")
