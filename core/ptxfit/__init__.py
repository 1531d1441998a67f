"""Registers and occupancy of PTX kernels, with no GPU. Only the names in `__all__` are public."""

TYPE_CHECKING = False  # `typing` takes milliseconds to load, in which Ctrl-C is not yet quiet.

__all__ = [
    "Architecture",
    "CudaReport",
    "Diagnostic",
    "Kernel",
    "KernelReport",
    "Module",
    "Occupancy",
    "Report",
    "Result",
    "analyze",
    "best_block_size",
    "collect_operands",
    "occupancy",
    "parse",
    "simple_occupancy",
]

# Each loads when a name first needs it, so a program that only asks for occupancy gets no parser.
_LIGHTEST_FIRST = ("hardware.occupancy", "hardware.textbook", "hardware.banks", "module", "report")

if TYPE_CHECKING:
    from ptxfit.findings import Diagnostic
    from ptxfit.hardware.architecture import Architecture
    from ptxfit.hardware.banks import collect_operands
    from ptxfit.hardware.occupancy import Occupancy, best_block_size, occupancy
    from ptxfit.hardware.textbook import simple_occupancy
    from ptxfit.model.fit import Result
    from ptxfit.module import Kernel, Module, parse
    from ptxfit.report import CudaReport, KernelReport, Report, analyze
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for each in _LIGHTEST_FIRST if name in __all__ else ():
            if name in (names := vars(import_module(f"{__name__}.{each}"))):
                return globals().setdefault(name, names[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
