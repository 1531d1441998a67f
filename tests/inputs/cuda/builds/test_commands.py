"""Which command is followed, and what is made of it. No compiler runs here."""

import os

import pytest

from ptxfit.hardware.gpus import find_gpu
from ptxfit.inputs.cuda.builds.includers import includers_of
from ptxfit.inputs.cuda.gathering import options_for
from ptxfit.inputs.cuda.options import OptionsRequest, gpus_for
from ptxfit.settings.files import settings_for
from ptxfit.toolchain.nvcc.compilers import Toolkit
from ptxfit.toolchain.search import Program
from support.cuda import entry, write


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    return write(tmp_path / "project", k_cu="").parent


def options_of(path, toolkits=None):
    request = OptionsRequest(str(path), (), settings_for(str(path)), None, toolkits or (Toolkit(),))
    return options_for(request)


def built_with(project, command, toolkits=None):
    write(project, compile_commands_json=[entry(project, command)])
    return options_of(project / "k.cu", toolkits)


def toolkit(path, *version):
    return Toolkit(Program(path, "PATH", (path, 0, 0)), version)


@pytest.mark.parametrize(
    "folder",
    ["builddir", ".vscode", "out/Release", "out/build/x64", "_build/a/b", "../project-build"],
)
def test_a_database_is_found_in_any_folder_near_the_root(project, folder):
    source = write(project / "src/deep", k_cu="")
    database = write(
        project / folder, compile_commands_json=[entry(source.parent, "nvcc -DA k.cu")]
    )
    options = options_of(source)
    assert options.flags.macros == ("-DA",)
    assert options.origin[:2] == ("build", os.path.normpath(database))


def test_an_optimised_build_beats_a_debug_build_and_then_the_newest_wins(project):
    flags = {"device": "-G -O3", "host": "-g", "old": "-O3", "new": "-O2 -g -DNDEBUG"}
    for age, name in enumerate(["device", "host", "new", "old"]):
        commands = [entry(project, f"nvcc {flags[name]} -D{name} -c k.cu")]
        os.utime(write(project / name, compile_commands_json=commands), (1000 - age, 1000 - age))
    for name, marks in (
        ("new", ()),
        ("old", ()),
        ("host", ("debug build",)),
        ("device", ("debug build",)),
    ):
        options = options_of(project / "k.cu")
        assert (options.flags.macros[-1], options.marks) == (f"-D{name}", marks)
        (project / name / "compile_commands.json").unlink()


@pytest.mark.parametrize(
    "command",
    [
        "ccache /opt/bin/nvcc -DA -Iinc -c k.cu",
        "CCACHE_BASEDIR=/x sccache nvcc -DA -Iinc -c k.cu",
        "cmake -E env X=1 nvcc -DA -Iinc -c k.cu",
        "/k/bin/kokkos_launch_compiler /k/bin/nvcc_wrapper g++ g++ -DA -Iinc -c k.cu",
        "mkdir -p obj && nvcc -DB -M k.cu -o k.d; nvcc -DA -Iinc -c k.cu && strip -DC k.o",
        "NVCC_APPEND_FLAGS='-DA -Iinc' nvcc -c k.cu",
        "cd inc && nvcc -DA -I. -c ../k.cu",
        "sh -c 'nvcc -DA -Iinc -c k.cu'",
        "nvcc -Wp,-DA -Xcompiler -I -Xcompiler inc -c k.cu",
        r'"C:\Program Files\CUDA\bin\nvcc.exe" -Xcompiler="/MT /DA /EHsc /I.\inc" -c .\k.cu',
    ],
)
def test_wrappers_chains_and_spellings_give_the_same_flags(project, command):
    options = built_with(project, command)
    assert options.flags.macros == ("-DA",)
    assert [*map(os.path.normpath, options.flags.include_folders)] == [str(project / "inc")]
    assert (options.doubts, options.dropped) == ((), ())


def test_clangs_flags_become_nvccs_and_the_figures_are_doubted(project):
    options = built_with(
        project,
        "clang++-18 -x cuda --cuda-path=/c -std=gnu++2a -ffast-math -fgpu-rdc -Xcuda-ptxas -O1 "
        "--offload-arch=sm_86 -fcolor-diagnostics -c k.cu",
    )
    assert {*options.flags.nvcc} == {
        *(
            "-expt-relaxed-constexpr",
            "-extended-lambda",
            "-std=c++20",
            "-use_fast_math",
            "-rdc=true",
        )
    }
    assert options.flags.ptxas == ("--compile-only", "-O1")
    assert options.doubts == (
        "The build compiles with 'clang++-18', and these figures are nvcc's.",
    )


def test_flags_that_an_extractor_for_bazel_has_stripped_are_named(project):
    (doubt,) = built_with(project, "nvcc -iquote bazel-out/bin -c k.cu").doubts
    assert "Bazel, which strips flags" in doubt
    assert built_with(project, "nvcc -iquote bazel-out/bin -arch=sm_80 -c k.cu").doubts == ()


