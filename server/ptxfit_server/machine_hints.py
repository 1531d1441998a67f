"""What inlay hints take from machine code: when to ask for it, and where it spills."""

from collections.abc import Iterable, Iterator
from itertools import islice

from ptxfit.analysis.machine_code_text import spill_phrase
from ptxfit.analysis.names import short_name
from ptxfit.settings.declaration import PressureHints
from ptxfit.survey import SurveyedKernel
from ptxfit_server.listings import Listings, is_quick_to_list
from ptxfit_server.snapshot import Snapshot

# Neovim asks for the hints of the whole file. The other kernels wait for a hover.
MOST_AT_ONCE = 8


def follow_those_in_need(
    kernels: Iterable[SurveyedKernel], wanted: PressureHints, listings: Listings
) -> None:
    """Those that spill, or all if every line is to have its count."""
    built = (each for each in kernels if each.fits and each.fits_worst_first[0].exact)
    in_need = (each for each in built if wanted == "all" or shows_spills(each))
    for kernel in islice(in_need, MOST_AT_ONCE):
        if (build := kernel.worst_build) and is_quick_to_list(build):
            listings.follow(kernel.planned, build)


def spill_labels(snapshot: Snapshot, listings: Listings, lines: range) -> Iterator[tuple[int, str]]:
    """A callee's line names the kernel, as each gets a copy of its own."""
    for kernel in filter(shows_spills, snapshot.survey.kernels):
        if (code := listings.at_hand(kernel)) is not None:
            own = kernel.planned.definition.lines
            for at, line in code.lines(lines, keep=lambda line: any(line.spill)).items():
                whose = "" if at in own else f" for {short_name(kernel.planned.name)}"
                yield at, spill_phrase(line.spill) + whose


def shows_spills(kernel: SurveyedKernel) -> bool:
    planned = kernel.planned
    exact = kernel.fits_worst_first[0].exact if kernel.fits else None
    is_wanted = not planned.resources.is_debug and "spills" not in planned.chosen.settings.ignore
    return exact is not None and exact.spilled > 0 and is_wanted
