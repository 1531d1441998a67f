"""Projects as people clone them, with the real nvcc: guesses, missing headers, and lone headers."""

import json
import subprocess
import sys

import pytest

import ptxfit
from support import run_command
from support.cuda import TEMPLATE, entry, first_result, holder, reported, said, write

pytestmark = pytest.mark.usefixtures("nvcc")


@pytest.fixture
def project(tmp_path):
    (tmp_path / ".git").mkdir()
    return tmp_path


def registers(file):
    return first_result(file)["registers"]["count"]


def test_the_reference_projects_hold(reference_data):
    command = [sys.executable, reference_data / "tools/projects.py", reference_data / "projects"]
    run = subprocess.run([*command, "build"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_every_view_says_that_flags_are_guessed_and_how_to_be_sure(project):
    source, makefile = write(project, k_cu=holder("SIZE")), project / "Makefile"
    makefile.write_text("FLAGS = -DSIZE=60\nk.o: k.cu\n\tnvcc $(FLAGS) -c $<\n")
    for command in ("report", "check", "doctor"):
        fields = json.loads(run_command(command, "k.cu", "--format=json", cwd=project).stdout)
        file = fields.get("files", [fields])[0]
        assert (file["flags_source"], file["flags_path"]) == ("guessed", str(makefile))
    for command in ("report", "doctor"):
        text = run_command(command, "k.cu", cwd=project).stdout
        assert "Flags are guessed from Makefile." in text
        assert "bear -- make" in text
    assert "Flags are guessed from Makefile." in run_command("check", "k.cu", cwd=project).stderr
    report = ptxfit.analyze(source.read_text(), path=source)
    assert report.flags_source == "guessed"
    assert 60 < report.kernels[0].results[0].registers.count < 80


def test_torchs_and_pythons_headers_are_found_by_path_and_nothing_is_imported(project):
    packages = project / "env/lib/python3.12/site-packages"
    write(project / "env", pyvenv_cfg=f"home = {project / '.base/bin'}\n")
    write(project / ".base/include/python3.12", Python_h="#define FROM_PYTHON 30\n")
    write(packages / "torch/utils", cpp_extension_py="raise SystemExit(['-std=c++20'])")
    write(
        packages / "torch/include/torch", extension_h="#include <torch/all.h>\n#include <Python.h>"
    )
    write(
        packages / "torch/include/torch/csrc/api/include/torch",
        all_h="consteval int n() { return 30; }",
    )
    write(packages / "nvidia/cublas/include", cublas_v2_h="")
    text = "#include <torch/extension.h>\n#include <cublas_v2.h>\n" + holder("n() + FROM_PYTHON")
    (file,) = reported(write(project / "csrc", k_cu=text))
    assert (file["flags_source"], 60 < registers(file) < 80) == ("guessed", True)


@pytest.mark.parametrize(
    ("name", "command", "remedy"),
    [
        ("size.h", None, "It is in a and b. Give the right one with -I"),
        ("absent.h", None, "Give its folder with -I in cuda-flags"),
        ("nvjpeg_absent.h", None, "install nvidia-nvjpeg"),
        ("torch/absent.h", None, "Install torch in the project's .venv"),
        ("once.h", "nvcc -c k.cu", "If the build writes or fetches it, run the build"),
    ],
)
def test_a_header_with_no_clear_match_is_an_error_with_its_remedy(project, name, command, remedy):
    write(project / "a", size_h="#define SIZE 4", once_h="")
    write(project / "b", size_h="#define SIZE 8")
    write(project, k_cu=f"\n#include <{name}>\n{holder(4)}")
    write(project, compile_commands_json=[entry(project, command)] if command else [])
    (file,) = reported("k.cu", status=1, cwd=project)
    assert (remedy in said(file, "nvcc"), file["diagnostics"][0]["line"]) == (True, 2)


def test_a_file_in_the_home_folder_takes_no_header_from_the_projects_there(tmp_path):
    write(tmp_path / "project", size_h="#define SIZE 4")
    source = write(tmp_path, k_cu="#include <size.h>\n" + holder("SIZE"))
    assert reported(source)[0]["flags_source"] == "guessed"
    assert "size.h: No such file" in said(*reported(source, status=1, HOME=str(tmp_path)), "nvcc")


def test_an_empty_submodule_is_named_at_the_missing_header(project):
    (project / ".gitmodules").write_text('[submodule "cub"]\n\tpath = libs/cub\n')
    write(project, k_cu='#error earlier\n#include "cub/cub/cub.cuh"\n')
    (file,) = reported("k.cu", status=1, cwd=project)
    (error,) = [each for each in file["diagnostics"] if "submodule" in each["message"]]
    assert (error["line"], "'libs/cub' is empty" in error["message"]) == (2, True)


def test_a_guess_that_does_not_compile_gives_way_to_nvccs_defaults(project):
    write(project, k_cu="#ifdef WRONG\n#error no\n#endif\n" + holder(4))
    (project / "Makefile").write_text("k.o: k.cu\n\tnvcc -DWRONG -c $<\n")
    run = run_command("report", "k.cu", cwd=project)
    assert (run.returncode, "stopped at k.cu:2: #error no" in run.stdout) == (0, True)
    write(project, k_cu=holder("missing"))
    (file,) = reported("k.cu", status=1, cwd=project)
    assert "Flags are guessed from Makefile" in said(file, "nvcc")


def test_no_error_rests_on_a_guessed_gpu(project):
    text = """__global__ void k(float *p) { extern __shared__ float s[]; *p = s[1];
        asm volatile("cp.async.wait_all;"); }
    int main() {
        cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 90000);
        k<<<1, 1024, 90000>>>(0);
    }"""
    write(project, k_cu=text)
    codes = " ".join(f"-gencode arch=compute_{each},code=sm_{each}" for each in (75, 80))
    (project / "Makefile").write_text(f"k.o: k.cu\n\tnvcc {codes} -c $<\n")
    assert run_command("check", "k.cu", "--fail-on=error", cwd=project).returncode == 0
    (file,) = reported("k.cu", "--cuda-flags", codes, status=1, cwd=project)
    assert {d["code"] for d in file["diagnostics"] if d["severity"] == "error"} == {
        "ptxas",
        "cannot-launch",
    }


def test_a_bad_entry_is_named_and_the_rest_of_the_build_is_checked(project):
    write(project, k_cu=holder(4), compile_commands_json=[[], entry(project, "nvcc -c k.cu")])
    run = run_command("report", "compile_commands.json", cwd=project)
    assert (run.returncode, "entry 1 needs" in run.stderr, "hold" in run.stdout) == (0, True, True)


def test_a_templates_header_has_the_instances_of_the_builds_files(project):
    write(project, hold_cuh=TEMPLATE, plain_cu='#include "hold.cuh"\n' + holder(4, "own"))
    commands = [entry(project, "nvcc -c plain.cu", "plain.cu")]
    for size in (8, 60):
        text = '#include "hold.cuh"\ntemplate __global__ void hold<SIZE>(volatile float *);'
        name = write(project, **{f"i{size}_cu": text}).name
        commands.append(entry(project, f"nvcc -DSIZE={size} -c {name}", name))
    write(project / "build", compile_commands_json=commands)
    (file,) = reported("hold.cuh", cwd=project)
    assert (file["path"], file["flags_source"]) == ("hold.cuh", "build")
    assert [(k["display_name"][:13], k["file"], k["line"]) for k in file["kernels"]] == [
        ("void hold<60>", None, 2),
        ("void hold<8>(", None, 2),
    ]
    text = run_command("report", "hold.cuh", "--compile-commands=build", cwd=project).stdout
    assert "Of 3 files that include it, ptxfit tried 3." in text


@pytest.mark.parametrize(
    "includer", ["", '#if 0\n#include "k.cuh"\n#endif', '#include "k.cuh"\nint broken = missing;']
)
def test_a_header_that_no_file_compiles_is_compiled_by_itself(project, includer):
    (file,) = reported(write(project, k_cuh=holder(60), main_cu=includer))
    assert (60 < registers(file) < 80, said(file, "nvcc")) == (True, "")
    text = run_command("report", "k.cuh", cwd=project).stdout
    assert ("main.cu does not compile: main.cu:2" in text) == ("broken" in includer)


def test_an_error_in_a_header_is_at_its_line(project):
    write(project, k_cuh=holder("missing"), main_cu='#include "k.cuh"')
    (file,) = reported("k.cuh", status=1, cwd=project)
    assert [(d["code"], d["file"], d["line"]) for d in file["diagnostics"]] == [("nvcc", None, 2)]
