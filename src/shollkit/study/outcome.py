"""What a run gives back."""

from dataclasses import dataclass, field
from pathlib import Path

from shollkit.stats.analysis import Analysis
from shollkit.study.gathering import StudyCell


@dataclass(frozen=True)
class Run:
    analysis: Analysis
    out: Path
    report: Path | None  # None if only the tables were asked for
    failures: dict[str, str] = field(default_factory=dict)  # file -> why it could not be used
    traced: int = 0  # how many images were traced now, and not taken from the cache or a review
    notes: list[str] = field(default_factory=list)  # how the inputs were understood
    cells: list[StudyCell] = field(default_factory=list)  # each with its row of the sheet; none for a table