@pytest.mark.parametrize(
    ("flags", "is_doubted"),
    [
        ("-Xcicc -O0", True),
        ("-dlto", True),
        ("-gencode arch=compute_80,code=lto_80", True),
        ("-Xptxas --sanitize=memcheck", True),
        ("-Xcompiler -funsigned-char", True),
        ("--a-flag-of-a-later-nvcc", True),
        ("'-DN=$(N)'", True),
        ("-Xptxas -v,--warn-on-spills -lineinfo --threads 4 -Xfatbin -compress-all", False),
        ("-Xcompiler=-fPIC,-march=native,-fno-rtti -Wall -pipe --split-compile=0", False),
        (
            "-Xcudafe --diag_suppress=1 -Werror all-warnings -maxrregcount=0 -MD -MT a -MF a.d",
            False,
        ),
    ],
)
def test_only_a_dropped_flag_that_can_change_code_is_a_doubt(project, flags, is_doubted):
    assert bool(built_with(project, f"nvcc {flags} -c k.cu").doubts) == is_doubted


@pytest.mark.parametrize(("root", "nvcc"), [("/workspace", "nvcc"), ("C:\\work\\p", "nvcc.exe")])
def test_a_build_made_elsewhere_is_followed_to_where_it_is_now(project, root, nvcc):
    source, slash = write(project / "src", k_cu=""), "\\" if "\\" in root else "/"
    command = f"{nvcc} -I{root}{slash}inc -I/opt/lib -c k.cu"
    commands = [entry(f"{root}{slash}build", command, slash.join([root, "src", "k.cu"]))]
    write(project / "build", compile_commands_json=commands)
    assert options_of(source).flags.include_folders == (str(project / "inc"), "/opt/lib")


def test_a_bad_entry_costs_only_itself(project):
    bad = [3, {"file": "other.cu", "directory": "."}, entry(project, 'nvcc "', "open.cu")]
    write(project, compile_commands_json=[*bad, entry(project, "nvcc -DA -c k.cu")])
    options = options_of(project / "k.cu")
    assert (options.flags.macros, options.complaints) == (("-DA",), ())
    assert "entry 2 needs" in options_of(project / "other.cu").complaints[0]
    assert "cannot be split into words" in options_of(project / "open.cu").complaints[0]


def test_a_database_beats_a_ninja_file_which_beats_a_guess(project, tmp_path, monkeypatch):
    def ninja(name):
        return f"rule cuda\n  command = nvcc -D{name} -c $in\nbuild k.o: cuda {project / 'k.cu'}\n"

    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path / "extensions"))
    sources = {
        "database": write(project, compile_commands_json=[entry(project, "nvcc -Ddatabase k.cu")]),
        "ninja": write(project / "build/temp", build_ninja=ninja("ninja")),
        "loaded": write(tmp_path / "extensions/py311/mine", build_ninja=ninja("loaded")),
        "make": project / "Makefile",
    }
    sources["make"].write_text("k.o: k.cu\n\tnvcc -Dmake -c $<\n")
    for name, path in sources.items():
        options = options_of(project / "k.cu")
        assert options.flags.macros == (f"-D{name}",)
        assert options.origin[:2] == ("guessed" if name == "make" else "build", str(path))
        path.unlink()
    assert options_of(project / "k.cu").origin[:2] == ("none", None)


def test_a_file_that_the_build_lacks_borrows_its_nearest_neighbours_flags(project):
    commands = [entry(project, "nvcc -DFAR k.cu"), entry(project, "nvcc -DNEAR", "src/a.cu")]
    write(project, compile_commands_json=commands)
    options = options_of(write(project / "src", new_cu="", a_cu=""))
    assert (options.flags.macros, options.marks) == (("-DNEAR",), ("flags guessed",))


def test_the_setting_adds_to_a_build_and_overrules_a_guess(project):
    settings = write(project, ptxfit_toml='cuda-flags = "-DMINE"')
    (project / "Makefile").write_text("k.o: k.cu\n\tnvcc -DMAKE -c $<\n")
    options = options_of(project / "k.cu")
    assert (options.flags.macros, options.origin[:2]) == (("-DMINE",), ("setting", str(settings)))
    assert built_with(project, "nvcc -DBUILD k.cu").flags.macros == ("-DBUILD", "-DMINE")


def test_a_database_that_is_cut_short_is_marked(project):
    write(project / "build", compile_commands_json='[{"file": "k.cu"')
    assert options_of(project / "k.cu").marks == ("flags unknown",)


@pytest.mark.parametrize(("written", "is_mentioned"), [(1, False), (2**32, True)])
def test_a_build_file_that_is_newer_than_the_database_is_mentioned(project, written, is_mentioned):
    os.utime(write(project, CMakeLists_txt=""), (written, written))
    sentences = built_with(project, "nvcc -c k.cu").origin.sentences
    assert any("CMakeLists.txt is newer" in each for each in sentences) == is_mentioned


def test_a_second_command_for_the_file_is_mentioned(project):
    write(project, compile_commands_json=[entry(project, f"nvcc -D{each} k.cu") for each in "AB"])
    assert "1 more command for this file" in options_of(project / "k.cu").origin.sentences[1]


