"""What a build leaves, at ten times its usual size: objects, libraries, wheels and logs."""

import re
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from machine import Row, Use
from tenfold import run_ptxfit, tenfold

from ptxfit.toolchain.search import find_nvcc, find_ptxas

_KERNELS_OF_AN_OBJECT, _KERNELS_OF_A_LIBRARY = 50, 250
_STEM = "unit0000"
_KERNEL = """__global__ void {stem}_kernel{number}(volatile float *data) {{
    float held[{values}];
    for (int i = 0; i < {values}; ++i) held[i] = data[i];
    for (int i = 0; i < {values}; ++i) data[i] = held[i];
}}
"""
_LOGGED = """ptxas info    : Compiling entry function '{name}' for 'sm_80'
ptxas info    : Function properties for {name}
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used {registers} registers, used 0 barriers, 360 bytes cmem[0]
ptxas info    : Compile time = 1.5 ms
"""
_NAME = re.compile(r"unit\d{4}_kernel\d+")


def binary_growth() -> Iterator[Row]:
    yield from tenfold("An object", 100, "kernels", _an_object)
    for label, name in (("An archive", "libk.a"), ("A shared library", "libk.so")):
        yield from tenfold(label, 1000, "kernels", partial(_a_library, name), _KERNELS_OF_AN_OBJECT)
    yield from tenfold("A wheel", 4, f"libraries of {_KERNELS_OF_A_LIBRARY} kernels", _a_wheel)
    yield from tenfold("A build's log", 2000, "kernels", _a_log)
    yield from tenfold("diff of two archives", 1000, "kernels", _a_diff, _KERNELS_OF_AN_OBJECT)


def _an_object(folder: Path, kernels: int) -> Use:
    (folder / "k.o").write_bytes(_compiled(kernels, 4))
    return _listing(folder, "k.o", kernels)


def _a_library(name: str, folder: Path, kernels: int) -> Use:
    _link(folder / name, kernels)
    return _listing(folder, name, kernels)


def _a_wheel(folder: Path, libraries: int) -> Use:
    _link(library := folder / "libk.so", _KERNELS_OF_A_LIBRARY)
    with zipfile.ZipFile(folder / "k.whl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for number in range(libraries):
            content = library.read_bytes().replace(b"unit00", b"unit%02d" % number)
            wheel.writestr(f"k/libk{number}.so", content)
    return _listing(folder, "k.whl", libraries * _KERNELS_OF_A_LIBRARY)


def _a_log(folder: Path, kernels: int) -> Use:
    """Every file of the build has a copy of one kernel, as those that include CUB do."""
    with (folder / "build.log").open("w") as log:
        for number in range(kernels):
            unit, own = divmod(number, 10)
            if not own:
                log.write(f"[{unit + 1}/{kernels}] Building CUDA object unit{unit}.cu.o\n")
                log.write(_LOGGED.format(name="in_every_file", registers=4))
            log.write(_LOGGED.format(name=f"unit{unit:04}_kernel{own}", registers=24 + 8 * own))
    return _listing(folder, "build.log", kernels)


def _a_diff(folder: Path, kernels: int) -> Use:
    """Every kernel has more registers than it had."""
    _link(folder / "old.a", kernels)
    _link(folder / "new.a", kernels, values=40)
    use, output = run_ptxfit(folder, "diff", "old.a", "new.a", "--format=json", status=1)
    assert len(set(_NAME.findall(output))) == kernels
    return use


def _listing(folder: Path, name: str, kernels: int) -> Use:
    use, output = run_ptxfit(folder, "report", name, "--format=json")
    assert len(set(_NAME.findall(output))) == kernels
    return use


def _link(library: Path, kernels: int, values: int = 4) -> None:
    """Its objects are copies of one with the names changed, so that this takes one compile."""
    first = _compiled(_KERNELS_OF_AN_OBJECT, values)
    stems = [f"unit{number:04}" for number in range(kernels // _KERNELS_OF_AN_OBJECT)]
    for stem in stems:
        (library.parent / f"{stem}.o").write_bytes(first.replace(_STEM.encode(), stem.encode()))
    linker = ["ar", "rc"] if library.suffix == ".a" else ["g++", "-shared", "-o"]
    objects = (f"{stem}.o" for stem in stems)
    subprocess.run([*linker, library, *objects], cwd=library.parent, check=True)


@cache
def _compiled(kernels: int, values: int) -> bytes:
    """Return an object whose cubin is not compressed."""
    texts = (_KERNEL.format(stem=_STEM, number=each, values=values) for each in range(kernels))
    flags = ["-gencode=arch=compute_80,code=sm_80", "--no-compress", "-Xcompiler=-fPIC"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cu").write_text("".join(texts))
        nvcc = find_nvcc(find_ptxas()).programs[0].path
        subprocess.run([nvcc, *flags, "-c", "k.cu"], cwd=folder, check=True)
        return Path(folder, "k.o").read_bytes()
