"""One number per cell, such as the area under its profile, tested by the nested model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.measure.names import ANGLES, CENSORED_WHEN_CUT
from shollkit.phrases import listing
from shollkit.stats.design.compartments import COMPARTMENT
from shollkit.stats.design.labels import column_of
from shollkit.stats.design.profiles import numbers
from shollkit.stats.design.ranges import Ranges
from shollkit.stats.frames import stacked
from shollkit.stats.inference.corrections import adjust, method_for_lists
from shollkit.stats.inference.model import TEST_COLUMNS, Model
from shollkit.stats.inference.outcomes import Outcomes
from shollkit.stats.inference.whole_profile import with_ratios
from shollkit.stats.means import sample_columns

OF_PROFILES = ("sum", "auc", "auc_proximal", "auc_distal", "peak", "peak_radius", "reach")
OF_TRACINGS = ("mean_dendrite_length", "tips_per_dendrite")


@dataclass(frozen=True)
class Endpoints:
    ranges: Ranges
    model: Model
    given: pd.DataFrame | None  # the metrics that came with the table, in the cells' order
    metrics: Callable[[], pd.DataFrame]  # every per-cell column; slow, so asked for only when needed

    @cached_property
    def _radii(self) -> np.ndarray:
        return self.ranges.profiles.radii[self.ranges.whole]

    @cached_property
    def split(self) -> float:
        """The radius between proximal and distal: the user's, or the one that best halves the mean profile's area."""
        if self.model.settings.split is not None or len(self._radii) < 3:
            return self.model.settings.split or float("nan")
        mean = np.abs(np.nansum(self.ranges.curves, axis=0))
        area = np.cumsum(np.diff(self._radii) * (mean[1:] + mean[:-1]))
        return float(self._radii[1 + np.abs(area[:-1] - area[-1] / 2).argmin()])

    @cached_property
    def raw(self) -> dict[str, np.ndarray]:
        columns = _of_profiles(self._radii, self.ranges.curves, self.split)
        # Each compartment of a cell would get the whole tree's measures.
        if self.given is not None and COMPARTMENT not in self.model.layout.design.repeated:
            columns |= {name: numbers(self.given[name]) for name in OF_TRACINGS if name in self.given}
        for wanted in self.model.settings.endpoints:
            if wanted not in columns:
                metrics = self.metrics()
                name = column_of(metrics, wanted)
                if name in ANGLES:
                    raise InputError(f"{name} is an angle, which has no ordinary mean; test its strength instead")
                columns.setdefault(name, numbers(metrics[name]))
        return columns

    @cached_property
    def _is_log(self) -> np.ndarray:
        known = {name.casefold(): name for name in self.raw}
        asked = {name.strip().casefold() for name in self.model.settings.log_endpoints}
        if unknown := asked - {*known, *OF_TRACINGS, "all"}:
            raise InputError(
                f"log_endpoints names {listing(sorted(unknown))}; the endpoints are {listing(self.raw, 30)}"
            )
        return np.array(["all" in asked or name.casefold() in asked for name in self.raw])

    @cached_property
    def _matrix(self) -> np.ndarray:
        return np.column_stack(list(self.raw.values()))

    @cached_property
    def _has_zeros(self) -> np.ndarray:
        return (self._matrix == 0).any(axis=0)

    @cached_property
    def _withheld(self) -> np.ndarray:
        """A cut tree is measured short, and no range of radii mends that. Such a measure is tested only on request."""
        unasked = [name in OF_TRACINGS and name not in self.model.settings.endpoints for name in self.raw]
        return np.array(unasked) & (self.ranges.profiles.cut[:, -1].sum() > self.ranges.usual_most_cut)

    @cached_property
    def outcomes(self) -> Outcomes:
        values, logs = np.where(self._withheld, np.nan, self._matrix), self._is_log
        if (negative := logs & (values < 0).any(axis=0)).any():
            raise InputError(f"{list(self.raw)[negative.argmax()]} has negative values; take it out of log_endpoints")
        values[:, logs] = np.log(values[:, logs] + self._has_zeros[logs])
        return Outcomes.named(list(self.raw), values, self.model.fit(values))

    def table(self) -> pd.DataFrame:
        fitted, logs = self.outcomes.fitted, self._is_log
        scales = np.where(logs, np.where(self._has_zeros, "ln(x + 1)", "ln(x)"), "x").astype(object)
        any_cut = self.ranges.profiles.cut.any()
        censored = [
            self.ranges.censored if name == "reach" else any_cut and name in CENSORED_WHEN_CUT for name in self.raw
        ]
        shared = sample_columns(self.model.layout, self._matrix) | {"censored": np.array(censored, bool)}
        parts = []
        for term in self.model.layout.coding.terms:
            effects = fitted.test(term)
            effects["q"] = adjust(effects["p"], method_for_lists(self.model.settings.correction))
            note = {"note": np.where(self._withheld, "too many cells are cut", effects.pop("note"))}
            head = {"term": term.name, "contrast": term.contrast, "endpoint": self.outcomes.names, "scale": scales}
            parts.append(head | effects | with_ratios(effects, logs) | shared | note)
        return stacked(parts, ["term", "contrast", "endpoint", "scale", *TEST_COLUMNS, "q", "censored"])


def _of_profiles(radii: np.ndarray, curves: np.ndarray, split: float) -> dict[str, np.ndarray]:
    if not len(radii):
        return {name: np.full(len(curves), np.nan) for name in OF_PROFILES}
    area = np.trapezoid(curves, radii)
    proximal = _area_up_to(radii, curves, split)
    peak = curves.max(axis=1)
    at_peak = (curves == peak[:, None]) & (curves != 0)
    peak_radius = at_peak @ radii / np.where(at_peak.any(axis=1), at_peak.sum(axis=1), np.nan)
    reach = np.where(np.isnan(peak), np.nan, ((curves != 0) * radii).max(axis=1))
    columns = (curves.sum(axis=1), area, proximal, (area - proximal).round(9), peak, peak_radius, reach)
    return dict(zip(OF_PROFILES, columns, strict=True))


def _area_up_to(radii: np.ndarray, curves: np.ndarray, split: float) -> np.ndarray:
    """The area under the straight lines between the counts, from the first radius to `split`."""
    widths = np.diff(radii)
    part = np.clip((split - radii[:-1]) / widths, 0, 1)
    return curves[:, :-1] @ (widths * part) + np.diff(curves, axis=1) @ (widths * part**2 / 2)
