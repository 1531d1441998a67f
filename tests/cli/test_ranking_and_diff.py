"""The worst kernels of many files, the summary of a long report, and `ptxfit diff`."""

import pytest

from support import holding, module, with_shared
from support.binaries import FATBIN, KERNELS, built, log_of, output_of, saved, zipped
from support.cuda import holder


def logged(**kernels):
    """A log of kernels, each with its registers and spills."""
    return "".join(
        f"ptxas info : Compiling entry function '{name}' for 'sm_90'\n"
        f"ptxas info : Function properties for {name}\n"
        f"{spills} bytes stack frame, {spills} bytes spill stores, {spills} bytes spill loads\n"
        f"ptxas info : Used {count} registers\n"
        for name, (count, spills) in kernels.items()
    )


@pytest.fixture
def three_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "a.log", logged(a1=(200, 0), a2=(40, 80), a3=(16, 0)))
    saved(tmp_path, "b.log", logged(b1=(100, 40)))
    saved(tmp_path, "c.ptx", module(with_shared(48000, name="c1", bounds=".reqntid 32")))
    return "a.log", "b.log", "c.ptx", "--gpu=H100", "--register-source=estimated"


@pytest.mark.parametrize(
    ("flags", "order"),
    [
        (["--sort=registers"], ["a1", "b1", "a2", "a3", "c1"]),
        (["--sort=spills", "--top=2"], ["a2", "b1"]),
        (["--top=3"], ["c1", "a1", "b1"]),
    ],
)
def test_the_worst_come_first_across_files(three_files, flags, order, capsys):
    files = output_of(capsys, "report", *three_files, *flags, "--format=json")["files"]
    assert [each["name"] for file in files for each in file["kernels"]] == order
    found = [(each["kernel"], each["code"]) for file in files for each in file["diagnostics"]]
    assert len(set(found)) == len(found) > 0
    assert {name for name, _ in found} <= set(order)
    rows = output_of(capsys, "report", *three_files, *flags).splitlines()[2 : 2 + len(order)]
    assert [each.split()[1] for each in rows] == order


def test_an_error_is_told_even_if_its_file_is_not_among_the_worst(three_files, tmp_path, capsys):
    saved(tmp_path, "bad.ptx", module("what"))
    assert "bad.ptx:4:1: error" in output_of(
        capsys, "report", "bad.ptx", *three_files, "--top=1", status=1
    )


def test_a_long_report_ends_with_a_summary_of_all_its_kernels(tmp_path, capsys):
    counts = [32] * 15 + [64] * 4 + [255]
    path = saved(tmp_path, "k.log", logged(**{f"k{at}": (n, 0) for at, n in enumerate(counts)}))
    rows = [each.split() for each in output_of(capsys, "report", path, "--top=1").splitlines()]
    assert ["registers", "5", "25%"] in rows
    assert [each[1] for each in rows[-5:]] == ["1", "0", "4", "0", "15"]
    assert "Summary" not in output_of(capsys, "report", path, "--kernel=k1*")


def test_the_summary_counts_spills_on_any_gpu(tmp_path, capsys):
    worst = logged(**{f"k{at}": (200, 0) for at in range(20)})
    path = saved(tmp_path, "k.log", worst + logged(k0=(32, 8)).replace("sm_90", "sm_80"))
    assert "  1 with spills\n" in output_of(capsys, "report", path, "--top=1")


def changes(capsys, old, new, *flags, status=0):
    found = output_of(capsys, "diff", old, new, *flags, "--format=json", status=status)
    return [(each["status"], each["kernel"]) for each in found["changes"]], found


def test_each_kind_of_change_is_listed_and_only_a_loss_fails(tmp_path, capsys):
    old = saved(tmp_path, "old.log", logged(a=(32, 0), b=(64, 0), c=(20, 0), d=(8, 0), same=(9, 0)))
    new = saved(tmp_path, "new.log", logged(a=(32, 8), b=(32, 0), c=(22, 0), e=(8, 0), same=(9, 0)))
    listed, found = changes(capsys, old, new, status=1)
    assert listed == [
        ("regressed", "a"),
        ("new", "e"),
        ("removed", "d"),
        ("improved", "b"),
        ("changed", "c"),
    ]
    assert found["unchanged"] == 1
    assert "| **regressed** |" in output_of(capsys, "diff", old, new, "--format=markdown", status=1)
    assert output_of(capsys, "diff", old, new, "--kernel=b").endswith("1 result: 1 improved.\n")


