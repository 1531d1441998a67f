"""Works out a file's launches from what GCC made of its rewritten host code."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.hardware.shapes import Shape
from ptxfit.toolchain.nvcc.host import probe_code
from ptxfit.toolchain.nvcc.host.listing import ListedFunction, functions_in
from ptxfit.toolchain.nvcc.host.values import Value, ValueReader
from ptxfit.toolchain.nvcc.host_code import HostCode, KernelLaunch, Place, SetAttribute

_INLINED = re.compile(r"    inlined from '.*' at (.*?):([0-9]++)(?::[0-9]++)?[,:]")
_NEW_FUNCTION = re.compile(r"(?:\S.*?: )?In (?!file included)")
_TABLE = re.compile(r"^([\w$.]++):\n((?:\t\.(?:quad|xword|8byte)\t.*+\n)+)", re.MULTILINE)
_ADDRESS = re.compile(r"\t\.(?:quad|xword|8byte)\t(.*+)")
_ASKS_THE_DEVICE = re.compile(r"DeviceProp|DeviceGetAttribute|cudaOccupancy|FuncGetAttribute")
_KEEPS_NO_ADDRESS = re.compile(
    r"(?:__ptxfit_|cudaOccupancy|cudaFuncGet(?:Attributes|Name)|cudaFuncSet(?:Cache|SharedMem))"
)
_WORD = re.compile(r"[\w$.]++")

_Calls = tuple[str, ...]
"""The lines in which GCC names the calls that a launch was inlined through, the innermost first."""


class _Copy(NamedTuple):
    """What one copy of a launch's code may do. The optimiser makes copies as it sees fit."""

    function: str
    calls: _Calls
    kernel: Value
    sizes: tuple[int | None, ...]
    block: int


def host_code_in(
    listing: str, assembly: str, warnings: str, real_path: Callable[[str], str]
) -> HostCode:
    texts = functions_in(listing)
    tables = {name: _ADDRESS.findall(entries) for name, entries in _TABLE.findall(assembly)}
    probed = {name: text for name, text in texts.items() if "__ptxfit_" in text}
    functions = {name: ListedFunction(text) for name, text in probed.items()}
    readers = {name: ValueReader(each, tables) for name, each in functions.items()}
    callees = [each.callee for own in functions.values() for each in own.calls]
    if len(calls := list(_calls_in(warnings))) != callees.count(probe_code.LAUNCH):
        return HostCode(trouble="The host compiler did not say where each launch is.")
    copies = list(_copies(functions, readers, iter(calls)))
    in_data = set(_ADDRESS.findall(assembly))
    called = _mentioned(texts, set(functions)) | in_data
    launches = tuple(dict.fromkeys(_launches(copies, functions, called, real_path)))
    kernels = {each.kernel for each in launches}
    attributes = (e for name, own in functions.items() for e in _attributes(own, readers[name]))
    return HostCode(
        launches,
        tuple(dict.fromkeys(attributes)),
        tuple(sorted({*_handed_on(texts, functions, kernels), *(kernels & in_data)})),
        has_main=any(probe_code.MAIN in each for each in texts),
        asks_the_device=_ASKS_THE_DEVICE.search(listing) is not None,
    )


def _calls_in(warnings: str) -> Iterator[_Calls]:
    """GCC warns of each launch in the listing's order, and names the calls unless they repeat."""
    calls: list[str] = []
    for line in warnings.split("\n"):
        if _INLINED.fullmatch(line):
            calls.append(line[:-1])
        elif _NEW_FUNCTION.match(line):
            calls = []
        elif f"warning: call to '{probe_code.LAUNCH}'" in line:
            yield tuple(calls)


def _copies(
    functions: Mapping[str, ListedFunction],
    readers: Mapping[str, ValueReader],
    calls: Iterator[_Calls],
) -> Iterator[_Copy]:
    for name, function in functions.items():
        for call in (each for each in function.calls if each.callee == probe_code.LAUNCH):
            own, (kernel, *sizes, _) = next(calls), call.arguments
            if kernel == probe_code.CALLED_JUST_BEFORE:
                before = (each.callee for each in function.calls_before(call))
                kernel = next((each for each in before if each != probe_code.STATUS), "?")
            # The block and its shared memory go before the grid, as they matter more.
            operands = [kernel, *sizes[3:], *sizes[:3]]
            for symbol, *values in readers[name].values_of(operands, call.block):
                numbers = tuple(each if isinstance(each, int) else None for each in values)
                yield _Copy(name, own, symbol, numbers, call.block)


