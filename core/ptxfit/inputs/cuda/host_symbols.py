"""Matches the host compiler's symbols for kernels to their names in the PTX."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ptxfit.grouping import grouped
from ptxfit.model.names import plain_signature, template_parts
from ptxfit.toolchain.nvcc.host_code import KernelLaunch
from ptxfit.toolchain.nvcc.scanning import arguments_in

_LAMBDA = re.compile(r"'lambda|__nv_h?dl_")


def symbols_of(
    kernels: Sequence[str], symbols: set[str], launches: Mapping[str, Sequence[KernelLaunch]]
) -> Iterator[tuple[str, list[str], bool]]:
    """Yield each kernel with the host's symbols for it, and whether those are surely its own.

    A `static` kernel has another symbol on the host, but the same signature. Instances that differ
    only in a lambda cannot be told apart, so they count only if their launches agree.
    """
    by_signature = grouped((plain_signature(each), each) for each in sorted(symbols))
    left = []
    for name in kernels:
        if own := by_signature.pop(plain_signature(name), None):
            yield name, own, True
        else:
            left.append(name)
    spare = grouped((_without_lambdas(e), e) for own in by_signature.values() for e in own)
    for key, names in grouped((_without_lambdas(each), each) for each in left).items():
        own = spare.get(key, [])
        sizes = [{(e.block, e.dynamic_shared) for e in launches.get(each, ())} for each in own]
        if len(own) == len(names) and all(each == sizes[0] for each in sizes):
            yield from ((name, own, len(names) == 1) for name in names)


def _without_lambdas(name: str) -> tuple[str, ...]:
    """Return an instance's name and arguments, less those that the host spells in another way."""
    bare, arguments = template_parts(name)
    own = arguments_in(arguments.replace("<", "(").replace(">", ")"))
    return bare, *("" if _LAMBDA.search(each) else each for each in own)
