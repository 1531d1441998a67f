"""CUDA source for tests, and what nvcc itself says of it."""

import json
import os
import subprocess

from support import figures_in, real_nvcc, run_command

HOLD = """
    float held[N];
#pragma unroll
    for (int i = 0; i < N; ++i) held[i] = data[i];
#pragma unroll
    for (int i = 0; i < N; ++i) data[i] = held[i];
"""
SHARING = "{ extern __shared__ float s[]; s[threadIdx.x] = *p; __syncthreads(); *p = s[1]; }"
"""The body of a kernel that uses dynamic shared memory."""


def holder(values, name="hold", attributes=""):
    """A kernel with this many loaded values live at once."""
    head = f"__global__ void {attributes}{name}(volatile float *data)"
    return f"{head} {{\n    constexpr int N = {values};{HOLD}}}\n"


TEMPLATE = f"template <int N>\n__global__ void hold(volatile float *data) {{{HOLD}}}\n"


def write(folder, **files):
    """`k_cu` stands for `k.cu`. Gives the first."""
    paths = [folder / ".".join(name.rsplit("_", 1)) for name in files]
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in zip(paths, files.values(), strict=True):
        path.write_text(text if isinstance(text, str) else json.dumps(text))
    return paths[0]


def nvcc_figures(path, arch, *flags):
    """With no `arch`, the flags name it."""
    flags = (f"-arch={arch}", *flags) if arch else flags
    command = [real_nvcc(), "-cubin", "-Xptxas", "-v", *flags, "-o", os.devnull]
    run = subprocess.run([*command, path], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return figures_in(run.stderr)


def reported(*arguments, status=0, command="report", **options):
    run = run_command(command, *arguments, "--format", "json", **options)
    assert run.returncode == status, run.stderr + run.stdout
    return json.loads(run.stdout)["files"]


def as_ptxas_has_them(files, arch):
    return {
        kernel["name"]: {
            "registers": result["registers"]["count"],
            "barriers": result["barriers"],
            "shared": result["static_shared"],
            "stack": result["stack_bytes"],
            "spills": result["spill_store_bytes"],
        }
        for file in files
        for kernel in file["kernels"]
        for result in kernel["results"]
        if result["arch"] == arch and result["registers"]["source"] == "ptxas"
    }


def registers_of(*arguments, **options):
    (file,) = reported(*arguments, **options)
    return file["kernels"][0]["results"][0]["registers"]["count"]


def entry(folder, command, file="k.cu"):
    """An entry of a compile database."""
    return {"directory": str(folder), "file": file, "command": command}


def said(file, code):
    """The messages of a file's findings of one rule, as one text."""
    return "\n".join(each["message"] for each in file["diagnostics"] if each["code"] == code)


def first_result(file):
    return file["kernels"][0]["results"][0]
