import numpy as np
import pytest
from scipy import stats

from shollkit import InputError, analyze
from tests.stats.tables import simulated, six_mice


def test_a_cells_endpoints_by_hand():
    first, second = (row for _, row in analyze(six_mice(), "group", split=15).cell_endpoints.head(2).iterrows())
    names = ["sum", "auc", "auc_proximal", "auc_distal", "peak", "peak_radius", "reach"]
    assert list(first[names]) == [12, 90, 22.5, 67.5, 6, 20, 30]  # from 4, 6, 2
    assert list(second[names]) == [10, 70, 27.5, 42.5, 6, 10, 20]  # from 6, 4, 0


def test_the_default_split_halves_the_mean_area():
    result = analyze(simulated(radii=90), "group")
    areas = result.cell_endpoints[["auc_proximal", "auc_distal"]].sum()
    assert areas.iloc[0] == pytest.approx(areas.iloc[1], rel=0.05)


def test_a_log_endpoint_gives_a_ratio_and_all_are_corrected_together():
    result = analyze(six_mice(), "group", log_endpoints="sum")
    means = np.log(result.cell_endpoints.set_index("group")["sum"]).groupby(level=0).mean()
    table = result.endpoints.set_index("endpoint")
    assert table["ratio"]["sum"] == pytest.approx(np.exp(means["KO"] - means["WT"]))
    assert table["ratio_lower"]["sum"] < table["ratio"]["sum"] < table["ratio_upper"]["sum"]
    assert table["ratio"].notna().sum() == 1
    assert list(table["q"]) == pytest.approx(stats.false_discovery_control(table["p"]))


def test_any_per_cell_column_can_be_an_endpoint():
    table = six_mice()
    at_ten = table.groupby(["animal", "cell"])["intersections"].transform("first")
    metrics = table.query("radius == 10").assign(tips_per_dendrite=lambda t: t["intersections"]).iloc[::-1]
    metrics = metrics[["animal", "cell", "tips_per_dendrite"]]
    result = analyze(
        table.assign(soma_size=at_ten), "group", metrics=metrics, endpoints=["Soma size", "mean_intersections"]
    )
    found = result.endpoints.set_index("endpoint")
    assert list(found["estimate"][["soma_size", "tips_per_dendrite"]]) == pytest.approx([5, 5])
    assert found["p"].notna()["mean_intersections"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"endpoints": "weight"}, "no column 'weight'"),
        ({"endpoints": "preferred_direction"}, "an angle"),
        ({"log_endpoints": "area"}, "the endpoints are 'sum'"),
        ({"endpoints": "depth", "log_endpoints": "depth"}, "negative"),
    ],
)
def test_endpoints_that_cannot_be_had_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        _ = analyze(six_mice().assign(preferred_direction=10, depth=-3), "group", **settings).endpoints
