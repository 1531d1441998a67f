"""The manual covers the interface, its links lead somewhere, and each example has a test."""

import dataclasses
import inspect
import os
import re
import shutil
import subprocess
import sys
from itertools import pairwise
from typing import get_args

import pytest

# Importing these records the examples that they run.
import test_editor_examples  # noqa: F401
import test_examples  # noqa: F401
import test_guide  # noqa: F401
import test_install  # noqa: F401

import ptxfit
from ptxfit.findings import Code
from ptxfit.settings.declaration import SETTINGS
from support import ROOT
from support.manual import ALL_EXAMPLES, EXAMPLES_WITH_A_TEST, PAGES, tokens_of

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
PATH_IN_THE_CLONE = re.compile(
    r"(?<![\w/.-])(?:benchmarks|core|fuzz|server|tests|examples|recipes|vscode-extension)/[\w/.-]+"
)


def inline_tokens(page):
    return [child for token in tokens_of(page) for child in token.children or ()]


def links_in(page):
    links = [each.attrs.get("href") or each.attrs.get("src") for each in inline_tokens(page)]
    links += re.findall(r'(?:src|srcset)="(.*?)"', page.read_text("utf-8"))
    return [each for each in links if each and not each.startswith("https://")]


def anchors_in(page):
    pairs = pairwise(tokens_of(page))
    headings = (text.content for token, text in pairs if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_example_has_a_test():
    assert [str(each) for each in ALL_EXAMPLES if each not in EXAMPLES_WITH_A_TEST] == []


@pytest.mark.parametrize(("required", "outcome"), [("1", "1 failed, 1 skipped"), ("", "2 skipped")])
def test_a_skipped_example_fails_where_all_tools_are_required(required, outcome, tmp_path):
    shutil.copy(ROOT / "tests/manual/conftest.py", tmp_path)
    (tmp_path / "test_skips.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('example', [1])\n"
        "def test_example(example): pytest.skip()\n"
        "def test_other(): pytest.skip()\n"
    )
    variables = {"PTXFIT_REQUIRE_TOOLS": required, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = {"cwd": tmp_path, "env": os.environ | variables, "capture_output": True, "text": True}
    assert outcome in subprocess.run([sys.executable, "-m", "pytest"], **options).stdout


def test_the_manual_stays_short():
    """To add something, make room for it."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    assert len(pages) <= 16
    assert sum(len(each.read_text("utf-8").split()) for each in pages) <= 19_000


@each_page
def test_links_lead_somewhere(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_in(target))

    assert [each for each in links_in(page) if not resolves(each)] == []


@each_page
def test_the_files_that_a_page_names_exist(page):
    code = " ".join(each.content for each in inline_tokens(page) if each.type == "code_inline")
    assert [each for each in PATH_IN_THE_CLONE.findall(code) if not (ROOT / each).exists()] == []


def test_the_readme_leads_to_every_page():
    pages = {f"docs/{each.name}" for each in ROOT.glob("docs/*.md")}
    assert pages - set(links_in(ROOT / "README.md")) == set()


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


def test_every_rule_has_one_example():
    shown = [each.heading for each in ALL_EXAMPLES if each.page == "docs/rules.md"]
    assert sorted(shown) == sorted(get_args(Code))
