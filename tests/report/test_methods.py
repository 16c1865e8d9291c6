"""The methods text against the record of what ran, for every option."""

import re
from dataclasses import asdict
from typing import get_args, get_type_hints

import pytest

from shollkit import analyze
from shollkit.report.record import RunRecord
from shollkit.report.text.methods import methods
from shollkit.report.text.references import CORRECTIONS, REFERENCES
from shollkit.settings.design import Design
from shollkit.settings.rings import Rings
from shollkit.settings.statistics import Statistics
from shollkit.settings.tables import TableLayout
from tests.stats.tables import simulated

DOSES = {"doses": (0, 7, 14), "animals": (6, 6)}
SIDES = {"sides": 2, "lost_sides": 0.9}
# The simulation, the settings, and what the text must then say.
CASES = [
    ({}, {}, "as ln(n + 1), where n is the number of intersections"),
    ({}, {"transform": "sqrt"}, "as √n"),
    ({}, {"transform": "none"}, "as n, where"),
    ({}, {"response": "age", "transform": "none"}, "where n is the age"),
    ({}, {"model": "two-stage"}, "Cells were first averaged within each animal. Every test used a linear model"),
    ({}, {"model": "poisson"}, "a log link and a variance proportional to the mean"),
    ({}, {"model": "negative-binomial"}, "that of a negative binomial"),
    ({}, {"correction": "max"}, "all 252 relabellings of animals"),
    ({}, {"correction": "cluster", "permutations": 100, "cluster_threshold": 0.1}, "100 random relabellings"),
    ({}, {"correction": "cluster", "cluster_threshold": 0.1}, "a run of radii with p < 0.1"),
    *(({}, {"correction": name}, words) for name, (words, _) in CORRECTIONS.items()),
    (
        {"sexes": True, "animals": (6, 6)},
        {"group": ["group", "sex"], "correction": "cluster"},
        "cluster mass (Nichols and Holmes, 2002) for group and sex, and by Holm's method (Holm, 1979) for group × sex",
    ),
    ({"sexes": True}, {"group": ["group", "sex"], "interactions": False}, "fixed effects for group and sex, and a"),
    ({}, {"alpha": 0.01}, "at α = 0.01. Effects are given with 99% confidence"),
    ({}, {"alternative": "less"}, "one-sided, for a decrease, for group. All other tests"),
    ({"animals": (4, 4, 4)}, {"alternative": "greater"}, "an increase, for single comparisons of groups."),
    ({"animals": (4, 4, 4)}, {}, "the 3 t tests of all pairs of levels"),
    ({"animals": (4, 4, 4)}, {"versus": "reference"}, "the 2 t tests of each level against the reference"),
    (SIDES, {"within": "side"}, "a random intercept for each animal and each animal at each level of side"),
    ({}, {"spread": "pooled"}, "Standard errors were the model's, with one variance for all groups"),
    (SIDES, {"within": "side"}, "stayed in the model"),
    ({"sides": 2, "same_cells": True}, {"repeated": "side"}, "The same cells were measured at each level of side"),
    (DOSES, {"trend": "dose"}, "Groups were compared at the mean dose, 7."),
    ({"litters": "nested"}, {"above": "litter"}, "cluster-robust by litter"),
    ({"images": (2, 3)}, {"below": "image"}, "for each animal and each image"),
    ({}, {"covariates": "age"}, "age (as a number)"),
    ({"sexes": True}, {"batches": "sex"}, "sex (as labels)"),
    ({"fields": (90, 110)}, {"max_cut_share": 0.2}, "were cut were tested"),
    ({"fields": (90, 110)}, {"cut_rule": "drop-rings"}, "every ring that left the image was dropped"),
    ({"empty": 0.2}, {}, "with an area of 0 stayed in"),
    ({}, {"split": 45}, "divided at 45 µm"),
    (
        {},
        {"endpoints": "age", "log_endpoints": "peak"},
        "peak of the profile (as ln(x)), radius of the peak, reach and age",
    ),
]


def told(analysis, run=None):
    written = methods(analysis, run or RunRecord())
    return " ".join(written.paragraphs).replace("\u00a0", " "), written.references


@pytest.mark.parametrize(("scenario", "settings", "words"), CASES, ids=lambda value: str(value)[:40])
def test_the_text_follows_the_record(scenario, settings, words):
    analysis = analyze(simulated(**{"radii": 6} | scenario), **{"group": "group"} | settings)
    (text, references), ran = told(analysis), analysis.procedure
    assert words in text

    used = {term.correction for term in ran.terms.values()} | {ran.list_correction}
    assert {name for name, (said, _) in CORRECTIONS.items() if re.search(f"{said}(?! on resels)", text)} == used
    assert ("one-sided" in text) == (analysis.settings.alternative != "two-sided")
    assert ("random intercept" in text) == bool(ran.random)
    assert f"tested at {analysis.per_radius.dropna(subset='p')['radius'].nunique()} radii" in text
    assert f"at most {ran.most_cut} of all" in text or not ran.cut_cells or ran.cut_rule == "drop-rings"
    cited = set(re.findall(r"[(;] ?([A-Z][^();]*, \d{4})(?=[);])", text))
    assert sorted(REFERENCES[citation] for citation in cited) == sorted(references)


def test_every_setting_and_choice_has_a_case():
    hints = get_type_hints(Design) | get_type_hints(Statistics)
    tried = {(name, str(value)) for _, settings, _ in CASES for name, value in settings.items()}
    # These name things and change no method; the transform log takes no count of 0.
    silent = {"reference", "animal", "compartments", "seed"}
    assert {name for name, _ in tried} == set(asdict(Design()) | asdict(Statistics())) - silent
    for name in ("model", "correction", "alternative", "cut_rule"):
        assert {(name, choice) for choice in get_args(hints[name])[1:]} <= tried


@pytest.mark.parametrize(
    ("section", "words"),
    [
        (
            {"table": TableLayout(end=60)},
            "A profile that stopped at 60 µm, where its export ended, was taken as unknown",
        ),
        (
            {"table": TableLayout(regrid=5, scale=0.5)},
            "by 0.5 to give µm. Profiles were interpolated linearly to a common step of 5 µm",
        ),
        ({"rings": Rings(step=30, start=20, end=150)}, "Counting started at 20 µm. Nothing was counted past 150 µm"),
    ],
)
def test_the_text_says_how_the_counts_were_made(section, words):
    run = RunRecord(settings={name: asdict(settings) for name, settings in section.items()})
    assert words in told(analyze(simulated(radii=6), "group"), run)[0]


def test_the_text_says_what_became_of_the_files(awkward):
    text = told(awkward.analysis, awkward.run)[0]
    for words in ("traced automatically in 36 images", "basal neurites", "steps of 10", "1 file could not be used"):
        assert words in text