def test_source_its_binary_and_its_log_agree(nvcc, tmp_path, capsys):
    source = saved(tmp_path, "k.cu", KERNELS)
    for name, content in (("k.fatbin", built(*FATBIN)), ("k.log", log_of(*FATBIN))):
        _, found = changes(capsys, source, saved(tmp_path, name, content), "--gpu=H100")
        assert (found["changes"], found["unchanged"]) == ([], 3)


def test_the_members_of_two_wheels_are_paired_by_name(nvcc, tmp_path, capsys):
    light, heavy = (built("-cubin", "-arch=sm_90", text=holder(n, "plain")) for n in (8, 60))
    old = saved(tmp_path, "k-1.whl", zipped({"a.so": light, "b.so": heavy}))
    new = saved(tmp_path, "k-2.whl", zipped({"a.so": heavy, "b.so": light}))
    _, found = changes(capsys, old, new, status=1)
    paths = {each["status"]: each["path"] for each in found["changes"]}
    assert paths == {"regressed": f"{new}/a.so", "improved": f"{new}/b.so"}


def test_of_several_old_builds_with_no_namesake_the_last_is_compared(nvcc, tmp_path, capsys):
    light, heavy = (built("-cubin", "-arch=sm_90", text=holder(n, "plain")) for n in (8, 60))
    old = saved(tmp_path, "k-1.whl", zipped({"cu11.so": heavy, "cu12.so": light}))
    new = saved(tmp_path, "k-2.whl", zipped({"cu13.so": heavy, "cu14.so": heavy}))
    listed, found = changes(capsys, old, new, status=1)
    assert [status for status, _ in listed] == ["regressed", "regressed"]
    assert found["notes"] == [
        f"{old}/cu12.so was compared in place of other builds of its kernels: cu11.so."
    ]


def test_the_text_names_a_file_once_and_a_kernel_without_its_parameters(tmp_path, capsys):
    old = saved(tmp_path, "old.log", logged(_Z1aPfi=(32, 0), _Z1bPf=(32, 0)))
    new = saved(tmp_path, "new.log", logged(_Z1aPfl=(30, 0), _Z1bPf=(28, 0)))
    assert output_of(capsys, "diff", old, new).splitlines()[:3] == [
        f"Changed in {new}:",
        "  a (with other parameters) on sm_90: registers 32 -> 30, blocks per SM ≤8",
        "  b on sm_90: registers 32 -> 28, blocks per SM ≤8",
    ]


def test_a_gpu_that_only_one_side_has_takes_one_line(tmp_path, capsys):
    log = logged(**{f"k{at}": (32, 0) for at in range(12)})
    paths = saved(tmp_path, "a.log", log), saved(tmp_path, "b.log", log + log.replace("_90", "_80"))
    lines = output_of(capsys, "diff", *paths).splitlines()
    assert lines[1:3] == ["  12 kernels on sm_80, where OLD has none", ""]
    assert len(changes(capsys, *paths)[0]) == 12


def test_a_gpu_that_has_lost_its_code_is_worse(nvcc, tmp_path, capsys):
    old = saved(tmp_path, "old", built(*FATBIN))
    new = saved(tmp_path, "new", built("-cubin", "-arch=sm_90"))
    assert "worse: " in output_of(capsys, "diff", old, new, "--gpu=A100", status=1)
    assert "3 new" in output_of(capsys, "diff", new, old, "--gpu=A100")


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (module(holding(8), target="sm_90"), "Name one GPU for both"),
        (module(holding(8), "what"), "[syntax-error]"),
        (b"\x7fELF\x02\x01", "damaged"),
        ("", "new.ptx has no kernels"),
    ],
)
def test_what_cannot_be_compared_does_not_pass(new, cause, tmp_path, capsys):
    paths = saved(tmp_path, "old.ptx", module(holding(8))), saved(tmp_path, "new.ptx", new)
    assert cause in output_of(capsys, "diff", *paths, "--register-source=estimated", status=2)
