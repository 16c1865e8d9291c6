"""The cells of a grey image or a mask: detect once, then link, with or without a centre."""

from dataclasses import replace

import numpy as np

from shollkit.arbor import Arbor
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.settings.tracing import Tracing
from shollkit.tracing.detect.mask import detect_in_mask
from shollkit.tracing.detect.stain import find_mask, find_stain
from shollkit.tracing.grid import frame_of, planes_of, voxel_of
from shollkit.tracing.link.arbors import arbors_of
from shollkit.tracing.link.cells import NO_CELL, link_cells, marked_first
from shollkit.tracing.link.listing import listed, loose_note
from shollkit.tracing.link.quality import SATURATED, flagged

_MOST_SATURATED = 0.1  # of the neurites' length; a saturated soma alone does no harm
_SAMPLE_ROWS = 64


class StainedImage:
    def __init__(self, image: Image, content: str, settings: Tracing) -> None:
        self.planes, self.spacing, self.frame = planes_of(image), voxel_of(image), frame_of(image)
        self.settings, self.is_mask = settings, content == "mask"
        if self.is_mask:
            self.stain = find_mask(image, settings.polarity)
            self.detection = detect_in_mask(self.planes, self.stain.grey, self.spacing, np.zeros(3))
        else:
            from shollkit.tracing.detect.grey import detect_in_grey  # a mask needs no onnxruntime

            self.stain = find_stain(image, settings.polarity)
            self.detection = detect_in_grey(self.planes, self.stain, self.spacing, settings.neurite_width)
        if not len(self.detection.edges):
            raise InputError(NO_CELL)
        if image.nuclei is not None:
            from shollkit.tracing.detect.nuclei import around_nuclei, find_nuclei

            somata = around_nuclei(self.detection.somata, find_nuclei(image.nuclei, self.spacing))
            self.detection = replace(self.detection, somata=somata)

    def cells(self, center: np.ndarray | None) -> dict[int, Arbor]:
        """Every cell, numbered from the top down, or only the one at `center` (z, y, x).

        Its neighbours are still grown, so that they keep their own neurites.
        """
        somata = self.detection.somata if center is None else marked_first(self.detection, center)
        cells = link_cells(self.detection, somata, self.settings, marked=center is not None)
        chosen, notes = listed(cells, marked=center is not None)
        notes += loose_note(cells) if self.is_mask else ()
        arbors = [self._described(arbor) for arbor in arbors_of(cells, chosen, self.frame, center)]
        arbors[0] = replace(arbors[0], notes=notes)
        return dict(enumerate(arbors, 1))

    def _described(self, arbor: Arbor) -> Arbor:
        """The cell with what its own pixels show."""
        found: dict[str, float | str] = {"polarity": self.stain.polarity}
        found["neurite_width"] = round(2 * float(np.median(arbor.radius[1:])), 2)
        if self.is_mask:
            return replace(arbor, found=found)
        pixel = np.rint(arbor.xyz[:, ::-1] / self.spacing).astype(np.intp).clip(0, np.array(self.planes.shape[:3]) - 1)
        levels = self.stain.grey(self.planes[tuple(pixel.T)])
        # Some rows of the soma's plane, across the cell's bounds. Most of their pixels are background.
        rows = np.linspace(pixel[:, 1].min(), pixel[:, 1].max(), _SAMPLE_ROWS).astype(np.intp)
        sample = self.stain.grey(self.planes[pixel[0, 0], rows, max(pixel[:, 2].min() - 8, 0) : pixel[:, 2].max() + 9])
        differences = np.abs(sample[:, 2:] - sample[:, :-2])
        if (varied := differences > 0).any():
            # Ties are left out with the blank areas, and the smaller differences stand for them all.
            quiet = differences[
                (differences < 4 * np.median(differences[varied]))
                & (varied | np.roll(varied, 1, 1) | np.roll(varied, -1, 1))
            ]
            noise = float(np.sqrt(np.mean(quiet**2) / 2))
            rise = float(np.median(levels[1:]) - np.median(sample[:, 2:][varied]))
            found |= {"noise": float(f"{noise:.3g}"), "snr": round(rise / noise, 1)}
        saturated = np.mean(levels[1:] >= max(levels.max(), sample.max())) > _MOST_SATURATED
        return replace(flagged(arbor, {SATURATED: 0.02 * saturated}), found=found)
