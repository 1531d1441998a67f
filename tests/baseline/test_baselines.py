"""What a baseline accepts, what it fails, and what it still knows again."""

import json
import re
import shutil

import pytest

import ptxfit
from ptxfit.baseline.identity import stable_name
from support import ROOT, holding, kernel, module, run_command, with_shared
from support.cuda import holder, nvcc_figures, write
from support.gate import Project, mangled
from support.stand_ins import REAL

CLEAN = 0, [], []
SMALL, LARGE = 16384, 24576
SIZED = ".reqntid 256"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", "--register-source", "estimated")


@pytest.fixture
def exact(tmp_path, ptxas):
    return Project(tmp_path / "project")


def test_from_int_to_long_and_back(nvcc, tmp_path):
    project = Project(tmp_path, "--gpu", "A100", "--gpu", "H100")
    source, text = tmp_path / "blur.cu", (ROOT / "recipes/blur.cu").read_text()
    source.write_text(text)
    (before,) = nvcc_figures(source, "sm_90").values()
    project.record()
    assert project.check().returncode == 0

    source.write_text(text := text.replace("INDEX int", "INDEX long"))
    (after,) = nvcc_figures(source, "sm_90").values()
    run = project.check()
    (line,) = (each for each in run.stdout.splitlines() if "[regression]" in each)
    assert (run.returncode, before["registers"] <= 128 < after["registers"]) == (1, True)
    assert line.startswith("./blur.cu:8:40: warning: blur on H100 fell from 2 blocks per SM to 1")
    assert f"registers rose from {before['registers']} to {after['registers']}" in line

    source.write_text(text.replace("ROWS = 104", "ROWS = 96"))
    assert project.verdict()[:2] == (0, [])


def test_old_spills_pass_and_more_or_new_ones_fail(exact):
    capped = {"bounds": ".maxnreg 32"}
    exact.write(holding(40, **capped))
    assert run_command("check", exact.folder).returncode == 1
    exact.record()
    assert (exact.verdict(), exact.json["baseline"]["accepted"]) == (CLEAN, 1)
    assert exact.verdict("--fail-on", "information") == CLEAN

    exact.write(holding(50, **capped))
    assert exact.verdict() == (1, ["regression"], [("regressed", "k")])
    assert re.match(r"k on sm_80 spills more: \d+ B of stores", exact.findings[0]["message"])
    assert exact.verdict("--fail-on", "error")[0] == 0
    assert exact.verdict("--ignore", "regression") == (0, [], [("regressed", "k")])

    exact.write(holding(36, **capped), holding(40, name="fresh", **capped))
    assert exact.verdict() == (1, ["spills"], [("new", "fresh"), ("improved", "k")])


def test_new_removed_and_improved_kernels_are_listed_and_pass(project):
    project.write(with_shared(LARGE), kernel(name="old"))
    project.write(kernel(name="other"), path="sub/gone.ptx")
    project.record()
    project.write(with_shared(SMALL), kernel(name="fresh"))
    shutil.rmtree(project.folder / "sub")
    run = project.check()
    listed = re.findall(r"^(\w+): (\S+): (\w+) on sm_80", run.stdout, re.M)
    assert (run.returncode, "blocks per SM ~6 -> ~8" in run.stdout) == (0, True)
    assert listed == [
        ("new", "./k.ptx", "fresh"),
        ("removed", "./k.ptx", "old"),
        ("removed", "sub/gone.ptx", "other"),
        ("improved", "./k.ptx", "k"),
    ]
    assert {path: list(each["kernels"]) for path, each in project.record().items()} == {
        "k.ptx": ["fresh", "k"]
    }


