"""`cannot-launch`: a launch fails, by figures that are known.

It is an error only if the program surely makes that launch on that GPU. Else it is information.
"""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.rules.launch_faults import Fault, faults_of
from ptxfit.rules.rule import Rule, only_if_enabled


def _check(fit: Fit) -> Iterator[Finding]:
    for each in fit.per_launch:
        findings = [_finding(fault, each) for fault in faults_of(each)]
        # One launch gets one finding, and a sure one goes first.
        yield from sorted(findings, key=lambda finding: finding.severity != "error")[:1]


def _finding(fault: Fault, fit: Fit) -> Finding:
    doubt = _doubt_of(fault, fit) if fault.is_of_the_source else None
    where = "" if fault.scope == "any GPU" else f" on {fit.gpu.name}"
    return Finding(
        "cannot-launch",
        "information" if doubt else "error",
        f"This kernel cannot launch{where}: {fault.cause}" + (f" {doubt}" if doubt else ""),
        names_its_gpus=bool(where),
        calls=fit.launched_at if fault.is_of_the_source else (),
    )


def _doubt_of(fault: Fault, fit: Fit) -> str | None:
    """Say why the program may never make this launch."""
    host, written = fit.resources.host, fit.written
    assert written is not None, "Only a launch in the source has a fault of the source."
    if host.is_pending:
        return "The host code is still being read."
    if not host.is_certain:
        return "The launch may be of another instance, or in code that never runs."
    if written.varies:
        return "That is one of several sizes that this launch has at run time."
    is_a_choice = written.is_conditional and (host.asks_the_device or host.has_alternatives)
    # Another file may choose among a library's functions, or among the GPUs that it is built for.
    is_for_others = not host.is_a_program and (host.has_alternatives or fit.gpu_source == "build")
    may_be_by_device = {
        "any GPU": written.is_conditional and host.asks_the_device,
        "this code": is_a_choice,
        "this GPU": written.is_conditional or host.asks_the_device or is_for_others,
    }
    return (
        "The host may choose another launch by device." if may_be_by_device[fault.scope] else None
    )


RULE = Rule(
    "cannot-launch",
    "A launch fails, or not one block fits on an SM.",
    _check,
    fails_check=lambda each, settings: each.severity == "error" or only_if_enabled(each, settings),
)
