"""A Windows machine under Wine, with Python, NVIDIA's wheels and this checkout's source."""

import contextlib
import io
import os
import platform
import shutil
import subprocess
import zipfile
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from support import ROOT, lacking, tool

KEPT = ROOT / ".tools/windows"
PYTHON = KEPT / "python"
PACKAGES = PYTHON / "Lib/site-packages"
PYTHON_COMMAND = ("wine", str(PYTHON / "python.exe"))

_PYTHON_VERSION = "3.12"
# The stand-in for cl.exe is a launcher from the first, and preprocesses with the second.
_FOR_THE_STAND_IN = "distlib==0.4.5\nziglang==0.17.1\n"
_SECONDS = 600


def install():
    """Fill `KEPT`, unless it is up to date. Of several processes, one does and the others wait."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        lacking("the tests under Wine need Linux on x86-64")
    import fcntl  # Which Windows itself lacks.

    export = "export --frozen --quiet --no-dev --no-emit-project --no-hashes --no-header"
    requirements = _output_of(tool("uv"), *export.split(), "--extra=nvcc") + _FOR_THE_STAND_IN
    wanted = f"# {_output_of(tool('wine'), '--version')}# {_PYTHON_VERSION}\n{requirements}"
    KEPT.parent.mkdir(exist_ok=True)
    with open(KEPT.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        installed = KEPT / "installed.txt"
        if not installed.exists() or installed.read_text() != wanted:
            shutil.rmtree(KEPT, ignore_errors=True)
            _install_python(requirements)
            _make_the_first_prefix()
            installed.write_text(wanted)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Folder(NamedTuple):
    on_windows: str
    here: Path

    def write(self, name, content):
        (path := self.here / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


class Machine:
    """Has a drive C: and a wineserver of its own, so tests share nothing that they change."""

    def __init__(self, prefix):
        self._prefix = prefix
        without_the_bulk = shutil.ignore_patterns("windows")
        shutil.copytree(KEPT / "prefix", prefix, symlinks=True, ignore=without_the_bulk)
        (prefix / "drive_c/windows").symlink_to(KEPT / "prefix/drive_c/windows")
        # The source is not installed, but the server and SARIF ask for its version.
        metadata = f"Name: ptxfit\nVersion: {version('ptxfit')}\n"
        self.write(r"C:\metadata\ptxfit.dist-info\METADATA", metadata)
        import_folders = [
            *(windows_path(ROOT / each) for each in ("core", "server")),
            r"C:\metadata",
        ]
        self.environment = _environment(prefix) | {
            "WINEPATH": windows_path(PYTHON / "Library/bin"),
            "PYTHONPATH": ";".join(import_folders),
            "PYTHONIOENCODING": "utf-8",
            "PTXFIT_TIME_LIMIT": str(_SECONDS),
        }

    @contextlib.contextmanager
    def running(self):
        try:
            # Wine's services start with its first program, and would hold that one's pipes open.
            _quietly(self.environment, "wineserver", f"-p{_SECONDS}")
            _quietly(self.environment, "wine", "cmd", "/c", "exit")
            yield self
        finally:
            _shut_down(self._prefix)

    def path(self, name):
        """Where a path on drive C: is on this machine."""
        return self._prefix.joinpath("drive_c", *PureWindowsPath(name).parts[1:])

    def write(self, name, content):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def set_temp(self, folder):
        """Wine takes TEMP from the registry alone."""
        key = r"HKCU\Environment"
        _quietly(self.environment, "wine", "reg", "add", key, "/v", "TEMP", "/d", folder, "/f")
        in_use = self.python("-c", "import tempfile; print(tempfile.gettempdir())").stdout
        assert in_use.strip() == folder

    def write_program(self, name, script):
        """Write a program that runs a Python script, made as pip makes a package's commands."""
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as files:
            files.write(script, "__main__.py")
        first_line = f'#!"{windows_path(PYTHON / "python.exe")}" -I -S\n'.encode()
        launcher = (PACKAGES / "distlib/t64.exe").read_bytes()
        self.write(name, launcher + first_line + archive.getvalue())

    def python(self, *arguments, folder="C:\\", text="", **variables):
        return subprocess.run(
            [*PYTHON_COMMAND, *arguments],
            cwd=self.path(folder),
            env=self.environment | variables,
            input=text,
            capture_output=True,
            encoding="utf-8",
            timeout=_SECONDS,
        )

    def start_python(self, *arguments, folder="C:\\", **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command, environment = [*PYTHON_COMMAND, *arguments], self.environment | variables
        return subprocess.Popen(command, cwd=self.path(folder), env=environment, **pipes)


def _install_python(requirements):
    create = "create -qy --platform win-64 -c conda-forge --override-channels"
    command = [tool("micromamba"), *create.split(), "-p", PYTHON, f"python={_PYTHON_VERSION}"]
    _output_of(*command, env=os.environ | {"CONDA_OVERRIDE_WIN": "10"})
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)  # Wine could take it for `Lib`.
    pip = f"pip install --python-platform windows --python-version {_PYTHON_VERSION} --no-build"
    _output_of("uv", *pip.split(), "--target", PACKAGES, "-r", "-", input=requirements)


def _make_the_first_prefix():
    prefix = KEPT / "prefix"
    try:
        _quietly(_environment(prefix), "wine", "winecfg", "-v", "win10")
    finally:
        _shut_down(prefix)
    # It links to the root, where a search of the checkout would follow. Wine makes it anew.
    shutil.rmtree(prefix / "dosdevices")


def _environment(prefix):
    """None of the user's variables, which could name a Linux tool. The code page is 1252."""
    own = {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all", "LANG": "C.UTF-8"}
    own["WINEDLLOVERRIDES"] = "mscoree,mshtml,winemenubuilder.exe="
    return own | {"PATH": os.environ["PATH"], "HOME": str(prefix)}


def _shut_down(prefix):
    for option in ("--kill", "--wait"):
        subprocess.run(["wineserver", option], env=_environment(prefix), timeout=_SECONDS)


def _quietly(environment, *command):
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run(command, env=environment, check=True, timeout=_SECONDS, **streams)


def _output_of(*command, **options):
    run = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, timeout=_SECONDS, **options
    )
    assert run.returncode == 0, run.stderr
    return run.stdout
