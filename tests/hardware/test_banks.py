"""The collector model, each architecture's rule, and the `banks` command. No tool is needed."""

import json
import random
from collections import Counter

import pytest

import ptxfit
from ptxfit.cli import main
from support import run_command


@pytest.mark.parametrize(
    ("registers", "banks", "reads"),
    [
        ([2, 7, 9], 4, [[9, 2, 7]]),
        ([2, 6, 10], 4, [[2], [6], [10]]),
        ([4, 8, 3], 4, [[4, 3], [8]]),
        ([10, 6, 1], 2, [[10, 1], [6]]),
        ([2, 2], 4, [[2], [2]]),
        ((each for each in (5, 4)), 10**12, [[4, 5]]),
        ([], 4, []),
    ],
)
def test_collect_operands(registers, banks, reads):
    assert ptxfit.collect_operands(registers, banks=banks) == reads


@pytest.mark.parametrize("seed", range(5))
def test_the_fullest_bank_sets_the_cycles_and_every_register_is_read(seed):
    rng = random.Random(seed)
    for _ in range(200):
        banks, registers = rng.randint(1, 8), rng.choices(range(255), k=rng.randint(1, 9))
        reads = ptxfit.collect_operands(registers, banks)
        assert len(reads) == max(Counter(each % banks for each in registers).values())
        assert sorted(each for cycle in reads for each in cycle) == sorted(registers)
        for cycle in reads:
            assert [each % banks for each in cycle] == sorted({each % banks for each in cycle})


@pytest.mark.parametrize(
    ("registers", "banks", "named"),
    [
        ([1], 0, "banks"),
        ([1], 2.0, "banks"),
        ([-1], 4, "registers"),
        (["R2"], 4, "registers"),
        ([True], 4, "registers"),
        ("26", 4, "registers"),
        (2, 4, "registers"),
    ],
)
def test_a_nonsensical_argument_is_named(registers, banks, named):
    with pytest.raises(ValueError, match=named):
        ptxfit.collect_operands(registers, banks)


@pytest.fixture
def banks(capsys):
    def run(*arguments):
        assert main(["banks", "--format=json", *arguments]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("gpu", "code", "cycles_and_lost"),
    [
        ("sm_52", "FFMA R0, R2, R7, R9", [(1, 0)]),
        ("sm_52", "FFMA R0, R4, R8, R3", [(2, 1)]),
        ("P100", "FFMA R0, R2, R6, R10", [(3, 2)]),
        ("V100", "FFMA R0, R2, R6, R11", [(2, 0)]),
        ("sm_75", "FFMA R1, R2, R4, R6", [(3, 1)]),
        ("A100", "@!P0 FFMA.FTZ R0, -|R1|, R3, R5", [(3, 1)]),
        ("H100", "IADD3 R0, P0, PT, R2, R4, R6", [(3, 1)]),
        ("A100", "LOP3.LUT P0, RZ, R2, R4, R6, 0xc0, !PT", [(3, 1)]),
        ("sm_52", "ISETP.GE.AND P0, PT, R0, R4, PT", [(2, 1)]),
        # A register named twice, the zero register, constants and uniform registers.
        ("A100", "FFMA R0, R2, R2, R4", [(2, 0)]),
        ("sm_52", "FFMA R0, R2, R2, R2", [(1, 0)]),
        ("A100", "FFMA R0, R1, RZ, R3", [(2, 0)]),
        ("sm_52", "FFMA R0, R3, c[0x0][0x164], RZ", [(1, 0)]),
        ("H100", "FFMA R0, R2, UR4, R6", [(2, 0)]),
        # Pairs span the banks, and their instructions take twice as long.
        ("A100", "DFMA R0, R2, R4, R6", [(3, 0)]),
        ("A100", "IMAD.WIDE R0, R2, R4, R6", [(3, 0)]),
        ("P100", "DFMA R0, R4, R6, R8", [(2, 0)]),
        ("P100", "DFMA R0, R4, R8, R12", [(3, 1)]),
        # The rule is for arithmetic.
        ("sm_52", "STG.E [R4], R8", [(2, None)]),
        ("A100", "STG.E.128 [R2.64], R4", [(3, None)]),
        # `.reuse` serves the next read in the same slot, not the one that it marks.
        ("A100", "FFMA R1, R2.reuse, R4, R6; FFMA R3, R2, R8, R10", [(3, 1), (2, 0)]),
        ("A100", "FFMA R1, R2.reuse, R5, R7; FFMA R3, R8, R2, R10", [(2, 0), (3, 1)]),
        (
            "A100",
            "FMUL R1, R2.reuse, R5; FMUL R3, R2, R5; FFMA R3, R2, R4, R6",
            [(1, 0), (1, 0), (3, 1)],
        ),
        (
            "A100",
            "FMUL R1, R2.reuse, R5; FMUL R3, R4, R5; FFMA R3, R2, R4, R6",
            [(1, 0), (1, 0), (3, 1)],
        ),
        (
            "A100",
            "FMUL R1, R2.reuse, R5; FMUL R3, R7, R4; FFMA R3, R2, R4, R6",
            [(1, 0), (1, 0), (2, 0)],
        ),
        ("A100", "FMUL R2, R2.reuse, R5; FFMA R3, R2, R4, R6", [(1, 0), (3, 1)]),
        ("A100", "FMUL R1, R2.reuse, R5; .L_x_1:; FFMA R3, R2, R4, R6", [(1, 0), (3, 1)]),
        ("sm_52", "FFMA R1, R0.reuse, R4.reuse, R8; FFMA R2, R0, R4, R12", [(3, 2), (1, 0)]),
    ],
)
def test_written_out_sequences(banks, gpu, code, cycles_and_lost):
    instructions = banks("--gpu", gpu, code)["instructions"]
    assert [(each["cycles"], each["lost_cycles"]) for each in instructions] == cycles_and_lost


