"""What gave a CUDA file its flags, and how to say so."""

from typing import NamedTuple

from ptxfit.files import printable_path
from ptxfit.inputs.cuda.builds.guessing import how_to_be_sure
from ptxfit.model.analysis import FlagsSource
from ptxfit.wording import listed


class Provider(NamedTuple):
    source: FlagsSource = "none"
    path: str | None = None
    sentence: str = "No build was found, so nvcc's defaults apply."
    build_file: str | None = None
    """The nearest file that says how the project is built, if no configured build has the file."""
    is_debug: bool = False
    remarks: tuple[str, ...] = ()
    program: str | None = None
    """What stands for the program or library that the build puts the file in."""
    is_exportable: bool = True
    """Whether CMake would put the file in its database."""
    searched: tuple[str, ...] = ()
    """The folders that were added for headers that the flags do not find."""
    output: str | None = None
    """The object that the build makes of the file."""
    advice: str | None = None
    """For code in a string, which has no build: how to make its flags sure, if they are not."""

    @property
    def is_a_build(self) -> bool:
        return self.source == "build" and self.advice is None

    @property
    def is_unsure(self) -> bool:
        """Whether the project's build may well have other flags."""
        if self.advice is not None:
            return bool(self.advice)
        return self.source == "guessed" or (self.source == "none" and self.build_file is not None)

    @property
    def sentences(self) -> tuple[str, ...]:
        sentences = [self.sentence, *self.remarks]
        if self.searched:
            folders = listed([printable_path(each) for each in self.searched])
            sentences.append(f"Missing headers were found by search, in {folders}.")
        if self.is_unsure:
            sentences.append(self.advice or how_to_be_sure(self.build_file, self.is_exportable))
        if self.is_debug:
            sentences.append("It is a debug build, whose figures a release will not have.")
        return tuple(sentences)
