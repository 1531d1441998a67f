"""`wrong-target`: a GPU cannot run the module's `.target`, nor that of any other in the file."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.hardware.gpus import Gpu, Target
from ptxfit.model.gpu_choice import GpuChoice, choose_gpus
from ptxfit.rules.rule import Rule, RuleContext


def _check(context: RuleContext) -> Iterator[Finding]:
    ptx = context.ptx
    distinct = {id(kernel.gpus): kernel for kernel in ptx.kernels}.values()
    choices = {(kernel.definition.unit, kernel.chosen): kernel.gpus for kernel in distinct}
    with_kernels = {definition.unit for definition in ptx.program.kernels}
    for unit in (each for each in ptx.program.units if each not in with_kernels):
        choices[unit, ptx.chosen] = choose_gpus(unit, ptx.chosen)
    # A dump has a module for each target, and the driver takes one that the GPU runs.
    served = {gpu for kernel in distinct for gpu in kernel.gpus.able}
    served = served if with_kernels else {gpu for each in choices.values() for gpu in each.able}
    for (unit, chosen), gpus in choices.items():
        if unit.target_span is not None and RULE.is_on(chosen.settings):
            for gpu, message in _complaints(gpus, served):
                yield Finding("wrong-target", "warning", message, unit.target_span, gpu=gpu)


def _complaints(choice: GpuChoice, served: set[Gpu]) -> Iterator[tuple[str | None, str]]:
    """Yield each message with the name of the GPU that it is about."""
    if choice.code is None:
        return
    for gpu in (each for each in choice.unable if each not in served):
        own = gpu.architecture.name
        name = gpu.name if gpu.name.startswith(own) else f"{gpu.name} ({own})"
        message = (
            f"{name} cannot run this file's target, {choice.code}, which {_needs(choice.code)}. "
            f"Compile the file for {own}, or name another GPU."
        )
        yield gpu.name, message
    if not choice.able and not choice.unable:
        message = (
            f"ptxfit knows no GPU for the target {choice.code}, so these kernels have no "
            "occupancy. Compile the file for a target that `ptxfit gpus` lists."
        )
        yield None, message


def _needs(code: Target) -> str:
    plain = Target(code.number)
    if code.suffix == "a":
        return f"runs on {plain} alone"
    return f"needs {plain} or later" + (" of the same family" if code.suffix == "f" else "")


RULE = Rule("wrong-target", "A GPU cannot run the file's target.", check_ptx=_check)
