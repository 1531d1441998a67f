"""`local-memory`: a kernel has more stack than its spills account for."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.rules.rule import Rule
from ptxfit.wording import byte_size

_FRAME_ALIGNMENT = 16


def _check(fit: Fit) -> Iterator[Finding]:
    exact = fit.exact
    if exact is None or fit.resources.is_debug:
        return
    # Spills take no more stack than their stores, but for padding.
    rest = exact.figures.whole_stack - exact.spilled
    if rest <= (_FRAME_ALIGNMENT if exact.spilled else 0):
        return
    size = f"At least {byte_size(rest)}" if exact.spilled else byte_size(rest)
    message = (
        f"{size} of stack per thread is no spill: it holds an array that is indexed at run time, "
        "or the data of a call such as printf or sin. Index arrays by constants or move them to "
        "shared memory, and keep such calls out of hot kernels."
    )
    if exact.figures.hides_spills:
        message = (
            f"{size} of stack per thread may hold spills, which this cubin does not mark. Run "
            "`ptxfit report` on its PTX to see."
        )
    elif not exact.figures.has_abi:
        message = (
            f"{size} of local memory per thread holds .local data or spills, which ptxas does not "
            "tell apart in a module that disables the ABI. Compile the source with a current CUDA."
        )
    yield Finding("local-memory", "information", message)


RULE = Rule("local-memory", "The kernel has stack that is no spill.", _check)
