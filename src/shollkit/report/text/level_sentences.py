"""What the test of the area under the profiles found or, if nothing, how large an effect it leaves possible."""

from collections import defaultdict
from typing import Any

import numpy as np

from shollkit.phrases import counted, joined
from shollkit.report.text.term_results import TermResults
from shollkit.report.text.words import LEVEL, number
from shollkit.stats.design.terms import Comparison

_MOST_IN_FULL = 8
_NOT_THE_SAME = "This does not show that there is none"


def level_sentences(term: TermResults) -> list[str]:
    if np.isnan(term.overall["level"]["p"]):
        return [f"The {term.words.area} could not be tested for {term.name}: {term.overall['level']['note']}."]
    if term.is_interaction:
        return _interaction(term)
    return _trend(term) if term.is_trend else _two_levels(term) if term.is_pair else _many_levels(term)


def _extent(term: TermResults) -> str:
    return f"over {term.words.radii(*term.analysis.tested_range)}"


def _kind(term: TermResults, either: str) -> str:
    return {"two-sided": either, "greater": "increase", "less": "decrease"}[term.analysis.settings.alternative]


def _two_levels(term: TermResults) -> list[str]:
    (reference, other), level = term.levels, term.overall["level"]
    change = LEVEL.change(level["estimate"])
    if term.differs("level"):
        evidence = f"{term.interval(level, LEVEL)}; {term.p(level)}; {term.sizes}"
        return [f"The {term.words.area} was {change} in {other} than in {reference}, {_extent(term)} ({evidence})."]
    kind = _kind(term, "difference")
    pair = term.groups if kind == "difference" else f"in {other} against {reference}"
    return [
        f"No {kind} in the {term.words.area} was detected {pair}, {_extent(term)} ({_evidence(term)}).",
        f"{_NOT_THE_SAME}: {other} could be anywhere from {LEVEL.span(level['lower'], level['upper'])} "
        f"than {reference} ({term.words.coverage} CI; the estimate is {change}).",
    ]


def _trend(term: TermResults) -> list[str]:
    level, each = term.overall["level"], f"for each unit of {term.name}"
    change = LEVEL.change(level["estimate"])
    if term.differs("level"):
        evidence = f"{term.interval(level, LEVEL)}; {term.p(level)}; {term.sizes}"
        return [f"The {term.words.area} was {change} {each}, {_extent(term)} ({evidence})."]
    return [
        f"No {_kind(term, 'trend')} in the {term.words.area} with {term.name} was detected, {_extent(term)} "
        f"({_evidence(term)}).",
        f"{_NOT_THE_SAME}: it could be anywhere from {LEVEL.span(level['lower'], level['upper'])} {each} "
        f"({term.words.coverage} CI; the estimate is {change}).",
    ]


def _many_levels(term: TermResults) -> list[str]:
    where = f"{term.groups}, {_extent(term)}"
    if term.differs("level"):
        evidence = f"{term.p(term.overall['level'])}; {term.sizes}"
        return [f"The {term.words.area} differed {where} ({evidence}).", *_pair_sentences(term)]
    rows = {x.pair[1]: row for x, row in term.pairs() if x.pair and x.pair[0] == term.levels[0] and row["p"] >= 0}
    spans = [f"for {other}, {LEVEL.span(row['lower'], row['upper'])}" for other, row in rows.items()]
    if len(spans) > _MOST_IN_FULL:
        ends = [row[name] for row in rows.values() for name in ("lower", "upper")]
        spans = [f"at the extremes, {LEVEL.span(min(ends), max(ends))}"]
    allowed = f" Against {term.levels[0]}, the uncorrected {term.words.coverage} CIs allow: {'; '.join(spans)}."
    return [
        f"No difference in the {term.words.area} was detected {where} ({_evidence(term)}).",
        f"{_NOT_THE_SAME}.{allowed * bool(spans)}",
        *_untested(term),
    ]


def _interaction(term: TermResults) -> list[str]:
    level, first = term.overall["level"], term.factors[0]
    evidence = term.p(level)
    if np.isfinite(level["estimate"]):
        estimate, lower, upper = (number(LEVEL.shown(level[name])) for name in ("estimate", "lower", "upper"))
        reference, other = term.analysis.levels[term.factors[1]]
        effects = f"its effects in {other} and {reference}" if len(term.factors) == 2 else "its effects"
        evidence = f"ratio of {effects}: {estimate}, {term.words.coverage} CI {lower} to {upper}; {evidence}"
    verb = "depended" if term.differs("level") else "was not shown to depend"
    claim = f"The effect of {first} on the {term.words.area} {verb} on {term.moderators} ({evidence})."
    if term.differs("level"):
        return [claim, *_pair_sentences(term)]
    has_table = term.pairs() and not np.isfinite(level["estimate"])
    return [claim, "The table of pairs shows how far the effects could differ." if has_table else ""]


def _evidence(term: TermResults) -> str:
    """If the shape differs, its sentence comes first and gives the sample sizes."""
    return term.p(term.overall["level"]) + ("" if term.differs("shape") else f"; {term.sizes}")


def _pair_sentences(term: TermResults) -> list[str]:
    """The comparisons that explain a significant test of several groups. Every significant one is named."""
    tested = [(comparison, row) for comparison, row in term.pairs() if row["p"] >= 0]
    found = [(comparison, row) for comparison, row in tested if row["q"] < term.alpha]
    if len(tested) <= _MOST_IN_FULL:
        return [
            *(_in_full(term, *one) for one in sorted(tested, key=lambda x: x[1]["q"] >= term.alpha)),
            *_untested(term),
        ]
    if len(found) <= _MOST_IN_FULL:
        sentences = [_in_full(term, *one) for one in found]
    else:
        by_reference = defaultdict(list)
        for comparison, row in found:
            head = (
                f"Against {comparison.pair[0]}{_where(comparison)}"
                if comparison.pair
                else f"For each unit of {term.factors[0]}"
            )
            other = comparison.pair[1] if comparison.pair else comparison.where
            by_reference[head].append(f"{other} was {LEVEL.change(row['estimate'])}")
        sentences = [
            f"{head}, {joined(own)} (each q\u00a0<\u00a0{term.alpha:g})." for head, own in by_reference.items()
        ]
    if rest := len(tested) - len(found):
        sentences.append(f"No difference was shown in {counted(rest, 'other comparison' if found else 'comparison')}.")
    return [*sentences, *_untested(term)]


def _in_full(term: TermResults, comparison: Comparison, row: Any) -> str:
    evidence, differs = f"{term.interval(row, LEVEL)}; {term.p(row, 'q')}", row["q"] < term.alpha
    if comparison.pair is None:
        claim = f"{LEVEL.change(row['estimate'])} for each unit of" if differs else "not shown to change with"
        return f"For {comparison.where}, it was {claim} {term.factors[0]} ({evidence})."
    claim = f"{LEVEL.change(row['estimate'])} than" if differs else "not shown to differ from"
    return f"{comparison.pair[1]} was {claim} {comparison.pair[0]}{_where(comparison)} ({evidence})."


def _where(comparison: Comparison) -> str:
    return f" for {comparison.where}" if comparison.where else ""


def _untested(term: TermResults) -> list[str]:
    names = [comparison.contrast for comparison, row in term.pairs() if np.isnan(row["p"])]
    return [f"No ratio could be tested for {joined(names)}, where areas are 0, missing or all alike."] if names else []
