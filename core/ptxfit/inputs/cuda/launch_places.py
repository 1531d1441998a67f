"""Chooses the lines to show for a launch, of all the calls that lead to it."""

from collections.abc import Set
from functools import cache

from ptxfit.inputs.cuda.planning import CudaPlan
from ptxfit.model.names import last_name
from ptxfit.toolchain.nvcc.host_code import KernelLaunch, Place


class LaunchPlaces:
    def __init__(self, plan: CudaPlan, system_files: Set[str]) -> None:
        self._texts, self._source = plan.texts, plan.options.source
        self._system_files = system_files
        self._text_of, self._present = cache(plan.texts.of), cache(self._at_its_present_line)

    def of(self, launch: KernelLaunch, kernel: str, home: str) -> tuple[Place, ...]:
        """Return first the line that names the kernel, or else the nearest of the user's own.

        The launch itself follows, and the call in the compiled file, if those are other lines.
        """
        own = [each for each in launch.places if each.file not in self._system_files]
        near = [self._present(each) for each in own if each.file in (self._source, home)]
        innermost = list(map(self._present, own[:1]))
        word = last_name(kernel)
        naming = [each for each in near if self._text_of(each.file).has_word(each.line, word)]
        places = [*(naming or near or innermost or launch.places)[:1], *innermost]
        if all(each.file != self._source for each in places):
            places += [each for each in near if each.file == self._source][:1]
        return tuple(dict.fromkeys(places))

    def _at_its_present_line(self, place: Place) -> Place:
        """A compiler puts all of a macro's arguments on its first line."""
        line, _ = self._texts.line_now(*place)
        launches = self._text_of(place.file).launches_in_a_call_at(line)
        return place._replace(line=launches[0] if len(launches) == 1 else line)