def test_cmakes_old_way_needs_bear_and_takes_defines_with_a_slash(project):
    lists = "find_package(CUDA)\nadd_definitions(/DA)\ncuda_add_library(p k.cu)\n"
    options = options_of(write(project, k_cu="", CMakeLists_txt=lists))
    assert ("-DA" in options.flags.macros, "bear" in options.origin.sentences[-1]) == (True, True)


def test_a_build_that_cannot_be_read_is_marked_as_unknown(project):
    write(project, meson_build="project('p', 'cuda')")
    options = options_of(project / "k.cu")
    assert options.marks == ("flags unknown",)
    assert "meson setup" in options.origin.sentences[-1]


@pytest.mark.parametrize(
    ("flags", "gpu", "written_for", "assembled_as"),
    [
        ("-gencode arch=compute_80,code=compute_80", "H100", "sm_80", "sm_90"),
        ("-arch=sm_80", "H100", "sm_80", "sm_90"),
        ("-arch=sm_80", "RTX 4090", "sm_80", "sm_80"),
        ("-gencode arch=compute_80,code=sm_80", "H100", "sm_90", "sm_90"),
        ("-arch=compute_75 -gencode arch=compute_80,code=sm_86", "A100", "sm_75", "sm_80"),
        ("-arch=sm_90 -gencode arch=compute_90a,code=sm_90a", "H100", "sm_90a", "sm_90a"),
        ("-arch=sm_90 -gencode arch=compute_90a,code=sm_90a", "sm_90", "sm_90", "sm_90"),
        ("-arch=sm_90a", "B200", "sm_100", "sm_100"),
        ("-arch=sm_100f", "sm_103", "sm_100f", "sm_100f"),
        ("-arch=sm_52", "A100", "sm_80", "sm_80"),
    ],
)
def test_a_gpu_gets_the_code_that_the_driver_would_load(
    project, flags, gpu, written_for, assembled_as
):
    options, gpu = built_with(project, f"nvcc {flags} k.cu"), find_gpu(gpu)
    assert str(target := options.target_of(gpu)) == written_for
    assert str(options.assembled_as(gpu, target)) == assembled_as
    assert bool(options.doubts_on(gpu)) == ("sm_52" in flags)


def test_a_guess_has_each_gpu_once_and_none_that_nvcc_has_dropped(project):
    codes = " ".join(f"-gencode arch=compute_{e},code=sm_{e}" for e in ("52", "90a", "90", "80"))
    (project / "Makefile").write_text(f"k.o: k.cu\n\tnvcc {codes} -c $<\n")
    choice = gpus_for(options_of(project / "k.cu").chosen)
    assert ([each.name for each in choice.able], choice.source) == (["sm_80", "sm_90a"], "guess")


@pytest.mark.parametrize(
    ("named", "folder", "doubt"),
    [
        ("nvcc", None, ""),
        ("/found/old/nvcc", "/found/old", ""),
        ("/elsewhere/cuda-12.4/bin/nvcc", "/found/old", ""),
        (
            "/elsewhere/cuda-12.8/bin/nvcc",
            None,
            "nvcc 12.8 and ptxfit nvcc 13.0, so the versions differ",
        ),
    ],
)
def test_a_build_only_picks_among_the_toolkits_that_were_found(project, named, folder, doubt):
    found = toolkit("/found/new/nvcc", 13, 0), toolkit("/found/old/nvcc", 12, 4)
    options = built_with(project, f"{named} k.cu", found)
    assert options.compilers.toolkit == folder
    assert [doubt in each for each in options.doubts] == ([True] if doubt else [])


@pytest.mark.skipif(os.name == "nt", reason="the compilers here are scripts")
def test_a_build_only_picks_among_the_host_compilers_on_path(project, tmp_path, monkeypatch):
    for folder in (tmp_path / "bin", project / "bin"):
        folder.mkdir()
        for name in ("g++-11", "rm"):
            (folder / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    found = str(tmp_path / "bin/g++-11")
    for named, host in (
        ("g++-11", found),
        (found, found),
        (project / "bin/g++-11", None),
        ("rm", None),
    ):
        options = built_with(project, f"nvcc -ccbin {named} k.cu")
        assert options.compilers.host == host
        assert any("host compiler may differ" in e for e in options.origin.sentences) == (not host)


def test_a_headers_includers_come_likeliest_first(project):
    header = write(project / "inc/lib", gemm_cuh="")
    write(project / "inc", all_h="#include <lib/gemm.cuh>")
    write(project / "other", gemm_cuh="", namesake_cu='#include "gemm.cuh"')
    write(project, far_cu='#include "all.h"', gemm_cu='#include "lib/gemm.cuh"\n// and more')
    write(project / "instances", gemm_cu='#include "../inc/lib/gemm.cuh"')
    found = includers_of(str(header), None, None)
    assert [os.path.relpath(e, project) for e in found] == [
        "instances/gemm.cu",
        "gemm.cu",
        "far.cu",
    ]
    write(project, compile_commands_json=[entry(project, "nvcc far.cu", "far.cu")])
    assert includers_of(str(header), None, None) == (str(project / "far.cu"),)
