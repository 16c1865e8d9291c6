"""The result in plain sentences. Each claim rests on one named test, and none goes beyond it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shollkit.phrases import counted, joined
from shollkit.report.text.level_sentences import level_sentences
from shollkit.report.text.term_results import TermResults
from shollkit.report.text.words import number, stated
from shollkit.stats.analysis import Analysis

_MOST_CHANGES_NAMED = 3


@dataclass(frozen=True)
class Finding:
    term: str
    headline: str
    support: list[str]
    detected: bool  # whether the level or the shape differed


def findings(analysis: Analysis) -> list[Finding]:
    """One for each factor and trend, then each interaction. None if nothing was tested."""
    return [_finding(TermResults(analysis, term)) for term in analysis.layout.coding.terms]


def _finding(term: TermResults) -> Finding:
    """The level leads, unless only the shape differs."""
    level, shape = level_sentences(term), _shape(term)
    radii, endpoints = _radii(term), _endpoints(term)
    if term.differs("shape") and not term.differs("level"):
        sentences = [
            shape,
            _shift(term),
            _averaging(term),
            radii,
            _largest_effects(term),
            " ".join(level),
            _total(term),
        ]
    else:
        sentences = [*level, _averaging(term), _total(term), shape, _shift(term), radii]
    detected = term.differs("level") or term.differs("shape")
    sentences += [endpoints, "" if detected else _lead(term)]
    # What would change the headline belongs right under it.
    decisive = [test for test in term.overall if term.differs(test)][:1] or list(term.overall)
    doubts = {test: _fragility(term, test) for test in term.overall}
    sentences[1:1] = [doubts.pop(test) for test in decisive]
    sentences += [*doubts.values(), _fragile_radii(term)]
    headline, *support = filter(None, sentences)
    return Finding(term.name, headline, support, detected)


def _shape(term: TermResults) -> str:
    test = term.overall["shape"]
    if np.isnan(test["p"]):
        return ""
    if term.is_interaction:
        verb = "depended" if term.differs("shape") else "was not shown to depend"
        return f"The effect of {term.factors[0]} on the profile's shape {verb} on {term.moderators} ({term.p(test)})."
    if not term.differs("shape"):
        what = f"change in shape with {term.name}" if term.is_trend else "difference in shape"
        return f"No {what} was detected ({term.p(test)})."
    evidence = term.p(test) + ("" if term.differs("level") else f"; {term.sizes}")
    change = f"changed with {term.name}" if term.is_trend else f"differed {term.groups}"
    return f"The shape of the {term.words.profile} {change} ({evidence})."


def _shift(term: TermResults) -> str:
    """Where the area moved: the clearest of the comparisons behind a difference in shape."""
    if term.is_interaction or not term.differs("shape"):
        return ""
    row: Any = term.rows("shape").sort_values("p", kind="stable").iloc[0]
    pair = next(
        x.pair
        for one in term.analysis.layout.coding.terms
        for x in one.comparisons
        if x.contrast == row["contrast"] and one.factors == term.factors
    )
    points = f"{number(100 * abs(row['estimate']), 2)} percentage points {'higher' if row['estimate'] > 0 else 'lower'}"
    where = f"in {pair[1]} than in {pair[0]}" if pair else f"for each unit of {term.name}"
    return f"The share of a cell's area within {term.words.radii(row['radius'], row['radius'])} was {points} {where}."


def _averaging(term: TermResults) -> str:
    design = term.analysis.design
    others = [factor for factor in (*design.factors, *design.trend) if factor not in term.factors]
    if term.is_interaction or not others:
        return ""
    wider = [TermResults(term.analysis, one) for one in term.analysis.layout.coding.terms]
    interacts = any(
        set(term.factors) < set(one.factors) and (one.differs("level") or one.differs("shape")) for one in wider
    )
    return f"This is an average over {joined(others)}{'; read it with the interaction below' if interacts else ''}."


def _total(term: TermResults) -> str:
    """The comparison in the units that were counted, with the means of the table of endpoints."""
    total = term.rows("endpoints").set_index("endpoint").loc["sum"]
    if not term.is_pair or len(term.analysis.factors) > 1 or np.isnan(total["p"]):
        return ""
    means = joined(f"{number(total[f'mean_{level}'])} in {level}" for level in term.named_levels)
    return f"A cell's {term.words.endpoint('sum')} averaged {means}."


def _radii(term: TermResults) -> str:
    rows = term.rows("per_radius")
    tested, found = int(rows["q"].notna().sum()), (rows["q"] < term.alpha).to_numpy()
    if not tested:
        return "No radius could be tested."
    start = f"After correction for {counted(tested, 'radius')},"
    if not found.any():
        return f"{start} none stood out on its own."
    radii, threshold = rows["radius"].to_numpy(), f"q\u00a0<\u00a0{term.alpha:g}"
    # A cluster's p value is for the run as a whole.
    at = "somewhere within" if term.analysis.procedure.terms[rows["term"].iloc[0]].correction == "cluster" else "at"
    if not (term.is_pair or term.is_trend):
        return f"{start} {term.subject} {at} {term.words.runs(radii, found)} ({threshold})."
    higher = (rows["estimate"] > 0).to_numpy()
    sides = (("lower", found & ~higher), ("higher", found & higher))
    where = ", and ".join(f"{side} {at} {term.words.runs(radii, chosen)}" for side, chosen in sides if chosen.any())
    return f"{start} {_who(term, 'the profile')} was {where} ({threshold})."


def _who(term: TermResults, what: str) -> str:
    return term.levels[1] if term.is_pair else f"with a higher {term.name} {what}"


def _largest_effects(term: TermResults) -> str:
    """How large a difference in shape is: the extremes among the significant radii."""
    rows, scale = term.rows("per_radius"), term.words.radius_scale
    found = rows[rows["q"] < term.alpha].sort_values("estimate")
    if not term.is_pair or found.empty:
        return ""
    extremes = [row for row, sign in ((found.iloc[0], -1), (found.iloc[-1], 1)) if row["estimate"] * sign > 0]
    sizes = joined(
        f"{scale.change(row['estimate'])} at {term.words.radii(row['radius'], row['radius'])} "
        f"({term.interval(row, scale)})"
        for row in extremes
    )
    return f"At the most it was {sizes}; extremes picked afterwards tend to be overstated."


def _endpoints(term: TermResults) -> str:
    rows = term.rows("endpoints")
    tested, found = int(rows["q"].notna().sum()), rows[rows["q"] < term.alpha]
    if not tested:
        return ""
    start = f"After correction for {counted(tested, 'endpoint')},"
    if found.empty:
        return f"{start} none stood out."
    names = found["endpoint"].map(term.words.endpoint) + np.where(found["censored"], " (censored)", "")
    if not (term.is_pair or term.is_trend):
        return f"{start} {term.subject} in {joined(names)}."
    sides = (("lower", names[found["estimate"] < 0]), ("higher", names[found["estimate"] > 0]))
    where = "; and ".join(f"{side} in {joined(own)}" for side, own in sides if len(own))
    return f"{start} {_who(term, 'a cell')} was {where}."


def _lead(term: TermResults) -> str:
    pairs = [] if term.is_interaction else [x.contrast for x, row in term.pairs() if row["q"] < term.alpha]
    if pairs or any((term.rows(table)["q"] < term.alpha).any() for table in ("per_radius", "endpoints")):
        start = f"On its own, the area differed for {joined(pairs)}. " if pairs else ""
        return f"{start}Neither overall test bears out what stood out there, so treat it as a lead to confirm."
    return ""


def _fragility(term: TermResults, test: str) -> str:
    """The other analyses in which the test of level or shape falls on the other side of alpha, either way."""
    others, p = term.rows("sensitivity").iloc[1:], f"{test}_p"
    flipped = others[others[p].notna() & ((others[p] < term.alpha) != term.differs(test))]
    if flipped.empty or np.isnan(term.overall[test]["p"]):
        return ""
    flipped = flipped.sort_values(p, ascending=not term.differs(test), kind="stable")
    named = [
        f"{change} ({stated('p', value, term.alpha)})"
        for change, value in zip(flipped["change"], flipped[p], strict=True)
    ]
    subject = f"The {'area' if test == 'level' else test}"
    if term.differs(test):
        return f"{subject} is no longer significant {_some(named)}; see Sensitivity."
    hidden = f" One {term.words.animal} may be hiding an effect, so check its cells." * bool(flipped["left_out"].any())
    return f"{subject} becomes significant {_some(named)}.{hidden} That is no reason to change the analysis."


def _fragile_radii(term: TermResults) -> str:
    rows = term.rows("sensitivity")
    found = rows["significant_radii"] > 0
    named = rows.loc[(found != found.iloc[0]) & (rows["left_out"] != ""), "change"].tolist()
    if len(named) > 2:
        named = [
            f"in {len(named)} of the {(rows['left_out'] != '').sum()} analyses that leave out one {term.words.animal}"
        ]
    return f"{'No radius stands' if found.iloc[0] else 'Some radii stand'} out {_some(named)}." if named else ""


def _some(changes: list[str]) -> str:
    rest = len(changes) - _MOST_CHANGES_NAMED
    return ", or ".join(changes[:_MOST_CHANGES_NAMED]) + (
        f", and in {rest} more of the other analyses" if rest > 0 else ""
    )
