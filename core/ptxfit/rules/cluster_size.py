"""`cluster-size`: a cluster is over the portable size, and the host does not allow that."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.hardware.shapes import PORTABLE_CLUSTER
from ptxfit.model.fit import Fit
from ptxfit.render.descriptions import attribute_call
from ptxfit.rules.rule import Rule, only_if_enabled


def _check(fit: Fit) -> Iterator[Finding]:
    host = fit.resources.host
    if host.allows_large_clusters or host.is_pending:
        return
    for each in (own for own in fit.per_launch if own.cluster_size > PORTABLE_CLUSTER):
        written = each.written
        is_sure = written is not None and host.sees_all_attributes and not written.varies
        state = "and the host does not allow that" if is_sure else "which the host has to allow"
        call = attribute_call(each, "cudaFuncAttributeNonPortableClusterSizeAllowed", 1)
        message = (
            f"A cluster of {each.cluster_size} blocks is over the portable size of "
            f"{PORTABLE_CLUSTER}, {state}. Before the launch, call {call}, or use at most "
            f"{PORTABLE_CLUSTER} blocks."
        )
        finding = Finding("cluster-size", "warning" if is_sure else "information", message)
        yield finding._replace(calls=each.launched_at)


RULE = Rule(
    "cluster-size",
    "A cluster has more than 8 blocks.",
    _check,
    fails_check=only_if_enabled,
)
