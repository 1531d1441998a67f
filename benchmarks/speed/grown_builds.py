"""A report on one CUDA file, where its flags come from a build of ten times the usual size."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from machine import Row, Use
from tenfold import run_ptxfit, tenfold

# The file compiles only with the flags that the build gives to it, and to no other.
_SOURCE = "static_assert(UNIT == {number});\n__global__ void found(float *data) {{ *data = 1; }}\n"
_FLAGS = "-O3 -std=c++17 -Iinclude -gencode=arch=compute_80,code=sm_80"

_Writer = Callable[[Path, int], str]
"""Returns the text of a build in the given folder, with the given number of files."""


def build_growth() -> Iterator[Row]:
    builds: tuple[tuple[str, int, _Writer], ...] = (
        ("compile_commands.json", 5000, _database),
        ("build.ninja", 2000, _ninja),
        ("Makefile", 200, _makefile),
        ("CMakeLists.txt", 200, _cmake_lists),
        ("setup.py", 100, _setup_script),
    )
    for name, files, writer in builds:
        yield from tenfold(name, files, "files", partial(_report_on_the_last, name, writer))


def _report_on_the_last(name: str, writer: _Writer, folder: Path, files: int) -> Use:
    (folder / name).write_text(writer(folder, files))
    (folder / "src").mkdir()
    for number in range(files):
        (folder / f"src/k{number}.cu").write_text(_SOURCE.format(number=number))
    use, output = run_ptxfit(folder, "report", f"src/k{files - 1}.cu")
    assert name in output, output
    assert "found" in output, output
    return use


def _database(folder: Path, files: int) -> str:
    entries = [
        {
            "directory": str(folder),
            "file": f"src/k{each}.cu",
            "command": f"nvcc {_FLAGS} -DUNIT={each} -c src/k{each}.cu -o k{each}.o",
        }
        for each in range(files)
    ]
    return json.dumps(entries, indent=2)


def _ninja(_: Path, files: int) -> str:
    rule = f"flags = {_FLAGS}\nrule cuda\n  command = nvcc $flags $defines -c $in -o $out\n"
    edges = (f"build k{n}.o: cuda src/k{n}.cu\n  defines = -DUNIT={n}\n" for n in range(files))
    return rule + "".join(edges)


def _makefile(_: Path, files: int) -> str:
    objects = (f"OBJECTS += k{each}.o\n" for each in range(files))
    rules = (
        f"k{each}.o: src/k{each}.cu\n\t$(NVCC) $(FLAGS) -DUNIT={each} -c $< -o $@\n"
        for each in range(files)
    )
    return "".join([f"NVCC = nvcc\nFLAGS = {_FLAGS}\n", *objects, "all: $(OBJECTS)\n", *rules])


def _cmake_lists(_: Path, files: int) -> str:
    head = (
        "cmake_minimum_required(VERSION 3.24)\nproject(k CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 80)\n"
        "add_library(common INTERFACE)\ntarget_include_directories(common INTERFACE include)\n"
    )
    targets = (
        f"add_library(k{each} src/k{each}.cu)\ntarget_link_libraries(k{each} PRIVATE common)\n"
        f"target_compile_definitions(k{each} PRIVATE UNIT={each})\n"
        for each in range(files)
    )
    return head + "".join(targets)


def _setup_script(_: Path, files: int) -> str:
    head = (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"
        f"flags, modules = {_FLAGS.split()}, []\n"
    )
    extensions = (
        f"modules.append(CUDAExtension('k{each}', ['src/k{each}.cu'], "
        f"extra_compile_args={{'nvcc': flags + ['-DUNIT={each}']}}))\n"
        for each in range(files)
    )
    return "".join([head, *extensions, "setup(name='k', ext_modules=modules)\n"])
