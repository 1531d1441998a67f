"""The host's three steps of a compile, as `nvcc -cuda --dryrun` lists them.

nvcc itself would compile the device code too, which is done already and takes longer.
"""

import re
import shlex
from typing import NamedTuple

LISTING, ASSEMBLY = "ptxfit.gimple", "ptxfit.s"

_VARIABLE = re.compile(r"(\w++)=(.*)")
_NEEDED_VARIABLES = ("PATH", "LD_LIBRARY_PATH")
_LIMITS = {
    "max-inline-insns-auto": 4000,
    "max-inline-insns-single": 4000,
    "inline-unit-growth": 1000,
    "large-unit-insns": 100_000,
    "large-function-insns": 20_000,
    "large-function-growth": 500,
    "large-stack-frame": 100_000,
}
_FOR_THE_OPTIMISER = (
    *("-S", "-o", ASSEMBLY, f"-fdump-tree-optimized-asmname-blocks={LISTING}"),
    # Inline each helper, whichever path it is on, so that its arguments become constants.
    *("-O2", "-finline-functions", "-fno-partial-inlining", "-fno-guess-branch-probability"),
    *("-fno-pie", "-fno-semantic-interposition"),
    # A guess at a virtual call makes GCC take every local structure to be changed by any call.
    "-fno-devirtualize-speculatively",
    *(f"--param={name}={value}" for name, value in _LIMITS.items()),
    # Keep each launch and each kernel apart, and each choice of a size a branch.
    *("-fno-tree-tail-merge", "-fno-ipa-icf", "-fno-ssa-phiopt", "-fno-tree-switch-conversion"),
    "-fno-jump-tables",
    # Spend no time on what comes after the listing.
    *("-fno-tree-vectorize", "-fno-schedule-insns2", "-fno-gcse", "-fno-expensive-optimizations"),
    # Before version 12, GCC forgets through which calls it has inlined unless it is to debug.
    "-g1",
    *("-fpermissive", "-Wno-deprecated-declarations", "-Wsystem-headers", "-fmessage-length=0"),
    *("-fno-diagnostics-show-caret", "-fdiagnostics-color=never"),
)


class HostSteps(NamedTuple):
    variables: dict[str, str]
    preprocess: list[str]
    separate: list[str]
    """nvcc's front end, which writes the host's C++."""
    optimise: list[str]

    @property
    def preprocessed(self) -> str:
        return _value_of("-o", self.preprocess)

    @property
    def host_file(self) -> str:
        return _value_of("--gen_c_file_name", self.separate)

    @property
    def stub_file(self) -> str:
        """What the device's compile would write for the host's C++ to include."""
        return _value_of("--stub_file_name", self.separate)


def steps_in(dry_run: str) -> HostSteps | None:
    """Return None if nvcc lists other steps than ptxfit knows."""
    lines = [each[3:] for each in dry_run.split("\n") if each.startswith("#$ ")]
    settings = (_VARIABLE.fullmatch(each) for each in lines)
    variables = {each[1]: each[2] for each in settings if each and each[1] in _NEEDED_VARIABLES}
    try:
        commands = [shlex.split(each) for each in lines if not _VARIABLE.match(each)]
        separate = next(each for each in commands if each[0].endswith("cudafe++"))
        preprocess = next(each for each in commands if each[-2:] == ["-o", separate[-1]])
        host_file = _value_of("--gen_c_file_name", separate)
        last = next(each for each in reversed(commands) if host_file in each and "-E" in each)
    except (ValueError, IndexError, StopIteration):
        return None
    if "--gen_module_id_file" not in separate:
        separate.insert(1, "--gen_module_id_file")
    optimise = [each for each in last[: last.index("-o")] if each not in ("-E", "-w")]
    return HostSteps(variables, preprocess, separate, [*optimise, *_FOR_THE_OPTIMISER])


def _value_of(flag: str, command: list[str]) -> str:
    return command[command.index(flag) + 1]
