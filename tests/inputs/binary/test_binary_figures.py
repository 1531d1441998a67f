"""What a binary says of each kernel, and which of its code a GPU gets."""

import struct
import subprocess

import pytest

import ptxfit
from ptxfit.hardware.gpus import Target, find_gpu
from ptxfit.inputs.built import shipped_for
from ptxfit.toolchain.nvcc.architectures import Shipped
from support import holding, module, ptxas_figures, real_nvcc
from support.binaries import (
    CAPPED,
    FATBIN,
    PLAIN,
    WITH_DYNAMIC,
    as_ptxas_said,
    built,
    figures_of,
    output_of,
    saved,
    zipped,
)
from support.cuda import holder

CALLING = """
__noinline__ __device__ float pick(float *p) {
    float a[64];
    for (int i = 0; i < 64; ++i) a[i] = p[i];
    return a[(int)*p];
}
extern "C" __global__ void k(float *p) { *p = pick(p); }
"""


def messages(report, code):
    return " ".join(each.message for each in report.diagnostics if each.code == code)


def archive_of(*members):
    heads = (b"k.o/".ljust(48) + b"%-10d`\n" % len(each) for each in members)
    parts = (head + own + b"\n" * (len(own) % 2) for head, own in zip(heads, members, strict=True))
    return b"!<arch>\n" + b"".join(parts)


def test_bounds_give_the_block_and_explain_the_spills(nvcc):
    report = ptxfit.analyze(built(*FATBIN), gpus="H100")
    (capped,), (plain,) = (report.kernel(each).results for each in (CAPPED, PLAIN))
    assert (capped.launch.threads, capped.launch.threads_source) == (512, "maxntid")
    assert capped.occupancy.blocks_per_sm == 2
    assert plain.launch.threads_source == "assumed"
    assert "__launch_bounds__ caps them at 64. Ask for 1 block" in messages(report, "spills")


def test_settings_give_the_launch_but_change_no_register(nvcc, tmp_path):
    saved(tmp_path, "ptxfit.toml", '[[kernel]]\nmatch = "plain"\nthreads = 64\ngpus = ["A100"]')
    options = {"gpus": None, "maxrregcount": 24, "register_source": "estimated"}
    report = ptxfit.analyze(built(*FATBIN), path=tmp_path / "k.fatbin", **options)
    assert [(each.gpu, each.launch.threads) for each in report.kernel(PLAIN).results] == [
        ("A100", 64)
    ]
    assert [each.gpu for each in report.kernel(CAPPED).results] == ["sm_80", "sm_90"]
    assert figures_of(report, "sm_90")[CAPPED] == as_ptxas_said("sm_90", *FATBIN)[CAPPED]
    assert messages(report, "ignored-directive") == ""


@pytest.mark.parametrize("flags", [(), ("-rdc=true",)])
def test_dynamic_shared_memory_is_unknown_only_where_it_may_be_used(nvcc, flags):
    report = ptxfit.analyze(built("-cubin", "-arch=sm_90", *flags, text=WITH_DYNAMIC))
    sizes = {each.name: each.results[0].launch.dynamic_shared for each in report.kernels}
    assert sizes == {"dynamic": None, PLAIN: 0}
    assert ptxfit.analyze(built(*FATBIN)).kernel("tile").results[0].launch.dynamic_shared == 0


def test_a_stack_with_no_marks_has_unknown_spills(nvcc):
    (result,) = ptxfit.analyze(built("-cubin", "-arch=sm_90", text=CALLING)).kernel("k").results
    assert result.stack_bytes >= 256
    assert result.spill_store_bytes is None


def test_code_that_is_not_linked_gives_a_lower_bound(nvcc):
    report = ptxfit.analyze(built("-dc", "-arch=sm_90", text=CALLING))
    (result,) = report.kernel("k").results
    assert result.registers.count < result.registers.high
    assert "such as 'pick', are a lower bound" in messages(report, "not-exact")


def test_linked_code_replaces_the_relocatable_code_beside_it(nvcc, tmp_path):
    apart = saved(tmp_path, "k.o", built("-dc", "-arch=sm_90", text=CALLING))
    command = [real_nvcc(), "-dlink", "-fatbin", "-arch=sm_90", apart, "-o", tmp_path / "linked"]
    subprocess.run(command, check=True)
    linked = (tmp_path / "linked").read_bytes()
    report = ptxfit.analyze(archive_of(apart.read_bytes(), linked))
    assert [each.results for each in report.kernels] == [ptxfit.analyze(linked).kernel("k").results]
    assert messages(report, "not-exact") == ""


def test_code_for_kepler_that_cannot_be_unpacked_does_not_cost_the_rest(nvcc):
    whole = bytearray(built(*FATBIN, "-compress-mode=size"))
    struct.pack_into("<I", whole, 16 + 28, 35)
    at = whole.index(b"\x28\xb5\x2f\xfd") + 4
    whole[at : at + 99] = b"\xff" * 99
    report = ptxfit.analyze(bytes(whole))
    assert figures_of(report) == as_ptxas_said("sm_90", *FATBIN)
    assert "The code for sm_35 is left out" in messages(report, "not-exact")
    with pytest.raises(ValueError, match="cuobjdump"):
        ptxfit.analyze(bytes(whole), gpus="sm_35")


