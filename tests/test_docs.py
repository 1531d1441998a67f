import doctest
import re
import shlex
from typing import get_args

import pytest

import ptxfit
from ptxfit.cli import main
from ptxfit.findings import Code
from ptxfit.settings.declaration import SETTINGS
from support import ROOT, module

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TRANSCRIPTS = [
    transcript
    for page in PAGES
    for transcript in re.findall(
        r"```console\n\$ uv run ptxfit (.*)\n((?s:.*?))```", page.read_text("utf-8")
    )
]


@pytest.fixture(autouse=True)
def in_the_clone(monkeypatch):
    monkeypatch.chdir(ROOT)


def test_every_transcript_is_found():
    assert len(TRANSCRIPTS) == sum(page.read_text("utf-8").count("```console") for page in PAGES)


@pytest.mark.parametrize(("command", "output"), TRANSCRIPTS, ids=[each[0] for each in TRANSCRIPTS])
def test_transcript(command, output, capsys, nvdisasm, nvcc):
    assert main(shlex.split(command)) == 0
    assert capsys.readouterr().out == output


def test_library_examples(ptxas):
    outcome = doctest.testfile("docs/library.md", module_relative=False, encoding="utf-8")
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


def test_every_setting_has_its_row():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    assert all(f"| `{each.key}` | `{each.editor_key}` |" in page for each in SETTINGS)


@pytest.mark.parametrize("code", get_args(Code))
def test_a_rule_flags_its_example_and_not_the_mended_one(code, nvdisasm, nvcc):
    page = (ROOT / "docs/rules.md").read_text("utf-8")
    entry = page.partition(f"\n## {code}\n")[2].partition("\n## ")[0]
    example, message = re.search(r"```diff\n(.*?)```\n\n((?:> [^\n]*\n)+)", entry, re.S).groups()

    def report_without(sign):
        text = "\n".join(line[1:] for line in example.splitlines() if not line.startswith(sign))
        if "__global__" in text:
            return ptxfit.analyze(text, path="k.cu")
        return ptxfit.analyze(text if ".version" in text else module(text))

    quoted = " ".join(line.removeprefix("> ") for line in message.splitlines())
    assert (code, quoted) in [(each.code, each.message) for each in report_without("+").diagnostics]
    assert report_without("-").diagnostics == ()
