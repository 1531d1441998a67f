"""`ptxfit report` with the real nvcc.exe and ptxas.exe, and a stand-in for cl.exe."""

import json
import ntpath

import pytest

from support.cuda import holder, nvcc_figures, write
from windows import visual_studio
from windows.visual_studio import SDK_HEADERS, runs_of_cl

PROJECT = r"C:\src\my project"
# Not under `Program Files (x86)`: Wine's cmd.exe drops nvcc's quotes around a path with brackets.
BUILD_TOOLS = r"C:\tools\Build Tools"
STATE = r"C:\ProgramData\Microsoft\VisualStudio\Packages\_Instances\1a2b3c4d\state.json"
SHORT_PATH = """
import ctypes, sys
ctypes.windll.kernel32.GetShortPathNameW(sys.argv[1], short := ctypes.create_unicode_buffer(99), 99)
print(short.value)
"""


def report(machine, *arguments, folder=PROJECT, **variables):
    command = ["-m", "ptxfit", "report", *arguments, "--gpu", "A100", "--format", "json"]
    run = machine.python(*command, folder=folder, **variables)
    assert run.stdout, run.stderr
    assert "Traceback" not in run.stderr
    return json.loads(run.stdout)["files"]


@pytest.fixture
def quick_report(shared_machine, on_windows):
    """Reports in the shared Python. Its Visual Studio is hidden from the other tests there."""
    visual_studio.install(shared_machine, BUILD_TOOLS)

    def run(folder, *arguments):
        flags = "--gpu=A100", "--format=json"
        run = on_windows.run(folder, "report", *arguments, *flags, VSINSTALLDIR=BUILD_TOOLS)
        assert run.stdout, run.stderr
        return json.loads(run.stdout)["files"]

    return run


def registers_in(file):
    assert file["kernels"], file["diagnostics"]
    registers = file["kernels"][0]["results"][0]["registers"]
    assert registers["source"] == "ptxas"
    return registers["count"]


def registers_on_linux(values, folder):
    (figures,) = nvcc_figures(write(folder, k_cu=holder(values)), "sm_80").values()
    return figures["registers"]


def test_the_newest_cl_that_nvcc_accepts_is_found_off_the_path(machine, tmp_path):
    visual_studio.install(machine, toolset="14.38.33130")
    accepted = visual_studio.install(machine, BUILD_TOOLS, "14.44.35207")
    visual_studio.install(machine, BUILD_TOOLS, "14.50.35717")
    machine.write(STATE, json.dumps({"installationPath": BUILD_TOOLS}))
    machine.write(rf"{BUILD_TOOLS}\VC\Tools\MSVC\14.50.35717\include\cmath", "#error Not mine.")
    machine.write(rf"{PROJECT}\k.cu", holder(40))
    (file,) = report(machine, "k.cu")
    assert registers_in(file) == registers_on_linux(40, tmp_path)
    assert {ntpath.normpath(each["program"]) for each in runs_of_cl(machine)} == {accepted}


def test_a_developer_prompts_cl_and_headers_are_used(machine):
    visual_studio.install(machine)
    on_the_path = visual_studio.install(machine, r"C:\tools\VS", "14.38.33130")
    machine.write(r"C:\sdk\spilling.h", holder(80, attributes="__launch_bounds__(256, 8) "))
    machine.write(rf"{PROJECT}\k.cu", "#include <spilling.h>\n")
    folders = rf"C:\tools\VS\VC\Tools\MSVC\14.38.33130\include;{SDK_HEADERS};C:\sdk"
    prompt = {"WINEPATH": ntpath.dirname(on_the_path), "INCLUDE": folders, "VSCMD_VER": "17.8"}
    (file,) = report(machine, "k.cu", **prompt)
    assert registers_in(file) == 32
    assert "spills" not in [each["code"] for each in file["diagnostics"]]
    assert {ntpath.normpath(each["program"]) for each in runs_of_cl(machine)} == {on_the_path}


def test_without_visual_studio_the_remedy_is_given(on_windows, folder):
    folder.write("k.cu", holder(40))
    run = on_windows.run(folder.on_windows, "report", "k.cu")
    assert "Visual Studio" in run.stdout + run.stderr


def test_a_databases_flags_reach_cl(shared_machine, quick_report, tmp_path):
    checks = r"""
        #include <first.h>
        #include <second.h>
        static_assert(sizeof NAME == sizeof "a b", "/D with quotes");
        static_assert(__cplusplus == 201703L, "/Zc:__cplusplus");
        static_assert(_MSVC_TRADITIONAL, "/Zc:preprocessor-");
    """
    shared_machine.write(rf"{PROJECT}\k.cu", checks + holder("FIRST + SECOND + THIRD + FOURTH"))
    shared_machine.write(rf"{PROJECT}\own headers\first.h", "#define FIRST 5\n")
    shared_machine.write(r"C:\O'Brien\second.h", "#define SECOND 10\n")
    command = (
        r'C:\CUDA\bin\nvcc.exe -forward-unknown-to-host-compiler /I"..\own headers\\" /DTHIRD=15'
        r" -IC:\O'Brien\ "
        r'"-DNAME=\"a b\"" /Zc:preprocessor-'
        r' -Xcompiler="/EHsc /DFOURTH=30 /Zc:__cplusplus" -x cu -c ..\k.cu -o k.cu.obj'
    )
    entry = {"directory": "C:/src/my project/build", "command": command, "file": r"..\k.cu"}
    shared_machine.write(rf"{PROJECT}\build\compile_commands.json", json.dumps([entry]))
    (file,) = quick_report(PROJECT, "k.cu")
    assert registers_in(file) == registers_on_linux(60, tmp_path)


