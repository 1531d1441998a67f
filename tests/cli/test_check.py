"""`ptxfit check`: its inputs, and each format as its consumer reads it."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from markdown_it import MarkdownIt

from ptxfit.cli import main
from ptxfit.cli.commands.check import FORMATS
from ptxfit.findings import CODES
from support import holding, kernel, lacking, module, run_command, with_shared
from support.cuda import write
from support.gate import Project, mangled

ESTIMATED = "--register-source", "estimated"
NAME = "_ZN2ns1kIXadL_ZNS_orENS_1AES1_EEXadL_ZNS_rmES1_S1_EEXadL_ZNS_ltES1_S1_EEEEvv"
SHOWN = (
    "void ns::k<&ns::operator|(ns::A, ns::A), &ns::operator%(ns::A, ns::A), "
    "&ns::operator<(ns::A, ns::A)>()"
)
PATH = "a|b <i>%0A,`c`::[x](y) é.ptx"


@pytest.fixture
def odd(tmp_path):
    """A regression, a new kernel and a lost file, all with names that a format could obey."""
    if os.name == "nt":
        pytest.skip("Windows has no such file names")
    project = Project(tmp_path, *ESTIMATED)
    project.write(with_shared(16384, name=NAME), path=PATH)
    project.record()
    project.write(with_shared(24576, name=NAME), kernel(name="%0A_$x$_"), path=PATH)

    def check(form):
        run = project.check(
            "--format", form, paths=[PATH, "::error::<b>\n::stop"], GITHUB_WORKSPACE=""
        )
        assert run.returncode == 2
        return run.stdout

    return check


def commands_in(log):
    """As GitHub's runner reads them."""

    def unescaped(text, *codes):
        for code in (*codes, "%0D", "%0A", "%25"):
            text = text.replace(code, unquote(code))
        return text

    commands = []
    for line in map(str.lstrip, log.splitlines()):
        if line.startswith("::"):
            head, message = line[2:].split("::", 1)
            name, _, rest = head.partition(" ")
            pairs = (each.split("=", 1) for each in rest.split(","))
            properties = {key: unescaped(value, "%3A", "%2C") for key, value in pairs}
            commands.append((name, properties, unescaped(message)))
        else:
            assert "##[" not in line
    return commands


def sarif_in(text):
    schema = os.environ.get("PTXFIT_SARIF_SCHEMA") or lacking("PTXFIT_SARIF_SCHEMA is not set")
    log, formats = json.loads(text), jsonschema.FormatChecker()
    jsonschema.validate(log, json.loads(Path(schema).read_text("utf-8")), format_checker=formats)
    (run,) = log["runs"]
    return run


