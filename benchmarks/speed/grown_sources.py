"""CUDA, Python and PTX at ten times their usual size, in the commands that read them."""

import re
from collections.abc import Iterator
from pathlib import Path

from machine import Row, Use
from tenfold import run_ptxfit, tenfold
from texts import one_kernel

_LAUNCHES_OF_A_KERNEL = 10
_KERNEL = "__global__ void kernel{number}(float *data) {{ data[threadIdx.x] += {number}; }}\n"
_PTX = """.version 8.5
.target sm_80
.address_size 64
.visible .entry kernel{number}(.param .u64 data)
{{
.reg .b64 %rd;
ld.param.u64 %rd, [data];
st.global.u32 [%rd], {number};
ret;
}}
"""


def source_growth() -> Iterator[Row]:
    yield from tenfold("CUDA with many launches", 100, "launches", _launches)
    yield from tenfold("Python with many CUDA strings", 3, "strings", _many_strings)
    yield from tenfold("Python around one CUDA string", 2000, "lines", _one_string)
    yield from tenfold("memory of one kernel", 3000, "lines", _accesses, least=600)


def gate_growth() -> Iterator[Row]:
    yield from tenfold("check after a folder is renamed", 200, "files", _renamed)


def _launches(folder: Path, launches: int) -> Use:
    """Only the host compiler can tell the size of every other launch."""
    kernels = -(-launches // _LAUNCHES_OF_A_KERNEL)
    sizes = ("128", "threads_for(64)")
    launchers = (
        f"void run{each}(float *data) {{\n"
        f"    kernel{each % kernels}<<<1, {sizes[1 - each // kernels % 2]}>>>(data);\n}}\n"
        for each in range(launches)
    )
    texts = (_KERNEL.format(number=each) for each in range(kernels))
    helper = "constexpr int threads_for(int columns) { return 3 * columns; }\n"
    (folder / "k.cu").write_text("".join([helper, *texts, *launchers]))
    use, output = run_ptxfit(folder, "report", "k.cu", "--gpu=sm_80", "--format=json")
    assert _kernels_in(output) == kernels
    assert '"threads": 192' in output
    return use


def _many_strings(folder: Path, strings: int) -> Use:
    (folder / "k.py").write_text("import cupy\n" + "".join(map(_raw_kernel, range(strings))))
    use, output = run_ptxfit(folder, "report", "k.py", "--gpu=sm_80")
    assert _kernels_in(output) == strings
    return use


def _one_string(folder: Path, lines: int) -> Use:
    functions = (
        f"def run{each}(data):\n    blocks = (data.size + 127) // 128\n"
        "    raw0((blocks,), (128,), (data,))\n\n"
        for each in range(lines // 4)
    )
    (folder / "k.py").write_text("".join(["import cupy\n", _raw_kernel(0), *functions]))
    use, output = run_ptxfit(folder, "report", "k.py", "--gpu=sm_80")
    assert _kernels_in(output) == 1
    return use


def _raw_kernel(number: int) -> str:
    code = f'extern "C" {_KERNEL.format(number=number)}'
    return f"raw{number} = cupy.RawKernel('''{code}''', 'kernel{number}')\n"


def _accesses(folder: Path, lines: int) -> Use:
    (folder / "k.ptx").write_text(text := one_kernel(lines))
    use, output = run_ptxfit(folder, "memory", "k.ptx", "--format=json")
    assert output.count('"shared"') >= text.count("ld.shared") > 0
    return use


def _renamed(folder: Path, files: int) -> Use:
    (before := folder / "before").mkdir()
    for number in range(files):
        (before / f"k{number}.ptx").write_text(_PTX.format(number=number))
    flags = "--register-source=estimated", "--baseline=baseline.json"
    run_ptxfit(folder, "check", "before", *flags, "--update-baseline")
    before.rename(folder / "after")
    use, output = run_ptxfit(folder, "check", "after", *flags)
    assert re.search(rf"\b{files:,} kernels? checked".replace(",", ",?"), output), output[-500:]
    return use


def _kernels_in(output: str) -> int:
    return len(set(re.findall(r"kernel\d+", output)))
