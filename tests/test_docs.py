import re
import subprocess
import sys
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest

from shollkit.settings.study import Settings
from shollkit.study.config import parse_settings
from shollkit.study.sample import copy_sample

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples_run(page, tmp_path):
    copy_sample(tmp_path)
    script = "\n".join(blocks(page, "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


@pages_with("toml")
def test_settings_examples_are_valid(page):
    for block in blocks(page, "toml"):
        assert parse_settings({"design": {"group": "genotype"}} | tomllib.loads(block))


def test_every_setting_is_in_the_manual():
    manual = "\n".join(PAGES.values())
    names = {entry.name for section in fields(Settings) for entry in fields(section.type)}
    assert [name for name in sorted(names) if not re.search(rf"`{name}\b|^{name} = ", manual, re.MULTILINE)] == []


def test_links_lead_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