def rendered(markdown):
    """The text of each cell, item and paragraph, and the kinds of markup in them."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    inlines = [each.children for each in tokens if each.type == "inline"]
    kinds = {each.type for children in inlines for each in children}
    assert kinds <= {"text", "code_inline", "strong_open", "strong_close"}
    return [
        "".join(each.content for each in children).replace("\u2060", "") for children in inlines
    ]


def test_text(odd):
    lines = odd("text").splitlines()
    assert lines[0] == f"{PATH}: In kernel '{SHOWN}':"
    assert re.fullmatch(rf"{re.escape(PATH)}:4:17: warning: .* \[regression\]", lines[1])
    assert lines[2].startswith("    4 | .visible .entry _ZN2ns1k")
    assert lines[3] == f"      | {'':16}^{'~' * (len(NAME) - 1)}"
    assert lines[5].startswith(f"new: {PATH}: %0A_$x$_ on sm_80")
    assert commands_in("\n".join(lines)) == []


def test_json(odd):
    output = json.loads(odd("json"))
    (file,), (worse, new) = output["files"], output["baseline"]["changes"]
    assert (file["path"], file["kernels"][0]["display_name"]) == (PATH, SHOWN)
    assert (worse["kernel"], new["kernel"], len(output["errors"])) == (SHOWN, "%0A_$x$_", 1)
    assert (worse["before"]["blocks_per_sm"], worse["after"]["blocks_per_sm"]) == (8, 6)


def test_github(odd):
    error, (level, properties, message) = commands_in(odd("github"))
    assert (error[0], error[2].startswith("::error::<b>\\n::stop: No such")) == ("error", True)
    assert (level, message.startswith(f"{SHOWN} on sm_80 fell"), "(100% to 75% " in message) == (
        "warning",
        True,
        True,
    )
    place = {
        "file": PATH,
        "line": "4",
        "endLine": "4",
        "col": "17",
        "endColumn": str(17 + len(NAME)),
    }
    assert properties == place | {"title": "ptxfit regression"}


def test_sarif(odd):
    run = sarif_in(odd("sarif"))
    (result,), (invocation,) = run["results"], run["invocations"]
    (location,) = result["locations"]
    assert (
        run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"]
        == result["ruleId"]
        == "regression"
    )
    assert unquote(location["physicalLocation"]["artifactLocation"]["uri"]) == PATH
    assert location["logicalLocations"][0]["fullyQualifiedName"] == SHOWN
    assert result["message"]["text"].startswith(SHOWN)
    assert (invocation["executionSuccessful"], len(invocation["toolExecutionNotifications"])) == (
        False,
        1,
    )
    assert [each["id"] for each in run["tool"]["driver"]["rules"]] == list(CODES)


def test_markdown(odd):
    texts = rendered(odd("markdown"))
    row = texts[texts.index("regressed") :][:9]
    assert row[1:4] + row[5:] == [PATH, SHOWN, "sm_80", "~8 → ~6", "-", "256", "16 KiB → 24 KiB"]
    assert texts[texts.index("new") + 2] == "%0A_$x$_"
    assert texts[2].startswith("Error: ::error::<b>\\n::stop: No such")
    assert texts[-1].startswith(f"warning: regression at {PATH}:4 in {SHOWN}: ")


def test_a_files_own_text_stays_text():
    comment = "// ptxfit: threads=<b>*x*@me{0}#1(y)$z$ \x1b[2J"
    text = module(comment, kernel("frob; // ##[error]boo"))
    output = {
        form: run_command("check", "-", *ESTIMATED, "--format", form, text=text).stdout
        for form in FORMATS
    }
    assert not any("\x1b" in each for each in output.values())
    assert (commands_in(output["text"]), "frob; // ## [error]" in output["text"]) == ([], True)
    assert len(commands_in(output["github"])) == 2
    assert "<b>*x*@me{{0}}" in sarif_in(output["sarif"])["results"][0]["message"]["text"]
    assert any("<b>*x*@me{0}" in each for each in rendered(output["markdown"]))
    assert "@me" not in output["markdown"]


def test_the_mark_is_under_the_word_after_a_tab_and_far_along_a_line():
    body = "\tmov.b32 %nope, 1;\n" + "mov.b32 %r1, 1; " * 50 + "mov.b32 %lost, 1; " + "ret; " * 50
    lines = run_command("check", "-", *ESTIMATED, text=module(kernel(body))).stdout.splitlines()
    pairs = [(lines[at - 1], each) for at, each in enumerate(lines) if each.endswith("^~~~~")]
    assert [line[marks.index("^") :][:5] for line, marks in pairs] == ["%nope", "%lost"]
    assert max(len(line) for line, _ in pairs) < 120


def test_annotations_start_from_the_workspace_and_those_that_fail_come_first(tmp_path):
    text = module(with_shared(49152, bounds=".reqntid 64"), kernel("frob;", name="b"))
    write(tmp_path / "src", k_ptx=text)
    flags = *ESTIMATED, "--format", "github"
    run = run_command("check", ".", *flags, cwd=tmp_path / "src", GITHUB_WORKSPACE=str(tmp_path))
    assert [(each["file"], each["title"]) for _, each, _ in commands_in(run.stdout)] == [
        ("src/k.ptx", "ptxfit unknown-instruction"),
        ("src/k.ptx", "ptxfit low-occupancy"),
    ]


def test_a_long_summary_fits_a_comment():
    names = (mangled("x" * 150, f"k{n}") for n in range(400))
    text = module(*(kernel("frob;", name=each) for each in names))
    run = run_command("check", "-", *ESTIMATED, "--format", "markdown", text=text)
    assert (len(run.stdout) < 65_536, run.stdout.count("more, which the JSON has")) == (True, 2)


@pytest.mark.parametrize("form", FORMATS)
def test_no_kernel_is_no_pass(form):
    run = run_command("check", "-", "--format", form, text=module())
    assert (run.returncode, "No kernel was found" in run.stderr) == (2, True)
    assert form == "text" or "No kernel was found" in run.stdout


def test_kernels_that_no_gpu_runs_are_no_pass_and_a_hook_may_allow_none():
    run = run_command("check", "-", "--gpu=T4", "--fail-on=error", text=module(kernel()))
    assert (run.returncode, "nothing was checked" in run.stderr) == (2, True)
    run = run_command("check", "-", "--allow-empty", text=module())
    assert (run.returncode, "No kernel was found" in run.stderr) == (0, True)


def test_a_terminal_gets_a_bar_that_is_cleared_and_a_pipe_none(tmp_path, ptxas):
    pty = pytest.importorskip("pty")
    write(tmp_path, a_ptx=module(kernel()), b_ptx=module(holding(9)))
    assert run_command("check", tmp_path).stderr == ""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    run = subprocess.run(
        ["ptxfit", "check", tmp_path], stdout=subprocess.PIPE, stderr=theirs, env=environment
    )
    os.write(theirs, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert run.stdout == b"2 kernels checked, 0 findings to mend.\n"
    assert b"[############------------]  1/2 files" in shown
    assert re.search(rb"\r +\rEND", shown)


def test_a_control_character_in_a_path_stays_out_of_annotations(tmp_path):
    if os.name == "nt":
        pytest.skip("Windows has no such file names")
    project = Project(tmp_path, *ESTIMATED)
    for n in range(11):
        project.write(kernel("frob;"), path=f"{n:02}\x1b[2J\x07\x85\u2028\n\xa0.ptx")
    log = run_command("check", ".", *ESTIMATED, "--format=github", cwd=tmp_path).stdout
    assert log.replace("\n", "").replace("\xa0", "").isprintable()
    assert commands_in(log)[0][1]["file"] == "00\\x1b[2J\\x07\\x85\\u2028\n\xa0.ptx"


def test_github_gets_the_ten_gravest_of_a_kind_and_its_log_the_rest(tmp_path):
    project, names = Project(tmp_path, *ESTIMATED), [f"k{n}" for n in range(13)]
    project.write(*(with_shared(1024, name=each, bounds=".reqntid 256") for each in names))
    project.record()
    sizes = [24576] * 12 + [49152]
    pairs = zip(sizes, names, strict=True)
    worse = (with_shared(size, name=name, bounds=".reqntid 256") for size, name in pairs)
    project.write(kernel("frob;", name="odd"), *worse)
    run = project.check("--format=github")
    commands = commands_in(run.stdout)
    assert [level for level, *_ in commands] == ["warning"] * 10 + ["notice"]
    assert {each["title"] for _, each, _ in commands[:10]} == {"ptxfit regression"}
    assert commands[0][2].startswith("k12 on sm_80 fell from 8 blocks per SM to 3")
    assert "5 more warnings" in commands[-1][2]
    assert len(re.findall(r"^k\.ptx:[0-9]+: warning: ", run.stdout, re.MULTILINE)) == 5
    assert run.returncode == 1


def test_an_alert_keeps_its_hash_when_its_lines_move_and_its_figures_change(tmp_path):
    def hashes(*kernels):
        write(tmp_path, k_ptx=module(*kernels))
        flags = *ESTIMATED, "--format=sarif", "--gpu=A100", "--gpu=L4"
        (run,) = json.loads(run_command("check", "k.ptx", *flags, cwd=tmp_path).stdout)["runs"]
        return [each["partialFingerprints"]["primaryLocationLineHash"] for each in run["results"]]

    before = hashes(*(with_shared(40000, name=each, bounds=".reqntid 64") for each in "ab"))
    after = hashes("\n\n", *(with_shared(49152, name=e, bounds=".reqntid 32") for e in "ba"))
    assert len(set(before)) == len(before) >= 2
    assert set(before) == set(after)


def test_sarif_keeps_the_gravest_results_and_says_how_many_it_left_out(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("ptxfit.cli.formats.gate.as_sarif._MOST_RESULTS", 2)
    mild = (with_shared(49152, name=each, bounds=".reqntid 64") for each in "abc")
    path = write(tmp_path, k_ptx=module(*mild, kernel(bounds=".reqntid 2048")))
    assert main(["check", str(path), *ESTIMATED, "--format=sarif"]) == 1
    shown = capsys.readouterr()
    run = sarif_in(shown.out)
    assert [each["ruleId"] for each in run["results"]] == ["cannot-launch", "low-occupancy"]
    (notification,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "Left out: the mildest 2 findings" in notification["message"]["text"]
    assert "Left out" in shown.err
