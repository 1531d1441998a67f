"""Turns CMake's regular expressions into Python's, if they are sure to end soon."""

import math
import re

_PIECE = re.compile(r"\[(\^?+)(\]?+[^\]]*+)\]|\\(.)|(.)", re.DOTALL)
_MOST_STEPS = 10**7


def pattern_for(pattern: str, subject: str) -> re.Pattern[str]:
    """Return the pattern, compiled. Raises ValueError or re.error.

    Nothing can stop a match once it has begun, so its worst case is worked out beforehand.
    """
    if len(pattern) > 500 or "(?" in pattern:
        raise ValueError("The pattern is not one that CMake takes")
    pieces = [_translated(*each) for each in _PIECE.findall(pattern)]
    repeats = pieces.count("*") + pieces.count("+")
    # A choice outside of every group only adds to the work, while one inside multiplies it.
    choices = pieces.count("?") + min(pieces.count("|"), 3 * pieces.count("("))
    steps = math.comb(len(subject) + repeats + 1, repeats + 1) * 2**choices
    if re.search(r"\)[*+]", pattern):
        steps = 2 ** min((repeats + choices) * (len(subject) + 1), 64)
    if steps > _MOST_STEPS:
        raise ValueError("The match could take too long")
    return re.compile("".join(pieces), re.DOTALL)


def _translated(negation: str, members: str, escaped: str, plain: str) -> str:
    if members:
        ranges = re.findall(r"(.)(?:-(.))?", members, re.DOTALL)
        spans = (f"{re.escape(first)}-{re.escape(last or first)}" for first, last in ranges)
        return f"[{negation}{''.join(spans)}]"
    if plain and plain in "^.*+?|()":
        return plain
    return r"\Z" if plain == "$" else re.escape(escaped or plain)
