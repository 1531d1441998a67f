"""Each format of binary gives the figures that ptxas printed when it built the code."""

import shutil
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

import ptxfit
from support import holding, module, run_command, tool
from support.binaries import (
    FATBIN,
    TWO_GPUS,
    as_ptxas_said,
    built,
    figures_of,
    output_of,
    saved,
    zipped,
)
from support.cuda import holder

OBJECT = "-c", "-Xcompiler=-fPIC", "-compress-mode=size", *TWO_GPUS


def windows_file(fatbin, name, start=b"", is_big=False):
    """An object of Visual Studio's, or with a `start` a program, whose sections are padded."""
    header = struct.pack("<HH4xI4xH2x", 0x8664, 1, 900, 0)
    if is_big:
        header = b"\0\0\xff\xff\x02\0".ljust(44, b"\0") + struct.pack("<II4x", 1, 900)
    stored = fatbin + (b"junk" if start else b"")
    section = struct.pack("<8sI4xII16x", name, len(fatbin) * bool(start), len(stored), 0x200)
    return (start + header + section).ljust(0x200, b"\0") + stored


def linked(folder, *command):
    saved(folder, "k.o", built(*OBJECT))
    saved(folder, "host.c", "int main(void) { return 0; }")
    subprocess.run([tool("gcc"), "-c", "host.c"], cwd=folder, check=True)
    subprocess.run([*command, "out", "k.o", "host.o"], cwd=folder, check=True)
    return (folder / "out").read_bytes()


PE_START = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40) + b"PE\0\0"
FORMATS = {
    "fatbin": lambda _: built(*FATBIN),
    "object": lambda _: built(*OBJECT),
    "static": lambda at: linked(at, tool("ar"), "rcs"),
    "shared": lambda at: linked(at, tool("gcc"), "-shared", "-s", "-o"),
    "program": lambda at: linked(at, tool("gcc"), "-Wl,--unresolved-symbols=ignore-all", "-o"),
    "pe": lambda _: windows_file(built(*FATBIN), b".nv_fatb", PE_START),
    "coff": lambda _: windows_file(built(*FATBIN), b"/4"),
    "big coff": lambda _: windows_file(built(*FATBIN), b".nv_fatb", is_big=True),
    "wheel": lambda _: zipped({"k/lib": built(*OBJECT), "k/__init__.py": "raise SystemExit"}),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_binary_is_known_by_its_content(name, nvcc, tmp_path):
    report = ptxfit.analyze(FORMATS[name](tmp_path), path=tmp_path / "k.ptx")
    for arch in ("sm_80", "sm_90"):
        assert figures_of(report, arch) == as_ptxas_said(arch, *FATBIN)


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_is_cut_short_is_refused(name, nvcc, tmp_path):
    whole = FORMATS[name](tmp_path)
    for size in (80, len(whole) // 2, len(whole) - 9):
        with pytest.raises(ValueError, match="damaged: "):
            ptxfit.analyze(whole[:size])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("k.whl", "<!DOCTYPE html>404", "starts with '<!DOCTYPE html>404'"),
        ("libk.so.1", "version 1\noid sha256:0\n", "starts with 'version 1 oid sha256:0'"),
        ("k.cubin", "", "is empty"),
    ],
)
def test_text_under_a_binarys_name_is_refused(name, text, cause, tmp_path, capsys):
    path = saved(tmp_path, name, text)
    assert cause in output_of(capsys, "report", path, status=2)
    with pytest.raises(ValueError, match=cause):
        ptxfit.analyze(text.encode(), path=path)
    assert len(ptxfit.analyze(module(holding(8)).encode(), path=path).kernels) == 1


def test_damaged_compressed_code_is_refused(nvcc, tmp_path, capsys):
    whole = built(*OBJECT)
    at = whole.index(b"\x28\xb5\x2f\xfd") + 4
    path = saved(tmp_path, "k.o", whole[:at] + b"\xff" * 99 + whole[at + 99 :])
    assert f"{path}: cuobjdump" in output_of(capsys, "report", path, status=2)


