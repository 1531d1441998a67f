"""Registers and occupancy of PTX kernels, with no GPU. Only the names in `__all__` are public."""

from ptxfit.findings import Diagnostic
from ptxfit.hardware.architecture import Architecture
from ptxfit.hardware.banks import collect_operands
from ptxfit.hardware.occupancy import Occupancy, best_block_size, occupancy
from ptxfit.hardware.textbook import simple_occupancy
from ptxfit.model.fit import Result
from ptxfit.module import Kernel, Module, parse
from ptxfit.report import KernelReport, Report, analyze

__all__ = [
    "Architecture",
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
