"""Each quick way gives what the plain way does."""

import random
import re
from dataclasses import fields, is_dataclass, replace
from itertools import count, islice

import pytest

import ptxfit
from ptxfit.files import decode
from ptxfit.inputs.ptx.chunks import summarize, summarize_file
from ptxfit.inputs.ptx.fitting import Fitter
from ptxfit.inputs.ptx.planning import Planner
from ptxfit.inputs.ptx.skimming import Skim, skim_of, yet_to_summarize
from ptxfit.settings.files import ProjectSettings
from ptxfit.syntax.instruction_list import statement_starts
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.outline import outline_of
from ptxfit.syntax.piece import parse_piece
from ptxfit.syntax.recent import RecentParses
from ptxfit.syntax.scanning import code_of
from ptxfit.syntax.tree import Body, Function
from ptxfit.toolchain.jobs import JobResults
from support import EXAMPLES, estimated, kernel, module
from support.inputs import idle_tools, ptx_input, without_tools
from support.mutations import TANGLED, mutated
from targets import READERS


def fitted(summarized, is_wanted=None):
    planned = Planner().plan(summarized, [], ProjectSettings(), is_wanted)
    return Fitter().fitted(planned, JobResults({}, idle_tools(), 0))


def facts(analysis):
    kernels = [(each.resources, [f.result for f in each.fits]) for each in analysis.kernels]
    return kernels, analysis.findings, [job.key for job in analysis.ptx.jobs]


@pytest.mark.parametrize("seed", range(12))
def test_an_analysis_from_the_one_before_equals_a_fresh_one(seed):
    rng, text, edited = random.Random(seed), TANGLED, ptx_input(TANGLED)
    for step in range(40):
        text = mutated(rng, text if step % 4 else TANGLED, 1)
        edited.file = edited.file._replace(text=text)
        assert facts(without_tools(edited)) == facts(without_tools(ptx_input(text))), text


def test_an_edit_leaves_the_other_kernels_plans_alone():
    edited = ptx_input(TANGLED)
    before = without_tools(edited)
    text = TANGLED.replace("%r1, 7;", "%r1, 7;\nbar.sync 2;")
    edited.file = edited.file._replace(text=text)
    pairs = zip(before.kernels, without_tools(edited).kernels, strict=True)
    assert [old.name for old, new in pairs if old.resources is not new.resources] == [
        "plain",
        "points",
    ]


