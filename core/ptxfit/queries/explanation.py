"""All that `ptxfit explain` says of a kernel: its peak, its heaviest callee, its machine code."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import MachineCode, listing_jobs, machine_code_of
from ptxfit.model.ptx import PtxFunction
from ptxfit.queries.peak import ExplainedPeak, explain_heaviest_callee, explain_peak
from ptxfit.toolchain.jobs import JobResults


class Explanation(NamedTuple):
    kernel: AnalyzedKernel
    own: ExplainedPeak
    callee: ExplainedPeak | None
    code: MachineCode | None
    """The machine code for its worst GPU."""
    why_no_code: Unavailable | None
    """Why there is no machine code, although ptxas gave figures."""


def explain_kernels(kernels: Sequence[AnalyzedKernel], results: JobResults) -> list[Explanation]:
    """Explain each kernel that has PTX. Raises NotYet."""
    exact = (each for each in kernels if each.fits and each.worst_fit.exact)
    results.want(job for each in exact for job in listing_jobs(each.build_of(each.worst_fit)))
    return results.side_by_side(partial(_explain, each, each.ptx) for each in kernels if each.ptx)


def _explain(kernel: AnalyzedKernel, ptx: PtxFunction, results: JobResults) -> Explanation:
    code = None
    if kernel.fits and kernel.worst_fit.exact:
        code = machine_code_of(kernel, kernel.build_of(kernel.worst_fit), results)
    return Explanation(
        kernel,
        explain_peak(ptx, kernel, results),
        # Source has most of its callees inlined, at lines of their own.
        None if kernel.terms.is_source else explain_heaviest_callee(ptx, results),
        code if isinstance(code, MachineCode) else None,
        code if isinstance(code, Unavailable) else None,
    )
