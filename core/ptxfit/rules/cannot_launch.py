"""`cannot-launch`: not one block fits, by figures that are known.

An estimate, a declared count, an assumed or guessed GPU, or a block size that is assumed or only a
`.maxntid` proves nothing; `low-occupancy` covers those.
"""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.hardware.limits import register_budget
from ptxfit.model.fit import Fit
from ptxfit.render.descriptions import source_name
from ptxfit.rules.rule import Rule
from ptxfit.wording import byte_size

_UNKNOWN_GPU = ("assumed", "guess")


def _check(fit: Fit) -> Iterator[Finding]:
    cause = _too_many_threads(fit) or _too_much_shared_memory(fit) or _too_many_registers(fit)
    if cause is None:
        return
    yield Finding(
        "cannot-launch",
        "error",
        f"This kernel cannot launch on {fit.gpu.name}: {cause}",
        names_its_gpus=True,
    )


def _too_many_threads(fit: Fit) -> str | None:
    launch = fit.result.launch
    limit = fit.demand.architecture.threads_per_block
    if launch.threads <= limit:
        return None
    origin, maxntid = source_name(launch.threads_source, fit.terms), fit.terms.directive(".maxntid")
    asked = f"{launch.threads} threads per block (from {origin})"
    if limit < fit.gpu.architecture.threads_per_block:
        return (
            f"{asked} is over its {maxntid} of {limit}. Launch fewer threads, or raise {maxntid}."
        )
    return f"{asked} is over the limit of {limit}. Use {limit} threads or fewer."


def _too_much_shared_memory(fit: Fit) -> str | None:
    if fit.gpu_source in _UNKNOWN_GPU:
        return None
    sm, static = fit.gpu.architecture, fit.result.static_shared
    if not fit.demand.shared_opt_in:
        excess = byte_size(static - sm.shared_per_block)
        can_opt_in = static <= sm.shared_per_block_optin
        return (
            f"{byte_size(static)} of static shared memory is over the limit of "
            f"{byte_size(sm.shared_per_block)}. Declare {excess} less"
            + (
                f", or make it dynamic ({fit.terms.dynamic_shared}) and opt in."
                if can_opt_in
                else "."
            )
        )
    total, limit = fit.demand.shared, sm.shared_per_block_optin
    if total <= limit:
        return None
    parts = f"{byte_size(static)} static, {byte_size(total - static)} dynamic"
    return (
        f"{byte_size(total)} of shared memory ({parts}) is over the limit of {byte_size(limit)} "
        f"per block. Use {byte_size(total - limit)} less, or name a GPU that has more."
    )


def _too_many_registers(fit: Fit) -> str | None:
    launch, occupancy = fit.result.launch, fit.result.occupancy
    if fit.gpu_source in _UNKNOWN_GPU or launch.threads_source in ("assumed", "maxntid"):
        return None
    if fit.exact is None or occupancy is None or occupancy.limits.registers != 0:
        return None
    budget = register_budget(fit.gpu.architecture, launch.threads, 1)
    fewer = None if fit.resources.bounds.reqntid else occupancy.gain.threads
    return (
        f"it takes {fit.result.registers.count} registers, and a block of {launch.threads} threads "
        f"(from {source_name(launch.threads_source, fit.terms)}) has room for {budget} each. "
        f"Cap it with {fit.terms.directive('.maxnreg', budget)}, which may cause spills"
        + ("." if fewer is None else f", or launch at most {fewer.value} threads.")
    )


RULE = Rule("cannot-launch", "Not one block fits on an SM.", _check)