@pytest.mark.parametrize(
    ("before", "after", "flags", "cause"),
    [
        (with_shared(SMALL), with_shared(LARGE), [], "shared memory rose from 16 KiB to 24 KiB"),
        (kernel(), kernel(), ["--dynamic-shared=48K"], "shared memory rose from 0 B to 48 KiB"),
        (holding(20), holding(100), [], "registers rose from ~"),
        (with_shared(SMALL), with_shared(SMALL), ["--carveout=25"], "carve-out went from 100%"),
        (
            with_shared(LARGE, bounds=SIZED),
            with_shared(LARGE, bounds=".reqntid 128"),
            [],
            "6 blocks of 256 threads per SM to 6 of 128 (75% to 38% occupancy)",
        ),
    ],
    ids=["static", "dynamic", "registers", "carveout", "block size"],
)
def test_a_regression_names_its_cause(project, before, after, flags, cause):
    project.write(before)
    project.record()
    project.write(after)
    assert project.verdict(*flags)[::2] == (1, [("regressed", "k")])
    assert cause in project.findings[0]["message"]


def test_half_the_blocks_at_twice_the_size_are_no_loss(project):
    project.write(kernel(bounds=".reqntid 128"))
    project.record()
    project.write(kernel(bounds=SIZED))
    assert project.verdict() == (0, [], [("changed", "k")])


def test_a_launch_from_another_source_neither_makes_nor_hides_a_regression(project):
    project.write(with_shared(LARGE))
    project.record("--threads", "1024")
    assert (project.verdict(), "today's launch" in project.notes) == (CLEAN, True)
    project.write(with_shared(LARGE + 4096))
    assert project.verdict()[1] == ["regression"]
    assert "fell from 6 blocks per SM to 5" in project.findings[0]["message"]


def test_findings_are_accepted_by_number_and_gpu(project):
    flags = "--gpu", "T4", "--gpu", "A100"
    project.write(kernel("frob.b32 %r1;"), with_shared(49152, name="b", bounds=".reqntid 2048"))
    project.record(*flags)
    assert project.verdict(*flags) == CLEAN
    assert project.verdict("--gpu", "V100", "--gpu", "A100")[:2] == (1, ["wrong-target"])
    project.write(kernel("frob.b32 %r1;\ntwiddle.b32 %r1;"))
    assert project.verdict(*flags)[:2] == (1, ["unknown-instruction"] * 2)


@pytest.mark.parametrize(("was", "now"), [("ptxas", "estimated"), ("declared", "ptxas")])
def test_figures_from_different_sources_are_not_compared(exact, was, now):
    exact.write(holding(10))
    exact.record("--register-source", was)
    exact.write(holding(50))
    assert exact.verdict("--register-source", now) == (0, [], [("incomparable", "k")])
    assert re.search(f"could not be compared: .* registers is {was}, .* is {now}", exact.notes)
    assert "1 result not compared" in exact.check("--register-source", now).stdout


def test_a_machine_without_ptxas_cannot_blunt_the_gate(exact):
    exact.write(kernel())
    exact.record()
    recorded = exact.baseline.read_bytes()
    run = exact.check("--update-baseline", PTXFIT_PTXAS=str(exact.folder / "none"))
    assert (run.returncode, exact.baseline.read_bytes()) == (2, recorded)
    assert "estimates would replace" in run.stderr
    exact.write(kernel(), version="9.9")
    run = exact.check("--register-source", "ptxas")
    assert (run.returncode, "ptxas gave no figure" in run.stderr) == (2, True)


def test_another_ptxas_is_named(exact, stand_in):
    exact.write(holding(20))
    exact.record()
    stand_in(REAL)
    assert exact.verdict() == CLEAN
    assert re.search(r"from ptxas 13\.0\.88 and these are from ptxas 13\.0\.1,", exact.notes)
    exact.write(holding(60))
    assert exact.verdict()[0] == 1
    assert "is from ptxas 13.0.88 and this is from ptxas 13.0.1" in exact.findings[0]["message"]


