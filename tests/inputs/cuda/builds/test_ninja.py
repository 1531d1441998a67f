import json
import os
import random
import shutil
import subprocess

import pytest

from ptxfit.inputs.cuda.builds.command import BadBuildFile
from ptxfit.inputs.cuda.builds.ninja import commands_in

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands are quoted for a POSIX shell")

FILES = {
    "build.ninja": """\
# A comment does not go on $
nvcc = /opt/cuda/bin/nvcc
flags = -O2 $
    -DPRICE=$$5
include rules.ninja
build one.o | one.d: cuda ../src/./one.cu | one.cuh || ready
build two$ words.o: cuda my$ dir/it's$:two.cu
  # Nor does it end a statement.
  flags = ${flags} -DTWO
  unused = $in
build three.o: cuda three.cpp
  flags = -x cu
build host.o: host host.cpp
build app: link one.o three.o
build ready: phony one.cu
subninja part/build.ninja
late = -DLATE
""",
    "rules.ninja": """\
rule cuda
  depfile = $out.d
  command = $nvcc $flags $late -MF $depfile -c $in -o $out
rule host
  command = c++ -I/opt/nvcc/include -c $in -o $out
rule link
  command = $nvcc $in -o $out
""",
    "part/build.ninja": "flags = -DPART\nbuild four.o: cuda four.cu\n",
}


def write(folder, files, encode=str.encode):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(encode(text))
    return str(folder / "build.ninja")


@pytest.mark.parametrize(
    "encode",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")],
    ids=["plain", "CRLF and BOM"],
)
def test_variables_scopes_and_escapes(tmp_path, encode):
    commands = commands_in(write(tmp_path, FILES, encode))
    assert {command.folder for command in commands} == {str(tmp_path)}
    assert [os.path.relpath(command.file, tmp_path) for command in commands] == [
        "../src/one.cu",
        "my dir/it's:two.cu",
        "three.cpp",
        "four.cu",
    ]
    assert [command.line.removeprefix("/opt/cuda/bin/nvcc ") for command in commands[::3]] == [
        "-O2 -DPRICE=$5 -DLATE -MF one.o.d -c ../src/one.cu -o one.o",
        "-DPART -DLATE -MF four.o.d -c four.cu -o four.o",
    ]


@pytest.mark.skipif(not shutil.which("ninja"), reason="ninja is not installed")
def test_commands_are_ninjas_own(tmp_path):
    lines = [command.line for command in commands_in(write(tmp_path, FILES))]
    listed = subprocess.check_output(["ninja", "-t", "compdb", "cuda"], cwd=tmp_path)
    assert lines == [entry["command"] for entry in json.loads(listed)]


def test_response_file_is_put_in_place(tmp_path):
    text = """\
rule cuda
  command = nvcc --options-file $out.rsp -c $in
  rspfile = $out.rsp
  rspfile_content = -DA
build a.o: cuda a.cu
"""
    [command] = commands_in(write(tmp_path, {"build.ninja": text}))
    assert command.line == "nvcc -DA -c a.cu"


def test_bad_statements_cost_only_themselves(tmp_path):
    bad = "build x.o: missing x.cu\nbuild\n}{\ninclude build.ninja\nsubninja gone\nbig = 12\n"
    rule = "rule cuda\n  command = nvcc $command$in\nbuild a.o: cuda a.cu\n"
    text = bad + "big = $big$big\n" * 80 + rule
    [command] = commands_in(write(tmp_path, {"build.ninja": text}))
    assert command.line == "nvcc a.cu"


def test_missing_file_is_named(tmp_path):
    with pytest.raises(BadBuildFile, match=r"build\.ninja: There is no such file"):
        commands_in(str(tmp_path / "build.ninja"))


def test_damaged_files_raise_nothing(tmp_path):
    rng = random.Random(0)
    for _ in range(200):
        text = FILES[name := rng.choice(list(FILES))]
        for _ in range(6):
            place = rng.randrange(len(text) + 1)
            text = text[:place] + rng.choice("$:|{}= \n\0#") + text[place + rng.randrange(5) :]
        commands_in(write(tmp_path, FILES | {name: text}))
