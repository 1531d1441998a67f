"""Whether a variant's shared memory would fit the named GPUs that it was not compiled for."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.rules import RULES
from ptxfit.wording import byte_size


def findings_on_other_gpus(kernel: AnalyzedKernel) -> Iterator[Finding]:
    """These are no errors, as Triton compiles anew for each GPU, and an autotuner moves on."""
    settings = kernel.chosen.settings
    for fit in kernel.fits[:1] if RULES["cannot-launch"].is_on(settings) else ():
        for gpu in settings.gpus or ():
            total, limit = fit.demand.shared, gpu.architecture.shared_per_block_optin
            if gpu.architecture != fit.gpu.architecture and total > limit:
                message = (
                    f"This variant would not launch on {gpu.name}: its {byte_size(total)} of "
                    f"shared memory is over the limit of {byte_size(limit)} per block. Use "
                    f"{byte_size(total - limit)} less, with fewer stages or smaller tiles. It was "
                    f"compiled for {fit.gpu.name}, and Triton's size for {gpu.name} may differ."
                )
                finding = Finding("cannot-launch", "information", message, names_its_gpus=True)
                yield finding.at(kernel.location.name_span, kernel.name, gpu.name)
