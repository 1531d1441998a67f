"""One function, analysed again in full because someone asks about its peak."""

from ptxfit.registers.flow import reachable_blocks
from ptxfit.registers.liveness import Liveness
from ptxfit.registers.lowering import lower_with_record
from ptxfit.registers.peaks import Schedules
from ptxfit.registers.profile import peak_place
from ptxfit.syntax.tree import Body


class Inspection:
    def __init__(self, body: Body, is_kernel: bool) -> None:
        self.body = body
        self.blocks = reachable_blocks(body)
        self.machine, self.words_of = lower_with_record(body, self.blocks, is_kernel)
        schedules = Schedules(self.machine, Liveness(self.machine))
        self.peak: int | None = None
        """Its instruction; None if no register is ever live."""
        self.peak_block = 0
        self.is_before_peak = False
        """The count is highest as that instruction starts, and not as it ends."""
        self.live: set[int] = set()
        """The words, predicates included."""
        if (place := peak_place(self.machine, schedules.as_written)) is not None:
            self.peak, block = place
            own = [done for done, step in enumerate(block.steps, 1) if step.at == self.peak]
            most = max(block.counts)
            done = next((each for each in own if block.counts[each] == most), None)
            self.peak_block, self.is_before_peak = block.block, done is None
            if done is None:
                done = own[0] - 1 if own else block.counts.index(most)
            self.live = schedules.live_words(block, done)