def test_only_the_users_own_kernel_gets_a_warning(machine):
    visual_studio.install(machine)
    toolset = rf"{visual_studio.COMMUNITY}\VC\Tools\MSVC\14.44.35207\include"
    folders = {"msvc": toolset, "sdk": SDK_HEADERS, "library": r"C:\a library", "own": PROJECT}
    for name, folder in folders.items():
        machine.write(rf"{folder}\{name}.h", holder(80, name, "__launch_bounds__(256, 8) "))
    machine.write(rf"{PROJECT}\k.cu", "".join(f'#include "{each}.h"\n' for each in folders))
    (file,) = report(machine, "k.cu", r'--cuda-flags=-isystem "c:\A Library"')
    assert len(file["kernels"]) == len(folders)
    (warning,) = [each for each in file["diagnostics"] if each["code"] == "spills"]
    assert warning["file"] == rf"{PROJECT}\own.h"


def test_errors_of_cl_and_of_nvcc_are_at_their_lines(folder, quick_report):
    folder.write("missing.cu", '\r\n#include "absent.h"\r\n' + holder(8))
    folder.write("wrong.cu", "__global__ void k() {\r\n\r\n    int a = ;\r\n}\r\n")
    folder.write("outer.cu", '\n#include "é.h"\n' + holder(8))
    folder.write("é.h", "\n\n\n#error Stop.\n")
    files = quick_report(folder.on_windows, "missing.cu", "wrong.cu", "outer.cu")
    missing, wrong, in_a_header = (each["diagnostics"] for each in files)
    assert [(each["code"], each["line"]) for each in missing] == [("nvcc", 2)]
    assert "absent.h" in missing[0]["message"]
    assert [(each["code"], each["line"]) for each in wrong] == [("nvcc", 3)]
    assert "expected an expression" in wrong[0]["message"]
    assert [(each["file"], each["line"]) for each in in_a_header] == [
        (rf"{folder.on_windows}\é.h", 4)
    ]


def test_a_second_run_comes_from_the_cache_until_a_header_changes(machine):
    def registers_and_whether_compiled():
        (file,) = report(machine, "k.cu")
        # nvcc gives its response file this name when it goes on to write PTX.
        return registers_in(file), any("@k.cpp1.ii.res" in e["words"] for e in runs_of_cl(machine))

    visual_studio.install(machine)
    machine.write(rf"{PROJECT}\k.cu", '#include "size.h"\n' + holder("SIZE"))
    machine.write(rf"{PROJECT}\size.h", "#define SIZE 20\n")
    few, is_compiled = registers_and_whether_compiled()
    assert is_compiled
    assert registers_and_whether_compiled() == (few, False)
    machine.write(rf"{PROJECT}\size.h", "#define SIZE 60\n")
    assert registers_and_whether_compiled()[0] > 60 > few


def test_folders_may_have_names_in_any_script(machine):
    """Of these letters, the ANSI code page has the first and lacks the others."""
    home = r"C:\users\José 漢字"
    visual_studio.install(machine)
    machine.write(rf"{home}\Temp\other.tmp", "")
    machine.write(rf"{home}\include\size.h", "#define SIZE 60\n")
    machine.write(rf"{home}\kernel.h", "#include <size.h>\n" + holder("SIZE"))
    machine.write(rf"{home}\k.cu", '#include "kernel.h"\n')
    machine.set_temp(rf"{home}\Temp")
    (file,) = report(machine, "k.cu", "--cuda-flags=-Iinclude", folder=home)
    assert registers_in(file) > 60
    assert file["kernels"][0]["file"].removeprefix(f"{home}\\") == "kernel.h"


def test_a_private_kernel_keeps_its_name_where_temp_is_a_short_path(machine):
    visual_studio.install(machine)
    machine.write(r"C:\a_long_user_name\other.tmp", "")
    machine.write(rf"{PROJECT}\k.cu", f"namespace {{ {holder(8)} }}\nauto used = hold;\n")
    short = machine.python("-c", SHORT_PATH, r"C:\a_long_user_name").stdout.strip()
    assert "~" in short
    machine.set_temp(short)
    first, second = (report(machine, "k.cu", "--no-cache")[0] for _ in range(2))
    assert first["kernels"][0]["name"] == second["kernels"][0]["name"]
