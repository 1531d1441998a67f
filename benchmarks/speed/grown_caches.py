"""Triton's and Inductor's caches at ten times their usual size. Triton itself is not needed."""

import base64
import hashlib
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from machine import Row, Use
from tenfold import run_ptxfit, tenfold
from texts import EXAMPLES

from ptxfit.toolchain.search import find_ptxas

_VARIANTS_OF_A_KERNEL = 10
_FIRST_NAME = "kernel0000"
_IMPORTS = "import triton\nimport triton.language as tl\n\n"
_FUNCTION = """@triton.jit
def {name}(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 0)

"""
_AS_INDUCTORS = "@triton_heuristics.user_autotune(configs=[])\n"
_IR = """#loc = loc("{file}":{line}:0)
tt.func public @{name}(%out: !tt.ptr<f32> {{tt.divisibility = {divisor} : i32}} loc(#loc)) {{
  %0 = tt.make_range {{end = {block} : i32, start = 0 : i32}} : tensor<{block}xi32> loc(#loc1)
}}
#loc1 = loc("{file}":{body}:32)
"""


def cache_growth() -> Iterator[Row]:
    yield from tenfold("Triton's whole cache", 100, "entries", _whole_cache)
    yield from tenfold("Triton's variants of one kernel", 50, "entries", _one_kernel)
    yield from tenfold("Inductor's copies of a file's kernels", 50, "entries", _copies)


def _whole_cache(folder: Path, entries: int) -> Use:
    kernels = -(-entries // _VARIANTS_OF_A_KERNEL)
    source = _write_source(folder / "k.py", kernels)
    for number in range(entries):
        variant, kernel = divmod(number, kernels)
        _write_entry(folder / "cache", source, _line_of(kernel), kernel, variant)
    return _report(folder, entries)


def _one_kernel(folder: Path, entries: int) -> Use:
    source = _write_source(folder / "k.py", 1)
    for variant in range(entries):
        _write_entry(folder / "cache", source, _line_of(0), 0, variant)
    return _report(folder, entries, "k.py")


def _copies(folder: Path, entries: int) -> Use:
    """Inductor compiles each kernel from a module of its own, which it names by a hash."""
    _write_source(folder / "k.py", entries)
    for kernel in range(entries):
        text = _IMPORTS + _AS_INDUCTORS + _FUNCTION.format(name=_name_of(kernel))
        stem = "c" + base64.b32encode(hashlib.sha256(text.encode()).digest()).decode().lower()[:51]
        (module := folder / "cache" / stem[1:3] / f"{stem}.py").parent.mkdir(
            parents=True, exist_ok=True
        )
        module.write_text(text)
        _write_entry(folder / "cache/triton/0", module, _line_of(0) + 1, kernel, 0)
    return _report(folder, entries, "k.py")


def _report(folder: Path, entries: int, *paths: str) -> Use:
    use, output = run_ptxfit(folder, "report", *paths, "--triton-cache=cache")
    assert sum(map(int, re.findall(r"(\d+) variants?\b", output))) == entries, output[:2000]
    return use


def _write_source(path: Path, kernels: int) -> Path:
    functions = (_FUNCTION.format(name=_name_of(each)) for each in range(kernels))
    path.write_text(_IMPORTS + "".join(functions))
    return path


def _name_of(kernel: int) -> str:
    return f"kernel{kernel:04}"


def _line_of(kernel: int) -> int:
    """Return the line of its `def`."""
    return _IMPORTS.count("\n") + kernel * _FUNCTION.count("\n") + 2


def _write_entry(cache_folder: Path, source: Path, line: int, kernel: int, variant: int) -> None:
    name, (ptx, cubin) = _name_of(kernel), _compiled()
    (entry := cache_folder / f"{name}-{variant}").mkdir(parents=True)
    ptx = ptx.replace(_FIRST_NAME, name).replace("\n{\n", f"\n{{\n.loc 1 {line} 0\n", 1)
    (entry / f"{name}.ptx").write_text(f'{ptx}.file 1 "{source}"\n')
    (entry / f"{name}.cubin").write_bytes(cubin.replace(_FIRST_NAME.encode(), name.encode()))
    sizes = {"block": 32 << variant % 5, "divisor": 1 + variant // 50}
    ir = _IR.format(file=source, line=line, body=line + 1, name=name, **sizes)
    (entry / f"{name}.source").write_text(ir)
    launch = {"num_warps": 4, "num_stages": 1 + variant // 5 % 10, "shared": 0}
    target = {"backend": "cuda", "arch": 80, "warp_size": 32}
    (entry / f"{name}.json").write_text(json.dumps({"name": name, "target": target} | launch))


@cache
def _compiled() -> tuple[str, bytes]:
    """Return the PTX and the cubin that stand for every entry's: those of a softmax."""
    ptx = re.sub(r"\n\s*\.(loc|file)\s.*", "", (EXAMPLES / "softmax.ptx").read_text())
    ptx = ptx.partition(".section")[0].replace(re.search(r"\.entry (\w+)", ptx)[1], _FIRST_NAME)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(ptx)
        command = [find_ptxas().programs[0].path, "-arch=sm_80", "k.ptx", "-o", "k.cubin"]
        subprocess.run(command, cwd=folder, check=True)
        return ptx, Path(folder, "k.cubin").read_bytes()
