"""All the sections of study.toml together."""

from dataclasses import dataclass, field

from shollkit.settings.batch import Batch
from shollkit.settings.design import Design
from shollkit.settings.masks import Masks
from shollkit.settings.measures import Measures
from shollkit.settings.reading import Reading
from shollkit.settings.rings import Rings
from shollkit.settings.section import Section
from shollkit.settings.statistics import Statistics
from shollkit.settings.tables import TableLayout
from shollkit.settings.tracing import Tracing


@dataclass(frozen=True)
class Settings(Section):
    design: Design = field(default_factory=Design)
    reading: Reading = field(default_factory=Reading)
    tracing: Tracing = field(default_factory=Tracing)
    rings: Rings = field(default_factory=Rings)
    masks: Masks = field(default_factory=Masks)
    measures: Measures = field(default_factory=Measures)
    table: TableLayout = field(default_factory=TableLayout)
    statistics: Statistics = field(default_factory=Statistics)
    batch: Batch = field(default_factory=Batch)