def spelled_out(value, code, numbers):
    """As plain values. An object that came before is its number, so that sharing shows too."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [spelled_out(each, code, numbers) for each in value]
    if not is_dataclass(value):
        return value
    if id(value) in numbers:
        return numbers[id(value)][0]
    numbers[id(value)] = len(numbers), value
    if isinstance(value, Function):  # Only where its runs are cut may differ.
        value = replace(value, statements=sorted(statement_starts(value, code)), runs=())
    if isinstance(value, Body):
        value = replace(value, build=value.instructions)
    return [spelled_out(getattr(value, each.name), code, numbers) for each in fields(value)]


def parsed(text, recent=None):
    return spelled_out(parse_piece(text, Macros(), recent), code_of(text).text, {})


BRANCHING = """
.reg .b32 t; .shared .b8 tile[64];
.loc 1 2 3
mov.u32 t, tile; mov.u32 %r1, %tid.x; // A comment.
top: add.s32 %r2, %r1, t;
.loc 1 4 5
{ mov.u32 %r3, t; .reg .b32 t; mov.u32 t, %r3; @%p1 bra inner; inner: @!%p2 bra top; }
ld.global.v2.f32 {%f1, %f2}, [%rd1+8]; mov.u32 %r4, outside;
ways: .branchtargets top, done;
brx.idx %r1, ways;
.reg .b32 late<3>;
add.s32 late1, %r12, (1 << 2); @%p1 bra done;
done: st.shared.u32 [tile], late1;
"""
_LINES = [
    *(".reg .b32 %r<20>;", ".reg .b32 %r1;", ".reg .b32 t;", ".reg .b32 %r1<3>;", "{", "}", "{ }"),
    *(".reg .b32 %r12;", ".reg .b64 %r<9000>;", "mov.u32 %r01, %r12;", "mov.u32 %r11, late7;"),
    *("done:", "outside:", "bra done", "bra nowhere;", "nope.b32 %r1, t;", ".loc 1 1 1", "/*"),
]


def keystrokes(rng, text):
    """The text after each of a few small edits of one kind."""
    at = rng.choice([0, *(each.end() for each in re.finditer(r"[;\n]", text))])
    line = rng.choice([rng.choice(_LINES), rng.choice(text.split("\n"))])
    match rng.randrange(5):
        case 0:
            return [text[:at] + line[:typed] + text[at:] for typed in range(0, len(line) + 3, 3)]
        case 1:
            return [f"{text[:at]}{line}\n{text[at:]}"]
        case 2:
            return [text[:at] + text[at:].partition("\n")[2]]
        case 3:
            return [text[:at] + re.sub(r"\d", str(rng.randrange(10)), text[at:], count=1)]
    return [mutated(rng, text, rng.randrange(1, 3))]


@pytest.mark.parametrize("seed", range(12))
def test_a_parse_from_the_one_before_equals_a_fresh_one(seed):
    rng, recent = random.Random(seed), RecentParses()
    text = sound = kernel(BRANCHING + "add.s32 %r1, %r1, 1;\n" * (120 if seed % 4 == 0 else 2))
    for step in range(30):
        for text in keystrokes(rng, text if step % 5 else sound):  # noqa: B020
            assert parsed(text, recent) == parsed(text), text


def instructions_in(text, recent):
    return [body.instructions for body in parse_piece(text, Macros(), recent)[1].values()]


def test_an_edit_builds_only_its_own_run_again():
    recent, text = RecentParses(), kernel(BRANCHING)
    (before,) = instructions_in(text, recent)
    (after,) = instructions_in(text.replace("%r1, t;", "%r1, 100;"), recent)
    pairs = zip(before, after, strict=True)
    # The second has an expression, so it is in no run.
    assert [new.opcode.name for old, new in pairs if old is not new] == ["add", "add"]


def test_a_run_that_a_brace_has_moved_past_is_read_again():
    recent = RecentParses()
    for body in ("{ .reg .b32 t; mov.u32 t, 1;}", "{.reg .b32 t;} mov.u32 t, 1;"):
        assert parsed(kernel(body), recent) == parsed(kernel(body))


def test_two_functions_of_one_name_share_no_instructions():
    text = kernel(BRANCHING) * 2
    assert parsed(text, RecentParses()) == parsed(text)


def test_only_the_last_few_functions_are_remembered():
    recent = RecentParses()
    for number in range(100):
        instructions_in(kernel(name=f"k{number}"), recent)
    instructions_in(kernel("// " + "long " * 30_000, name="long"), recent)
    instructions_in(kernel("// " + "long " * 30_000, name="last"), recent)
    assert [name for name in ("k0", "k99", "long", "last") if recent.take(name)] == ["last"]


@pytest.mark.parametrize("seed", range(4))
def test_working_ahead_gives_what_a_piece_finds_when_asked(seed):
    rng = random.Random(seed)
    text = mutated(rng, TANGLED + "\r \f \x85 \ud800 \r\n\r", 10)
    ahead, (asked, _) = summarize(text, Macros()).piece, parse_piece(text, Macros())
    assert ahead.fingerprints == asked.fingerprints
    starts = [0, *(each.end() for each in re.finditer(r"\r\n?|\n", text)), len(text) + 1]
    assert [ahead.start_of(line) for line in range(len(starts))] == starts


def drafted(text):
    """For each kernel: its name, the pieces that its draft reads, and whether that is right."""
    outline, summaries = summarized = summarize_file(text)
    whole = fitted(summarized)
    skims = [skim_of(each, outline.macros) for each in outline.pieces]
    for expected in whole.kernels:
        name, lines = expected.name, expected.definition.lines
        pieces, wanted, read = list(skims), whole.program.pieces_in(lines[:1]), 0
        while needed := yet_to_summarize(wanted, pieces):
            read += len(needed)
            pieces = [summaries[at] if at in needed else each for at, each in enumerate(pieces)]
        known = [each.summary if isinstance(each, Skim) else each for each in pieces]
        draft = fitted(summarized._replace(summaries=known), name.__eq__)
        own = next(each for each in draft.kernels if each.definition.lines == lines)
        yield name, read, [f.result for f in own.fits] == [f.result for f in expected.fits]


def test_a_draft_reads_a_kernel_and_what_it_calls():
    reads = {name: read for name, read, _ in drafted(TANGLED)}
    # The header and `leaf` cannot be skimmed, and the comment above `between` is for `loops`.
    assert reads == {"calls": 5, "holds": 4, "loops": 3, "plain": 4, "points": 9}


@pytest.mark.parametrize(
    "text",
    [f"/** About k. */\n{kernel()}", kernel().replace("\n", "\n  "), kernel().replace("\n", "\r")],
)
def test_a_skim_takes_other_layouts(text):
    assert skim_of(text, outline_of(text).macros).summary.piece.parts == ()


@pytest.mark.parametrize("seed", range(10))
def test_a_draft_of_sound_text_has_the_figures_of_the_whole_file(seed):
    rng = random.Random(seed)
    texts = (mutated(rng, TANGLED, rng.randrange(3)) for _ in count())
    for text in islice((each for each in texts if not ptxfit.parse(each).problems), 12):
        assert [name for name, _, is_right in drafted(text) if not is_right] == [], text


def test_drafts_of_the_corpus_have_the_figures_of_the_whole_files(reference_data):
    paths = (reference_data / "corpus").rglob("*.ptx")
    texts = [decode(each.read_bytes()) for each in paths if each.stat().st_size < 100_000]
    drafts = [each for text in texts if text.count(".entry") > 1 for each in drafted(text)]
    assert len(drafts) > 100
    assert [name for name, _, is_right in drafts if not is_right] == []


@pytest.mark.parametrize("name", ["sgemm", "softmax"])
def test_patterns_and_tokens_read_a_compilers_output_alike(name):
    READERS["ptx"].check((EXAMPLES / f"{name}.ptx").read_bytes())


@pytest.mark.parametrize(
    ("body", "unknown"),
    [
        ("bra exit; exit: mov.u32 %r1, 1;", []),
        ("mov.u32 %r1, ret;", ["'ret'"]),
        ("mov.u32 %r9, %r10;", ["'%r10'"]),
        ("mov.u32 t, 1; .reg .b32 t; mov.u32 t, 2;", ["'t'"]),
        ("{ .reg .b32 r1<4>; mov.u32 r13, r14; }", ["'r14'"]),
        (".reg .b32 %r1<3>; mov.u32 %r11, 1;", ["'%r11'"]),
        (".reg .b32 %x<9000000>; mov.u32 %x8999999, %x9000000;", ["'%x9000000'"]),
    ],
)
def test_a_run_of_instructions_resolves_each_name(body, unknown):
    messages = [each.message for each in estimated(module(kernel(body))).diagnostics]
    assert [each.split()[0] for each in messages] == unknown
