"""The cells of one file or image, measured as a study's settings say."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from shollkit.arbor import AXON
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.measure.cell import CellMeasures, measure_cell, within_largest_radius
from shollkit.measure.landmarks import Landmarks, landmarks_of
from shollkit.measure.spheres import CenteredCell, needs_types
from shollkit.settings.measures import Measures
from shollkit.settings.study import Settings
from shollkit.study.review import ReviewedCell, Verdict, rings_center

_COUNT_ON_TRACINGS = "set the masks' count back to tracing"


@dataclass(frozen=True)
class ScoredCell:
    name: str
    verdict: Verdict
    reason: str  # why it is excluded
    edited: bool
    quality: float | None
    flags: tuple[str, ...]
    snr: float | None
    has_axon: bool  # as counted
    is_3d: bool  # as counted: a flattened cell is not
    center: tuple[float, ...]
    measures: CellMeasures | None  # None for a cell that is excluded or left out
    landmarks: Landmarks
    left_out: str = ""  # why it is not counted, though nobody excluded it
    region: str | None = None  # empty outside every region; None if its image has none


def measures_of(settings: Settings) -> Measures:
    """With whatever the statistics ask for."""
    measures = settings.measures.providing(settings.statistics.response)
    for part in settings.design.compartments:
        measures = measures.providing(f"intersections_{part}")
    return measures


@dataclass(frozen=True)
class Scorer:
    cells: list[ReviewedCell]
    settings: Settings
    given_center: tuple[float, ...] | None = None
    image: Callable[[], Image] | None = None  # None for a reconstruction

    def score(self, cell: ReviewedCell) -> ScoredCell:
        arbor, rings, snr = cell.arbor, self.settings.rings, cell.arbor.found.get("snr")
        center = rings_center(self.cells, self.given_center)
        seen, left_out = CenteredCell(arbor, replace(rings, neurites=()), center), ""
        if cell.verdict != "excluded":
            seen = CenteredCell(within_largest_radius(arbor, rings, self.settings.measures, center), rings, center)
            left_out = self._why_left_out(cell, seen)
        depths = seen.arbor.xyz[np.append(seen.child, seen.parent), 2]
        has_depth = len(arbor.frame.pixels) == 3 if arbor.frame else bool(len(depths) and np.ptp(depths))
        return ScoredCell(
            name=arbor.name,
            verdict=cell.verdict,
            reason=cell.reason,
            edited=cell.edited,
            quality=arbor.quality,
            flags=arbor.flags,
            snr=None if snr is None else float(snr),
            has_axon=bool((seen.arbor.edge_neurite[seen.counted[seen.arbor.edges]] == AXON).any()),
            is_3d=has_depth and not rings.project,
            center=tuple(seen.center.tolist()),
            measures=None if left_out or cell.verdict == "excluded" else self._measured(cell, center),
            landmarks=landmarks_of(arbor),
            left_out=left_out,
        )

    def _why_left_out(self, cell: ReviewedCell, seen: CenteredCell) -> str:
        """Zeros that are not true ones. A cell may well lack an apical dendrite, or any neurite at all."""
        rings = self.settings.rings
        if cell.is_stray:
            return "a point with no neurites; accept it in review to count it as a cell"
        if self.image and needs_types(rings) and not cell.edited and cell.verdict != "accepted":
            return "automatic tracing cannot tell the types of its neurites; set them in review, or accept it"
        if len(seen.arbor.edges) and not len(seen.child):
            if rings.neurite_types() == [AXON]:
                return "its axon is not traced"
            if not needs_types(rings):
                return "all of it is marked as axon, and axons are left out"
        if self.settings.measures.skip_edge_cells and np.isfinite(seen.cut_radius()):
            return "it reaches the edge of its image"
        return ""

    def _measured(self, cell: ReviewedCell, center: tuple[float, ...] | None) -> CellMeasures:
        rings, measures = self.settings.rings, measures_of(self.settings)
        image = self.image() if self.image and "intensity" in measures.shells else None
        measured = measure_cell(cell.arbor, rings, measures, center, image)
        if (like := self.settings.masks.count) == "tracing":
            return measured
        if self.image is None:
            raise InputError(f"only a mask can be counted on its pixels; {_COUNT_ON_TRACINGS}")
        is_plain = measures.distance == "straight" and not measures.scale_to_reach and not measures.largest_radius
        if len(measured.profile) > 2 or not is_plain:
            raise InputError(f"counting on pixels gives plain intersections only; {_COUNT_ON_TRACINGS}")
        from shollkit.measure.mask_pixels import cell_mask_profile

        radii, counts = cell_mask_profile(self.image(), [other.arbor for other in self.cells], center, rings, like)
        return replace(measured, profile={"radius": radii, "intersections": counts})
