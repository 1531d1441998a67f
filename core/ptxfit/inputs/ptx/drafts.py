"""Plans of the lines in view, while workers are still parsing the rest of a large file."""

import threading

from ptxfit.inputs.ptx.chunks import ChunkSummary, SummarizedFile, summarize
from ptxfit.inputs.ptx.planning import Planner
from ptxfit.inputs.ptx.skimming import Skim, skim_of, yet_to_summarize
from ptxfit.model.analysis import PtxFile
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer
from ptxfit.syntax.outline import Outline
from ptxfit.syntax.program import join_pieces

# In characters, about 30,000 lines.
_MOST_FOR_A_DRAFT = 1_200_000


class Drafts:
    """Drafts of one text. Safe to use from several threads."""

    def __init__(
        self,
        outline: Outline,
        known: list[ChunkSummary | None],
        given: tuple[Layer, ...],
        project: ProjectSettings,
    ) -> None:
        self._outline, self._given, self._project = outline, given, project
        self._pieces: list[ChunkSummary | Skim | None] = [*known]
        self._is_skimmed = False
        self._last: tuple[range, PtxFile] | None = None
        self._lock = threading.Lock()

    def plan_for(self, lines: range) -> PtxFile | None:
        """Return a plan of the kernels at these lines, or None if the whole would come as soon."""
        with self._lock:
            if self._last and set(self._last[1].program.pieces_in(lines)) <= set(self._last[0]):
                return self._last[1]
            # Which kernel Triton's metadata is for depends on the names of all of them.
            if self._project.triton.layers or not self._read(range(0)):
                return None
            pieces = (each.piece for each in self._summaries())
            if not self._read(wanted := join_pieces(self._outline, pieces).pieces_in(lines)):
                return None
            summaries = self._summaries()
            parts = (part for at in wanted for part in summaries[at].piece.parts)
            names = {name for part in parts for name in part.declares}
            summarized = SummarizedFile(self._outline, summaries)
            plan = Planner().plan(summarized, self._given, self._project, names.__contains__)
            self._last = wanted, plan
            return plan

    def _read(self, wanted: range) -> bool:
        """Summarize those pieces and all that they need. Return False if that is too much."""
        texts, macros = self._outline.pieces, self._outline.macros
        if not self._is_skimmed:
            pairs = zip(self._pieces, texts, strict=True)
            self._pieces, self._is_skimmed = [a or skim_of(b, macros) for a, b in pairs], True
        unread = (at for at, each in enumerate(self._pieces) if not isinstance(each, ChunkSummary))
        room = min(_MOST_FOR_A_DRAFT, sum(len(texts[at]) for at in unread) // 2)
        while needed := yet_to_summarize(wanted, self._pieces):
            if (room := room - sum(len(texts[at]) for at in needed)) < 0:
                return False
            for at in needed:
                self._pieces[at] = summarize(texts[at], macros)
        return True

    def _summaries(self) -> list[ChunkSummary]:
        return [each.summary if isinstance(each, Skim) else each for each in self._pieces if each]
