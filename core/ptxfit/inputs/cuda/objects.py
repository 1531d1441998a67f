"""The object that the user's build has made of a file: its code, and what it was made from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ptxfit.files import stamp_of
from ptxfit.findings import Unavailable
from ptxfit.hardware.gpus import Gpu
from ptxfit.inputs.binary import built_codes, readable_modules
from ptxfit.inputs.binary.choosing import choose_code
from ptxfit.inputs.binary.reading import cubins_of
from ptxfit.inputs.built import BuiltCode
from ptxfit.inputs.cuda.text import CudaText, Head
from ptxfit.model.kernel import FixedLocation
from ptxfit.settings.comments import read_comments
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.binaries.contents import Stretch
from ptxfit.toolchain.binaries.fatbin import Module
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.flags import Flags
from ptxfit.toolchain.nvcc.includes import Includes, first_files, search_path

_LARGEST_OBJECT = 2**28


def sources_of(path: str, flags: Flags) -> list[str]:
    """Return the real paths of a file and of the headers that it may include."""
    return list(Includes(search_path(flags), {}).follow(first_files(path, flags)).files)


def modules_in(path: str) -> list[Module] | Unavailable:
    if stamp_of(path).size > _LARGEST_OBJECT:
        return Unavailable(f"it is over {_LARGEST_OBJECT // 2**20} MiB.")
    try:
        with open(path, "rb") as file:  # An open file would keep Windows from building it again.
            return readable_modules(Stretch.of(file.read()))
    except OSError as error:
        return Unavailable(f"{error.strerror}.")


def machine_code_in(
    modules: Sequence[Module], gpus: Sequence[Gpu], results: JobResults
) -> dict[str, list[BuiltCode]] | Unavailable:
    """Return the kernels for these GPUs, or with none for the object's own. Raises NotYet.

    PTX is left out, as its figures would take a compile.
    """
    choice = choose_code(modules, gpus, takes_own=not gpus)
    choice = choice._replace(served=[e for e in choice.served if e[1].image.kind == "cubin"])
    cubins = cubins_of((code for _, code in choice.served), results)
    return cubins if isinstance(cubins, Unavailable) else built_codes(choice, cubins)


def comment_layers(names: Mapping[Head, Iterable[str]], text: CudaText) -> Iterator[Layer]:
    """Yield the settings in the comments of each head, for the kernels that it defines."""
    for head, own in names.items():
        comments = [(text, each) for each in text.comments_of(head)]
        for name in own if comments else ():
            yield Layer("comment", read_comments(comments, name)[0], True, name)


def location_of(head: Head, text: CudaText, path: str) -> FixedLocation:
    ends = (head.name_start, head.name_end), (head.start, head.body), (head.start, head.end)
    return FixedLocation(path, *(text.span(*each) for each in ends))
