"""What needs no Windows. `tests/windows` runs nvcc.exe with these results."""

import codecs
import json
import os

import pytest

from ptxfit.toolchain.nvcc import msvc

VARIABLES = "PROGRAMW6432 PROGRAMFILES PROGRAMFILES(X86) PROGRAMDATA VSINSTALLDIR VCTOOLSINSTALLDIR"
INSTANCES = "Microsoft/VisualStudio/Packages/_Instances"


@pytest.fixture(autouse=True)
def no_visual_studio(monkeypatch):
    for each in (*VARIABLES.split(), "INCLUDE", "CL"):
        monkeypatch.delenv(each, raising=False)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def compiler_in(folder, toolset, host="Hostx64/x64"):
    return write(folder / f"VC/Tools/MSVC/{toolset}/bin/{host}/cl.exe")


def lines_for(*words):
    return msvc.response_file(words).decode("utf-8-sig").splitlines()


def test_compilers_are_found_in_every_place_and_sorted_by_toolset(tmp_path, monkeypatch):
    for each in VARIABLES.split():
        monkeypatch.setenv(each, str(tmp_path / f"[{each}]"))
    community = tmp_path / "[PROGRAMFILES]/Microsoft Visual Studio/2022/Community"
    build_tools = tmp_path / "[PROGRAMFILES(X86)]/Microsoft Visual Studio/18/BuildTools"
    state = json.dumps({"installationPath": str(tmp_path / "other drive")})
    write(tmp_path / f"[PROGRAMDATA]/{INSTANCES}/1a2b/state.json", state)
    compiler_in(community, "14.60.1", host="Hostx86/x86")
    newest_first = [
        compiler_in(build_tools, "14.50.35717"),
        compiler_in(community, "14.44.35207"),
        compiler_in(tmp_path / "other drive", "14.44.9"),
        compiler_in(tmp_path / "[VSINSTALLDIR]", "14.38.33130"),
        compiler_in(community, "14.29.30133"),
        write(tmp_path / "[VCTOOLSINSTALLDIR]/bin/Hostx64/x64/cl.exe"),
    ]
    assert msvc.installed_compilers() == newest_first


def test_a_compiler_that_two_variables_name_is_listed_once(tmp_path, monkeypatch):
    compiler = compiler_in(tmp_path, "14.44.35207")
    monkeypatch.setenv("VSINSTALLDIR", f"{tmp_path}{os.sep}")
    monkeypatch.setenv("VCTOOLSINSTALLDIR", f"{tmp_path}/VC/Tools/MSVC/14.44.35207/")
    assert msvc.installed_compilers() == [compiler]


@pytest.mark.parametrize(
    "state", ["", "[]", "{}", '{"installationPath": 1}', '{"installationPath": "."}']
)
def test_broken_states_and_relative_folders_name_no_compiler(state, tmp_path, monkeypatch):
    compiler_in(tmp_path, "14.44.35207")
    write(tmp_path / INSTANCES / "1a2b/state.json", state)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROGRAMDATA", str(tmp_path))
    monkeypatch.setenv("VSINSTALLDIR", ".")
    assert msvc.installed_compilers() == []
    assert msvc.compiler_for(str(tmp_path)) is None


@pytest.mark.parametrize(
    ("first_refused", "toolset"),
    [(1960, "14.50.1"), (1950, "14.44.1"), (1940, "14.50.1"), (None, "14.50.1")],
)
def test_the_newest_compiler_that_the_toolkit_accepts_is_taken(
    first_refused, toolset, tmp_path, monkeypatch
):
    monkeypatch.setenv("VSINSTALLDIR", str(tmp_path))
    compilers = {each: compiler_in(tmp_path, each) for each in ("14.44.1", "14.50.1")}
    write(tmp_path / "cuda/bin/nvcc.exe")
    if first_refused:
        check = f"#if _MSC_VER < 1920 || _MSC_VER >= {first_refused}\n"
        write(tmp_path / "cuda/include/crt/host_config.h", check)
    assert msvc.compiler_for(str(tmp_path / "cuda/bin")) == compilers[toolset]


@pytest.mark.parametrize(
    ("words", "line"),
    [
        (["-DTILE=32"], "/DTILE=32"),
        (["-UNDEBUG"], "/UNDEBUG"),
        (["/permissive-"], "/permissive-"),
        (['-DNAME="a b"'], r'"/DNAME=\"a b\""'),
        ([r'-DQUOTE="\""'], r"/DQUOTE=\"\\\"\""),
        ([r"-I\\server\share"], r"/I\\server\share"),
        (["-IC:\\my headers\\"], r'"/IC:\my headers\\"'),
        (["-isystem", r"C:\Müller 漢"], r'"/IC:\Müller 漢"'),
        (["-iquote", "C:/src"], "/IC:/src"),
    ],
)
def test_a_flag_and_its_value_are_one_line_in_cls_spelling(words, line):
    assert lines_for(*words) == ["/utf-8", "/Zc:preprocessor", line]


def test_a_response_file_is_marked_as_utf_8():
    assert msvc.response_file([]).startswith(codecs.BOM_UTF8)


def test_a_folder_with_a_line_break_is_left_out():
    assert lines_for("-Ia\n/Bxother.dll", "-isystem", "b\r/c") == lines_for()


@pytest.mark.parametrize("flag", ["/Zc:preprocessor", "/Zc:preprocessor-"])
def test_the_projects_choice_of_preprocessor_stands(flag):
    assert lines_for(flag) == ["/utf-8", flag]


def test_the_variables_keep_the_users_flags_and_name_the_toolset(monkeypatch):
    assert "VCTOOLSVERSION" not in msvc.variables_for("a.rsp", None, "")
    monkeypatch.setenv("CL", "/DOWN")
    compiler = r"D:\VS\VC\Tools\MSVC\14.38.1\bin\HostX64\x64\cl.exe"
    variables = msvc.variables_for("a.rsp", compiler, "")
    assert variables["CL"] == "@a.rsp /DOWN"
    assert variables["VCTOOLSVERSION"] == "14.38.1"


@pytest.mark.parametrize(("user", "temporary"), [("ann", None), ("Ann Lee", "."), ("José", ".")])
def test_nvcc_is_not_told_the_name_of_an_odd_scratch_folder(user, temporary):
    folder = rf"C:\Users\{user}\AppData\Local\Temp\ptxfit-a_1"
    assert msvc.variables_for("a.rsp", None, folder).get("TEMP") == temporary


@pytest.mark.parametrize(
    ("path", "is_of_the_system"),
    [
        (r"D:\VS\VC\Tools\MSVC\14.44.35207\include\vector", True),
        (r"d:\vs\vc\tools\msvc\14.44.35207\atlmfc\include\atlbase.h", True),
        ("D:/VS/VC/Auxiliary/VS/include/gsl/span", True),
        (r"C:\Program Files (x86)\Windows Kits\10\\Include\10.0.26100.0\\um\windows.h", True),
        (r"e:/SDK/extra/../extra\a.h", True),
        (r"E:\sdk\extra-own\a.h", False),
        (r"C:\Users\a\Documents\Visual Studio 2022\Projects\include\a.h", False),
        (r"D:\VS\VC\Tools\MSVC\14.44.35207\include\..\..\..\..\..\own\a.h", False),
        (r"own\a.h", False),
    ],
)
def test_system_headers_are_known_by_their_folders(path, is_of_the_system, monkeypatch):
    monkeypatch.setenv("INCLUDE", "E:\\sdk\\extra\\;;own")
    assert msvc.is_system_header(path) is is_of_the_system
