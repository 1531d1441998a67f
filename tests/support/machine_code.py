"""Kernels with something to see in their machine code, and ways to check it without ptxfit."""

import json
import re
import struct
import subprocess

from support import kernel, real_nvdisasm, real_ptxas, run_command


def clashing(name="k"):
    """Wide loads and stores pin the registers, so one `fma` must take three from one bank."""
    loads = [
        f"ld.volatile.global.v2.f32 {{%v{2 * n}, %v{2 * n + 1}}}, [%base+{8 * n}];"
        for n in range(3)
    ]
    body = [
        "ld.param.u64 %base, [data];",
        *loads,
        "fma.rn.f32 %clash, %v0, %v2, %v4;",
        "st.volatile.global.f32 [%base], %clash;",
        "fma.rn.f32 %fine, %v1, %v3, %v4;",
        "st.volatile.global.f32 [%base], %fine;",
        "st.volatile.global.f32 [%base], %v5;",
    ]
    return kernel(
        "\n".join(body), name, registers=".reg .f32 %v<6>, %clash, %fine; .reg .b64 %base;"
    )


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def listing_of(text, *flags, **environment):
    run = run_command("sass", "-", "--format=json", *flags, text=text, **environment)
    assert run.returncode == 0, run.stderr
    (only,) = json.loads(run.stdout)["files"][0]["kernels"]
    return only["listings"][0] | {"result": only["results"][0]}


def cubin_of(path, arch, folder):
    cubin = folder / "whole.cubin"
    subprocess.run(
        [real_ptxas(), f"-arch={arch}", "-o", cubin, path], check=True, capture_output=True
    )
    return cubin


def instruction_counts(cubin):
    """By function, from the sizes of the ELF sections."""
    data = cubin.read_bytes()
    (start,), (count, of_names) = (
        struct.unpack_from("<Q", data, 0x28),
        struct.unpack_from("<HH", data, 0x3C),
    )
    headers = [struct.unpack_from("<IIQQQQ", data, start + 64 * n) for n in range(count)]
    names = data[headers[of_names][4] :]
    sizes = {names[each[0] : names.index(0, each[0])].decode(): each[5] for each in headers}
    return {name[6:]: size // 16 for name, size in sizes.items() if name.startswith(".text.")}


def nvdisasm_counts(cubin):
    """By offset."""
    command = [real_nvdisasm(), "-c", "-lrm", "count", cubin]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return {int(at, 16): int(n) for at, n in re.findall(r"/\*(\w+)\*/.*// \| +(\d+)", output)}
