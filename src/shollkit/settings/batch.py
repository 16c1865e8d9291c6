"""[batch]: how the files are worked through. Nothing here changes a result."""

from dataclasses import dataclass

from shollkit.settings.section import Section, require_positive, setting


@dataclass(frozen=True)
class Batch(Section):
    time_limit: float = setting(1800.0, "Seconds that one file may take. Past them it fails, and the rest go on.")

    def __post_init__(self) -> None:
        require_positive("the time limit", self.time_limit)