def test_only_compressed_code_needs_a_tool(nvcc, tmp_path, monkeypatch):
    cubin, packed = built("-cubin", "-arch=sm_90"), built(*OBJECT)
    for name in ("PTXAS", "NVDISASM", "CUOBJDUMP"):
        monkeypatch.setenv(f"PTXFIT_{name}", str(tmp_path / "none"))
    assert figures_of(ptxfit.analyze(cubin)) == as_ptxas_said("sm_90", *FATBIN)
    with pytest.raises(ValueError, match="compressed, and PTXFIT_CUOBJDUMP names"):
        ptxfit.analyze(packed)


def test_an_images_own_name_does_not_name_a_file(nvcc, tmp_path):
    packed = built("-fatbin", "-lineinfo", "-arch=sm_90", "-compress-mode=size")
    (name,) = struct.unpack_from("<I", packed, 16 + 32)
    renamed = packed[: 16 + name] + b"../x" + packed[16 + name + 4 :]
    assert name > 0
    assert len(ptxfit.analyze(renamed).kernels) == 3


def test_an_image_that_claims_to_be_huge_is_not_unpacked(nvcc):
    whole = bytearray(built(*OBJECT))
    struct.pack_into("<Q", whole, whole.index(b"\x50\xed\x55\xba") + 16 + 56, 2**40)
    with pytest.raises(ValueError, match="limit for that is 1024 MiB"):
        ptxfit.analyze(bytes(whole))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: zipped({"a.so": b"\x7fELF" + bytes(2**27)}), "over the limit of 128 MiB"),
        (lambda: zipped({"a.so": b""}, zipfile.ZIP_BZIP2), "not compressed with deflate"),
        (lambda: b"!<thin>\n", "thin archive"),
    ],
)
def test_an_archive_that_is_not_unpacked_says_why(make, cause):
    with pytest.raises(ValueError, match=cause):
        ptxfit.analyze(make())


def test_a_wheel_stands_for_its_members_with_gpu_code(nvcc, tmp_path, capsys):
    members = {
        "../../a.so": built(*OBJECT),
        "k/b.ptx": module(holding(8)),
        "k/host": Path(tool("sh")).read_bytes(),
    }
    wheel = saved(tmp_path, "k.whl", zipped(members))
    files = output_of(capsys, "report", wheel, "--format=json")["files"]
    assert [each["path"] for each in files] == [f"{wheel}/a.so", f"{wheel}/k/b.ptx"]
    report = ptxfit.analyze(wheel.read_bytes(), path=wheel)
    assert {each.file for each in report.kernels} == {each["path"] for each in files}


def test_a_folder_gives_its_binaries_only_if_it_has_nothing_else(nvcc, tmp_path, capsys):
    def paths():
        files = output_of(capsys, "report", tmp_path, "--format=json")["files"]
        return [each["path"].removeprefix(f"{tmp_path}/") for each in files]

    shutil.copy(tool("sh"), tmp_path)
    assert "no binary with GPU code" in output_of(capsys, "report", tmp_path, status=2)
    assert "no code for NVIDIA's GPUs" in output_of(capsys, "report", tmp_path / "sh")
    (tmp_path / "a-link").symlink_to(saved(tmp_path, "lib/k.so.1", built(*OBJECT)))
    assert paths() == ["lib/k.so.1"]
    saved(tmp_path, "k.cu", holder(4))
    assert paths() == ["k.cu"]


def test_a_binary_comes_through_a_pipe(nvcc):
    run = subprocess.run(["ptxfit", "report", "-"], input=built(*OBJECT), capture_output=True)
    assert b"\ncapped  sm_90" in run.stdout
    assert run_command("banks", "-", text="\x7fELF").returncode == 2
