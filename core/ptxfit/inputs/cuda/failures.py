"""Why nvcc gave no PTX, as findings at their lines and as sentences."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.analysis import for_its_gpus
from ptxfit.inputs.cuda.planning import CudaPlan
from ptxfit.model.names import with_plain_names
from ptxfit.toolchain.nvcc.compiled import Compiled
from ptxfit.wording import listed


def compile_errors(
    plan: CudaPlan, remedy: str, *, of_device_code: bool = False
) -> Iterator[Finding]:
    """Yield nvcc's errors, the first with the remedy; or only those of generating device code."""
    gpus = grouped((error, gpu) for each, gpu in _failures(plan) for error in each.errors)
    count = sum(len(own) for target, own in plan.targets.items() if target in plan.modules)
    for at, (error, names) in enumerate(gpus.items()):
        if error.is_of_device_code or not of_device_code:
            text = with_plain_names(error.text)
            text = f"{text.rstrip('.')}. {remedy}" if remedy and not at else text
            span = plan.texts.of(error.file).span_of_line(error.line)
            finding = Finding("nvcc", "error", text, span, file=plan.options.as_header(error.file))
            yield for_its_gpus(finding, names, count, plan)


def failure_sentences(plan: CudaPlan, only_of_the_tool: bool = False) -> list[str]:
    """Say why nvcc failed, once for each cause. A sentence names its GPUs if others compiled."""
    told = (pair for pair in _failures(plan) if not (only_of_the_tool and pair[0].errors))
    gpus = grouped((compiled.failure or "", gpu) for compiled, gpu in told)
    return [
        f"There are no figures for {listed(names)}: {cause}" if plan.plans else cause
        for cause, names in gpus.items()
    ]


def _failures(plan: CudaPlan) -> list[tuple[Compiled, str]]:
    """Return each failed compile with the name of each GPU that it was for."""
    return [(each, gpu.name) for key, each in plan.failures.items() for gpu in plan.targets[key]]
