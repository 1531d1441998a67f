"""`wrong-target`: a GPU cannot run the module's `.target`."""

from collections.abc import Iterator

from ptxfit.analysis.targets import GpuChoice
from ptxfit.findings import Verdict
from ptxfit.hardware.gpus import Target


def wrong_target(choice: GpuChoice) -> Iterator[tuple[str | None, Verdict]]:
    """Each with the name of the GPU that it is about."""
    if choice.code is None:
        return
    for gpu in choice.unable:
        own = gpu.architecture.name
        name = gpu.name if gpu.name.startswith(own) else f"{gpu.name} ({own})"
        message = (
            f"{name} cannot run this file's target, {choice.code}, which {_needs(choice.code)}. "
            f"Compile the file for {own}, or name another GPU."
        )
        yield gpu.name, Verdict("wrong-target", "warning", message)
    if not choice.able and not choice.unable:
        message = (
            f"ptxfit knows no GPU for the target {choice.code}, so these kernels have no "
            "occupancy. Compile the file for a target that `ptxfit gpus` lists."
        )
        yield None, Verdict("wrong-target", "warning", message)


def _needs(code: Target) -> str:
    plain = Target(code.number)
    if code.suffix == "a":
        return f"runs on {plain} alone"
    return f"needs {plain} or later" + (" of the same family" if code.suffix == "f" else "")
