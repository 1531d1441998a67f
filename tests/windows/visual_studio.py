"""Lays out a Visual Studio and a Windows SDK on a `Machine`, around the stand-in for cl.exe."""

import json
from pathlib import Path

COMMUNITY = r"C:\Program Files\Microsoft Visual Studio\2022\Community"
SDK_HEADERS = r"C:\Program Files (x86)\Windows Kits\10\include\10.0.26100.0\ucrt"

# CUDA's own headers include these, and need no more of them than the following.
_C_HEADERS = "assert.h crtdefs.h ctype.h limits.h math.h stddef.h stdio.h stdlib.h string.h time.h"
_CPP_HEADERS = "cmath cstdarg cstdlib new utility"
_RUNTIME = """#pragma once
#define _ACRTIMP
#define _CRTIMP
#define __CRTDECL
#define NULL 0
typedef long clock_t;
typedef char *va_list;
namespace std {
template <bool, class T> using enable_if_t = T;
template <class> constexpr bool is_arithmetic_v = true;
template <class, class> using _Common_float_type_t = double;
template <class T> T &&forward(T &);
}
"""
_SET_UP = r"""@echo off
if "%VCToolsVersion%" == "" set VCToolsVersion={toolset}
set "PATH={folder}\VC\Tools\MSVC\%VCToolsVersion%\bin\Hostx64\x64;%PATH%"
set "INCLUDE={folder}\VC\Tools\MSVC\%VCToolsVersion%\include;{sdk}"
"""


def install(machine, folder=COMMUNITY, toolset="14.44.35207"):
    """Returns the path of its cl.exe, which is not put on PATH. The last toolset is the default."""
    tools = rf"{folder}\VC\Tools\MSVC\{toolset}"
    programs = rf"{tools}\bin\Hostx64\x64"
    machine.write_program(rf"{programs}\cl.exe", Path(__file__).with_name("cl.py"))
    script = _SET_UP.format(folder=folder, toolset=toolset, sdk=SDK_HEADERS)
    for name in "vcvars64.bat", "vcvarsall.bat":  # nvcc runs the first and looks for the second.
        machine.write(rf"{folder}\VC\Auxiliary\Build\{name}", script.replace("\n", "\r\n"))
    machine.write(rf"{SDK_HEADERS}\corecrt.h", _RUNTIME)
    for place, names in (SDK_HEADERS, _C_HEADERS), (rf"{tools}\include", _CPP_HEADERS):
        for name in names.split():
            machine.write(rf"{place}\{name}", "#include <corecrt.h>\n")
    return rf"{programs}\cl.exe"


def runs_of_cl(machine):
    """The `program` and the `words` of each run since the last call."""
    log = machine.path(r"C:\cl.log")
    lines = log.read_text().splitlines()
    log.write_text("")
    return [json.loads(each) for each in lines]
