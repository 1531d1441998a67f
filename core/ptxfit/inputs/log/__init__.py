"""A build's log as an input: what ptxas printed for `-Xptxas -v`, among any other lines."""

import re
from collections.abc import Iterator, Sequence

from ptxfit.findings import Finding, Span
from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Gpu, gpu_of_target
from ptxfit.inputs.base import Input
from ptxfit.inputs.built import (
    BuiltCode,
    BuiltKernels,
    gpu_label,
    listed_targets,
    names_served,
    no_known_gpu,
    shipped_for,
)
from ptxfit.inputs.log.reading import BuildLog, LoggedKernel, read_build_log
from ptxfit.model.analysis import FileAnalysis, Notice
from ptxfit.model.exact import UNNAMED_CALLEES, Exact
from ptxfit.model.kernel import KernelSource
from ptxfit.model.names import short_name, with_plain_names
from ptxfit.model.ptx import Build
from ptxfit.model.resources import Resources
from ptxfit.model.shipped import NONE_DECLARED
from ptxfit.model.terms import LOG_TERMS
from ptxfit.syntax.limits import MOST_PROBLEMS
from ptxfit.syntax.tree import Bounds
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.architectures import Shipped
from ptxfit.wording import clipped, counted, listed_up_to, quoted

_SOURCE = KernelSource("A log has only the kernels' figures. Give their source or their PTX.")
# A log shows neither launch bounds nor dynamic shared memory.
_RESOURCES = Resources(NONE_DECLARED, Bounds(), uses_dynamic_shared=True)
# nvcc's flags, CMake's and others' device links, and the names that private kernels get.
_OF_RELOCATABLE_CODE = re.compile(
    r" (?:-rdc[= ]true|--relocatable-device-code[= ]true|-dc|--device-c|-dlink|--device-link)\s"
    r"|(?:device_link|dlink)\.o|'__nv_static_"
)
_OF_A_DEBUG_BUILD = re.compile(r" (?:-G|--device-debug)\s")
_OF_A_FAILED_BUILD = re.compile(
    r"make(?:\[[0-9]++\])?: \*\*\* [^\r\n]*+|ninja: build stopped[^\r\n]*+|Build FAILED"
)
_NO_FIGURES = (
    "this log has no figures of ptxas. Build with -Xptxas -v, and keep what goes to stderr too, "
    "as `make 2>&1` does."
)
_MOST_NAMED = 3
_LONGEST_MESSAGE = 400


class LogInput(Input):
    def analyze(self, results: JobResults) -> FileAnalysis:
        file = self.file
        built = BuiltKernels(file, file.project(results), LOG_TERMS, _SOURCE)
        log, named = read_build_log(file.text), built.named_gpus
        by_name = grouped((each.figures.frame.function, each) for each in log.kernels)
        takes_own = built.chosen.settings.gpus is None
        lacks_a_link = _lacks_a_link(log, file.text)
        codes = {
            name: list(_codes(own, named, takes_own, lacks_a_link)) for name, own in by_name.items()
        }
        findings = list(_on_the_log(log, lacks_a_link, takes_own))
        for gpu in named:
            served = names_served(codes, gpu)
            if lacking := [
                each for name in by_name if name not in served for each in by_name[name]
            ]:
                findings.append(_lacking_code(gpu, lacking))
        analysis = built.analysis(codes, findings, (name for name, _ in log.unread if name))
        if not (log.kernels or log.unread or log.errors):
            error = Notice(file.path or "", _NO_FIGURES, _NO_FIGURES)
            return analysis._replace(errors=(error,), has_failed=True)
        if (failure := _OF_A_FAILED_BUILD.search(file.text)) and not log.errors:
            why = f"The build failed with {quoted(failure[0])}, so its log may lack kernels."
            notices = *analysis.notices, Notice(file.path or "", why, why)
            analysis = analysis._replace(why_kernels_may_lack=why, notices=notices)
        return analysis._replace(has_failed=bool(log.unread or log.errors))


def _lacks_a_link(log: BuildLog, text: str) -> bool:
    """Return whether the code seems to be relocatable, and the log has no figures of its link."""
    is_apart = log.has_a_function_apart and not _OF_A_DEBUG_BUILD.search(text)
    is_relocatable = is_apart or _OF_RELOCATABLE_CODE.search(text)
    return bool(log.kernels and is_relocatable and not log.is_linked)


def _codes(
    copies: Sequence[LoggedKernel], named: Sequence[Gpu], takes_own: bool, lacks_a_link: bool
) -> Iterator[BuiltCode]:
    by_target = grouped((each.target, each) for each in copies)
    shipped = [Shipped(each, each, is_ptx=False) for each in sorted(by_target)]
    own = filter(None, (gpu_of_target(each.target) for each in shipped if takes_own))
    for gpu in dict.fromkeys([*named, *own]):
        code = shipped_for(gpu, shipped)
        for target, figures, line in by_target[code.target] if code else ():
            exact = Exact(
                figures, "ptxas", UNNAMED_CALLEES if lacks_a_link else None, target=target
            )
            yield BuiltCode(Build(gpu), _RESOURCES, exact, _whole_line(line))


def _on_the_log(log: BuildLog, lacks_a_link: bool, takes_own: bool) -> Iterator[Finding]:
    for each in log.errors[:MOST_PROBLEMS]:
        said = clipped(with_plain_names(each.text), _LONGEST_MESSAGE).rstrip(".")
        yield Finding("ptxas", "error", f"{each.tool} failed: {said}.", _whole_line(each.line))
    if log.unread:
        message = (
            f"{_some([name for name, _ in log.unread])} left out: the log lacks some lines, or "
            "has them mixed with another compiler's. Give the build's objects, or build with "
            "ninja or `make -O`, which keep each compiler's lines together."
        )
        yield Finding("not-exact", "warning", message, _whole_line(log.unread[0][1]))
    if lacks_a_link:
        message = (
            "The build seems to have relocatable code (-rdc), whose figures linking may raise. Add "
            "-Xnvlink -v to the link, or give the linked program or library."
        )
        yield Finding("not-exact", "information", message)
    unknown = {each.target for each in log.kernels if takes_own and not gpu_of_target(each.target)}
    if unknown:
        yield Finding("wrong-target", "warning", no_known_gpu(unknown))


def _lacking_code(gpu: Gpu, kernels: Sequence[LoggedKernel]) -> Finding:
    names = list(dict.fromkeys(each.figures.frame.function for each in kernels))
    message = (
        f"{_some(names)} built only for {listed_targets(each.target for each in kernels)}, which "
        f"{gpu_label(gpu)} cannot run. It needs PTX then, which a log does not show. Give the "
        "binary to be sure."
    )
    return Finding("wrong-target", "warning", message, _whole_line(kernels[0].line), gpu=gpu.name)


def _some(names: Sequence[str]) -> str:
    """Return the subject and verb of a sentence about these kernels, which may have no names."""
    shown = list(dict.fromkeys(quoted(short_name(each)) for each in names if each))
    which = f" ({listed_up_to(_MOST_NAMED, shown)})" if shown else ""
    return f"{counted(len(names), 'kernel')}{which} {'are' if names[1:] else 'is'}"


def _whole_line(line: int) -> Span:
    return Span(line, 1, line + 1, 1)


INPUT = LogInput