def test_more_spills_than_a_cubin_can_list_are_counted_in_full(ptxas, tmp_path):
    text = module(holding(4200, bounds=".maxnreg 32"))
    command = [ptxas, "-v", "-O1", "-arch=sm_80", saved(tmp_path, "k.ptx", text), "-o", "k.cubin"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    (result,) = ptxfit.analyze((tmp_path / "k.cubin").read_bytes()).kernel("k").results
    assert result.spill_store_bytes + result.spill_load_bytes > 4 * 2**13
    assert f" {result.spill_store_bytes} bytes spill stores, {result.spill_load_bytes} b" in log


@pytest.mark.parametrize(
    ("gpu", "codes", "chosen"),
    [
        ("RTX 4090", "80 86 ptx89", "86"),
        ("H100", "80 ptx75 ptx80", "ptx80"),
        ("H100", "90 90a", "90a"),
        ("sm_90", "90 90a", "90"),
        ("sm_90a", "90", "90"),
        ("B200", "90a ptx90a", None),
        ("sm_103", "100a 100f", "100f"),
        ("sm_120", "100f ptx100f", None),
        ("A100", "86 ptx86", None),
        ("sm_87", "80 86", None),
        ("sm_89", "80 87", "80"),
    ],
)
def test_a_gpu_gets_the_code_that_its_driver_would_load(gpu, codes, chosen):
    def shipped(word):
        number = word.removeprefix("ptx")
        target = Target(int(number.rstrip("af")), number.lstrip("0123456789"))
        return Shipped(target, target, word.startswith("ptx"))

    found = shipped_for(find_gpu(gpu), list(map(shipped, codes.split())))
    assert found == (chosen and shipped(chosen))


def test_an_older_cubin_is_named_and_a_gpu_with_none_is_told(nvcc):
    report = ptxfit.analyze(built(*FATBIN), gpus=["RTX 4090", "T4"])
    assert figures_of(report) == as_ptxas_said("sm_80", *FATBIN)
    assert {each.arch for kernel in report.kernels for each in kernel.results} == {"sm_80"}
    said = messages(report, "wrong-target")
    assert said.startswith("T4 (sm_75) can run none of the code of this file")
    assert "machine code for sm_80 and sm_90, and no PTX" in said


def test_ptx_is_assembled_with_the_flags_that_it_was_shipped_with(nvcc):
    text, flags = holder(60), ("-arch=compute_80", "-Xptxas=-maxrregcount=40")
    shipped, ptx = (built(each, *flags, text=text) for each in ("-fatbin", "-ptx"))
    for _ in ("assembled", "from the cache"):
        report = ptxfit.analyze(shipped, gpus="H100")
        assert figures_of(report) == ptxas_figures(ptx.decode(), "sm_90", "-maxrregcount=40")
    assert "its driver assembles the PTX (compute_80)" in messages(report, "not-exact")


def test_each_module_gets_its_own_code_and_like_copies_count_once(nvcc):
    only_new = built("-cubin", "-arch=sm_90", text=WITH_DYNAMIC)
    other = built("-cubin", "-arch=sm_90", text=holder(60, "plain"))
    library = archive_of(built(*FATBIN), only_new, other)
    names = [each.name for each in ptxfit.analyze(library, gpus="H100").kernels]
    assert names == [CAPPED, "dynamic", PLAIN, PLAIN, "tile"]
    assert "of 1 kernel ('dynamic')" in messages(
        ptxfit.analyze(library, gpus="A100"), "wrong-target"
    )


def test_a_finding_names_its_kernel_and_no_line(nvcc, tmp_path, capsys):
    path = saved(tmp_path, "k.fatbin", built(*FATBIN))
    assert f"\n{path}: warning: capped: ptxas spills" in output_of(capsys, "report", path)
    checked = output_of(capsys, "check", path, "--gpu=H100", status=1).splitlines()
    assert checked[0] == f"{path}: In kernel 'capped(float volatile*)':"
    assert len(checked) == 3


def test_a_baseline_follows_a_wheel_to_its_next_release(nvcc, tmp_path, capsys, monkeypatch):
    def wheel(name, values):
        return saved(
            tmp_path,
            name,
            zipped({"k.so": built("-cubin", "-arch=sm_90", text=holder(values, "plain"))}),
        )

    monkeypatch.chdir(tmp_path)
    flags = "--baseline=b.json", "--gpu=H100"
    output_of(capsys, "check", first := wheel("k-1.whl", 8), *flags, "--update-baseline")
    # While the first is there, the second is another file.
    assert "new: " in output_of(capsys, "check", second := wheel("k-2.whl", 60), *flags)
    first.unlink()
    assert "[regression]" in output_of(capsys, "check", second, *flags, status=1)


def test_a_baseline_follows_a_library_whose_name_has_a_hash(nvcc, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = "--baseline=b.json", "--gpu=H100", "--ignore=spills"
    first = saved(tmp_path, "libk.8dd2b5e6.so.12", built(*FATBIN))
    output_of(capsys, "check", first, *flags, "--update-baseline")
    first.unlink()
    text = holder(60, "plain") + holder(8, "tile") + holder(8, "another")
    second = saved(tmp_path, "libk.02b6d700.so.12", built("-cubin", "-arch=sm_90", text=text))
    assert "[regression]" in output_of(capsys, "check", second, *flags, status=1)
