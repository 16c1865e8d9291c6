"""Every kind of design beside lme4 and clubSandwich on its refit.R (`python -m benchmarks.refit --store`)."""

import pandas as pd
import pytest

from benchmarks.refit import DESIGNS, STORED, analysis_of

R = pd.read_csv(STORED, dtype={"outcome": str})


@pytest.mark.parametrize("design", DESIGNS)
def test_the_tests_are_those_of_r(design):
    result, theirs = analysis_of(design), R[R["design"] == design].set_index(["term", "outcome"])
    radii = result.per_radius.assign(outcome=result.per_radius["radius"].map("{:g}".format))
    others = [
        result.overall.rename(columns={"test": "outcome"}),
        result.endpoints.rename(columns={"endpoint": "outcome"}),
    ]
    ours = pd.concat([radii, *others]).set_index(["term", "outcome"]).loc[theirs.index]
    assert len(theirs) == (5 - result.procedure.pooled) * len(result.procedure.terms)
    for column in ("estimate", "se", "df", "p", "q"):
        known = theirs[column].notna()
        assert list(ours[column][known]) == pytest.approx(list(theirs[column][known]), rel=2e-3, abs=1e-6), column
