"""Make's patterns, its brackets, and its functions of text alone."""

import posixpath
import re
from collections.abc import Callable

from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN


def stem_of(pattern: str, word: str) -> str | None:
    """Return what the pattern's `%` matches in the word, or None if the word does not match."""
    before, percent, after = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = len(word) >= len(before) + len(after) and word.startswith(before)
    return word[len(before) : len(word) - len(after)] if fits and word.endswith(after) else None


def masked(text: str) -> str:
    """Return the text with `_` for each character between brackets."""
    depth, pieces = 0, []
    for piece in re.split(r"([(){}])", text):
        depth -= depth > 0 and piece in (")", "}")
        pieces.append("_" * len(piece) if depth else piece)
        depth += piece in ("(", "{")
    return "".join(pieces)


def split_outside_brackets(text: str, separator: str, most: int = -1) -> list[str]:
    start, parts = 0, []
    for part in masked(text).split(separator, most):
        parts.append(text[start : start + len(part)])
        start += len(part) + len(separator)
    return parts


def each_word(change: Callable[[str], str], text: str) -> str:
    """Change each word. One that is partly unknown stays so."""
    pairs = [(word, change(word)) for word in text.split()]
    changed = [UNKNOWN if UNKNOWN in old and UNKNOWN not in new else new for old, new in pairs]
    return " ".join(filter(None, changed))


def patsubst(pattern: str, replacement: str, text: str) -> str:
    def change(word: str) -> str:
        stem = stem_of(pattern.strip(), word)
        return word if stem is None else replacement.replace("%", stem, 1)

    return each_word(change, text)


def _filter(patterns: str, text: str, keep: bool) -> str:
    exact = set(patterns.split())
    wild = [pattern for pattern in exact if "%" in pattern]
    return " ".join(
        word
        for word in text.split()
        if keep == (word in exact or any(stem_of(pattern, word) is not None for pattern in wild))
    )


def _wordlist(first: str, last: str, text: str) -> str:
    return UNKNOWN if UNKNOWN in text else " ".join(text.split()[int(first) - 1 : int(last)])


TEXT_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "subst": (3, lambda old, new, text: text.replace(old, new) if old else text + new),
    "patsubst": (3, patsubst),
    "strip": (1, lambda text: " ".join(text.split())),
    "findstring": (2, lambda part, text: part if part in text else ""),
    "filter": (2, lambda patterns, text: _filter(patterns, text, keep=True)),
    "filter-out": (2, lambda patterns, text: _filter(patterns, text, keep=False)),
    "sort": (1, lambda text: " ".join(sorted(set(text.split())))),
    "word": (2, lambda place, text: _wordlist(place, place, text)),
    "wordlist": (3, _wordlist),
    "words": (1, lambda text: UNKNOWN if UNKNOWN in text else str(len(text.split()))),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "dir": (1, lambda text: each_word(lambda word: word[: word.rfind("/") + 1] or "./", text)),
    "notdir": (1, lambda text: " ".join(map(posixpath.basename, text.split()))),
    "suffix": (1, lambda text: each_word(lambda word: posixpath.splitext(word)[1], text)),
    "basename": (1, lambda text: each_word(lambda word: posixpath.splitext(word)[0], text)),
    "addprefix": (2, lambda prefix, text: each_word(lambda word: prefix + word, text)),
    "addsuffix": (2, lambda suffix, text: each_word(lambda word: word + suffix, text)),
    **dict.fromkeys(["info", "warning", "error"], (1, lambda text: "")),
}
"""How many arguments each takes, and the function. It raises ValueError on a bad number."""
