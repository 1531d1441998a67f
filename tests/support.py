"""Builders for small PTX files, and the tools that some tests need."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import ptxfit

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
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


def result_of(text, name="k", **settings):
    return ptxfit.analyze(text, **settings).kernel(name).results[0]


def findings(text, **settings):
    return [(each.code, each.severity) for each in ptxfit.analyze(text, **settings).diagnostics]


def only_message(text, **settings):
    (diagnostic,) = ptxfit.analyze(text, **settings).diagnostics
    return diagnostic.message


def lacking(reason):
    if os.environ.get("PTXFIT_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(reason)


def tool(name):
    return shutil.which(name) or lacking(f"{name} is not on PATH")


def ptxas_figures(text, arch, *flags):
    """Kernel name to what ptxas reports for it."""
    command = [tool("ptxas"), "-v", f"-arch={arch}", *flags, "-o", os.devnull, "-"]
    run = subprocess.run(command, input=text, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    patterns = {
        "registers": r"Used (\d+) reg",
        "barriers": r"used (\d+) bar",
        "shared": r"(\d+) bytes smem",
    }
    figures = {}
    for part in run.stderr.split("Compiling entry function '")[1:]:
        found = {key: re.search(pattern, part) for key, pattern in patterns.items()}
        figures[part[: part.index("'")]] = {key: int(m[1]) if m else 0 for key, m in found.items()}
    return figures


def framed(message):
    return b"Content-Length: %d\r\n\r\n%s" % (len(message), message)
