import json
import runpy

import pytest

import ptxfit
from support import ROOT, estimated, findings, holding, kernel, module, result_of

DYNAMIC = ".extern .shared .b8 dynamic[];"


@pytest.mark.parametrize(
    ("comment", "bounds", "argument", "expected"),
    [
        ("", "", None, (256, "assumed")),
        ("", ".maxntid 16, 8", None, (128, "maxntid")),
        ("", ".maxntid 2048", None, (1024, "maxntid")),
        ("", ".maxntid 128", 64, (64, "argument")),
        ("", ".maxntid 128", 512, (128, "maxntid")),
        ("threads=64", ".reqntid 128", 512, (128, "reqntid")),
        ("threads=8x8", "", 512, (64, "comment")),
        ("", "", (4, 4, 4), (64, "argument")),
    ],
)
def test_block_size(comment, bounds, argument, expected):
    launch = result_of(
        module(f"// ptxfit: {comment}", kernel(bounds=bounds)), threads=argument
    ).launch
    assert (launch.threads, launch.threads_source) == expected


@pytest.mark.parametrize(
    ("body", "argument", "expected"),
    [
        ("", None, (0, "none")),
        ("mov.u32 %r1, dynamic;", None, (None, "unknown")),
        ("mov.u32 %r1, dynamic;", 0, (0, "argument")),
        ("", "1.5 KiB", (1536, "argument")),
        ("// ptxfit: dynamic-shared=16K", 8, (16384, "comment")),
    ],
)
def test_dynamic_shared(body, argument, expected):
    launch = result_of(module(DYNAMIC, kernel(body)), dynamic_shared=argument).launch
    assert (launch.dynamic_shared, launch.dynamic_shared_source) == expected


def test_an_argument_beats_a_comment_except_for_the_launch():
    text = module("// ptxfit: gpus=RTX 4090, h100 threads = 64  // tuned", kernel())
    assert [each.gpu for each in ptxfit.analyze(text).kernel("k").results] == ["RTX 4090", "H100"]
    result = result_of(text, gpus=["A100"], threads=128)
    assert (result.gpu, result.launch.threads) == ("A100", 64)


def test_a_comment_belongs_to_one_kernel():
    text = module(
        "/* ptxfit: threads=32 */", ".global .u32 between;", kernel(name="above"),
        kernel("// PTXFIT: threads=64", name="inside"),
        kernel(name="behind") + " // ptxfit: threads=96",
        kernel('.pragma "// ptxfit: threads=1";', name="plain"),
    )  # fmt: skip
    assert [each.results[0].launch.threads for each in ptxfit.analyze(text).kernels] == [
        32,
        64,
        96,
        256,
    ]


def test_ignore_lists_add_up():
    text = module("// ptxfit: ignore=low-occupancy", holding(120).replace("ret;", "rett;"))
    assert findings(text) == [("unknown-instruction", "warning")]
    assert findings(text, ignore="unknown-instruction") == []


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        ("thraeds=1", "Did you mean 'threads'?"),
        ("gpus=RTX 4900", "Did you mean 'RTX 4090'?"),
        ("ignore=low-ocupancy", "Did you mean 'low-occupancy'?"),
        ("dynamic-shared=16 32", "expected a size in bytes"),
        ("target-occupancy=50", "such as 50% or 0.5"),
        ("carveout=", "expected a value"),
        ("register-source=exact", "auto, ptxas, estimated or declared"),
        ("fast", "Expected key=value"),
    ],
)
def test_a_bad_setting_is_flagged_and_the_rest_applies(wrong, says):
    report = estimated(module(f"// ptxfit: {wrong} threads=128", kernel()))
    (found,) = report.diagnostics
    assert (found.code, found.line, found.column, found.end_column) == (
        "invalid-setting",
        4,
        12,
        12 + len(wrong),
    )
    assert says in found.message
    assert report.kernel("k").results[0].launch.threads == 128


def test_a_bad_member_leaves_the_rest_of_its_list():
    report = estimated(module("// ptxfit: gpus=A100, H10O, L4", kernel()))
    assert [each.gpu for each in report.kernel("k").results] == ["A100", "L4"]
    assert [each.code for each in report.diagnostics] == ["invalid-setting"]


def test_a_list_of_nonsense_is_not_read_to_its_end():
    text = module(f"// ptxfit: gpus={','.join(f'no{n}' for n in range(1000))}", kernel())
    assert findings(text) == [("invalid-setting", "warning")] * 20


def test_a_stronger_layer_enables_what_a_weaker_one_ignores():
    text = module("// ptxfit: ignore=partial-warp threads=33", kernel())
    assert findings(text) == []
    assert findings(text, enable="partial-warp") == [("partial-warp", "information")]


def test_a_comment_of_no_kernel_is_flagged():
    text = module("// ptxfit: threads=32", ".func f() { ret; }", kernel(), "// ptxfit: threads=64")
    assert findings(text) == [("invalid-setting", "warning")] * 2
    assert result_of(text).launch.threads == 256


@pytest.mark.parametrize(
    "wrong",
    [
        {"gpus": ["nope"]},
        {"gpus": 3},
        {"threads": 0},
        {"threads": "16x"},
        {"dynamic_shared": -1},
        {"target_occupancy": 50},
        {"target_occupancy": float("nan")},
        {"register_source": "guess"},
        {"maxrregcount": 0},
        {"carveout": 101},
        {"ignore": ["nope"]},
        {"path": 3},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        ptxfit.analyze("", **wrong)


def test_the_extensions_settings_are_those_that_its_script_writes():
    script = runpy.run_path(ROOT / "vscode-extension/scripts/settings.py")
    manifest = (ROOT / "vscode-extension/package.json").read_text("utf-8")
    assert manifest == script["manifest_with_settings"]()
    offered = json.loads(manifest)["contributes"]["configuration"]["properties"]
    assert all(each["default"] is None for each in offered.values())
    of_the_user = [key for key, each in offered.items() if each["scope"] == "machine"]
    assert of_the_user == ["ptxfit.serverPath", "ptxfit.ptxasPath", "ptxfit.compileCuda"]
