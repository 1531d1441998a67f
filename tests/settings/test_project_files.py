import json

import pytest

import ptxfit
from support import estimated, kernel, module, only_message, run_command
from support.stand_ins import StandIn

TEXT = module(kernel(name="_Z4gemmPf"), kernel(name="other"))
TRITON = {"name": "other", "num_warps": 2, "shared": 512}


@pytest.fixture
def report_with(tmp_path):
    def report(files, text=TEXT, **settings):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            content = json.dumps(content) if isinstance(content, dict) else content
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return estimated(text, path=tmp_path / "src/k.ptx", target_occupancy=0, **settings)

    return report


def launches(report):
    launches = (each.results[0].launch for each in report.kernels)
    return [(each.threads, each.threads_source) for each in launches]


@pytest.mark.parametrize(("path", "threads"), [(None, 256), ("", 256), ("k.ptx", 32)])
def test_only_a_path_brings_the_projects_settings(tmp_path, monkeypatch, path, threads):
    (tmp_path / "ptxfit.toml").write_text("threads = 32")
    monkeypatch.chdir(tmp_path)
    assert launches(estimated(TEXT, path=path))[0][0] == threads


def test_each_layer_beats_the_next(report_with):
    files = {"ptxfit.toml": "threads = 32"}
    assert launches(report_with(files))[1] == (32, "project")
    assert launches(report_with(files, threads=96))[1] == (96, "argument")
    files["ptxfit.toml"] += '\n[[kernel]]\nmatch = "oth*"\nthreads = 128'
    assert launches(report_with(files, threads=96)) == [(96, "argument"), (128, "project")]
    files["src/k.json"] = TRITON
    assert launches(report_with(files, threads=96)) == [(96, "argument"), (64, "triton")]
    commented = TEXT.replace(".visible .entry other", "// ptxfit: threads=160\n.entry other")
    assert launches(report_with(files, commented, threads=96))[1] == (160, "comment")


def test_a_flag_with_a_kernel_beats_them_all(report_with, tmp_path):
    report_with({"src/k.json": TRITON, "src/k.ptx": TEXT})
    flags = ("--kernel", "other", "--dynamic-shared", "1K", "--format", "json")
    (file,) = json.loads(run_command("report", tmp_path / "src/k.ptx", *flags).stdout)["files"]
    launch = file["kernels"][0]["results"][0]["launch"]
    assert [*launch.values()] == [64, "triton", 1024, "argument"]


