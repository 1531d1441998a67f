"""Under `-rdc` a kernel takes the registers of its greediest callee, which only a link shows.

Every kernel is linked, as ptxas adds calls of its own: a division of doubles is one.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ptxfit.findings import Finding
from ptxfit.hardware.gpus import Target
from ptxfit.inputs.cuda.callees import Modules, modules_to_link
from ptxfit.inputs.cuda.planning import CudaPlan
from ptxfit.model.exact import UNNAMED_CALLEES, Exact
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import with_plain_names
from ptxfit.model.ptx import Build
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvlink import Link, Linked
from ptxfit.wording import printable

_QUOTED = re.compile(r"'([^']++)'")


class _Setup(NamedTuple):
    """What the kernels of one link share."""

    written_for: Target
    target: Target
    maxrregcount: int | None


class Linker:
    def __init__(self, plan: CudaPlan, results: JobResults) -> None:
        """Asks for the links that the plan's kernels need. Raises NotYet."""
        self._plan = plan
        kernels = [each for ptx in plan.plans.values() for each in ptx.kernels]
        setups = (_setup_of(k, b) for k in kernels for b in k.builds if plan.options.is_relocatable)
        wanted = list(dict.fromkeys(filter(None, setups)))
        links = results.side_by_side(partial(self._link, each) for each in wanted)
        self._links = {setup: each for setup, each in zip(wanted, links, strict=True) if each}
        self.is_pending = len(self._links) < len(wanted)

    def refined(self, kernel: AnalyzedKernel, build: Build, exact: Exact) -> Exact:
        """Return the figures after the link, or else as a lower bound."""
        if not exact.is_relocatable or (setup := _setup_of(kernel, build)) is None:
            return exact
        as_a_lower_bound = exact._replace(missing_callee=exact.missing_callee or UNNAMED_CALLEES)
        if setup not in self._links:
            return as_a_lower_bound
        (modules, linked), external = self._links[setup], kernel.resources.external_callees
        if kernel.name not in linked.kernels:
            return as_a_lower_bound._replace(link_failure=modules.failure or linked.trouble)
        reachable = [*external, *modules.lacking] if external else []
        missing = [each for each in reachable if each in linked.undefined]
        parts = build.excerpt.parts if build.excerpt else ()
        if not modules.are_all and any(each.part.calls_indirectly for each in parts):
            missing.append(UNNAMED_CALLEES)
        frames = tuple(each for each in linked.frames if each.function in external)
        own, before = linked.kernels[kernel.name], exact.figures
        figures = before._replace(
            registers=own.registers,
            callees=(*before.callees, *frames),
            shared=max(own.shared, before.shared or 0),
            barriers=max(own.barriers, before.barriers or 0),
            whole_stack=max(own.stack, before.whole_stack),
        )
        callee = next(iter(missing), None)
        is_doubted = exact.is_doubted or (not missing and bool(external and modules.doubts))
        return exact._replace(
            figures=figures,
            missing_callee=callee,
            is_doubted=is_doubted,
            is_linked=True,
            link_failure=callee and modules.failure,
        )

    def findings(self) -> Iterator[Finding]:
        """Yield nvlink's complaints, with no place yet."""
        is_guessed = self._plan.options.provider.source == "guessed"
        for modules, linked in self._links.values():
            yield from (Finding("not-exact", "information", each) for each in modules.doubts)
            if linked.trouble is not None:
                yield Finding("not-exact", "information", linked.trouble)
            for text in linked.errors:
                kernel = next((e for e in _QUOTED.findall(text) if e in linked.kernels), None)
                plain = printable(with_plain_names(text))
                message = f"The device code does not link: {plain}."
                # It may only show that ptxfit has taken a file of another program.
                is_unsure = is_guessed or modules.doubts or text.startswith("Multiple definition")
                yield Finding(
                    "nvcc", "information" if is_unsure else "error", message, kernel=kernel
                )

    def _link(self, setup: _Setup, results: JobResults) -> tuple[Modules, Linked] | None:
        modules = modules_to_link(self._plan, setup.written_for, setup.maxrregcount, results)
        if modules is None:
            return None
        results.want(
            [job := Link(modules.texts, setup.target, self._plan.options.compilers.toolkit)]
        )
        return None if (linked := results.peek(job)) is None else (modules, linked)


def _setup_of(kernel: AnalyzedKernel, build: Build) -> _Setup | None:
    code, job = kernel.gpus.code, build.job
    return _Setup(code, job.target, job.maxrregcount) if code and job else None
