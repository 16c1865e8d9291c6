from dataclasses import replace

import pytest

from shollkit import InputError
from shollkit.settings.batch import Batch
from shollkit.settings.rings import Rings
from shollkit.study.config import read_settings, write_settings

DESIGN = '[design]\ngroup = "genotype"\n'


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "study.toml").write_text(text, encoding=encoding)
        return read_settings(tmp_path / "study.toml")

    return from_text


def test_a_group_is_all_that_a_study_needs(read):
    settings = read(DESIGN)
    assert (settings.design.group, settings.rings.step) == (("genotype",), 10)


def test_settings_as_people_type_them(read):
    text = (
        '[Design]\nGroup = "dose"\nreference = 0\n[reading]\npixel-size = 0.5\nchannel = 2\n[rings]\nneurites = "basal"'
    )
    settings = read(text + '\nstart = "Soma"\n[tracing]\npolarity = "Dark"')
    assert (settings.rings.start, settings.tracing.polarity) == ("soma", "dark")
    assert settings.design.reference == ("0",)
    assert (settings.reading.pixel_size, settings.reading.channel) == ((0.5,), "2")
    assert settings.rings.neurites == ("basal",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_as_notepad_saves_them(read, encoding):
    assert read(DESIGN + 'reference = "témoin"  # 5 µm\n', encoding).design.reference == ("témoin",)


def test_written_settings_read_back_the_same(read, tmp_path):
    settings = read(DESIGN + 'reference = "µ \\"q\\""\n[rings]\nstep = 2.5\nstart = "soma"\nneurites = ["axon"]')
    write_settings(settings, tmp_path / "copy.toml")
    assert read_settings(tmp_path / "copy.toml") == settings


def test_changing_a_setting_keeps_the_files_comments(read, tmp_path):
    settings = read(DESIGN + "[Rings]\n# as in the pilot\nStep = 5\nend = 80\nproject = true  # thin slices\n")
    changed = replace(settings, rings=Rings(step=2.5, project=True), batch=Batch(60))
    write_settings(changed, tmp_path / "study.toml")
    assert read_settings(tmp_path / "study.toml") == changed
    assert "# as in the pilot\nStep = 2.5\nproject = true  # thin slices" in (tmp_path / "study.toml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DESIGN + "[rings]\nstepp = 5", "did you mean step"),
        (DESIGN + "step = 5", r"step belongs under \[rings\]"),
        (DESIGN + "[ring]\nstep = 5", "did you mean rings"),
        (DESIGN + "[rings]\nstep = -5", "above 0"),
        (DESIGN + '[rings]\nstep = "wide"', r"\[rings\] step"),
        (DESIGN + "[Rings]\nstep = 5\n[rings]\nend = 20", "rings is there twice"),
        (DESIGN + "[statistics]\nsplit = true", "split is not true or false"),
        ("[design]\ngroup = genotype", "line 2.*quotes"),
        ("format = 2\n" + DESIGN, "later shollkit"),
        ("a = " + "[" * 100_000, "recursion|nest"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(InputError, match=f"study.toml.*({message})"):
        read(text)
