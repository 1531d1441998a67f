"""Plans of the lines in view, while the rest of a large file is still being read."""

from collections.abc import Sequence

from ptxfit.analysis.digest import ChunkSummary
from ptxfit.analysis.drafting import Skim, skim_of, yet_to_digest
from ptxfit.analysis.plan import PtxFile, plan_of
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer
from ptxfit.syntax.program import Program, join_pieces
from ptxfit_server.digests import DigestCache

# In characters, about 30,000 lines. The event loop does this work, as the worker is busy.
_MOST_FOR_A_DRAFT = 1_200_000


class Drafts:
    """Of the text that the cache has been given last."""

    def __init__(self, cache: DigestCache, given: Sequence[Layer], around: ProjectSettings) -> None:
        self._cache = cache
        self._given = given
        self._around = around
        self._skims: dict[str, Skim | None] = {}
        self._last: tuple[range, PtxFile] | None = None

    def plan_for(self, lines: range) -> PtxFile | None:
        """None where the whole file's would come as soon."""
        if self._last is not None:
            covered, plan = self._last
            if set(plan.program.pieces_in(lines)) <= set(covered):
                return plan
        # Whom Triton's metadata is for depends on the names of all kernels.
        if self._around.triton.layers or not self._digest(range(0)):
            return None
        wanted = self._program().pieces_in(lines)
        if not self._digest(wanted):
            return None
        digests = self._digests()
        names = {name for at in wanted for p in digests[at].piece.parts for name in p.declares}
        plan = plan_of(self._cache.outline, digests, self._given, self._around, names.__contains__)
        self._last = wanted, plan
        return plan

    def _digest(self, wanted: range) -> bool:
        """Whether those pieces, and all that they need, are now digested."""
        room = min(_MOST_FOR_A_DRAFT, self._cache.missing_characters // 2)
        while needed := yet_to_digest(wanted, self._pieces()):
            texts = {self._cache.outline.pieces[at] for at in needed}
            if (room := room - sum(map(len, texts))) < 0:
                return False
            self._cache.digest_now(texts)
        return True

    def _pieces(self) -> list[ChunkSummary | Skim | None]:
        known, outline = self._cache.known, self._cache.outline
        for piece in outline.pieces:
            if piece not in known and piece not in self._skims:
                self._skims[piece] = skim_of(piece, outline.macros)
        return [known.get(piece) or self._skims[piece] for piece in outline.pieces]

    def _digests(self) -> list[ChunkSummary]:
        return [each.digest if isinstance(each, Skim) else each for each in self._pieces() if each]

    def _program(self) -> Program:
        return join_pieces(self._cache.outline, (each.piece for each in self._digests()))
