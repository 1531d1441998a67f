"""Builders for small PTX files, and the tools that some tests need."""

import contextlib
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sysconfig
from collections import defaultdict
from pathlib import Path

import pytest

import ptxfit

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
# The development environment's own, so that figures do not depend on the machine's toolkit.
PINNED_PTXAS = Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin/ptxas")
PINNED_NVDISASM = PINNED_PTXAS.with_name("nvdisasm")
PINNED_NVCC = PINNED_PTXAS.with_name("nvcc")
WORKER = "ptxfit.toolchain.workers"  # In its command line.
REGISTERS = ".reg .b32 %r<10>; .reg .b64 %rd<4>; .reg .f32 %f<4>; .reg .pred %p<3>;"


def module(*items, target="sm_80", version="8.5"):
    return "\n".join([f".version {version}", f".target {target}", ".address_size 64", *items, ""])


def kernel(body="", name="k", bounds="", registers=REGISTERS):
    return f".visible .entry {name}(.param .u64 data) {bounds}\n{{\n{registers}\n{body}\nret;\n}}"


def holding(values, **options):
    """A kernel with this many loaded values live at once."""
    loads = [f"ld.volatile.global.f32 %v{n}, [%base+{4 * n}];" for n in range(values)]
    stores = [f"st.volatile.global.f32 [%base+{4 * n}], %v{n};" for n in range(values)]
    registers = f".reg .f32 %v<{values}>; .reg .b64 %base;"
    body = "\n".join(["ld.param.u64 %base, [data];", *loads, *stores])
    return kernel(body, registers=registers, **options)


def with_shared(size, **options):
    return kernel(f".shared .align 4 .b8 tile[{size}];\nst.shared.u32 [tile], 1;", **options)


def estimated(text, **settings):
    return ptxfit.analyze(text, **{"register_source": "estimated"} | settings)


def result_of(text, name="k", **settings):
    return estimated(text, **settings).kernel(name).results[0]


def findings(text, **settings):
    return [(each.code, each.severity) for each in estimated(text, **settings).diagnostics]


def only_message(text, **settings):
    (diagnostic,) = estimated(text, **settings).diagnostics
    return diagnostic.message


def lacking(reason):
    if os.environ.get("PTXFIT_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(reason)


def need_triton():
    """An import would not tell, as it can find the tests' own folder of that name."""
    if not list(importlib.metadata.distributions(name="triton")):
        lacking("Triton is not installed: run `uv sync --group triton`")


def tool(name):
    return shutil.which(name) or lacking(f"{name} is not on PATH")


def real_ptxas():
    found = shutil.which(PINNED_PTXAS.name, path=PINNED_PTXAS.parent)
    return found or lacking("NVIDIA's wheel of ptxas 13.0 is not installed: run `uv sync`")


def real_nvdisasm():
    found = shutil.which(PINNED_NVDISASM.name, path=PINNED_NVDISASM.parent)
    return found or lacking("NVIDIA's wheel of nvdisasm is not installed: run `uv sync`")


def real_nvcc():
    tool("g++")
    found = shutil.which(PINNED_NVCC.name, path=PINNED_NVCC.parent)
    return found or lacking("NVIDIA's wheel of nvcc 13.0 is not installed: run `uv sync`")


def ptxas_figures(text, arch, *flags):
    """Kernel name to what ptxas reports for it."""
    command = [real_ptxas(), "-v", f"-arch={arch}", *flags, "-o", os.devnull, "-"]
    run = subprocess.run(command, input=text, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return figures_in(run.stderr)


def figures_in(log):
    patterns = {
        "registers": r"Used (\d+) reg",
        "barriers": r"used (\d+) bar",
        "shared": r"(\d+) bytes smem",
        "stack": r"(\d+) bytes stack frame",
        "spills": r"(\d+) bytes spill stores",
    }
    figures = {}
    for part in log.split("Compiling entry function '")[1:]:
        own = part[: part.index("\n", part.index("Used "))]
        found = {key: re.search(pattern, own) for key, pattern in patterns.items()}
        figures[part[: part.index("'")]] = {key: int(m[1]) if m else 0 for key, m in found.items()}
    return figures


def truths_by_file(folder):
    by_file = defaultdict(list)
    for truth in map(json.loads, (folder / "truth.jsonl").read_text().splitlines()):
        by_file[truth["file"]].append(truth)
    return by_file


def run_command(*arguments, text="", cwd=ROOT, **environment):
    run = subprocess.run(
        ["ptxfit", *map(str, arguments)],
        input=text,
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "utf-8"} | environment,
        timeout=240,
    )
    assert "Traceback" not in run.stderr
    return run


def framed(message):
    return b"Content-Length: %d\r\n\r\n%s" % (len(message), message)


def workers_of(pid):
    """The ids of the Python processes that it has started to read PTX. For Linux."""
    found = []
    with contextlib.suppress(OSError):  # A thread or a process has just ended.
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                if WORKER.encode() in Path(f"/proc/{child}/cmdline").read_bytes():
                    found.append(int(child))
    return found
