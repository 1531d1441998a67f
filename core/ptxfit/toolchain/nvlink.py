"""The job that links relocatable device code, which settles a calling kernel's registers."""

import os
import re
import threading
from typing import NamedTuple

from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.installing import how_to_get
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.process import time_limit
from ptxfit.toolchain.ptxas_log import MOST_REGISTERS, Frame, read_log, without_the_reserve
from ptxfit.toolchain.search import Program, find_beside, toolkit_first
from ptxfit.toolchain.tools import Tools
from ptxfit.wording import clipped, printable

_LONGEST_MESSAGE = 400
_KERNEL = re.compile(r"Function properties for '([^']++)':.*\n(.*)")
_SUMMARY = re.compile(
    r"used ([0-9]{1,3}) registers, (?:used ([0-9]{1,3}) barriers, )?([0-9]{1,12}) stack, "
    r"([0-9]{1,12}) bytes smem"
)
_ERROR = re.compile(r"^\S++ (?:error|fatal) *+: (.*)", re.MULTILINE)
_OF_THE_RUNTIME = re.compile(r"^\.extern \.func.* _*cuda[A-Z]", re.MULTILINE)
_UNDEFINED = re.compile(r"Undefined reference to '([^']++)'")


class Module(NamedTuple):
    ptx: str
    flags: tuple[str, ...]
    """For ptxas."""


class LinkedKernel(NamedTuple):
    registers: int
    barriers: int
    stack: int
    shared: int


class Linked(NamedTuple):
    kernels: dict[str, LinkedKernel]
    undefined: frozenset[str] = frozenset()
    errors: tuple[str, ...] = ()
    """What nvlink refuses, apart from the names that it lacks."""
    frames: tuple[Frame, ...] = ()
    """The stacks and spills of the other modules' functions."""
    trouble: str | None = None
    """Why there was no link."""


class Link(Job[Linked]):
    pool = "ptxas"
    spare_results = 4

    def __init__(self, modules: tuple[Module, ...], target: Target, toolkit: str | None) -> None:
        self.key = Link, modules, target, toolkit
        self._modules, self._target, self._toolkit = modules, target, toolkit

    def run(self, tools: Tools, stop: threading.Event) -> Linked:
        linked = self.failed(f"nvlink was not found beside ptxas. {how_to_get('nvlink')}.")
        for ptxas in toolkit_first(tools.ptxas.programs, self._toolkit):
            if (nvlink := find_beside(ptxas, "nvlink")) is None:
                continue
            cache = tools.workbench.cache
            key = repr((ptxas.stamp, nvlink.stamp, self._modules, self._target))
            try:
                output = (cache and cache.get(key)) or self._output(ptxas, nvlink, tools, stop)
            except OSError as error:
                output = f"nvlink fatal : {error.strerror}"
                failure = f"nvlink ({nvlink.path}) could not be run: {error.strerror}."
                tools.workbench.runner.failures[stop] = failure
            if (linked := _read(output, self._target)).kernels:
                if cache is not None:
                    cache.put(key, output)
                break
            if not _ERROR.search(output):
                failure = f"nvlink ({nvlink.path}) gave no figures, and no reason."
                tools.workbench.runner.failures.setdefault(stop, failure)
        return linked

    def failed(self, reason: str) -> Linked:
        return Linked({}, trouble=reason)

    def is_worth_retrying(self, result: Linked) -> bool:
        return result.trouble is not None

    def _output(self, ptxas: Program, nvlink: Program, tools: Tools, stop: threading.Event) -> str:
        """Return what ptxas says of the other modules and nvlink of all, or else a refusal."""
        runner, arch = tools.workbench.runner, f"-arch={self._target}"
        cubins, output = list[str](), ""
        with runner.scratch_folder() as folder:
            for text, flags in self._modules:
                cubins.append(cubin := f"{len(cubins)}.cubin")
                command = [ptxas.path, "-v", arch, *flags, "-o", cubin, "module.ptx"]
                files, seconds = {"module.ptx": text}, time_limit(len(text))
                if (ended := runner.run(command, files, seconds, stop, folder=folder)).status != 0:
                    return ended.output
                output += ended.output if cubins[1:] else ""
            if any(_OF_THE_RUNTIME.search(each.ptx) for each in self._modules):
                cubins += _device_runtime([nvlink, *tools.ptxas.programs])
            command = [nvlink.path, "-v", arch, *cubins, "-o", "all.cubin"]
            return output + runner.run(command, {}, time_limit(0), stop, folder=folder).output


def _device_runtime(programs: list[Program]) -> list[str]:
    """Return the library that a kernel needs to launch others. A program may be a script."""
    names = ("lib64/libcudadevrt.a", "lib/libcudadevrt.a", "lib/x64/cudadevrt.lib")
    paths = (os.path.join(os.path.dirname(e.folder), name) for e in programs for name in names)
    return list(filter(os.path.isfile, paths))[:1]


def linked_kernel_in(summary: str, target: Target) -> LinkedKernel | None:
    """Read the line that nvlink prints under a kernel's name."""
    if (found := _SUMMARY.search(summary)) is None:
        return None
    count, barriers, stack, shared = map(int, found.groups("0"))
    kernel = LinkedKernel(count, barriers, stack, without_the_reserve(shared, target))
    return kernel if 0 < count <= MOST_REGISTERS else None


def _read(output: str, target: Target) -> Linked:
    summaries = ((name, linked_kernel_in(each, target)) for name, each in _KERNEL.findall(output))
    kernels = {name: each for name, each in summaries if each is not None}
    errors = [each.strip() for each in _ERROR.findall(output) if not _UNDEFINED.match(each)]
    if not kernels:
        cause = clipped(errors[0], _LONGEST_MESSAGE) if errors else "nvlink gave no figures"
        return Linked({}, trouble=printable(f"The link failed: {cause}."))
    undefined = frozenset(_UNDEFINED.findall(output))
    return Linked(kernels, undefined, tuple(errors), read_log(output).callees)
