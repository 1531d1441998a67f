import random

import pytest

from ptxfit.syntax.outline import outline_of
from support import kernel, module

TEXT = module(
    ".extern .func proto();",
    ".func helper() { ret; }",
    *(f"// about k{n}\n" + kernel('.pragma "x";', name=f"k{n}") for n in range(6)),
    ".section .debug_info { .b8 1 }",
)
INSERTS = ["", "{", "}", ";", "/*", "*/", "//", '"', "\r\n", "x", " .entry ", ".func", ".visible "]


def test_a_piece_is_a_function_with_the_comments_above_it():
    pieces = outline_of(TEXT).pieces
    assert len(pieces) == 9
    assert pieces[2] == "\n// about k0\n" + kernel('.pragma "x";', name="k0")


def test_an_edit_changes_one_piece():
    before = outline_of(TEXT)
    after = outline_of(TEXT.replace("k3(", "k3(\n\n{"), before)
    assert [old == new for old, new in zip(before.pieces, after.pieces, strict=True)].count(
        False
    ) == 1


@pytest.mark.parametrize("seed", range(30))
def test_repairing_matches_cutting_afresh(seed):
    rng = random.Random(seed)
    text, outline = TEXT, outline_of(TEXT)
    for _ in range(60):
        # Cuts are most at risk from an edit right beside one.
        cut = len("".join(outline.pieces[: rng.randrange(len(outline.pieces) + 1)]))
        at = rng.choice([rng.randrange(len(text) + 1), cut, cut + rng.randrange(30)])
        text = text[:at] + rng.choice(INSERTS) + text[at + rng.choice([0, 0, 1, 7]) :]
        outline = outline_of(text, outline)
        assert outline == outline_of(text)
        assert "".join(outline.pieces) == text
