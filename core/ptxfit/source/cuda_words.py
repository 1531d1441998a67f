"""Messages about PTX's directives, in the words that CUDA C++ has for them."""

import re
from collections.abc import Callable

_BOUNDS = "__launch_bounds__"
# The longer phrases come first. What stands between backticks is code.
_PHRASES = {
    r"\.minnctapersm \(the second argument of __launch_bounds__\) or \.maxnreg": (
        "a second argument to it"
    ),
    r"\.maxntid and \.minnctapersm": f"`{_BOUNDS}` with both arguments",
    r"\.minnctapersm ([0-9]+)": rf"`{_BOUNDS}(..., \1)`",
    r"\.maxnreg ([0-9]+)": r"`__maxnreg__(\1)`",
    r"\.minnctapersm|\.maxntid": f"`{_BOUNDS}`",
    r"\.maxnreg": "`__maxnreg__`",
    r"\.reqntid": "`__block_size__`",
    r"\.extern \.shared": "`extern __shared__`",
    r"the file has no \.target that ptxfit has limits for": "no flag names an architecture",
    r"PTX does not hold it": "no launch in this file has a constant size",
}
_ANY = re.compile("|".join(f"(?<!\\w)(?:{each})" for each in _PHRASES))
_CODE = re.compile(r"`([^`]++)`")


def in_cuda_words(text: str, quote: Callable[[str], str] = str) -> str:
    """`quote` marks code, whose underscores Markdown would take for emphasis."""

    def translated(found: re.Match[str]) -> str:
        own = ((re.fullmatch(phrase, found[0]), words) for phrase, words in _PHRASES.items())
        words = next(match.expand(words) for match, words in own if match)
        return _CODE.sub(lambda code: quote(code[1]), words)

    return _ANY.sub(translated, text)
