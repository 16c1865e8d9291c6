import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from shollkit.io.files import decoded


@given(
    st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters="\ufeff"), min_size=1),
    st.integers(1, 20),
)
@example("看肛泛肥,m1,c1,2.5,4\n", 12)
def test_unicode_comes_back_however_odd_it_looks(line, rows):
    for text in (line * rows, "genotype,animal,cell,radius,intersections\n" + line * rows):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize("label", ["Radius (µm)", "Contrôle – 37 °C", "Weißmaus „Ä“", "œstrus…"])
def test_western_windows_text(label):
    text = f"group;radius\n{label};2,5\n"
    assert decoded(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("encoding", "groups"),
    [
        ("cp932", "野生型 変異体"),
        ("cp932", "対照群 薬剤投与"),
        ("gb18030", "对照组 实验组"),
        ("cp1251", "контроль опыт"),
    ],
)
def test_other_windows_text(encoding, groups):
    rows = "".join(f"{group},m{n},{n}\n" for group in groups.split() for n in range(3))
    assert decoded(f"group,animal,radius\n{rows}".encode(encoding)) == f"group,animal,radius\n{rows}"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_a_long_table(encoding):
    text = "WT,m1,10\n" * 50_000 + "traité,m2,10\n"
    assert decoded(text.encode(encoding)) == text
