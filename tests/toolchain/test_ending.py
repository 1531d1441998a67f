"""Which ends of a program count as its breaking down, and not as a refusal of its input."""

import pytest

from ptxfit.toolchain.ending import Ended

KILLED_CHILD = "g++: fatal error: Killed signal terminated program cc1plus"


@pytest.mark.parametrize(
    ("ended", "breakdown"),
    [
        (Ended(-11, ""), "crashed or was killed (SIGSEGV)"),
        (Ended(137, "Killed"), "crashed or was killed (exit status 137)"),
        (Ended(0xC0000005, ""), "crashed or was killed (exit status 0xC0000005)"),
        (Ended(1, f"{KILLED_CHILD}\ncompilation terminated."), f"failed with '{KILLED_CHILD}'"),
        (Ended(255, "ptxas fatal   : Ptx assembly aborted due to errors"), None),
        (Ended(2**32 - 1, "ptxas fatal   : Ptx assembly aborted due to errors"), None),
        (Ended(2, 'k.cu(1): error: identifier "x" is undefined'), None),
        (Ended(0, KILLED_CHILD), None),
    ],
)
def test_breakdown(ended, breakdown):
    assert ended.breakdown == breakdown