@pytest.mark.parametrize(
    ("old", "new", "stable"),
    [
        (
            *(mangled(f"_GLOBAL__N__{h}_4_k_cu_{h}", "k") for h in ("0badf00d", "12345678")),
            "k(float*)",
        ),
        (
            *(mangled(f"_INTERNAL_{h}_4_k_cu_main", "k") for h in ("0badf00d", "12345678")),
            "k(float*)",
        ),
        (
            *(f"__nv_static_24__{h}_4_k_cu__Z2goPf__Z1kPf" for h in ("0badf00d", "12345678")),
            "k(float*)",
        ),
        (*(f"_ZL1kPf__intern__{h}" for h in ("0badf00d0badf00d", "123456781234567")), "k(float*)"),
        (
            *(mangled("cub", h, "k") for h in ("CUB_200302_800_NS", "CUB_300001_SM_900")),
            "cub::k(float*)",
        ),
        (
            *(f"k_{h}_cuda_kernel_forward" for h in ("0badf00d", "12345678")),
            "k_cuda_kernel_forward",
        ),
        (
            *(mangled("m", "k", "h" + h * 2, parameters="") for h in ("0badf00d", "12345678")),
            "m::k",
        ),
        (*(f"_ZN1m1kB2v{n}B4cw{n}1EPf" for n in (1, 2)), "m::k(float*)"),
    ],
    ids=["anonymous", "internal", "static", "clang", "cub", "warp", "rust", "numba"],
)
def test_a_compilers_hash_is_not_stored(old, new, stable):
    assert (stable_name(old), stable_name(new)) == (stable, stable)


@pytest.mark.parametrize(
    ("old", "new", "is_the_same"),
    [
        ("jit_k_0badf00d99", "jit_k_99cafe1234", True),
        ("_Z1kPfi", "_Z1kPfl", True),
        ("_Z1kIiEvT_", "_Z1kImEvT_", True),
        ("_Z1kILi64EEvv", "_Z1kILi128EEvv", False),
        ("_Z1kIfEvT_", "_Z1kIdEvT_", False),
        ("gemm_f16f16f32", "gemm_f32f32f32", False),
        ("copy_16777216", "copy_33554432", False),
    ],
)
def test_a_kernel_under_another_name(project, old, new, is_the_same):
    project.write(with_shared(SMALL, name=old))
    project.record()
    project.write(with_shared(LARGE, name=new))
    statuses = [status for status, _ in project.verdict()[2]]
    assert statuses == (["regressed"] if is_the_same else ["new", "removed"])


def test_a_new_overload_is_not_taken_for_one_that_is_still_there(project):
    project.write(kernel(name="_Z1ki"))
    project.record()
    project.write(kernel(name="_Z1ki"), with_shared(LARGE, name="_Z1kl"))
    assert project.verdict() == (0, [], [("new", "k(long)")])
    assert project.verdict("--kernel", "_Z1kl") == (0, [], [("new", "k(long)")])


def test_namesakes_are_told_apart_in_any_order(project):
    one, other = (f"k_{each}_cuda_kernel_forward" for each in ("0badf00d", "cafe1234"))
    project.write(with_shared(SMALL, name=one), with_shared(40000, name=other))
    recorded = project.record()
    project.write(with_shared(40000, name=one), with_shared(SMALL, name=other))
    assert (project.verdict(), project.record()) == (CLEAN, recorded)
    project.write(with_shared(40000, name=one), with_shared(36000, name=other))
    assert project.verdict()[:2] == (1, ["regression"])


@pytest.mark.parametrize("flags", ["", "-rdc=true"])
def test_private_cuda_kernels_match_in_another_checkout(nvcc, tmp_path, flags):
    def source(values):
        private = f"namespace {{\n{holder(values)}}}\nstatic {holder(8, 'own')}"
        return private + "void go(float *p) { hold<<<1, 256>>>(p); own<<<1, 256>>>(p); }\n"

    here, there = (Project(tmp_path / each, "--cuda-flags", flags) for each in ("here", "there"))
    write(here.folder, k_cu=source(20))
    assert list(here.record()["k.cu"]["kernels"]) == [
        "hold(float volatile*)",
        "own(float volatile*)",
    ]
    shutil.copytree(here.folder, there.folder, dirs_exist_ok=True)
    assert (here.verdict(), there.verdict()) == (CLEAN, CLEAN)
    names = [{k["name"] for k in each.json["files"][0]["kernels"]} for each in (here, there)]
    assert names[0] != names[1]
    write(there.folder, k_cu=source(50))
    assert there.verdict() == (1, ["regression"], [("regressed", "hold(float volatile*)")])


