import doctest
import re
import shlex

import pytest

from ptxfit.cli import main
from ptxfit.settings.declaration import SETTINGS
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TRANSCRIPTS = [
    transcript
    for page in PAGES
    for transcript in re.findall(
        r"```console\n\$ uv run ptxfit (.*)\n([^`]*)```", page.read_text("utf-8")
    )
]


@pytest.fixture(autouse=True)
def in_the_clone(monkeypatch):
    monkeypatch.chdir(ROOT)


def test_every_transcript_is_found():
    assert len(TRANSCRIPTS) == sum(page.read_text("utf-8").count("```console") for page in PAGES)


@pytest.mark.parametrize(("command", "output"), TRANSCRIPTS, ids=[each[0] for each in TRANSCRIPTS])
def test_transcript(command, output, capsys):
    assert main(shlex.split(command)) == 0
    assert capsys.readouterr().out == output


def test_library_examples():
    outcome = doctest.testfile("docs/library.md", module_relative=False, encoding="utf-8")
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


def test_every_setting_has_its_row():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    assert all(f"| `{each.key}` | `{each.editor_key}` |" in page for each in SETTINGS)
