import re

import numpy as np
import pytest

import shollkit
from shollkit.report.finding import findings
from shollkit.report.page_tables import PageTables
from shollkit.report.text.words import Scale, abridged, number, p_value
from tests.report.studies import PROFILE, study
from tests.stats.tables import simulated


def told(profiles, factors=("genotype",), paired=False, **settings):
    within = {"within": factors} if paired else {}
    analysis = shollkit.analyze(study(profiles, factors, paired), factors, **{"transform": "none"} | within | settings)
    texts = (" ".join([found.headline, *found.support]).replace("\u00a0", " ") for found in findings(analysis))
    return list(texts)


def test_a_difference_comes_with_its_interval_and_its_numbers():
    (text,) = told({"WT": PROFILE + 10, "KO": PROFILE})
    # The logarithms of the animals' sums, 210 or 150 and ±6 or ±18, differ by -0.338 ± t(6) × 0.0638.
    assert text.startswith(
        "The area under the Sholl profile was 29% lower in KO than in WT, over 10–60 µm "
        "(95% CI 17% to 39% lower; p = 0.0018; 4 and 4 animals, with 12 and 12 cells)."
    )
    assert "sum of intersections averaged 150 in KO and 210 in WT" in text
    assert "KO was lower at 10–60 µm" in text


def test_the_finding_gives_the_means_of_the_table():
    analysis = shollkit.analyze(simulated(cells=((1, 9),)), "group")
    row = next(PageTables(analysis).endpoints()).rows[0]
    assert f"averaged {row['Mean, b']} in b and {row['Mean, a']} in a." in " ".join(findings(analysis)[0].support)


def test_a_null_result_says_how_large_an_effect_is_still_possible():
    (text,) = told({"WT": PROFILE, "KO": PROFILE + 1})
    assert text.startswith("No difference in the area under")
    assert "KO could be anywhere from 13% lower to 24% higher than WT" in text  # ln 1.04 ± 0.1753
    assert "was higher" not in text


def test_crossing_profiles_are_a_difference_in_shape_and_not_in_level():
    (text,) = told({"WT": PROFILE, "KO": PROFILE + np.array([-12, -12, 0, 0, 12, 12])})
    assert text.startswith("The shape of the Sholl profile differed between KO and WT")
    assert "KO was lower at 10–20 µm, and higher at 50–60 µm" in text
    assert "No difference in the area under" in text


def test_a_one_sided_test_does_not_claim_the_other_direction():
    (text,) = told({"WT": PROFILE * 1.4, "KO": PROFILE}, alternative="greater")
    assert text.startswith("No increase in the area under")
    assert "one-sided p" in text


def test_of_three_groups_only_the_pairs_that_differ_are_said_to():
    (text,) = told({"WT": PROFILE, "het": PROFILE + 1, "KO": PROFILE + 15})
    assert "KO was 60% higher than WT" in text
    assert "het was not shown to differ from WT" in text
    (null,) = told({"WT": PROFILE, "het": PROFILE + 1, "KO": PROFILE})
    assert "for het, 13% lower to 24% higher" in null


def test_an_interaction_qualifies_the_main_effect():
    means = {("WT", "F"): PROFILE, ("WT", "M"): PROFILE, ("KO", "F"): PROFILE, ("KO", "M"): PROFILE + 20}
    genotype, _, interaction = told(means, ("genotype", "sex"))
    assert "34% higher in KO" in genotype
    assert "read it with the interaction below" in genotype
    assert "depended on sex (ratio of its effects in M and F: 1.8" in interaction
    assert re.search("KO was 8[01]% higher than WT for sex = M", interaction)  # the geometric means give 80.5%
    assert "KO was not shown to differ from WT for sex = F" in interaction


def test_animals_with_both_conditions_are_counted_once():
    (text,) = told({"vehicle": PROFILE, "drug": PROFILE + 20}, ("drug",), paired=True)
    assert "compared within 4 animals, with 24 cells" in text


def test_a_finding_that_hangs_on_one_animal_says_so_first():
    analysis = shollkit.analyze(study({"WT": PROFILE + 5, "KO": PROFILE}), "genotype", transform="none")
    (found,) = findings(analysis)
    assert found.detected
    assert found.support[0].startswith("The area is no longer significant without animal m")


def test_an_animal_that_hides_a_finding_is_named_first():
    table = study({"WT": PROFILE + 12, "KO": PROFILE})
    table.loc[table["animal"] == "m5", "intersections"] += 30
    (found,) = findings(shollkit.analyze(table, "genotype"))
    assert found.headline.startswith("No difference")
    assert found.support[0].startswith("The area becomes significant without animal m5 (")
    assert "One animal may be hiding an effect" in found.support[0]


@pytest.mark.parametrize("groups", [4, 7])
def test_every_pair_that_differs_is_named(groups):
    means = {f"g{n}": PROFILE + 25 * n for n in range(groups)}
    (text,), pairs = told(means), shollkit.analyze(study(means), "genotype").pairwise
    assert (pairs.query("outcome == 'level'")["q"] < 0.05).all()
    assert len(re.findall(r"g\d was \d+% higher", text)) == groups * (groups - 1) // 2


def test_an_animal_with_one_condition_is_no_pair():
    table = study({"vehicle": PROFILE, "drug": PROFILE + 20}, ("drug",), paired=True)
    (found,) = findings(shollkit.analyze(table.query("drug == 'drug' or animal != 'm0'"), "drug", within="drug"))
    assert "4 animals, 3 of them with both levels; 21 cells" in found.headline


def test_a_trend_is_a_percentage_for_each_unit():
    table = study({dose: PROFILE * 1.1**dose for dose in (0, 1, 2, 4)}, ("dose",)).rename(columns={"animal": "fly"})
    (found,) = findings(shollkit.analyze(table, trend="dose", animal="fly"))
    assert found.headline.startswith("The area under the Sholl profile was 10% higher for each unit of dose")
    assert "16 flies, with 48 cells" in found.headline


@pytest.mark.parametrize(("p", "text"), [(0.04996, "0.04996"), (0.0504, "0.050"), (0.0004, "< 0.001"), (np.nan, "–")])
def test_a_p_value_is_never_rounded_across_alpha(p, text):
    assert p_value(p, 0.05) == text


def test_numbers_and_names_as_they_are_printed():
    assert [number(value) for value in (-0.012345, 1234.6, 0, 9.9999)] == ["−0.0123", "1,235", "0", "10.0"]
    assert Scale("ln(x)").span(np.log(0.5), np.log(0.75)) == "25% to 50% lower"
    assert list(abridged(["BL6_F_IBA488_DAPI_1", "BL6_M_IBA488_DAPI_2"], 10).values()) == ["…F_…1", "…M_…2"]
    assert list(abridged(["a_a_b", "a_b"], 1).values()) == ["a_a_b", "a_b"]
