"""The tests at each radius, their corrections, and the band around the effect."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from shollkit.stats.codes import means_by
from shollkit.stats.design.ranges import Ranges
from shollkit.stats.design.scales import transformed
from shollkit.stats.design.terms import Term
from shollkit.stats.frames import stacked
from shollkit.stats.inference import corrections, random_field
from shollkit.stats.inference.labelling import can_relabel
from shollkit.stats.inference.log_link import COUNT_MODELS, fit_counts
from shollkit.stats.inference.model import TEST_COLUMNS, Columns, Model
from shollkit.stats.inference.outcomes import Outcomes
from shollkit.stats.inference.permutation import Permutation, permute
from shollkit.stats.means import sample_columns

BY_PERMUTATION = ("max", "cluster")
ALL_CORRECTIONS = (*corrections.BY_P_ALONE, "resel", "rft", *BY_PERMUTATION)
_CLUSTER_COLUMNS = ("term", "test", "start", "end", "radii", "mass", "p", "labellings", "exact")


@dataclass(frozen=True)
class AlongRadius:
    ranges: Ranges
    model: Model
    _permutations: dict[str, Permutation] = field(default_factory=dict)

    @cached_property
    def outcomes(self) -> Outcomes:
        settings, radii = self.model.settings, self.ranges.profiles.radii
        raw = np.where(self.ranges.reasons == "", self.ranges.values, np.nan)
        values = transformed(raw, settings.transform)
        fitted = fit_counts(self.model, raw) if settings.model in COUNT_MODELS else self.model.fit(values)
        return Outcomes(np.full(len(radii), "radius", object), radii, values, fitted)

    def correction_of(self, term: Term) -> str:
        """The one that is really used. Holm's stands in where no relabelling leaves the rest of the design alone.

        A single well's outer counts are far from normal, so a pooled spread gets the stricter control of the FDR.
        """
        method = self.model.settings.correction
        if method == "bh" and self.model.layout.is_pooled:
            return "by"
        return "holm" if method in BY_PERMUTATION and not can_relabel(self.model.layout, term) else method

    @cached_property
    def tests(self) -> dict[Term, Columns]:
        """Each term's test columns, with q."""
        tests = {term: self.outcomes.fitted.test(term) for term in self.model.layout.coding.terms}
        return {term: own | {"q": self._corrected(term, own, self.correction_of(term))} for term, own in tests.items()}

    def table(self) -> pd.DataFrame:
        reasons, shared = self.ranges.reasons, sample_columns(self.model.layout, self.ranges.values)
        parts = (
            {"term": term.name, "contrast": term.contrast, "radius": self.outcomes.radii}
            | {name: values for name, values in tests.items() if name != "note"}
            | {"fdr": corrections.fdr_level(tests["q"])}
            | shared
            | {"note": np.where(reasons == "", tests["note"], reasons)}
            for term, tests in self.tests.items()
        )
        return stacked(parts, ["term", "contrast", "radius", *TEST_COLUMNS, "q", "fdr"])

    def corrections_table(self) -> pd.DataFrame:
        parts = (
            {"term": term.name, "radius": self.outcomes.radii, "p": tests["p"]}
            | {method: self._corrected(term, tests, method) for method in ALL_CORRECTIONS}
            for term, tests in self.tests.items()
        )
        return stacked(parts, ["term", "radius", "p", *ALL_CORRECTIONS])

    def clusters_table(self) -> pd.DataFrame:
        rows = []
        for term in self.model.layout.coding.terms:
            if (result := self.permutation(term)) is None:
                continue
            radii = self.outcomes.radii
            found = [(radii[c.first], radii[c.last], c.last - c.first + 1, c.mass, c.p) for c in result.clusters]
            how = (result.labellings, result.exact)
            rows += [(term.name, "cluster", *cluster, *how) for cluster in found]
            rows.append((term.name, "set", np.nan, np.nan, sum(c[2] for c in found), np.nan, result.set_p, *how))
        return pd.DataFrame(rows, columns=list(_CLUSTER_COLUMNS))

    def band_table(self) -> pd.DataFrame:
        """For each comparison, limits that hold its true effect at all the tested radii at once."""
        coding, parts = self.model.layout.coding, []
        for term in (*(term for term in coding.terms if term.is_single), *coding.pairs):
            each, radii = self.outcomes.fitted.compare(term), self.outcomes.radii
            tested = each["p"] >= 0
            p = random_field.threshold(self.model.settings.alpha, each["df"], self._resels(term), tested.sum(axis=0))
            margin = each["se"] * special.stdtrit(each["df"], 1 - p / 2)
            for place, comparison in enumerate(term.comparisons):
                estimate, half = each["estimate"][:, place], margin[:, place]
                head = {"term": term.name, "contrast": comparison.contrast, "radius": radii, "estimate": estimate}
                parts.append(head | {"lower": estimate - half, "upper": estimate + half})
        return stacked(parts, ["term", "contrast", "radius", "estimate", "lower", "upper"])

    def _corrected(self, term: Term, tests: Columns, method: str) -> np.ndarray:
        p = tests["p"]
        if method in corrections.BY_P_ALONE:
            return corrections.adjust(p, method)
        if method == "resel":
            return random_field.by_resels(p, self._resels(term).max())
        if method == "rft":
            sides = 2 if term.is_single and self.model.settings.alternative != "two-sided" else 1
            strongest = (
                np.minimum(p * sides, 1) if term.is_single else 2 * special.stdtr(tests["df"], -abs(tests["statistic"]))
            )
            peaks = tests["comparisons"] * random_field.expected_peaks(strongest, tests["df"], self._resels(term).max())
            return np.clip(peaks / sides, p, corrections.adjust(p, "bonferroni"))
        if (result := self.permutation(term)) is None:
            return np.full(len(p), np.nan)
        return np.where(np.isnan(p), np.nan, result.max_p if method == "max" else result.cluster_p)

    def _resels(self, term: Term) -> np.ndarray:
        """For each comparison, from the blocks' shares in its error."""
        found = self.outcomes.fitted.contrasts(term)
        tested = (found.df > 0) & (found.se > 0)
        if self.model.layout.is_pooled:  # All comparisons share the residuals of all blocks.
            means = means_by(self.model.layout.unit, self.outcomes.values[:, tested.any(axis=1)])[0]
            residuals = np.nan_to_num(self.model.layout.unit_residuals(means)) if means.size else means
            return np.full(tested.shape[1], random_field.count_resels(residuals))
        return np.array([random_field.count_resels(found.scores[own, :, i].T) for i, own in enumerate(tested.T)])

    def permutation(self, term: Term) -> Permutation | None:
        layout, fitted = self.model.layout, self.outcomes.fitted
        if not can_relabel(layout, term) or (fitted.notes != "").all():
            return None
        if term.name not in self._permutations:
            means = np.where(fitted.notes == "", means_by(layout.unit, self.outcomes.values)[0], np.nan)
            self._permutations[term.name] = permute(layout, term, means, self.model.settings)
        return self._permutations[term.name]
