"""The PTX of a CUDA file, made fit to be read on its own."""

from ptxfit.analysis.launch import launch_of
from ptxfit.analysis.plan import PtxFile, PtxKernel
from ptxfit.source.cuda_plan import CudaPlan
from ptxfit.syntax.source_lines import first_line_of, source_files


def line_of_source(
    plan: CudaPlan, kernel: PtxKernel, path: str, line: int
) -> tuple[int, bool] | None:
    """The PTX of that line, or else of the nearest below; and whether it is of that very line."""
    program, definition = plan.of(kernel).program, kernel.definition
    callees = (
        each for each in program.definitions if each.function.name in kernel.resources.callees
    )
    files = {number for number, name in source_files(definition.unit).items() if name == path}
    firsts: dict[int, int] = {}
    for each in (definition, *callees):
        for number, at in first_line_of(each, files).items():
            firsts.setdefault(plan.texts.line_now(path, number)[0], at)
    nearest = min((each for each in firsts if each >= line), default=max(firsts, default=None))
    return None if nearest is None else (firsts[nearest], nearest == line)


def with_settings(plan: PtxFile, line: int) -> tuple[str, int]:
    """Each kernel gets a comment with what the source said of it. Also where `line` has moved."""
    lines = "".join(plan.program.outline.pieces).split("\n")
    for kernel in reversed([each for each in plan.kernels if each.builds]):
        launch = launch_of(kernel.resources, kernel.chosen, kernel.builds[0].gpu.architecture)
        settings = {
            "gpus": ",".join(build.gpu.name for build in kernel.builds),
            "threads": launch.threads if kernel.chosen.layer_of("threads") else None,
            "dynamic-shared": kernel.chosen.settings.dynamic_shared,
            "maxrregcount": kernel.chosen.settings.maxrregcount,
        }
        stated = " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)
        above = kernel.definition.span.line
        lines.insert(above - 1, f"// ptxfit: {stated}")
        line += above <= line
    return "\n".join(lines), line
