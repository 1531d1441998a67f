"""A build's log gives the figures that ptxas printed, or says that it cannot."""

import random
from itertools import chain

import pytest

import ptxfit
from support import run_command
from support.binaries import FATBIN, as_ptxas_said, figures_of, log_of

A_FUNCTION_APART = [
    "ptxas info    : Function properties for f",
    "    264 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads",
    "ptxas info    : Compile time = 9.5 ms",
]


def lines_of(name, registers, arch="sm_90", stack=0, spills=0):
    total = f", {stack} bytes cumulative stack size" if stack else ""
    return [
        f"ptxas info    : Compiling entry function '{name}' for '{arch}'",
        f"ptxas info    : Function properties for {name}",
        f"    {stack} bytes stack frame, {spills} bytes spill stores, {spills} bytes spill loads",
        f"ptxas info    : Used {registers} registers, used 1 barriers{total}, 64 bytes smem",
        "ptxas info    : Compile time = 1.5 ms",
    ]


def read(lines, **settings):
    report = ptxfit.analyze("\n".join(lines), **settings)
    results = ((kernel.name, each) for kernel in report.kernels for each in kernel.results)
    figures = {(name, e.arch): (e.registers.count, e.spill_store_bytes) for name, e in results}
    return figures, " ".join(e.message for e in report.diagnostics if e.code != "spills")


@pytest.mark.parametrize(
    "form",
    [
        "{line}",
        "{line}\r",
        "2026-01-02T03:04:{n:02}.1234567Z {line}",
        "build\tRun make\t2026-01-02T03:04:05.{n}Z {line}",
        "#12 {n}.25 {line}",
        "3>  {line} [C:\\a b\\k.vcxproj]",
        "[ {n}%] Building CUDA object k.o{line}",
        "{n} | {line}",
        "\x1b[1m[gpu] \x1b[0m{line}\x1b[0m\nmake[2]: Leaving directory",
    ],
)
def test_what_stands_around_the_lines_does_not_matter(form, nvcc):
    lines = (form.format(n=n, line=e) for n, e in enumerate(log_of(*FATBIN).splitlines()))
    report = ptxfit.analyze("\n".join(lines))
    for arch in ("sm_80", "sm_90"):
        assert figures_of(report, arch) == as_ptxas_said(arch, *FATBIN)


def test_a_log_may_be_copied_from_a_web_page(nvcc):
    report = ptxfit.analyze(log_of(*FATBIN).replace("  ", " \xa0"))
    assert figures_of(report, "sm_90") == as_ptxas_said("sm_90", *FATBIN)


def test_a_log_comes_from_stdin_or_from_powershell(nvcc):
    run = run_command("check", "-", "--gpu=H100", text=log_of(*FATBIN))
    assert run.returncode == 1
    assert "If a launch bound or -maxrregcount caps them" in run.stdout
    assert len(ptxfit.analyze(log_of(*FATBIN).encode("utf-16"), path="out.txt").kernels) == 3


@pytest.mark.parametrize("has_prefixes", [True, False])
def test_mixed_lines_never_give_another_kernels_figures(has_prefixes):
    rng, left_out = random.Random(1), 0
    for _ in range(300):
        keys = rng.sample([(n, a) for n in "abcd" for a in ("sm_80", "sm_90")], 6)
        truth = {key: (rng.randrange(16, 99), rng.choice([0, 0, 24, 40])) for key in keys}
        own = [lines_of(n, count, a, spills, spills) for (n, a), (count, spills) in truth.items()]
        streams = [list(chain(*own[at::3])) for at in range(3)]
        mixed = []
        while any(streams):
            at = rng.choice([at for at, each in enumerate(streams) if each])
            taken, streams[at] = streams[at][: (n := rng.randrange(1, 7))], streams[at][n:]
            mixed += (f"{at}>{each}" if has_prefixes else each for each in taken)
        figures, said = read(mixed)
        for key, (count, spills) in figures.items():
            assert count == truth[key][0], mixed
            assert spills in (truth[key][1], None), mixed
        assert ("left out" in said) == (len(figures) < len(truth))
        left_out += len(truth) - len(figures)
    assert (left_out == 0) == has_prefixes


def test_compilers_that_announce_their_kernels_at_once_are_told_apart():
    (first, *a), (second, *b) = lines_of("a", 20), lines_of("b", 30)
    assert read([first, second, *b, *a]) == ({("a", "sm_90"): (20, 0), ("b", "sm_90"): (30, 0)}, "")


@pytest.mark.parametrize("kept", ["ptxas", "'sm_|Used"])
def test_a_filtered_log_has_no_spills_or_stack(kept):
    lines = [*lines_of("a", 20, stack=40, spills=40), *lines_of("b", 30)]
    report = ptxfit.analyze("\n".join(e for e in lines if any(w in e for w in kept.split("|"))))
    seen = [(e["registers"], e["stack"], e["spills"]) for e in figures_of(report).values()]
    assert seen == [(20, None, None), (30, None, None)]


@pytest.mark.parametrize("part", [slice(3), slice(1, None), slice(3, None)])
def test_a_kernel_that_is_cut_off_is_told_and_fails_the_gate(part):
    whole = lines_of("b", 30)
    lines = [*whole, *lines_of("a", 20)[part]] if part.stop else [*lines_of("a", 20)[part], *whole]
    figures, said = read(lines)
    assert figures == {("b", "sm_90"): (30, 0)}
    assert "left out" in said


def test_a_line_that_is_wrapped_gives_no_figure():
    lines = "\n".join(lines_of("a", 20)).replace("64 bytes smem", "64 by\ntes smem").split("\n")
    assert read(lines)[0] == {}


@pytest.mark.parametrize(
    ("others", "is_a_lower_bound"),
    [
        (["[3/4] Linking CUDA executable CMakeFiles/a.dir/cmake_device_link.o"], True),
        (lines_of("__nv_static_4__a_cu_k", 8), True),
        (A_FUNCTION_APART, True),
        (["nvcc -G -c k.cu", *A_FUNCTION_APART], False),
        (A_FUNCTION_APART[:-1], False),
    ],
)
def test_signs_of_relocatable_code_give_lower_bounds(others, is_a_lower_bound):
    (result,) = ptxfit.analyze("\n".join([*lines_of("a", 24), *others])).kernel("a").results
    assert result.registers.count == 24
    assert (result.registers.high > 24) == is_a_lower_bound


def test_the_linkers_figures_replace_those_before_the_link():
    lines = ["nvcc -rdc=true -c k.cu", *lines_of("a", 20)]
    assert "linking may raise" in read(lines)[1]
    lines += [
        "nvlink info    : Function properties for 'a':",
        "nvlink info    : used 58 registers, used 1 barriers, 0 stack, 1088 bytes smem",
    ]
    (figures,) = figures_of(ptxfit.analyze("\n".join(lines))).values()
    assert (figures["registers"], figures["shared"]) == (58, 64)


def test_a_gpu_gets_the_nearest_code_of_its_family():
    figures, said = read([*lines_of("a", 20, "sm_80"), *lines_of("a", 30)], gpus=["A40", "B200"])
    assert figures == {("a", "sm_80"): (20, 0)}
    assert "built only for sm_80 and sm_90, which B200 (sm_100) cannot run" in said


@pytest.mark.parametrize(("text", "path"), [("", "make.log"), ("nvcc -c k.cu\ndone", None)])
def test_a_log_without_figures_says_how_to_get_them(text, path):
    with pytest.raises(ValueError, match="-Xptxas -v"):
        ptxfit.analyze(text, path=path)
