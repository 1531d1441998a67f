"""Tries the tools that were found, for `ptxfit doctor`."""

import os
import re
import threading
from dataclasses import dataclass, replace

from ptxfit.hardware.devices import ARCHITECTURES
from ptxfit.hardware.gpus import Target, parse_target
from ptxfit.toolchain import ptxas
from ptxfit.toolchain.nvcc.compile import Compile
from ptxfit.toolchain.nvcc.compilers import Compilers
from ptxfit.toolchain.nvcc.flags import Flags
from ptxfit.toolchain.nvcc.staging import stage
from ptxfit.toolchain.process import Runner, time_limit
from ptxfit.toolchain.ptxas import Assemble, PtxasResult
from ptxfit.toolchain.search import FoundTools, Program
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit.toolchain.versions import version_in

_EMPTY_KERNEL = ".version {}\n.target sm_50\n.address_size 64\n.visible .entry k() {{ ret; }}\n"
_NEWEST_PTX = re.compile(r"current version is '([0-9.]+)'")


@dataclass(frozen=True, slots=True)
class Tool:
    path: str
    found_in: str
    version: str | None
    problem: str | None


@dataclass(frozen=True, slots=True)
class Assembler(Tool):
    newest_ptx: str | None = None
    architectures: tuple[str, ...] = ()


def try_tool(program: Program, runner: Runner) -> Tool:
    try:
        banner = runner.run([program.path, "--version"], {}, time_limit(0), threading.Event())
    except OSError as error:
        return Tool(program.path, program.origin, None, f"It cannot be run: {error.strerror}.")
    version = version_in(banner.output)
    problem = None if version else "It does not give its version."
    return Tool(program.path, program.origin, version, problem)


def try_nvcc(program: Program, workbench: Workbench) -> Tool:
    """It also needs a host compiler that it supports, which only a compile shows."""
    if (tool := try_tool(program, workbench.runner)).problem:
        return tool
    tools = Tools(workbench, FoundTools(()))
    tools.nvcc = FoundTools((program,))
    staged = stage(os.path.join(os.sep, "k.cu"), "__global__ void k() {}\n", Flags(), {})
    failure = Compile(staged, (), Target(80), Compilers()).run(tools, threading.Event()).failure
    return replace(tool, problem=failure)


def try_ptxas(program: Program, workbench: Workbench) -> Assembler:
    def ask(version: str, target: Target) -> PtxasResult:
        job = Assemble("", lambda: _EMPTY_KERNEL.format(version), target)
        return ptxas.ask(program, job, str(target), workbench, threading.Event())

    too_new = ask("99.0", Target(80))
    built: list[str] = []
    fault = too_new.fault
    for name in ARCHITECTURES:
        if fault is None and (target := parse_target(name)) is not None:
            answer = ask("4.0", target)
            built += [name] if answer.log.figures else []
            fault = answer.fault
    problem = None if built else "It cannot build even an empty kernel."
    newest = _NEWEST_PTX.search(" ".join(each.text for each in too_new.log.errors))
    return Assembler(
        program.path,
        program.origin,
        too_new.version,
        problem if fault is None else f"It {fault.what}.",
        newest and newest[1],
        tuple(built),
    )