def test_it_holds_from_any_folder_after_a_move_and_under_another_name_of_the_gpu(project):
    project.write(with_shared(SMALL), path="build/k.ptx")
    project.record("--gpu", "A100", paths=[project.folder])
    (project.folder / "build").rename(project.folder / "out")
    assert project.verdict() == CLEAN
    project.write(with_shared(LARGE), path="out/k.ptx")
    flags = "--baseline", "../base.json", *project.flags
    assert run_command("check", "k.ptx", *flags, cwd=project.folder / "out").returncode == 1
    assert list(project.record()) == ["out/k.ptx"]


def test_a_baseline_outside_the_checkouts_holds_for_each(tmp_path):
    base, head = (Project(tmp_path / each, "--baseline=../kept.json") for each in ("base", "head"))
    for project, size in ((base, SMALL), (head, LARGE)):
        project.write(with_shared(size))
        (project.folder / ".git").mkdir()
    assert base.check("--update-baseline").returncode == 0
    assert head.verdict()[1] == ["regression"]


def test_a_checkout_that_has_none_of_the_files_has_no_say(project, tmp_path):
    project.write(kernel())
    (tmp_path / "other/.git").mkdir(parents=True)
    flags = "--baseline", project.baseline, "--update-baseline"
    assert run_command("check", project.folder, *flags, cwd=tmp_path / "other").returncode == 0
    assert '"k.ptx"' in project.baseline.read_text()


def test_a_kernel_of_the_same_name_in_another_file_is_new(project):
    project.write(kernel(), path="a/k.ptx")
    project.record()
    project.write(with_shared(LARGE), path="b/k.ptx")
    assert project.verdict(paths=["b"]) == (0, [], [("new", "k")])


def test_a_kernel_that_moves_to_another_file_takes_its_records(project):
    project.write(kernel(name="a"), with_shared(SMALL, name="b"))
    project.record()
    project.write(kernel(name="a"))
    project.write(with_shared(LARGE, name="b"), kernel(name="c"), path="z.ptx")
    assert project.verdict() == (1, ["regression"], [("regressed", "b"), ("new", "c")])
    assert [list(each["kernels"]) for each in project.record().values()] == [["a"], ["b", "c"]]


def test_leaving_out_the_baselines_gpus_is_no_pass(project):
    project.write(kernel())
    project.record("--gpu", "H100")
    run = project.check()
    assert (run.returncode, "is for H100, but no GPU is named" in run.stderr) == (2, True)
    assert project.verdict("--gpu", "A100") == (0, [], [("new", "k")])


def test_a_new_target_replaces_the_old_one(project):
    project.write(kernel())
    project.record()
    project.write(kernel(), target="sm_90")
    assert project.verdict() == (0, [], [("new", "k"), ("removed", "k")])
    assert [each["gpu"] for each in project.record()["k.ptx"]["kernels"]["k"]] == ["sm_90"]


def test_ptx_in_a_folder_cannot_hide_recorded_source(nvcc, project):
    write(project.folder, own_cu=holder(8))
    project.record()
    project.write(kernel())
    assert project.verdict()[0] == 2
    assert "./own.cu is in the baseline" in project.json["errors"][0]
    assert "only its PTX is read" in project.json["warnings"][0]
    assert (project.verdict(paths=[".", "own.cu"])[0], project.json["warnings"]) == (0, [])


def test_a_debug_build_is_neither_compared_nor_recorded(nvcc, exact):
    write(exact.folder, k_cu=holder(60))
    recorded = exact.record()
    assert exact.verdict("--cuda-flags=-G")[2] == [("incomparable", "hold(float volatile*)")]
    assert "ptxas (debug build)" in exact.notes
    assert exact.check("--cuda-flags=-G", "--update-baseline").returncode == 2
    assert json.loads(exact.baseline.read_text())["files"] == recorded


