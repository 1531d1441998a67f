"""What there is to say of a binary as a whole: the GPUs that it lacks, or has only PTX for."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ptxfit.findings import NOWHERE, Finding, Unavailable
from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Gpu, Target, gpu_of_target
from ptxfit.inputs.built import BuiltCode, gpu_label, listed_targets, no_known_gpu
from ptxfit.model.names import bare_name, short_name
from ptxfit.toolchain.binaries.fatbin import Module
from ptxfit.toolchain.binaries.jobs import Code
from ptxfit.toolchain.cubin import Cubin
from ptxfit.wording import counted, listed, quoted

_MOST_NAMED = 3
_NO_IMAGE = 'fails with "no kernel image is available"'


def lacking_code(
    gpu: Gpu, modules: Sequence[Module], names: Collection[str] | None, is_partly_served: bool
) -> Finding:
    """Return the finding on modules that have nothing for a GPU. `names` are their kernels'."""
    what, launch = "this file", "a launch"
    if is_partly_served:
        what, launch = counted(len(modules), "module") + " of this file", "a launch from there"
    if is_partly_served and names:
        templates = {bare_name(each): quoted(short_name(each)) for each in sorted(names)}
        shown = [*templates.values()][:_MOST_NAMED]
        which = ("such as " if len(shown) < len(names) else "") + listed(shown)
        what = f"{counted(len(names), 'kernel')} ({which})"
        launch = "a launch of one" if len(names) > 1 else "its launch"
    number = gpu.target.number if gpu.target else 0
    message = (
        f"{gpu_label(gpu)} can run none of the code of {what}, so {launch} {_NO_IMAGE}. There is "
        f"{_inventory(modules)}. Build with -gencode arch=compute_{number},code=sm_{number}."
    )
    return Finding("wrong-target", "warning", message, NOWHERE, gpu=gpu.name)


def on_unknown_targets(modules: Sequence[Module]) -> Iterator[Finding]:
    targets = {each.target for module in modules for each in module if each.kind != "link-time"}
    if unknown := {each for each in targets if gpu_of_target(each) is None}:
        message, is_all = no_known_gpu(unknown), unknown == targets
        yield Finding("wrong-target", "warning" if is_all else "information", message, NOWHERE)


def on_link_time_code(modules: Sequence[Module]) -> Iterator[Finding]:
    if any(each.kind == "link-time" for module in modules for each in module):
        message = (
            "It has code for link-time optimisation (-dlto), whose figures the linker decides. "
            "Give the linked program or library."
        )
        yield Finding("not-exact", "information", message, NOWHERE)


def on_unread_code(codes: Iterable[Code], why: Unavailable) -> Finding:
    targets = listed_targets(each.target for each in codes)
    message = f"The code for {targets} is left out, as {why.reason}"
    return Finding("not-exact", "information", message, NOWHERE)


def on_assembled_code(
    served: Iterable[tuple[Gpu, Code]], cubins: Mapping[Code, Cubin]
) -> Iterator[Finding]:
    assembled = ((gpu, code) for gpu, code in served if code.image.kind == "ptx")
    for gpu, codes in grouped(each for each in assembled if cubins[each[1]].kernels).items():
        kernels = counted(len({name for each in codes for name in cubins[each].kernels}), "kernel")
        message = (
            f"{gpu_label(gpu)} has no machine code for {kernels}, so its driver assembles the "
            f"PTX ({_virtual(codes[0].image.target)}) as the program loads. These figures are from "
            f"ptxas {cubins[codes[0]].version}, and the driver's own version may differ."
        )
        yield Finding("not-exact", "information", message, NOWHERE, gpu=gpu.name)


def on_unlinked_code(codes: Iterable[BuiltCode]) -> Iterator[Finding]:
    if callee := next(filter(None, (each.exact.missing_callee for each in codes)), None):
        message = (
            "This code is not linked yet (-rdc), so the figures of a kernel that calls a function, "
            f"such as {quoted(bare_name(callee))}, are a lower bound. Give the linked program or "
            "library."
        )
        yield Finding("not-exact", "information", message, NOWHERE)


def _inventory(modules: Sequence[Module]) -> str:
    images = [each for module in modules for each in module]
    cubins = [each.target for each in images if each.kind == "cubin"]
    ptx = [_virtual(e) for e in sorted({e.target for e in images if e.kind == "ptx"})]
    machine_code = f"machine code for {listed_targets(cubins)}" if cubins else "no machine code"
    return f"{machine_code}, and {f'PTX for {listed(ptx)}' if ptx else 'no PTX'}"


def _virtual(target: Target) -> str:
    return f"compute_{target.number}{target.suffix}"