@pytest.mark.parametrize(
    "words",
    [
        ["R2", "R6", "R10"],
        ["r2,r6,", "10"],
        ["R2.reuse", "R6", "RZ", "R10", "R6"],
        ["FFMA", "R0,", "R2,", "R6,", "R10"],
        ["ffma r0, r2.reuse, r6, r10;"],
        ["Line  Offset  Live  Machine code\n  46    00c0     5  FFMA R0, R2, R6, R10  // fma %f1;"],
        ["/*0a10*/  FFMA R0, R2, R6, R10 ;  /* 0x000fe20000000f00 */"],
    ],
)
def test_ways_to_write_the_sources(banks, words):
    assert [each["reads"] for each in banks(*words)["instructions"]] == [[[2], [6], [10]]]


@pytest.mark.parametrize(
    ("gpu", "count", "is_assumed"),
    [
        ("sm_50", 4, False),
        ("sm_62", 4, False),
        ("sm_70", 2, False),
        ("L4", 2, False),
        ("sm_90a", 2, True),
        ("sm_121", 2, True),
    ],
)
def test_each_architectures_rule(banks, capsys, gpu, count, is_assumed):
    rule = banks("R1", "--gpu", gpu)["bank_rule"]
    assert (rule["banks"], rule["is_assumed"]) == (count, is_assumed)
    main(["banks", "R1", "--gpu", gpu])
    assert ("The rule is assumed" in capsys.readouterr().out) == is_assumed


def test_what_the_text_cannot_show_is_said(capsys):
    main(["banks", "HMMA.16816.F32 R4, R8, R12, R4"])
    output = capsys.readouterr().out
    assert ("does not know whether" in output, "may be wider" in output) == (True, True)


def test_a_listing_on_stdin():
    run = run_command("banks", "-", "--gpu=T4", text="\ufeffFFMA R0, R2, R4, R6 ;\r\nEXIT ;\r\n")
    assert "In all: 1 cycle lost, in 1 of 2 instructions." in run.stdout


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["%f2", "%f6"], "'%f2' is PTX"),
        (["fma.rn.f32 a, b, c, d"], "is neither a machine instruction"),
        (["R2", "banana"], "'banana' is not a register"),
        (["banana"], "'banana'"),
        (["R2", "-4"], "'-4' is not a register"),
        (["R255"], "past the last register, R254"),
        (["R" + "9" * 5000], "past the last register"),
        (["R3.64"], "R3 cannot start an operand of 64 bits"),
        (["FFMA R0 R2 R4"], "is neither a machine instruction"),
        ([";"], "Give an instruction's source registers"),
        (["R1", "--gpu", "sm_35"], "no bank rule for sm_35"),
        (["R1", "--gpu", "H1000"], "unknown gpu"),
        (["R1", "--gpu", "T4", "--gpu", "L4"], "takes one GPU"),
    ],
)
def test_bad_input_is_named(capsys, words, says):
    assert main(["banks", *words]) == 2
    assert says in capsys.readouterr().err
