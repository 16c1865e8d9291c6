"""The one model behind every test: random intercepts by REML, with CR2 errors and Satterthwaite's df."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from shollkit.mixed.inference.sandwich import Contrasts
from shollkit.mixed.many import Fits, InterceptModel
from shollkit.settings.statistics import Statistics
from shollkit.stats.codes import combine, means_by
from shollkit.stats.design.layout import Layout
from shollkit.stats.design.terms import Term
from shollkit.stats.inference.corrections import simes

Columns = dict[str, np.ndarray]

EFFECT_COLUMNS = ("estimate", "se", "df", "lower", "upper", "statistic", "p")
TEST_COLUMNS = (*EFFECT_COLUMNS, "comparisons", "note")
NOT_CONVERGED = "the fit did not converge"
NO_SPREAD = "nothing varies inside the groups"


class Part(NamedTuple):
    """The fits of the responses that have values in the same rows."""

    responses: np.ndarray
    rows: np.ndarray
    fits: Fits


@dataclass(frozen=True)
class Model:
    """Its rows are the cells, or in a two-stage analysis the units' means."""

    layout: Layout
    settings: Statistics

    @property
    def is_two_stage(self) -> bool:
        return self.settings.model == "two-stage"

    def plain(self) -> "Model":
        """Cells in animals and no more, for describing the variances."""
        design = replace(self.layout.design, above=(), below=())
        return Model(replace(self.layout, design=design), replace(self.settings, model="mixed"))

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """From (cells, columns) to (rows, columns)."""
        return means_by(self.layout.unit, values)[0] if self.is_two_stage else values

    def codes_by_row(self, codes: np.ndarray) -> np.ndarray:
        return codes[self.layout.unit_cell] if self.is_two_stage else codes

    @cached_property
    def fixed(self) -> np.ndarray:
        return self.by_row(self.layout.fixed)

    @cached_property
    def groupings(self) -> dict[tuple[str, ...], np.ndarray]:
        """Those that get a random intercept."""
        every = list(self.layout.groupings.items())[: 1 if self.is_two_stage else None]
        codes = [self.codes_by_row(codes) for _, codes in every]
        return {every[index][0]: codes[index] for index in _distinct(codes)}

    @cached_property
    def _whole(self) -> InterceptModel:
        return InterceptModel(self.fixed, list(self.groupings.values()), self.codes_by_row(self.layout.block))

    def on(self, rows: np.ndarray, scaling: np.ndarray | None = None) -> InterceptModel:
        """The model of the flagged rows, with the fixed effects' columns multiplied by any `scaling`."""
        if scaling is None and rows.all():
            return self._whole
        codes = [combine(codes[rows]) for codes in self.groupings.values()]
        fixed = self.fixed[rows] if scaling is None else self.fixed[rows] * scaling
        block = combine(self.codes_by_row(self.layout.block)[rows])
        return InterceptModel(fixed, [codes[index] for index in _distinct(codes)], block)

    def notes_on(self, values: np.ndarray) -> np.ndarray:
        """Why each column of (rows, responses) cannot be fitted; empty if it can."""
        notes = np.full(values.shape[1], "", object)
        by_response = np.ascontiguousarray(values.T)  # Reducing along rows is several times quicker.
        highest, lowest = np.fmax.reduce(by_response, axis=1), np.fmin.reduce(by_response, axis=1)
        notes[highest - lowest <= 1e-12 * np.abs(highest)] = "every cell has the same value"
        notes[np.count_nonzero(by_response == by_response, axis=1) < 3] = self.too_few
        return notes

    @cached_property
    def too_few(self) -> str:
        return f"too few {self.layout.block_nouns} have values"

    def fit(self, values: np.ndarray) -> "Fitted":
        """Fit each column of (cells, responses) values, which are NaN where missing."""
        values = self.by_row(values)
        notes, present = self.notes_on(values), (values == values).T
        alike = defaultdict(list)
        for response in np.flatnonzero(notes == ""):
            alike[present[response].tobytes()].append(response)
        parts = []
        for responses in map(np.array, alike.values()):
            rows = present[responses[0]]
            fits = self.on(rows).fit(values[:, responses] if rows.all() else values[np.ix_(rows, responses)])
            notes[responses[~fits.varies]] = NO_SPREAD
            parts.append(Part(responses, rows, fits))
        return Fitted(self, values, parts, notes)


def _distinct(groupings: list[np.ndarray]) -> list[int]:
    """Which groupings differ from the single rows, and from each earlier one."""
    kept: list[int] = []
    for index, codes in enumerate(groupings):
        repeats = (combine(codes, groupings[i]).max() == codes.max() == groupings[i].max() for i in kept)
        if 0 < codes.max() < len(codes) - 1 and not any(repeats):
            kept.append(index)
    return kept


