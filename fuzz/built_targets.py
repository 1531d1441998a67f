"""What the readers of binaries, logs and Python must hold to. A breach raises."""

import contextlib
import io
import struct
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import ptxfit
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.binary import readable_modules
from ptxfit.inputs.binary.wheel import files_in
from ptxfit.inputs.cuda.compiling import HIDDEN_NEWLINE
from ptxfit.inputs.python.cuda_strings import cuda_strings_in
from ptxfit.inputs.triton.autotune import configs_of
from ptxfit.inputs.triton.constants import constants_of
from ptxfit.inputs.triton.functions import definition_at, jit_functions
from ptxfit.inputs.triton.ir import ir_in
from ptxfit.syntax.piece import LINE_END
from ptxfit.toolchain.binaries.contents import Stretch
from ptxfit.toolchain.binaries.fatbin import fatbin_of
from ptxfit.toolchain.cubin import read_cubin
from ptxfit.toolchain.elf import Damaged
from ptxfit.toolchain.line_table import line_table
from ptxfit.toolchain.search import find_nvcc, find_ptxas
from reader import SEEDS, Reader

_BETWEEN_TEXTS = "\0"
_IR = """#loc = loc("k.py":20:0)
module { tt.func public @scale(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x"(#loc))) {
  %cst = arith.constant dense<0.0> : tensor<64xf32> loc(#loc1)
  %0 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32> loc(#loc1)
} }
#loc1 = loc("k.py":21:30)
"""


def check_cubin(data: bytes) -> None:
    with contextlib.suppress(Damaged):
        assert all(row.line > 0 for rows in line_table(data).values() for row in rows)
    with contextlib.suppress(Damaged):
        if read_cubin(data).kernels:
            _check_report(ptxfit.analyze(data))


def check_container(data: bytes) -> None:
    modules = readable_modules(Stretch.of(data))
    for image in (each for own in modules for each in own) if isinstance(modules, list) else ():
        assert len(image.payload.whole()) == image.payload.size <= len(data)
        if image.packed is not None:
            ((again,),) = readable_modules(Stretch.of(fatbin_of([image.packed])))
            assert (again.target, again.size) == (image.target, image.size)


def check_wheel(data: bytes) -> None:
    for each in files_in(InputFile("k.whl", "", (), None, binary=Stretch.of(data))):
        if isinstance(each, InputFile):
            assert each.path.startswith("k.whl")
            assert ".." not in each.path.split("/")


def check_log(data: bytes) -> None:
    text = "ptxas info : 0 bytes gmem\n" + data.decode(errors="replace")
    try:
        _check_report(ptxfit.analyze(text, gpus="H100" if len(data) % 2 else None))
    except ValueError as refusal:
        if "has no figures" not in str(refusal):
            raise


def check_python(data: bytes) -> None:
    text, _, ir = data.decode(errors="replace").partition(_BETWEEN_TEXTS)
    lines = LINE_END.split(text)
    for each in cuda_strings_in(text) or ():
        assert 0 < each.line <= len(lines)
        assert each.text.count("\n") <= len(lines)
        assert "__global__" in each.text.replace("\\\n", "").replace(HIDDEN_NEWLINE, "")
    for function in jit_functions(text):
        assert function.name in lines[function.name_span.line - 1]
        if definition := definition_at(text, function.name_span.line):
            configs_of(definition, text)
    constants_of(ir_in(ir), {"num_warps": 4}, text)


def _check_report(report: ptxfit.Report) -> None:
    assert all(each.message.isprintable() for each in report.diagnostics)
    for result in (result for kernel in report.kernels for result in kernel.results):
        assert 0 < result.registers.count <= 255
        assert (
            min(result.static_shared, result.stack_bytes or 0, result.spill_store_bytes or 0) >= 0
        )


def _built(*flags: str) -> tuple[bytes, bytes]:
    """Return what nvcc makes of the seed, and what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        product, nvcc = Path(folder, "k"), find_nvcc(find_ptxas()).programs[0].path
        command = [nvcc, "-Xptxas=-v", *flags, "-o", product, SEEDS / "kernels.cu"]
        printed = subprocess.run(command, capture_output=True, check=True).stderr
        return product.read_bytes(), printed


def _cubin_seeds() -> Iterator[bytes]:
    for flags in (["-arch=sm_80", "-lineinfo"], ["-arch=sm_90", "-rdc=true"], ["-arch=sm_90a"]):
        yield _built("-cubin", *flags)[0]


def _container_seeds() -> Iterator[bytes]:
    fatbin, _ = _built("-fatbin", "-arch=sm_90", "-compress-mode=size")
    section = struct.pack("<8sI4xII16x", b".nv_fatb", len(fatbin), len(fatbin), 0x100)
    coff = struct.pack("<HH12xH2x", 0x8664, 1, 0) + section
    pe = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40) + b"PE\0\0" + coff
    yield from (each.ljust(0x100, b"\0") + fatbin for each in (coff, pe))
    yield b"!<arch>\n" + b"k.o/".ljust(48) + b"%-10d`\n" % len(fatbin) + fatbin
    yield from (fatbin, _built("-dc", "-arch=sm_90")[0])


def _wheel_seeds() -> Iterator[bytes]:
    fatbin, _ = _built("-fatbin", "-arch=compute_90")
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(content := io.BytesIO(), "w", method) as wheel:
            for name, data in {"a/k.so": fatbin, "../k.ptx": b".version 8.0", "é": b""}.items():
                wheel.writestr(name, data)
        yield content.getvalue()


def _log_seeds() -> Iterator[bytes]:
    _, log = _built("-fatbin", "-gencode=arch=compute_80,code=[sm_80,sm_90]")
    yield log
    yield b"".join(b"%d>  %s" % (n, line) for line in log.splitlines(True) for n in (1, 2))
    yield log + (
        b"nvlink info    : Function properties for '_Z4holdILi30EEvPVf':\n"
        b"nvlink info    : used 32 registers, 8 stack, 1280 bytes smem (target: sm_90)\n"
    )


def _python_seeds() -> Iterator[bytes]:
    text = (SEEDS / "kernels.py.txt").read_text("utf-8")
    yield (text + _BETWEEN_TEXTS + _IR).encode()
    yield from (f"{line}\n".encode() for line in text.split("\n"))


READERS = {
    "cubin": Reader(check_cubin, _cubin_seeds, lambda: [".nv.info.", ".nv.shared.", "\x04\x55"]),
    "container": Reader(check_container, _container_seeds, lambda: ["__nv_rel", "/4", "!<thin>\n"]),
    "wheel": Reader(check_wheel, _wheel_seeds, lambda: [".ptx", "../", "PK\x06\x06", "\x7fELF"]),
    "log": Reader(check_log, _log_seeds, lambda: ["ptxas error   : ", " -dc ", "\x1b[0m", "999"]),
    "python": Reader(
        check_python,
        _python_seeds,
        lambda: ["__global__ void k() {}", "\\N{DASH}", "global ", "for a in b:", "%5d", "**k"],
    ),
}
