"""The manual's pages and fenced examples, and a record of those that some test runs."""

import re
from dataclasses import dataclass

import pytest
from markdown_it import MarkdownIt

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES += [ROOT / "examples/README.md", ROOT / "vscode-extension/README.md"]
GUIDE = "docs/guide.md"
"""Its examples build on each other, so one test follows them all."""


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    heading: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def examples_in(page):
    heading, tokens = "", tokens_of(page)
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type in ("fence", "code_block"):
            name = page.relative_to(ROOT).as_posix()
            yield Example(name, token.map[0] + 1, heading, token.info, token.content)


ALL_EXAMPLES = [example for page in PAGES for example in examples_in(page)]
EXAMPLES_WITH_A_TEST = set()


def runs(language, pattern="", page=""):
    """Gives a test each `example` in this language whose text starts with `pattern`."""
    chosen = [
        each
        for each in ALL_EXAMPLES
        if each.language == language and page in ("", each.page) and re.match(pattern, each.text)
        if each.page != GUIDE
    ]
    assert chosen, f"The manual has no {language} example that starts with {pattern!r}."
    EXAMPLES_WITH_A_TEST.update(chosen)
    return pytest.mark.parametrize("example", chosen, ids=str)


def follows(page):
    """Gives a test all of a page's examples, in order, as its `example`."""
    EXAMPLES_WITH_A_TEST.update(chosen := [each for each in ALL_EXAMPLES if each.page == page])
    assert chosen, f"{page} has no example."
    return pytest.mark.parametrize("example", [chosen], ids=[page])
