"""`kernel<<<grid, block, shared>>>` in preprocessed text, and which kernel each is of."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ptxfit.cuda.constants import constant_in
from ptxfit.cuda.scanning import arguments_in, code_of

_LAUNCH = re.compile(r"<<<([^;]{1,1000}?)>>>")
_KERNEL = re.compile(r"((?:\w++\s*+::\s*+)*\w++)\Z")
_NUMBER = re.compile(r"(?<!\w)([0-9]++)[uUlL]*+")
# The demangler writes these as source does. Any other argument may have two spellings.
_COMPARABLE = re.compile(r"[0-9]+|true|false|float|double|int|char|short|bool")
_LONGEST_KERNEL = 500
_MOST_LAUNCHES = 500


class Launch(NamedTuple):
    """A size is None where it is known only at run time."""

    file: str
    kernel: str
    template_arguments: str
    threads: int | None
    dynamic_shared: int | None


def launches_in(parts: Sequence[tuple[str, str]]) -> list[Launch]:
    """`parts` are the stretches of preprocessed text in order, each with its file."""
    if not any("<<<" in text for _, text in parts):
        return []
    codes = [(file, code_of(text)) for file, text in parts]
    whole, start, launches = "".join(code for _, code in codes), 0, list[Launch]()
    for file, code in codes:
        for found in _LAUNCH.finditer(code):
            kernel = _kernel_before(code, found.start())
            sizes = [*arguments_in(found[1])[1:3], "0"][:2]
            if kernel and len(sizes) == 2 and len(launches) < _MOST_LAUNCHES:
                threads, shared = (
                    constant_in(whole, each, start + found.start()) for each in sizes
                )
                launches.append(Launch(file, *kernel, threads or None, shared))
        start += len(code)
    return launches


def launch_of(
    name: str, launches: Sequence[Launch], namesakes: int
) -> tuple[int | None, int | None]:
    """Threads and dynamic shared memory. `name` is as in `ns::scan<int, 4>`.

    `namesakes` counts the kernels of that bare name: overloads, instances, and itself.
    """
    bare, _, arguments = name.removesuffix(">").partition("<")
    named = [each for each in launches if f"::{bare}".endswith(f"::{each.kernel}")]
    matches = [(each, _match(each.template_arguments, arguments)) for each in named]
    certain = [each for each, match in matches if match or (match is None and namesakes == 1)]
    if known := [each for each in certain if each.threads]:
        largest = max(known, key=lambda each: (each.threads, each.dynamic_shared or 0))
        return largest.threads, largest.dynamic_shared
    possible = certain or [each for each, match in matches if match is None]
    # One launch in a template can stand for all instances, but not for all overloads.
    if not arguments and len(possible) < namesakes:
        return None, None
    threads, shared = {each.threads for each in possible}, {e.dynamic_shared for e in possible}
    return threads.pop() if len(threads) == 1 else None, shared.pop() if len(shared) == 1 else None


def _kernel_before(code: str, end: int) -> tuple[str, str] | None:
    text = code[max(end - _LONGEST_KERNEL, 0) : end].rstrip()
    start, depth = len(text), 0
    while start and (depth or (start == len(text) and text.endswith(">"))):
        start -= 1
        depth += (text[start] == ">") - (text[start] == "<")
    found = _KERNEL.search(text[:start].rstrip())
    return found and ("".join(found[1].split()), text[start + 1 : -1])


def _match(written: str, actual: str) -> bool | None:
    """None where the launch's template arguments may or may not be the instance's."""
    given, own = (arguments_in(_NUMBER.sub(r"\1", each)) for each in (written, actual))
    for one, other in zip(given, own, strict=False):
        if not (_COMPARABLE.fullmatch(one) and _COMPARABLE.fullmatch(other)):
            return True if given == own and written else None
        if _as_number(one) != _as_number(other):
            return False
    return True if len(given) == len(own) else None


def _as_number(argument: str) -> str:
    return {"false": "0", "true": "1"}.get(argument, argument)