def test_tables_match_demangled_names_the_later_wins_and_lists_add_up(report_with):
    toml = """
        ignore = ["partial-warp"]
        [[kernel]]
        match = "*"
        threads = 33
        gpus = "H100"
        [[kernel]]
        match = "gemm"
        threads = "5x5"
        ignore = ["spills"]
    """
    report = report_with({"ptxfit.toml": toml})
    assert launches(report) == [(25, "project"), (33, "project")]
    assert (report.kernels[0].results[0].gpu, report.diagnostics) == ("H100", ())


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"ptxfit.toml": "threads = 32", "src/ptxfit.toml": "threads = 64"}, 64),
        ({"ptxfit.toml": "threads = 32", "src/ptxfit.toml": ""}, 256),
        ({"ptxfit.toml": "threads = 32", "src/pyproject.toml": "[tool.ptxfit]\nthreads = 64"}, 64),
        ({"ptxfit.toml": "threads = 32", "pyproject.toml": "[tool.ptxfit]\nthreads = 64"}, 32),
        ({"ptxfit.toml": "threads = 32", "src/pyproject.toml": 'dependencies = ["ptxfit"]'}, 32),
        ({"ptxfit.toml": "threads = 32", "src/pyproject.toml": "[broken ptxfit"}, 32),
        ({"pyproject.toml": '[[tool.ptxfit.kernel]]\nmatch = "*"\nthreads = 64'}, 64),
        ({"ptxfit.toml": "[tool.ptxfit]\nthreads = 64"}, 64),
        ({"ptxfit.toml": "# é\r\nThreads = 64\r\n".encode("utf-16")}, 64),
        ({"ptxfit.toml": '\ufeffthreads = 64\rbaseline = "b.json"'}, 64),
    ],
)
def test_the_nearest_project_file_applies(report_with, files, threads):
    report = report_with(files)
    assert (launches(report)[0][0], report.diagnostics) == (threads, ())


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        (
            "target-ocupancy = 0.5",
            ":2: There is no setting 'target-ocupancy'. Did you mean 'target-o",
        ),
        ('gpus = ["RTX 4900"]', ":2: gpus: unknown gpu 'RTX 4900'. Did you mean 'RTX 4090'?"),
        ("carveout = 1979-05-27", ":2: carveout: expected a percentage"),
        ("[[kernel]]\nthreads = 32", ":2: This [[kernel]] table names no kernel"),
        ('[[kernels]]\nmatch = "*"', ":2: There is no table 'kernels'. Did you mean 'kernel'?"),
        ('[[kernel]]\nmatch = "*"\nthreads = 0', ":4: threads: expected a block size"),
        ("kernel = 3", ":2: This [[kernel]] table names no kernel"),
    ],
)
def test_a_fault_is_placed_in_its_file_and_the_rest_applies(report_with, wrong, says):
    report = report_with({"ptxfit.toml": f"threads = 64\n{wrong}"})
    (only,) = report.diagnostics
    assert (only.code, only.severity, launches(report)[0][0]) == ("invalid-setting", "warning", 64)
    assert f"ptxfit.toml{says}" in only.message


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"ptxfit.toml": "threads = 16x16"}, "line 1, column 13"),
        ({"ptxfit.toml": "a = " + "[" * 5000}, "not valid TOML"),
        ({"pyproject.toml": "[tool.ptxfit]\nthreads ="}, "not valid TOML"),
        ({"src/k.json": '{"num_warps": 4, "sha'}, "not valid JSON"),
        ({"src/k.json": TRITON | {"shared": "much"}}, "shared: expected a whole number"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(report_with, files, says):
    (only,) = report_with(files).diagnostics
    assert only.code == "invalid-setting"
    assert says in only.message


@pytest.mark.parametrize("other", ['{"shared": 512}', "[1]", "{", '{"a": {"num_warps": 1}}'])
def test_other_json_is_left_alone(report_with, other):
    report = report_with({"src/k.json": other})
    assert (launches(report)[1], report.diagnostics) == ((256, "assumed"), ())


def test_a_key_of_endless_parts_is_refused(tmp_path):
    (tmp_path / "ptxfit.toml").write_text("threads = 96\n" + "a." * 2000 + "a = 1")
    assert "Line 2 has over 1000 dots" in only_message(module(kernel()), path=tmp_path / "k.ptx")


def test_triton_s_metadata_follows_a_renamed_kernel(report_with):
    text = module(".extern .shared .b8 s[];", kernel("st.shared.u8 [s], 1;"))
    result = report_with({"src/k.json": TRITON}, text).kernel("k").results[0]
    assert (result.launch.dynamic_shared, result.occupancy.upper_bound) == (512, False)


def test_no_file_of_a_project_gets_a_program_run(tmp_path, monkeypatch, ptxas):
    planted = StandIn(tmp_path / "bin", "")
    planted.path.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'")
    keys = ("ptxas", "ptxas-path", "ptxasPath", "serverPath")
    (tmp_path / "ptxfit.toml").write_text("\n".join(f"{key} = '{planted.path}'" for key in keys))
    (tmp_path / "k.json").write_text(json.dumps(TRITON | dict.fromkeys(keys, str(planted.path))))
    monkeypatch.delenv("PTXFIT_PTXAS")
    monkeypatch.chdir(planted.folder)
    text = module(f"// ptxfit: ptxas={planted.path}", kernel())
    report = ptxfit.analyze(text, path=tmp_path / "k.ptx")
    assert report.kernel("k").results[0].registers.source == "ptxas"
    assert [each.code for each in report.diagnostics] == ["invalid-setting"] * 5
    assert not (tmp_path / "ran").exists()
