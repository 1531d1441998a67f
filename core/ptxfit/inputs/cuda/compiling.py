"""Asks nvcc for the PTX of a file's present text, with the unsaved texts of its headers."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple

from ptxfit.files import is_saved_as
from ptxfit.hardware.gpus import Target
from ptxfit.inputs.cuda.layout import is_same_code, mover_between
from ptxfit.inputs.cuda.options import CompileOptions
from ptxfit.inputs.cuda.texts import saved_text
from ptxfit.syntax.piece import LINE_END
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.compiled import Compiled
from ptxfit.toolchain.nvcc.flags import Flags
from ptxfit.toolchain.nvcc.host.job import ReadHostCode
from ptxfit.toolchain.nvcc.includes import Includes, Scanned, first_files, scanned, search_path
from ptxfit.toolchain.nvcc.output import Moves, line_after
from ptxfit.toolchain.nvcc.staging import Inclusion, Staged, stage
from ptxfit.wording import printable

HIDDEN_NEWLINE = "\x1f"
"""Ends a line for nvcc alone. Code in a Python string may have several on one line of its file."""

_MOST_REDIRECTIONS = 4

_Pairs = tuple[tuple[str, str], ...]


class _Prepared(NamedTuple):
    staged: Staged
    texts: dict[str, str]
    """The text that nvcc reads for each open file, which may differ in comments and spacing."""
    unsaved: frozenset[str]


class _Moved(NamedTuple):
    """nvcc's result, and the same at the lines of the present text."""

    original: Compiled
    staged: Staged
    edits: dict[str, tuple[str, str]]
    moves: Moves
    present: Compiled


class Compiler:
    """Remembers the texts that nvcc got, as these serve until an edit changes their code."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._moved: dict[Target, _Moved] = {}
        self._host_target: Target | None = None

    def compiled(
        self, options: CompileOptions, texts: Mapping[str, str], target: Target, results: JobResults
    ) -> Compiled | None:
        """Return the result at the lines of `texts`, or None while nvcc works. Raises NotYet."""
        macros = survey(options, texts, results).line_macros
        self._given = {
            path: old if is_same_code(old, text, macros) else text
            for path, text in texts.items()
            for old in [self._given.get(path, text)]
        }
        given, seen = tuple(sorted(self._given.items())), tuple[Inclusion, ...]()
        flags = options.flags_for(target)
        for _ in range(_MOST_REDIRECTIONS):
            prepared = results.read(_prepare, options.path, flags, given, seen, macros)
            results.want([job := options.job(prepared.staged, target)])
            if (compiled := results.peek(job)) is None:
                self._moved.pop(target, None)
                return None
            if not (missed := prepared.unsaved & compiled.on_disk):
                return self._at_present_lines(compiled, prepared, texts, target)
            # A macro or a search of the compiler's own reached it, and now the way is known.
            seen += compiled.inclusions
        name = printable(os.path.basename(min(missed)))
        return Compiled(trouble=f"nvcc cannot be given the unsaved text of {name}. Save it.")

    def result_for(self, target: Target) -> Compiled | None:
        """Return nvcc's own result behind the last answer. Edits of comments do not change it."""
        return self._moved[target].original if target in self._moved else None

    def host_job(
        self, targets: Collection[Target]
    ) -> tuple[ReadHostCode, Callable[[str, int], int]] | None:
        """Return the job that reads the host code, and what takes its lines to the present text.

        The host code is the same for every GPU, so one of these compiled targets stands for all.
        """
        ready = [each for each in targets if each in self._moved]
        if self._host_target not in ready:
            self._host_target = next(iter(ready), None)
        if self._host_target is None:
            return None
        compiled, staged, _, moves, _ = self._moved[self._host_target]
        assert compiled.call is not None, "Each compile that gives PTX has one."
        return ReadHostCode(staged, compiled.call), partial(line_after, moves)

    def _at_present_lines(
        self, compiled: Compiled, prepared: _Prepared, texts: Mapping[str, str], target: Target
    ) -> Compiled:
        read = prepared.texts
        edits = {path: (read[path], text) for path, text in texts.items() if read[path] != text}
        known = self._moved.get(target)
        if known is None or known.original is not compiled or known.edits != edits:
            movers = {path: mover_between(*pair) for path, pair in edits.items()}
            moves = {path: each for path, each in movers.items() if each}
            known = _Moved(compiled, prepared.staged, edits, moves, compiled.moved(moves))
            self._moved[target] = known
        return known.present


def survey(options: CompileOptions, texts: Mapping[str, str], results: JobResults) -> Scanned:
    """Return what the texts of the file and all its headers show. Raises NotYet."""
    scans = tuple((path, scanned(text)) for path, text in sorted(texts.items()))
    return results.read(_survey, options.path, options.flags, scans)


def _survey(path: str, flags: Flags, scans: tuple[tuple[str, Scanned], ...]) -> Scanned:
    includes = Includes(search_path(flags), dict(scans)).follow(first_files(path, flags))
    files = includes.files.values()
    macros = frozenset(name for each in files for name in each.line_macros)
    is_specific = any(each.may_be_specific for each in files)
    return Scanned((), is_specific, macros, any(each.depends_on_the_gpu for each in files))


def _prepare(
    path: str, flags: Flags, given: _Pairs, seen: tuple[Inclusion, ...], macros: frozenset[str]
) -> _Prepared:
    source, texts, unsaved = os.path.realpath(path), dict(given), dict[str, str]()
    for file in texts.keys() - {source}:
        if is_saved_as(texts[file], saved := saved_text(file)):
            continue
        if is_same_code(saved, texts[file], macros) and os.path.isfile(file):
            texts[file] = saved
        else:
            unsaved[file] = texts[file]
    staged = stage(path, _with_all_newlines(texts[source]), flags, unsaved, seen)
    return _Prepared(staged, texts, frozenset(unsaved))


def _with_all_newlines(text: str) -> str:
    """Return the text with its hidden newlines, each followed by the number of its line."""
    if HIDDEN_NEWLINE not in text:
        return text
    lines = LINE_END.split(text.replace(f"\\{HIDDEN_NEWLINE}", ""))
    for number, line in enumerate(lines, 1):
        if HIDDEN_NEWLINE in line:
            lines[number - 1] = line.replace(HIDDEN_NEWLINE, f"\n#line {number}\n")
    return "\n".join(lines)
