"""How a program's run ended, and whether the program broke down."""

import re
import signal
from typing import Literal, NamedTuple

TIME_LIMIT_VARIABLE = "PTXFIT_TIME_LIMIT"

# A shell adds 128 to the signal that ended its child.
_OF_A_SHELL = range(128 + 1, 128 + 32)
_OF_A_CRASH_ON_WINDOWS = range(0xC0000000, 0xD0000000)
_A_CHILD_DIED = re.compile(
    r"^(?:nvcc error +: '.*' died |\S+: [\w ]*error: .* signal terminated program ).*", re.MULTILINE
)


class Ended(NamedTuple):
    status: int | Literal["timed out", "flooded"]
    output: str
    product: bytes = b""

    @property
    def cause(self) -> str:
        if isinstance(self.status, int) and self.status in _OF_A_CRASH_ON_WINDOWS:
            return f"exit status 0x{self.status:X}"
        names: dict[object, str] = {-each.value: each.name for each in signal.Signals}
        return names.get(self.status, f"exit status {self.status}")

    @property
    def breakdown(self) -> str | None:
        """What became of the program, if it neither did its work nor refused its input."""
        if self.status == "timed out":
            return f"gave no answer in time. Allow it more seconds with {TIME_LIMIT_VARIABLE}"
        if self.status == "flooded":
            return "printed more than ptxfit reads"
        if self.status < 0 or self.status in _OF_A_SHELL or self.status in _OF_A_CRASH_ON_WINDOWS:
            return f"crashed or was killed ({self.cause})"
        died = _A_CHILD_DIED.search(self.output) if self.status else None
        return f"failed with '{' '.join(died[0].split())}'" if died else None