def test_an_unreadable_file_keeps_its_records(project):
    project.write(kernel())
    project.write(kernel(name="b"), path="b.ptx")
    recorded = project.record()
    (project.folder / "b.ptx").unlink()
    assert project.check("--update-baseline", paths=["k.ptx", "b.ptx"]).returncode == 2
    assert json.loads(project.baseline.read_text())["files"] == recorded


def test_an_update_keeps_what_it_did_not_check(project):
    flags = "--gpu", "T4", "--gpu", "A100", "--gpu", "H100"
    project.write(kernel(), kernel(name="other"))
    project.write(kernel(), path="b.ptx")
    project.write(kernel(name="made"), path="build/made.ptx")
    whole = project.record(*flags)
    shutil.rmtree(project.folder / "build")
    assert project.record(*flags, paths=["k.ptx", "./k.ptx"]) == whole
    assert project.record(*flags, "--kernel", "other") == whole
    assert project.record("--gpu", "H100", paths=["k.ptx"]) == whole
    assert project.verdict("--gpu", "H100", paths=["k.ptx"]) == CLEAN
    assert "figures for A100, which were not checked" in project.notes


def test_a_broken_file_keeps_its_records_and_fails_the_update(project):
    project.write(kernel(), kernel(name="other"))
    before = project.record()
    project.write(kernel("mov.b32 %nowhere, 1;"))
    project.write(kernel(name="fresh"), path="b.ptx")
    assert project.verdict("--update-baseline") == (1, ["unknown-name"], [("new", "fresh")])
    (project.folder / "k.ptx").rename(project.folder / "k.txt")
    after = project.record("--kernel", "fresh")
    assert (after["k.ptx"], "b.ptx" in after) == (before["k.ptx"], True)


def test_each_project_has_its_own(tmp_path):
    for name in "ab":
        write(
            tmp_path / name, ptxfit_toml='baseline = "ci/b.json"', k_ptx=module(with_shared(SMALL))
        )
    run = run_command("check", tmp_path)
    assert (run.returncode, run.stderr.count("does not exist")) == (2, 2)
    assert run_command("report", tmp_path).returncode == 0
    assert run_command("check", tmp_path, "--update-baseline").returncode == 0
    path = write(tmp_path / "b", k_ptx=module(with_shared(LARGE)))
    for command, status in (("check", 1), ("report", 0)):
        run = run_command(command, tmp_path)
        assert (run.returncode, run.stdout.count("[regression]")) == (status, 1)
    report = ptxfit.analyze(path.read_text(), path=path)
    assert [(each.code, each.gpu) for each in report.diagnostics] == [("regression", "sm_80")]


def test_an_update_needs_a_baseline_and_a_kernel(project):
    project.write(kernel())
    run = run_command("check", project.folder, "--update-baseline")
    assert (run.returncode, "Name one with --baseline" in run.stderr) == (2, True)
    project.write()
    assert (project.check("--update-baseline").returncode, project.baseline.exists()) == (2, False)
    with pytest.raises(ValueError, match=r"^baseline: .* does not exist"):
        ptxfit.analyze(module(), baseline=project.baseline)


def test_tritons_variants_are_recorded_under_their_source(triton_project):
    project, paths = Project(triton_project.parent), {"paths": ["matmul.py"]}
    kernels = project.record(**paths)["matmul.py"]["kernels"]
    assert (len(kernels), "matmul(num_warps=4, num_stages=2)" in kernels) == (3, True)
    for at, entry in enumerate(list(project.folder.glob("cache/*"))):
        entry.rename(entry.with_name(f"OTHER{at}"))
    assert project.verdict(**paths) == CLEAN
    for metadata in project.folder.glob("cache/*/matmul.json"):
        metadata.write_text(re.sub(r'"shared": \d+', '"shared": 100000', metadata.read_text()))
    run = project.check("--format", "github", **paths)
    assert run.returncode == 1
    assert re.search(
        r"^::warning file=matmul.py,line=10,.*regression::matmul\(num_w", run.stdout, re.M
    )
