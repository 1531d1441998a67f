"""Binaries for tests. Each is compiled once in a process, as nvcc takes a second."""

import io
import json
import subprocess
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from support import figures_in, real_nvcc
from support.cuda import SHARING, holder

TILE = "{ __shared__ float t[3000]; t[threadIdx.x] = *p; __syncthreads(); *p = t[(int)p[1]]; }"
KERNELS = (
    holder(100, "capped", "__launch_bounds__(512, 2) ")
    + holder(8, "plain")
    + f'extern "C" __global__ void __launch_bounds__(128) tile(float *p) {TILE}\n'
)
WITH_DYNAMIC = f'extern "C" __global__ void dynamic(float *p) {SHARING}\n' + holder(8, "plain")
CAPPED, PLAIN = "_Z6cappedPVf", "_Z5plainPVf"
TWO_GPUS = "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"
FATBIN = "-fatbin", *TWO_GPUS


@cache
def _built(text, flags):
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "k.cu")).write_text(text)
        command = [real_nvcc(), "-Xptxas=-v", *flags, source, "-o", Path(folder, "k")]
        run = subprocess.run(command, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return Path(folder, "k").read_bytes(), run.stderr


def built(*flags, text=KERNELS):
    return _built(text, flags)[0]


def log_of(*flags, text=KERNELS):
    return _built(text, flags)[1]


def as_ptxas_said(arch, *flags, text=KERNELS):
    entries = log_of(*flags, text=text).split("Compiling entry")[1:]
    return figures_in("".join(f"Compiling entry{e}" for e in entries if f"for '{arch}'" in e))


def figures_of(report, gpu=None):
    """The same fields as ptxas's, by kernel."""
    return {
        kernel.name: {
            "registers": each.registers.count,
            "barriers": each.barriers,
            "shared": each.static_shared,
            "stack": each.stack_bytes,
            "spills": each.spill_store_bytes,
        }
        for kernel in report.kernels
        for each in kernel.results
        if gpu in (None, each.gpu)
    }


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as wheel:
        for name, data in {**members, "k-1.dist-info/WHEEL": "Wheel-Version: 1.0"}.items():
            wheel.writestr(name, data)
    return content.getvalue()


def saved(folder, name, content):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def output_of(capsys, *arguments, status=0):
    """Run a command in this process. Gives what it printed, parsed if that is JSON."""
    from ptxfit.cli import main

    ended = main(list(map(str, arguments)))
    printed = capsys.readouterr()
    assert ended == status, printed
    return json.loads(printed.out) if "--format=json" in arguments else printed.out + printed.err
