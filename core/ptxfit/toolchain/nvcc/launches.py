"""`kernel<<<grid, block, shared>>>` in preprocessed text, and which kernel each is of."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ptxfit.toolchain.nvcc.blocks import BracePairs
from ptxfit.toolchain.nvcc.constants import ConstantReader
from ptxfit.toolchain.nvcc.scanning import arguments_in, code_of

_LAUNCH = re.compile(r"<<<(?!<)([^;]{1,1000}?)>>>")
_KERNEL = re.compile(r"\b((?:\w++\s*+::\s*+)*\w++)\Z")
_NUMBER = re.compile(r"(?<!\w)([0-9]++)[uUlL]*+")
# The demangler writes these as source does. Any other argument may have two spellings.
_COMPARABLE = re.compile(r"[0-9]+|true|false|float|double|int|char|short|bool")
_LONGEST_KERNEL = 500
_MOST_LAUNCHES = 500


class WrittenLaunch(NamedTuple):
    """A launch in the source. A size is None where it is known only at run time."""

    file: str
    namespace: str
    kernel: str
    template_arguments: str
    threads: int | None
    dynamic_shared: int | None


class Sizes(NamedTuple):
    threads: int | None = None
    dynamic_shared: int | None = None
    is_certain: bool = False
    """Whether a launch with them is surely this kernel's, and not a namesake's."""


def launches_in(parts: Sequence[tuple[str, str]]) -> list[WrittenLaunch]:
    """Find the launches in stretches of preprocessed text, each given with its file."""
    if not any("<<<" in text for _, text in parts):
        return []
    codes = [(file, code_of(text)) for file, text in parts]
    blocks = BracePairs("".join(code for _, code in codes))
    constants, start, launches = ConstantReader(blocks), 0, list[WrittenLaunch]()
    for file, code in codes:
        for found in _LAUNCH.finditer(code):
            kernel, at = _kernel_before(code, found.start()), start + found.start()
            sizes = [*arguments_in(found[1])[1:3], "0"][:2]
            if kernel and len(sizes) == 2:
                is_in_time = len(launches) < _MOST_LAUNCHES
                threads, shared = (constants.value_at(e, at) if is_in_time else None for e in sizes)
                namespace = blocks.at(at).namespace
                launches.append(WrittenLaunch(file, namespace, *kernel, threads or None, shared))
        start += len(code)
    return launches


def sizes_of(
    launches: Sequence[WrittenLaunch], kernels: Sequence[tuple[str, object]]
) -> list[Sizes]:
    """Return each kernel's sizes, given its name (`ns::scan<int, 4>`) and its definition's key."""
    by_name: dict[str, list[tuple[int, str]]] = {}
    for index, (name, _) in enumerate(kernels):
        bare, _, arguments = name.removesuffix(">").partition("<")
        by_name.setdefault(bare, []).append((index, arguments))
    possible: dict[int, list[tuple[WrittenLaunch, list[int]]]] = {}
    for launch in launches:
        named = (each for name in _names_meant(launch, by_name) for each in by_name[name])
        meant = [at for at, own in named if _may_be(launch.template_arguments, own)]
        for index in meant:
            possible.setdefault(index, []).append((launch, meant))
    return [_sizes(possible.get(index, []), kernels) for index in range(len(kernels))]


def _sizes(
    possible: list[tuple[WrittenLaunch, list[int]]], kernels: Sequence[tuple[str, object]]
) -> Sizes:
    is_certain = all(len(meant) == 1 for _, meant in possible)
    # One launch in a template can stand for all instances, but not for all overloads.
    definitions = {kernels[at][1] for _, meant in possible for at in meant}
    if not possible or len(possible) < len(definitions):
        return Sizes()
    threads = {launch.threads for launch, _ in possible}
    shared = {launch.dynamic_shared for launch, _ in possible}
    is_known = None not in threads and (is_certain or len(threads) == 1)
    largest = max(filter(None, threads)) if is_known else None
    return Sizes(largest, shared.pop() if len(shared) == 1 else None, is_certain)


def _names_meant(launch: WrittenLaunch, names: Collection[str]) -> list[str]:
    """Return the name in the nearest namespace, or else any that a `using` may bring in."""
    kernel = launch.kernel.removeprefix("::")
    path = launch.namespace.split("::") if launch.namespace and kernel == launch.kernel else []
    nearest = ("::".join([*path[:depth], kernel]) for depth in range(len(path), -1, -1))
    if found := next((each for each in nearest if each in names), None):
        return [found]
    return [each for each in names if each.endswith(f"::{kernel}")]


def _kernel_before(code: str, end: int) -> tuple[str, str] | None:
    text = code[max(end - _LONGEST_KERNEL, 0) : end].rstrip()
    start, depth = len(text), 0
    while start and (depth or (start == len(text) and text.endswith(">"))):
        start -= 1
        depth += (text[start] == ">") - (text[start] == "<")
    found = _KERNEL.search(text[:start].rstrip())
    if found is None:
        return None
    # `::k` is not the `k` of the namespace that the launch is in.
    is_global = text[: found.start()].rstrip().endswith("::")
    return ("::" if is_global else "") + "".join(found[1].split()), text[start + 1 : -1]


def _may_be(written: str, actual: str) -> bool:
    """Return whether a launch's template arguments can be those of an instance."""
    given, own = (arguments_in(_NUMBER.sub(r"\1", each)) for each in (written, actual))
    pairs = (
        each for each in zip(given, own, strict=False) if all(map(_COMPARABLE.fullmatch, each))
    )
    # Commas inside nested arguments would put the rest out of step.
    is_flat = "<" not in written + actual
    return not is_flat or all(_as_number(one) == _as_number(other) for one, other in pairs)


def _as_number(argument: str) -> str:
    return {"false": "0", "true": "1"}.get(argument, argument)
