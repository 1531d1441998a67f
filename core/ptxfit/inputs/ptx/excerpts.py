"""The least of a module that gives a kernel the figures it has in the whole.

That is the kernel, what it names, and the module's header and variables. Two kinds of kernel need
the whole module. How ptxas builds a function whose address is taken depends on the other kernels,
even those that never call it. And a debug target needs its sections, which name every function.

Other excerpts lack `.loc`, `.file` and the debug sections, so ptxas does not check those.
"""

import hashlib
from bisect import bisect_left
from functools import cache, cached_property, partial

from ptxfit.grouping import grouped
from ptxfit.model.calls import Reach
from ptxfit.model.excerpt import Excerpt, Selection
from ptxfit.syntax.program import Unit
from ptxfit.syntax.tree import Function


class Excerpts:
    """Cuts a unit's excerpts. It takes what it can from `earlier`, those before an edit."""

    def __init__(self, unit: Unit, earlier: "Excerpts | None" = None) -> None:
        self._unit = unit
        declared = enumerate(each.part.declares for each in unit.parts)
        self._declaring = grouped((name, index) for index, names in declared for name in names)
        self._used_by = cache(partial(_parts_used_by, unit, self._declaring))
        self._reached_from = Reach(self._used_by).of
        for_all = ("all", "newer") if unit.is_newer_than_our_tables else ("all",)
        roots = [index for index, each in enumerate(unit.parts) if each.part.reach in for_all]
        self._common_indexes = self._reached_from(roots)
        indexes = sorted(self._common_indexes)
        parts = [unit.parts[index] for index in indexes]
        digest = hashlib.blake2b(b"".join(each.fingerprint for each in parts)).hexdigest()
        self._common = Selection(indexes, digest, any(each.part.is_broken for each in parts))
        self._callees: dict[frozenset[int], Selection | None] = {}
        self._alone: dict[Function, tuple[tuple[Selection, ...], Selection]] = {}
        """The selections of the kernels that depend on no other kernel."""
        is_comparable = earlier is not None and earlier._setting == self._setting
        self._earlier = earlier._alone if earlier is not None and is_comparable else {}

    def is_unchanged(self, kernel: Function) -> bool:
        """Return whether it, and all that it depends on, are as they were before the edit."""
        return kernel in self._earlier

    def of_kernel(self, kernel: Function) -> Excerpt:
        if (selections := self._earlier.get(kernel)) is not None:
            self._alone[kernel] = selections
            return Excerpt(self._unit, *selections)
        own = set(self._declaring[kernel.name]) - self._common_indexes
        used = frozenset(at for each in own for at in self._used_by(each)) - self._common_indexes
        if self._unit.is_debug or not self._by_address[1].isdisjoint(own):
            return self._whole
        if used and used not in self._callees:
            self._callees[used] = self._shareable(self._reached_from(used) - self._common_indexes)
        if used and (callees := self._callees[used]) is not None:
            excerpt = Excerpt.of(self._unit, (self._common, callees), sorted(own))
        elif self._by_address[1].isdisjoint(own := self._reached_from(own) - self._common_indexes):
            excerpt = self._excerpt(own)
        else:
            return self._whole
        if [*filter(None, (self._unit.parts[at].part.kernel for at in own))] == [kernel]:
            self._alone[kernel] = excerpt.shared, excerpt.own
        return excerpt

    def of_the_rest(self) -> Excerpt | None:
        """Return what no kernel uses, so that ptxas can check them too."""
        parts = self._unit.parts
        kernels = [index for index, each in enumerate(parts) if each.part.kernel]
        if not kernels:
            return self._whole if self._unit.functions or self._unit.variables else None
        if self._unit.is_debug:
            return None
        others = {
            index
            for index, (_, part) in enumerate(parts)
            if not part.kernel and part.items and isinstance(part.items[0], Function)
        }
        if not (rest := others and others - self._common_indexes - self._reached_from(kernels)):
            return None
        return self._excerpt(self._reached_from(rest))

    @cached_property
    def _setting(self) -> object:
        """All of the unit that is outside its kernels."""
        parts = self._unit.parts
        outside = [each.part.declares if each.part.kernel else each.fingerprint for each in parts]
        return outside, self._common, self._by_address

    @cached_property
    def _by_address(self) -> tuple[set[str], set[int]]:
        """The functions whose address is taken, and all the parts that such addresses involve."""
        names: set[str] = set()
        takers: set[int] = set()
        for index, (_, part) in enumerate(self._unit.parts):
            taken = part.addresses and self._unit.functions.keys() & part.addresses
            if taken or part.calls_indirectly:
                names |= taken
                takers.add(index)
        reached = self._reached_from(index for name in names for index in self._declaring[name])
        return names, takers | reached

    @cached_property
    def _whole(self) -> Excerpt:
        is_debug, parts = self._unit.is_debug, enumerate(self._unit.parts)
        return self._excerpt(
            {i for i, (_, part) in parts if (is_debug if part.reach == "debug" else part.items)}
        )

    def _excerpt(self, indexes: set[int]) -> Excerpt:
        return Excerpt.of(self._unit, (self._common,), sorted(indexes - self._common_indexes))

    def _shareable(self, reached: set[int]) -> Selection | None:
        """Return what some kernels use as one selection, unless it leads to a kernel or address."""
        marks, broken, leading_on = self._facts_of_parts
        if not reached.isdisjoint(leading_on):
            return None
        indexes = sorted(reached)
        digest = hashlib.blake2b(b"".join(map(marks.__getitem__, indexes))).hexdigest()
        return Selection(indexes, digest, not reached.isdisjoint(broken))

    @cached_property
    def _facts_of_parts(self) -> tuple[list[bytes], set[int], set[int]]:
        """Each part's fingerprint and place; the broken parts; those that no selection shares."""
        parts, common = [*enumerate(self._unit.parts)], self._common.indexes
        marks = [b"%d %s" % (bisect_left(common, at), each.fingerprint) for at, each in parts]
        broken = {at for at, each in parts if each.part.is_broken}
        kernels = {at for at, each in parts if each.part.kernel}
        return marks, broken, kernels | self._by_address[1]


def _parts_used_by(unit: Unit, declaring: dict[str, list[int]], index: int) -> list[int]:
    return [at for name in unit.parts[index].part.uses for at in declaring.get(name, ())]
