import random
import re

import pytest
from lsprotocol import types

from ptxfit_server.lsp import lines
from ptxfit_server.lsp.text import Text

CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
PARTS = ["a", "é", "😀", "\n", "\r", "\r\n", "\x0c", "\u2028", ""]
LINE_END = re.compile(r"\r\n?|\n")


def lines_of(text):
    return [text.line(number + 1) for number in range(len(text.lines))]


def change(start, end, text):
    return types.TextDocumentContentChangePartial(types.Range(start, end), text)


@pytest.mark.parametrize("encoding", CODECS)
@pytest.mark.parametrize("seed", range(5))
def test_edits_match_the_clients_text(encoding, seed, monkeypatch):
    monkeypatch.setattr(lines, "_CHARACTERS_IN_A_STRETCH", 1 + seed**3)
    rng = random.Random(seed)
    codec, unit = CODECS[encoding]
    expected, text = "", Text.of("", encoding)

    def position(offset):
        *above, last = LINE_END.split(expected[:offset])
        return types.Position(len(above), len(last.encode(codec)) // unit)

    for _ in range(300):
        places = [
            at
            for at in range(len(expected) + 1)
            if expected[max(at - 1, 0) : at + 1] != "\r\n" or at == 0
        ]
        first = rng.randrange(len(places))
        start, end = places[first], rng.choice(places[first : first + 4])
        typed = "".join(rng.choices(PARTS, k=3))
        text = text.changed(change(position(start), position(end), typed))
        expected = expected[:start] + typed + expected[end:]
        assert str(text) == expected
        assert lines_of(text) == LINE_END.split(expected)


@pytest.mark.parametrize("seed", range(4))
def test_lines_in_stretches_splice_as_a_list_does(seed, monkeypatch):
    monkeypatch.setattr(lines, "_CHARACTERS_IN_A_STRETCH", 10)
    rng, expected = random.Random(seed), [*(f"{n}\n" for n in range(20)), ""]
    text = lines.Lines.of("".join(expected))
    for step in range(200):
        first = rng.randrange(len(expected) - 1)
        last = min(first + rng.choice([0, 0, 1, 9]), len(expected) - 2)
        new = [f"{step}.{n}\n" for n in range(rng.choice([0, 1, 2, 9]) + (first == 0))]
        text = text.spliced(first, last, "".join(new))
        expected[first : last + 1] = new
        assert [text[at] for at in range(len(text))] == expected
        assert str(text) == "".join(expected)


@pytest.mark.parametrize(("line", "expected"), [(0, "abcX\ndef"), (9, "abc\ndefX")])
def test_a_position_past_the_end_means_the_end(line, expected):
    past = types.Position(line, 99)
    assert str(Text.of("abc\ndef", "utf-16").changed(change(past, past, "X"))) == expected


def test_neovim_keeps_a_lone_cr_inside_its_line():
    text = Text.of("a\rb\r\nc", "utf-8", lone_cr_ends_line=False)
    assert lines_of(text) == ["a b", "c"]
