"""`kernel<<<grid, block, shared>>>` in preprocessed text, and which kernels each can be of."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping
from operator import itemgetter

from ptxfit.hardware.shapes import Shape
from ptxfit.toolchain.nvcc.blocks import BracePairs
from ptxfit.toolchain.nvcc.constants import ConstantReader
from ptxfit.toolchain.nvcc.host_code import KernelLaunch, Place
from ptxfit.toolchain.nvcc.preprocessed import Preprocessed
from ptxfit.toolchain.nvcc.scanning import arguments_in, code_of

_LAUNCH = re.compile(r"<<<(?!<)([^;]{1,1000}?)>>>")
_BRANCH = re.compile(r"\b(?:if|switch)\b")
_KERNEL = re.compile(r"\b((?:\w++\s*+::\s*+)*\w++)\Z")
_NUMBER = re.compile(r"(?<!\w)([0-9]++)[uUlL]*+")
# The demangler writes these as source does. Any other argument may have two spellings.
_COMPARABLE = re.compile(r"[0-9]+|true|false|float|double|int|char|short|bool")
_LONGEST_KERNEL = 500
_MOST_LAUNCHES = 500


def launches_in(preprocessed: Preprocessed) -> Iterator[KernelLaunch]:
    """Yield the launches in the user's own files. A kernel is named as `namespace name<...>`."""
    if not any("<<<" in text for _, text in preprocessed.parts):
        return
    code = "".join(code_of(text) for _, text in preprocessed.parts)
    constants = ConstantReader(blocks := BracePairs(code))
    line_starts = preprocessed.line_starts()
    for count, found in enumerate(_LAUNCH.finditer(code)):
        at, given = found.start(), arguments_in(found[1])
        written = [*given, *["", "0"][len(given) - 1 :]][:3]
        grid, block, shared = (
            constants.shape_at(each, at) if count < _MOST_LAUNCHES else Shape() for each in written
        )
        kernel = f"{blocks.at(at).namespace} {_kernel_before(code, at)}"
        _, file, line = line_starts[bisect_right(line_starts, at, key=itemgetter(0)) - 1]
        launch = KernelLaunch(kernel, (Place(file, line),), grid, block, shared.x)
        branch = _BRANCH.search(code, blocks.function_start(at), at)
        yield launch._replace(is_conditional=branch is not None)


def kernels_meant(written: str, instances: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Return the kernels that a launch can be of. `instances` has their template arguments."""
    namespace, _, kernel = written.partition(" ")
    name, _, given = kernel.removesuffix(">").partition("<")
    named = (instances[each].items() for each in _names_meant(namespace, name, instances))
    return [each for own in named for each, actual in own if _may_be(given, actual)]


def _names_meant(namespace: str, written: str, names: Collection[str]) -> list[str]:
    """Return the name in the nearest namespace, or else any that a `using` may bring in."""
    kernel = written.removeprefix("::")
    path = namespace.split("::") if namespace and kernel == written else []
    nearest = ("::".join([*path[:depth], kernel]) for depth in range(len(path), -1, -1))
    if found := next((each for each in nearest if each in names), None):
        return [found]
    return [each for each in names if each.endswith(f"::{kernel}")]


def _kernel_before(code: str, end: int) -> str:
    text = code[max(end - _LONGEST_KERNEL, 0) : end].rstrip()
    start, depth = len(text), 0
    while start and (depth or (start == len(text) and text.endswith(">"))):
        start -= 1
        depth += (text[start] == ">") - (text[start] == "<")
    if (found := _KERNEL.search(text[:start].rstrip())) is None:
        return ""
    # `::k` is not the `k` of the namespace that the launch is in.
    is_global = text[: found.start()].rstrip().endswith("::")
    return ("::" if is_global else "") + "".join(found[1].split()) + text[start:]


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
