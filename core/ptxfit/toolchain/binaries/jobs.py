"""The jobs that turn a binary's images into figures, and into machine code."""

import hashlib
import threading
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from ptxfit.files import decode
from ptxfit.findings import Unavailable
from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.binaries.containers import Refused
from ptxfit.toolchain.binaries.fatbin import Image
from ptxfit.toolchain.binaries.unpacking import unpacked
from ptxfit.toolchain.cubin import Cubin, CubinKernel, read_cubin
from ptxfit.toolchain.disassemble import Disassembly, ListBuiltKernel, list_kernel
from ptxfit.toolchain.elf import Damaged
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.nvcc.flags import FlagReader
from ptxfit.toolchain.ptxas import Assemble, Invocation, PtxasResult, first_answer
from ptxfit.toolchain.ptxas_log import Log, read_log
from ptxfit.toolchain.tools import Tools

_NAMES_A_FILE = ("@", "-optf", "--options-file")


class Code(NamedTuple):
    """The machine code that a GPU gets of a module: a cubin, or PTX to assemble for a target."""

    image: Image
    target: Target


def refusal_of(error: Damaged | Refused) -> Unavailable:
    if isinstance(error, Refused):
        return Unavailable(str(error))
    return Unavailable(f"this binary is damaged: {error}. Build or download it again.")


class ReadCubins(Job[list[Cubin] | Unavailable]):
    pool = "cuobjdump"

    def __init__(self, images: Sequence[Image]) -> None:
        self.key = ReadCubins, tuple(images)
        self._images = images

    def run(self, tools: Tools, stop: threading.Event) -> list[Cubin] | Unavailable:
        try:
            return list(map(read_cubin, unpacked(self._images, tools, stop)))
        except (Damaged, Refused) as error:
            return refusal_of(error)

    def failed(self, reason: str) -> Unavailable:
        return Unavailable(reason)


class AssembleImage(Job[list[Cubin] | Unavailable]):
    """Does what the driver does with PTX, when a program loads."""

    pool = "ptxas"

    def __init__(self, code: Code) -> None:
        self.key = AssembleImage, code
        self._code = code

    def run(self, tools: Tools, stop: threading.Event) -> list[Cubin] | Unavailable:
        try:
            data, log = _assembled(self._code, tools, stop)
            cubin = read_cubin(data)
        except (Damaged, Refused) as error:
            return refusal_of(error)
        for figures in log.figures:  # ptxas tells spills that the cubin may not mark.
            if own := cubin.kernels.get(name := figures.frame.function):
                frame = figures.frame._replace(stack=own.figures.whole_stack)
                told = own.figures._replace(
                    frame=frame, callees=figures.callees, hides_spills=False
                )
                cubin.kernels[name] = own._replace(figures=told)
        return [cubin]

    def failed(self, reason: str) -> Unavailable:
        return Unavailable(reason)


class ListKernel(ListBuiltKernel):
    def __init__(self, code: Code, name: str, kernel: CubinKernel, version: str | None) -> None:
        self.key = ListKernel, code, name
        self._code, self._kernel, self._version = code, kernel, version or ""

    def run(self, tools: Tools, stop: threading.Event) -> Disassembly | Unavailable:
        image, target = self._code
        try:
            if image.kind == "ptx":
                cubin, _ = _assembled(self._code, tools, stop)
            else:
                (cubin,) = unpacked([image], tools, stop)
        except (Damaged, Refused) as error:
            return refusal_of(error)
        figures, symbol = self._kernel.figures, self._kernel.symbol
        return list_kernel(cubin, symbol, figures, self._version, target, tools, stop)


def _assembled(code: Code, tools: Tools, stop: threading.Event) -> tuple[bytes, Log]:
    """Return the cubin of a PTX image, and ptxas's log. Raises Damaged, Refused or Stopped."""
    image, target = code
    cause = f"it has only PTX for {target}"
    if tools.ptxas.problem is not None:
        raise Refused(f"{cause}, and {tools.ptxas.problem}")
    (content,) = unpacked([image], tools, stop)
    text, reader = decode(content.rstrip(b"\0")), FlagReader()
    words = [each for each in image.options.split() if not each.startswith(_NAMES_A_FILE)]
    reader.read([f"-Xptxas={','.join(words)}"], "")
    fingerprint, flags = hashlib.sha256(content).hexdigest(), reader.flags
    job = Assemble(fingerprint, lambda: text, target, flags.maxrregcount, flags=flags.ptxas)
    cubins = [b""]

    def build(ptxas: Invocation) -> PtxasResult:
        result, cubin = _with_its_cubin(ptxas)
        cubins.append(cubin)
        return result

    result = first_answer(job, tools, stop, build)
    if not cubins[-1]:
        errors = (f"{result.tool} refuses it: {each.text}." for each in result.log.errors)
        why = result.fault.message if result.fault else next(errors, "ptxas wrote no cubin.")
        raise Refused(f"{cause}, and {why}")
    return cubins[-1], result.log


def _with_its_cubin(ptxas: Invocation) -> tuple[PtxasResult, bytes]:
    cache = ptxas.workbench.cache
    key = f"cubin {ptxas.cache_key}" if cache else ""
    if cache and (packed := cache.get_large(key)) is not None:
        output, _, cubin = zlib.decompress(packed).partition(b"\0")
        return PtxasResult(read_log(output.decode())), cubin
    result, ended = ptxas.run(with_cubin=True)
    if cache and ended.product:
        output = ended.output.replace("\0", "").encode(errors="replace")
        cache.put_large(key, zlib.compress(output + b"\0" + ended.product, 3))
    # A module may have no kernel, which is no fault of ptxas's.
    return result._replace(fault=None) if ended.product else result, ended.product
