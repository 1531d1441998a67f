"""A wheel stands for those of its members that have GPU code, as a folder does for its files."""

from collections.abc import Iterator

from ptxfit.files import decode
from ptxfit.findings import Unavailable
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.binary import readable_modules
from ptxfit.syntax.limits import LARGEST_FILE, TOO_LARGE
from ptxfit.toolchain.binaries.containers import Refused
from ptxfit.toolchain.binaries.contents import Stretch
from ptxfit.toolchain.binaries.formats import HEAD_BYTES, format_of
from ptxfit.toolchain.binaries.jobs import refusal_of
from ptxfit.toolchain.binaries.wheels import is_a_wheel, members_of
from ptxfit.toolchain.elf import Damaged
from ptxfit.wording import quoted


def files_in(wheel: InputFile) -> Iterator[InputFile | Unavailable]:
    """Yield the members, under the wheel's path and their own. A file with none yields itself."""
    assert wheel.binary is not None
    is_empty, is_a_zip = True, format_of(wheel.binary.head(HEAD_BYTES)) == "zip"
    try:
        for name, member in members_of(wheel.binary) if is_a_zip else ():
            # No name may lead out of the wheel, to another project's settings.
            parts = (each for each in name.replace("\\", "/").split("/") if each.strip("."))
            file = wheel._replace(path="/".join(filter(None, [wheel.path, *parts])), binary=member)
            if format_of(member.head(HEAD_BYTES)) is None:
                if member.size > LARGEST_FILE:
                    raise Refused(f"its member {quoted(name)} {TOO_LARGE}.")
                file = file._replace(text=decode(member.whole()), binary=None)
            elif not readable_modules(member):
                continue
            is_empty = False
            yield file
    except (Damaged, Refused) as error:
        yield refusal_of(error)
    else:
        yield from [wheel] if is_empty else []


def may_have_gpu_code(binary: Stretch) -> bool:
    """Return whether a folder's binary is worth reading. A damaged one is, so that it is told."""
    if format_of(binary.head(HEAD_BYTES)) != "zip":
        return bool(readable_modules(binary))
    try:
        return is_a_wheel(binary)
    except (Damaged, Refused):
        return True