def _mentioned(texts: Mapping[str, str], names: set[str]) -> set[str]:
    """Return those of the functions that some code calls or points at."""
    pattern = _pattern_for(names)
    bodies = (text.partition("basic block 2")[2] for text in texts.values())
    return names.intersection(each for body in bodies for each in pattern.findall(body))


def _pattern_for(symbols: set[str]) -> re.Pattern[str]:
    """Return what finds these symbols, among other mangled ones."""
    plain = (rf"|\b{re.escape(each)}\b" for each in symbols if not each.startswith("_Z"))
    return re.compile(r"_Z[\w$.]++" + "".join(plain))


def _launches(
    copies: Sequence[_Copy],
    functions: Mapping[str, ListedFunction],
    called: set[str],
    real_path: Callable[[str], str],
) -> Iterator[KernelLaunch]:
    by_code = grouped(((each.function, each.calls, each.kernel), each) for each in copies)
    inlined = {each.calls[:depth] for each in copies for depth in range(1, len(each.calls))}
    kernels = Counter(key[:2] for key in by_code)
    for (name, calls, kernel), own in by_code.items():
        if not isinstance(kernel, str):
            continue
        # On some path `min(n, 1024)` is 1024, and yet it is no constant.
        is_known = [None not in axis for axis in zip(*(each.sizes for each in own), strict=True)]
        blocks = grouped((_only_known(each.sizes, is_known), each.block) for each in own)
        found = (_INLINED.fullmatch(f"{each},") for each in calls)
        places = tuple(Place(real_path(e[1]), int(e[2])) for e in found if e and _is_real(e[1]))
        for sizes, at in blocks.items():
            varies = len(blocks) > 1
            is_optional = varies or kernels[name, calls] > 1 or name in called
            is_optional |= functions[name].can_avoid(at, ignores_failures=probe_code.MAIN in name)
            launch = _launch(kernel, places, sizes)
            launch = launch._replace(varies=varies, is_conditional=is_optional)
            # A helper keeps a copy of its own beside those that were inlined with the true sizes.
            if name in called or calls not in inlined:
                yield launch
            elif launch.block.size is None or launch.dynamic_shared is None:
                yield launch._replace(only_through=name)


def _is_real(file: str) -> bool:
    return file != probe_code.FILE


def _only_known(sizes: Sequence[int | None], is_known: Sequence[bool]) -> tuple[int | None, ...]:
    return tuple(each if known else None for each, known in zip(sizes, is_known, strict=True))


def _launch(kernel: str, places: tuple[Place, ...], sizes: Sequence[int | None]) -> KernelLaunch:
    block, cluster, grid = (Shape(*sizes[at : at + 3]) for at in (0, 4, 9))
    shared, cooperative, carveout = sizes[3], sizes[7], sizes[8]
    return KernelLaunch(
        kernel,
        places,
        grid,
        block,
        shared,
        None if cluster.size == 0 else cluster,
        bool(cooperative),
        carveout if carveout in range(101) else None,
    )


def _attributes(function: ListedFunction, reader: ValueReader) -> Iterator[SetAttribute]:
    for call in (each for each in function.calls if each.callee == probe_code.ATTRIBUTE):
        for kernel, *values in reader.values_of(call.arguments, call.block):
            attribute, value = (each if isinstance(each, int) else None for each in values)
            if isinstance(kernel, str):
                yield SetAttribute(kernel, attribute, value)


def _handed_on(
    texts: Mapping[str, str], read: Mapping[str, ListedFunction], kernels: set[str]
) -> Iterator[str]:
    """Yield the kernels whose address is used for more than launching them or asking about them."""
    pattern = _pattern_for(kernels)
    for name, text in texts.items():
        if kernels.isdisjoint(pattern.findall(text)):
            continue
        for target, code in (read.get(name) or ListedFunction(text)).statements:
            callee, _, arguments = code.partition(" (")
            if not _KEEPS_NO_ADDRESS.match(callee):
                is_a_launch = callee in kernels and not target
                yield from kernels.intersection(_WORD.findall(arguments if is_a_launch else code))
