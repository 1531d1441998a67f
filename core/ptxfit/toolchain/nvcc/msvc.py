"""What is particular to Visual Studio's compiler, cl.exe, which is nvcc's host on Windows."""

import glob
import json
import ntpath
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import list2cmdline

from ptxfit.toolchain.versions import numbers_in

_PROGRAM_FOLDERS = ("PROGRAMW6432", "PROGRAMFILES", "PROGRAMFILES(X86)")
_TOOLSET = re.compile(r"([0-9.]++)[\\/]bin[\\/]Host\w++[\\/]\w++[\\/]cl\.exe\Z", re.IGNORECASE)
_FIRST_REFUSED = re.compile(rb"#if _MSC_VER < [0-9]++ \|\| _MSC_VER >= 19([0-9]{2})")
_OF_MICROSOFT = re.compile(r"\\(?:vc\\tools\\msvc|vc\\auxiliary|windows kits)\\(?:.+\\)?include\\")
_PLAIN_FOLDER = re.compile(r"[\w:\\/.~-]*+", re.ASCII)
# Copies of sources are UTF-8, and with this cl.exe also writes that, not the ANSI code page.
_IN_UTF_8 = "/utf-8"
# From CUDA 13.2 on, CCCL stops without it, and the project may be built by an older toolkit.
_CONFORMING = "/Zc:preprocessor"


def installed_compilers() -> list[str]:
    """Return the path of each cl.exe of Visual Studio's, the newest first. None of them is run."""
    toolsets = [*_folders_in("VCTOOLSINSTALLDIR")]
    toolsets += (each for root in _installations() for each in _under(root, "VC/Tools/MSVC/*"))
    found = (each for toolset in toolsets for each in _under(toolset, "bin/Hostx64/x64/cl.exe"))
    distinct = {os.path.normcase(each): each for each in found}
    return sorted(distinct.values(), key=lambda each: numbers_in(_toolset_of(each)), reverse=True)


def compiler_for(nvcc_folder: str) -> str | None:
    """Return the newest cl.exe that this toolkit accepts, or else one for it to refuse aloud."""
    accepted = compilers = installed_compilers()
    with suppress(OSError):
        checks = Path(nvcc_folder, "../include/crt/host_config.h").read_bytes()
        if refused := _FIRST_REFUSED.search(checks):
            limit = [14, int(refused[1])]  # Toolset 14.50 has _MSC_VER 1950.
            accepted = [each for each in compilers if numbers_in(_toolset_of(each)) < limit]
    return next(iter(accepted or compilers), None)


def response_file(words: Iterable[str]) -> bytes:
    """Return a file from which cl.exe reads these words, which are in gcc's spelling or its own."""
    flags = list(_as_cl_spells_them(words))
    defaults = [_IN_UTF_8] if f"{_CONFORMING}-" in flags else [_IN_UTF_8, _CONFORMING]
    flags[:0] = (each for each in defaults if each not in flags)
    # Without a byte order mark, it would be read in the ANSI code page.
    return "".join(list2cmdline([each]) + "\r\n" for each in flags).encode("utf-8-sig", "replace")


def variables_for(response_file_name: str, compiler: str | None, folder: str) -> dict[str, str]:
    """Return the environment in which nvcc's cl.exe reads a response file in this current folder.

    `-Xcompiler @FILE` would end up inside nvcc's own response file, and those do not nest.
    """
    own = os.environ.get("CL", "")
    variables = {"CL": f"@{response_file_name} {own}".strip(), "VSLANG": "1033"}  # English.
    if toolset := _toolset_of(compiler or ""):
        # Or vcvars64.bat, which nvcc runs, picks the headers of the default toolset.
        variables["VCTOOLSVERSION"] = toolset
    if not _PLAIN_FOLDER.fullmatch(folder):  # As under many a user's name. nvcc.exe would fail.
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), os.curdir)
    return variables


def path_meant_by(written: str) -> str:
    """Return the path that a `.file` means. nvcc takes cl.exe's UTF-8 for the ANSI code page."""
    if not written.isascii() and not os.path.exists(written):
        with suppress(UnicodeError):
            return written.encode("mbcs").decode()
    return written


def path_in_a_message(written: str) -> str:
    """Return the file that a message of cl.exe names, with `?` for what its code page lacks."""
    if "?" not in written or written.startswith(("\\\\", "//")):
        return written
    pattern = glob.escape(written).replace("[?]", "[!\x01-\x7f]")
    return paths[0] if len(paths := glob.glob(pattern, include_hidden=True)) == 1 else written


def is_system_header(path: str) -> bool:
    """Return whether a header is Visual Studio's or the Windows SDK's, or found by INCLUDE."""
    path = _comparable(path)
    folders = filter(ntpath.isabs, os.environ.get("INCLUDE", "").split(";"))
    prefixes = tuple(ntpath.join(_comparable(each), "") for each in folders)
    return _OF_MICROSOFT.search(path) is not None or path.startswith(prefixes)


def _installations() -> Iterator[str]:
    yield from _folders_in("VSINSTALLDIR")
    for folder in _folders_in(*_PROGRAM_FOLDERS):
        yield from _under(folder, "Microsoft Visual Studio/*/*")
    for folder in _folders_in("PROGRAMDATA"):
        for state in _under(folder, "Microsoft/VisualStudio/Packages/_Instances/*/state.json"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                if os.path.isabs(root := json.loads(Path(state).read_bytes())["installationPath"]):
                    yield root


def _folders_in(*variables: str) -> Iterator[str]:
    # A relative one would point into the current folder, which is often the workspace.
    return filter(os.path.isabs, (os.environ.get(each, "") for each in variables))


def _under(folder: str, pattern: str) -> list[str]:
    return sorted(map(os.path.normpath, glob.glob(os.path.join(glob.escape(folder), pattern))))


def _toolset_of(compiler: str) -> str | None:
    found = _TOOLSET.search(compiler)
    return found[1] if found else None


def _as_cl_spells_them(words: Iterable[str]) -> Iterator[str]:
    for word in (pending := iter(words)):
        if word in ("-isystem", "-iquote"):  # As nvcc does. cl.exe has one list of folders.
            word = f"-I{next(pending)}"
        # No path on Windows has a line break, and what follows one would be read as flags.
        if not re.search("[\0-\x1f]", word):
            yield f"/{word[1:]}"


def _comparable(path: str) -> str:
    return ntpath.normcase(ntpath.normpath(path))
