import pytest
from hypothesis import given
from hypothesis import strategies as st

from shollkit.errors import InputError
from shollkit.io.name_patterns import NamePattern


@given(
    st.lists(st.text("abXY01.+é(", min_size=1, max_size=6), min_size=3, max_size=3), st.sampled_from(["_", " - ", "_#"])
)
def test_a_pattern_undoes_format(parts, between):
    pattern = between.join(["{a}", "{b}", "{c}"])
    found = NamePattern(pattern).split([pattern.format(**dict(zip("abc", parts, strict=True)))]).columns
    assert [found[name][0] for name in "abc"] == parts


@pytest.mark.parametrize(
    ("pattern", "name", "parts"),
    [
        ("{drug}_prep-{culture}_{date}", "high_dose_PREP-03_2020_08_03", ["high_dose", "03", "2020_08_03"]),
        ("{sex:l}{animal:d}_*", "F012_cell 3", ["F", "012"]),
        ("{row:1}{well}-{}", "B11-f2", ["B", "11"]),
        ("{animal}_{side:l}{}_roi", "59976_left_roi", ["59976", "left"]),
        ("{line}/{cell}", "WT/c1", ["WT", "c1"]),
    ],
)
def test_fields(pattern, name, parts):
    assert [column[0] for column in NamePattern(pattern).split([name]).columns.values()] == parts


def test_a_name_with_a_separator_too_many_is_split_like_the_others():
    split = NamePattern("{drug}_{animal}_{cell}").split(["ctrl_m1_c1", "high_dose_m2_c1", "ctrl_m1_c2_redo", "notes"])
    assert split.columns["animal"] == ["m1", "m2", "m1", ""]
    assert (split.matched, split.doubtful) == ([True, True, True, False], [])


def test_a_long_name_that_nearly_fits_takes_no_time():
    assert NamePattern("_".join(f"{{f{n}}}" for n in range(25)) + "!").split(["a_" * 120]).matched == [False]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("WT_m1", "names no column"),
        ("{a}_{b", "not closed"),
        ("{a}_{A}", "twice"),
        ("{a}{b}", "where {a} ends"),
        ("{a:%Y}", ":d for"),
    ],
)
def test_a_mistake_is_named(pattern, message):
    with pytest.raises(InputError, match=message):
        NamePattern(pattern)