@dataclass(frozen=True)
class Fitted:
    model: Model
    values: np.ndarray  # (rows, responses) as fitted; under a log link, the linearised ones
    parts: list[Part]
    notes: np.ndarray  # why a response has no fit; empty if it has one
    _contrasts: dict[Term, Contrasts] = field(default_factory=dict)

    @cached_property
    def stalled(self) -> np.ndarray:
        """Where the variances did not converge. They only weight the animals, so the test still holds."""
        stalled = np.zeros(len(self.notes), bool)
        for part in self.parts:
            stalled[part.responses] = ~part.fits.converged
        return stalled & (self.notes == "")

    def contrasts(self, term: Term) -> Contrasts:
        """Of every response, with a score for every block. `se` is 0 where the blocks agree exactly."""
        if term not in self._contrasts:
            block = self.model.codes_by_row(self.model.layout.block)
            estimate, se, df = np.full((3, len(self.notes), len(term.comparisons)), np.nan)
            scores = np.zeros((len(se), block.max() + 1, se.shape[1]))
            for responses, rows, fits in self.parts:
                found = fits.contrasts(term.hypothesis, robust=not self.model.layout.is_pooled)
                estimate[responses], se[responses], df[responses] = found.estimate, found.se, found.df
                scores[responses[:, None], np.flatnonzero(np.bincount(block[rows]))] = found.scores
            df[self.notes != ""] = np.nan
            self._contrasts[term] = Contrasts(estimate, se, df, scores)
        return self._contrasts[term]

    def compare(self, term: Term, *, two_sided: bool = False) -> Columns:
        """The effect columns of each of the term's comparisons, as (responses, comparisons)."""
        found, settings = self.contrasts(term), self.model.settings
        tested = (found.df > 0) & (found.se > 0)
        estimate, se, df = (np.where(tested, part, np.nan) for part in (found.estimate, found.se, found.df))
        t, margin = estimate / se, se * special.stdtrit(df, 1 - settings.alpha / 2)
        if two_sided or settings.alternative == "two-sided":
            p = 2 * special.stdtr(df, -np.abs(t))
        else:
            p = special.stdtr(df, t if settings.alternative == "less" else -t)
        return dict(zip(EFFECT_COLUMNS, (estimate, se, df, estimate - margin, estimate + margin, t, p), strict=True))

    def test(self, term: Term) -> Columns:
        """The test columns, a value per response. Several comparisons are one two-sided test, by Simes's method."""
        if term.is_single:
            columns = {name: values[:, 0] for name, values in self.compare(term).items()}
            columns["comparisons"] = (columns["p"] >= 0).astype(int)
        else:
            columns = combined(self.compare(term, two_sided=True))
        reasons = np.where((self.contrasts(term).df > 0).any(axis=1), NO_SPREAD, self.model.too_few)
        notes = np.where(self.stalled, f"{NOT_CONVERGED}, so the test uses its last weights", self.notes)
        return columns | {"note": np.where((self.notes == "") & np.isnan(columns["p"]), reasons, notes)}

    def predicted(self) -> tuple[np.ndarray, np.ndarray]:
        """(rows, responses) twice: what the fixed effects predict, and the block's random intercept."""
        fixed, random = np.full((2, *self.values.shape), np.nan)
        for responses, rows, fits in self.parts:
            fixed[np.ix_(rows, responses)], random[np.ix_(rows, responses)] = fits.marginal(), fits.first_effects()
        return fixed, random

    def variances(self) -> tuple[np.ndarray, np.ndarray]:
        """For each response: the random intercepts' variances together, and the residual's. NaN if they are one."""
        between, within = np.full((2, len(self.notes)), np.nan)
        for responses, _, fits in self.parts:
            if fits.x.shape[1]:
                between[responses], within[responses] = fits.variances[:, :-1].sum(axis=1), fits.variances[:, -1]
        return np.where(self.notes == "", between, np.nan), np.where(self.notes == "", within, np.nan)


def combined(each: Columns) -> Columns:
    """One test for each row of (rows, comparisons) effect columns. Its statistic and df are the strongest one's."""
    rows, p = np.arange(len(each["p"])), each["p"]
    strongest = np.where(p >= 0, p, np.inf).argmin(axis=1)
    columns = {name: np.full(len(rows), np.nan) for name in EFFECT_COLUMNS}
    columns |= {name: each[name][rows, strongest] for name in ("df", "statistic")}
    return columns | {"p": simes(p), "comparisons": (p >= 0).sum(axis=1)}
