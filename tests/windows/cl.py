"""A stand-in for Visual Studio's cl.exe, as far as nvcc needs one to write PTX. It runs in Wine.

It reads flags, and writes text and errors, as Microsoft's manual says that cl.exe does. The
preprocessing itself is done by the clang in Zig's wheel. Each run is logged as a line of JSON.
"""

import codecs
import ctypes
import json
import os
import re
import subprocess
import sys
import sysconfig

LOG = r"C:\cl.log"
CLANG = [os.path.join(sysconfig.get_path("purelib"), "ziglang", "zig.exe"), "-cc1"]
AS_CL = (
    "-E -x c++ -std=c++17 -triple x86_64-pc-windows-msvc -undef -w -fms-extensions"
    " -fms-compatibility -fuse-line-directives -fno-caret-diagnostics -fno-show-column"
    " -U__has_builtin -U__has_feature -U__has_extension -U__has_attribute"
    " -D_WIN32 -D_WIN64 -D_M_X64=100 -D_M_AMD64=100 -D_MSC_EXTENSIONS -D_NATIVE_WCHAR_T_DEFINED"
)
WITH_A_VALUE = {"D": "-D", "U": "-U", "I": "-I", "FI": "-include"}
SWITCH = re.compile(r"E|TP|nologo|O[12dx]|w|W\d|EH\w+|M[DT]d?|utf-8|std:.+|Zc:\w+-?|permissive-?")
ERRORS = {
    r"fatal error: '(.*)' file not found": (
        r"fatal error C1083: Cannot open include file: '\1': No such file or directory"
    ),
    r"(?:fatal )?error: (.*)": r"fatal error C1189: #error:  \1",
}


def main():
    given = [*split_by_the_system(os.environ.get("CL", "")), *sys.argv[1:]]
    words = [word for each in given for word in expanded(each)]
    toolset = re.search(r"MSVC\W14\.(\d+)\.(\d+)", sys.argv[0])
    with open(LOG, "a") as log:
        print(json.dumps({"program": sys.argv[0], "words": [*given, *words]}), file=log)
    arguments, switches, sources = read_flags(words)
    if "nologo" not in switches:
        say(f"Microsoft (R) C/C++ Optimizing Compiler Version 19.{toolset[1]}.{toolset[2]} for x64")
    if len(sources) != 1 or "E" not in switches:
        refuse("D8003 : missing source filename")
    say(os.path.basename(sources[0]))
    arguments[:0] = predefined(toolset, switches)
    arguments += (f"-I{each}" for each in os.environ.get("INCLUDE", "").split(";") if each)
    encoding = "utf-8" if "utf-8" in switches else "mbcs"
    if encoding == "mbcs":
        arguments += read_in_the_code_page(sources[0])
    run = subprocess.run([*CLANG, *AS_CL.split(), *arguments, *sources], capture_output=True)
    sys.stdout.buffer.write(with_markers_of_cl(run.stdout.decode()).encode(encoding, "replace"))
    if error := re.search(r"^(.+?):(\d+): (.*error: .*?)\r?$", run.stderr.decode(), re.MULTILINE):
        pattern = next(each for each in ERRORS if re.match(each, error[3]))
        say(f"{error[1]}({error[2]}): {re.sub(pattern, ERRORS[pattern], error[3])}")
    elif run.returncode:
        say(run.stderr.decode())
    sys.exit(2 if run.returncode else 0)


def expanded(word):
    """The words of a response file. It is in the ANSI code page, unless a mark says otherwise."""
    if not word.startswith("@"):
        return [word]
    with open(word[1:], "rb") as file:
        data = file.read()
    marks = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16"}
    text = data.decode(next((marks[each] for each in marks if data.startswith(each)), "mbcs"))
    lines = [split_by_the_system(line) for line in text.splitlines()]
    if any(line and line[-1][1:] in WITH_A_VALUE for line in lines):
        refuse("D8004 : an option requires an argument on its own line")
    return [each for line in lines for each in line]


def split_by_the_system(line):
    split, count = ctypes.windll.shell32.CommandLineToArgvW, ctypes.c_int()
    split.restype = ctypes.POINTER(ctypes.c_wchar_p)
    return split(f"cl {line}", ctypes.byref(count))[1 : count.value]


def read_flags(words):
    """Clang's arguments, the switches and the sources. What cl.exe only warns of is refused."""
    arguments, switches, sources, pending = [], set(), [], iter(words)
    for word in pending:
        if word.startswith("@"):
            refuse("D9024 : a response file cannot name another")
        elif not word.startswith(("/", "-")):
            sources.append(word)
        elif found := re.fullmatch(f".({'|'.join(WITH_A_VALUE)})(.*)", word):
            arguments += [WITH_A_VALUE[found[1]], found[2] or next(pending)]
        elif SWITCH.fullmatch(word[1:]):
            switches.add(word[1:])
        else:
            refuse(f"D9002 : unknown option '{word}'")
    return arguments, switches, sources


def predefined(toolset, switches):
    standard = "202002L" if "std:c++20" in switches else "201703L"
    return [
        f"-D_MSC_VER=19{toolset[1]}",
        f"-D_MSC_FULL_VER=19{toolset[1]}{toolset[2]}",
        f"-D_MSVC_LANG={standard}",
        f"-D__cplusplus={standard if 'Zc:__cplusplus' in switches else '199711L'}",
        f"-D_MSVC_TRADITIONAL={int('Zc:preprocessor' not in switches)}",
    ]


def read_in_the_code_page(source):
    """Arguments that have clang see a source with no byte order mark as cl.exe would."""
    with open(source, "rb") as file:
        data = file.read()
    if data.isascii() or data.startswith(codecs.BOM_UTF8):
        return []
    with open(copy := os.path.join(os.environ["TEMP"], "as-cl-reads-it"), "wb") as file:
        file.write(data.decode("mbcs", "replace").encode())
    return ["-remap-file", f"{source};{copy}"]


def with_markers_of_cl(text):
    """The text with whole paths for headers, CR LF, and none of clang's own pseudo-files."""

    def marker(found):
        path = codecs.escape_decode(found[2].encode())[0].decode()
        path = os.path.abspath(path) if path.startswith((".\\", "./")) else path
        return f'#line {found[1]} "{path.replace(os.sep, os.sep * 2)}"'

    text = re.sub(r'(?m)^#line \d+ "<.*>"\n', "", text.replace("\r\n", "\n"))
    return re.sub(r'(?m)^#line (\d+) "(.*)"$', marker, text).replace("\n", "\r\n")


def say(line):
    sys.stderr.buffer.write(line.encode("mbcs", "replace") + b"\r\n")


def refuse(reason):
    say(f"cl : Command line error {reason}")
    sys.exit(2)


if __name__ == "__main__":
    main()
