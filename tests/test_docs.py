import dataclasses
import doctest
import inspect
import re
import shlex
from typing import get_args

import pytest

import ptxfit
from ptxfit.cli import main
from ptxfit.findings import Code
from ptxfit.settings.declaration import SETTINGS
from support import ROOT, module, run_command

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
    assert main(shlex.split(command)) == ("[regression]" in output)
    assert capsys.readouterr().out == output


def test_library_examples(ptxas):
    outcome = doctest.testfile("docs/library.md", module_relative=False, encoding="utf-8")
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize("name", ptxfit.__all__)
def test_the_library_page_has_every_public_name_field_and_argument(name):
    value, page = getattr(ptxfit, name), (ROOT / "docs/library.md").read_text("utf-8")
    if inspect.isclass(value):
        parts = [each.name for each in dataclasses.fields(value) if not each.name.startswith("_")]
    else:
        parts = list(inspect.signature(value).parameters)
    assert [each for each in (name, *parts) if not re.search(rf"\b{each}\b", page)] == []


def test_every_setting_has_its_row():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    assert all(f"| `{each.key}` | `{each.editor_key}` |" in page for each in SETTINGS)


@pytest.mark.parametrize("code", get_args(Code))
def test_a_rule_flags_its_example_and_not_the_mended_one(code, nvdisasm, nvcc, tmp_path):
    page = (ROOT / "docs/rules.md").read_text("utf-8")
    entry = page.partition(f"\n## {code}\n")[2].partition("\n## ")[0]
    example, message = re.search(r"```diff\n(.*?)```\n\n((?:> [^\n]*\n)+)", entry, re.S).groups()

    def text_without(sign):
        return "\n".join(line[1:] for line in example.splitlines() if not line.startswith(sign))

    baseline = tmp_path / "baseline.json" if code == "regression" else None
    if baseline:
        flags = "--baseline", baseline, "--update-baseline"
        assert run_command("check", "-", *flags, text=module(text_without("-"))).returncode == 0

    def report_without(sign):
        text = text_without(sign)
        if "__global__" in text:
            return ptxfit.analyze(text, path="k.cu")
        return ptxfit.analyze(text if ".version" in text else module(text), baseline=baseline)

    quoted = " ".join(line.removeprefix("> ") for line in message.splitlines())
    assert (code, quoted) in [(each.code, each.message) for each in report_without("+").diagnostics]
    assert report_without("-").diagnostics == ()
