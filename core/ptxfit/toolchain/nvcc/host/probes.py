"""Adds the probes to the host's C++, as nvcc's front end has written it."""

import re
from collections.abc import Iterator

from ptxfit.toolchain.nvcc.host import probe_code
from ptxfit.toolchain.nvcc.scanning import OPAQUE

# How nvcc declares `<<<...>>>`. A use is `(__cudaPushCallConfiguration(...)) ? (void)0 : k(...)`.
_DECLARATION = re.compile(r'extern "C" unsigned __cudaPushCallConfiguration\([^;]*+;')
_CHEVRONS = re.compile(r"\(__cudaPushCallConfiguration(?=\()")
_ELSE = re.compile(r" \? \(void\)0 : ")
# Other kernels have no body here, so their calls stay in the listing as they are.
_BODY_OF_A_TEMPLATE = re.compile(r"(?<=\{) ?[\w:]*?__wrapper__device_stub_[^;]*+;")
_TOKEN = re.compile(rf"{OPAQUE.pattern}|[()\[\]{{}};]", re.DOTALL)
_FILE_MARKER = re.compile(r'\n# [0-9]++ "(.*)"[ 0-9]*+')
_HEADER_OF_DIM3 = '#include "crt/host_runtime.h"'
_MAIN = re.compile(r"int main(?=\()")
# Per-thread default streams add `_ptsz`.
_API = re.compile(r"\nextern cudaError_t ((cuda[A-Za-z]++)(?:_ptsz|_v2)?)\(([^;\n]*)\);")
_WORD = re.compile(r"\w++")
_TABLE = re.compile(r"(?:\b(\w++)\[[^]\n]*+\]|\barray< [^;=\n]*?> +(\w++)) ?=? ?\{")
_LOOP = re.compile(r"\bfor \((?=(.{0,400}))", re.DOTALL)
_OVER_A_LIST_OR_POWERS = re.compile(r"[^;{]*? : \{|[^;{]*+;[^;{]*+;[^;{]*?(?:\*|/|<<|>>)= ")

_Edit = tuple[int, int, str]


def with_probes(code: str, source: str, *, replaces_dim3: bool) -> str | None:
    """Rewrite what nvcc's front end made of the file `source`. None if it is of an unknown form."""
    if (declaration := _DECLARATION.search(code)) is None:
        return None
    at, markers = declaration.end(), list(_FILE_MARKER.finditer(code))
    into_the_probes = f'\n# 1 "{probe_code.FILE}"'
    # A later marker may give only a line, so the file has to be named again.
    back = next((each[0] for each in reversed(markers) if each.start() < at), "")
    edits = [(at, at, f"{into_the_probes}{probe_code.DECLARATIONS}{back}\n"), *_launches(code, at)]
    edits += ((*e.span(), probe_code.OPAQUE_BODY) for e in _BODY_OF_A_TEMPLATE.finditer(code, at))
    edits += ((*each.span(), f"int {probe_code.MAIN}") for each in _MAIN.finditer(code))
    edits += ((e, e, probe_code.UNROLL) for e in _loops_over_tables(code, markers, source))
    if replaces_dim3 and (header := code.find(_HEADER_OF_DIM3)) >= 0:
        edits.append((header, header, probe_code.DIM3_BY_AXES))
    pieces, done = [probe_code.FIRST_LINES], 0
    for start, end, text in sorted(edits):
        pieces += code[done:start], text
        done = end
    return "".join([*pieces, code[done:], into_the_probes, *_api_definitions(code)])


def _launches(code: str, start: int) -> Iterator[_Edit]:
    """Put each launch's probe right after its kernel's call, so that the two surely pair up."""
    for found in _CHEVRONS.finditer(code, start):
        if between := _ELSE.match(code, _end_of_expression(code, found.end()) + 1):
            end = _end_of_expression(code, between.end())
            yield *found.span(), "(__ptxfit_push"
            yield *between.span(), ".after(("
            yield end, end, ", 0))"


def _loops_over_tables(code: str, markers: list[re.Match[str]], source: str) -> Iterator[int]:
    """Yield where the file's own loops over a table or over powers start, as of block sizes."""
    ends = [*(each.start() for each in markers[1:]), len(code)]
    own = [(at.end(), end) for at, end in zip(markers, ends, strict=False) if at[1] == source]
    tables = {each[1] or each[2] for span in own for each in _TABLE.finditer(code, *span)}
    for loop in (each for span in own for each in _LOOP.finditer(code, *span)):
        if _OVER_A_LIST_OR_POWERS.match(loop[1]) or not tables.isdisjoint(_WORD.findall(loop[1])):
            yield loop.start()


def _api_definitions(code: str) -> Iterator[str]:
    for name, (family, parameters) in {e[1]: (e[2], e[3]) for e in _API.finditer(code)}.items():
        if (body := probe_code.API_BODIES.get(family)) is not None:
            yield probe_code.definition_of(name, re.sub(" = [^,]*+", "", parameters), body)


def _end_of_expression(code: str, start: int) -> int:
    """Return the offset of the semicolon or the closing bracket that ends it."""
    depth = 0
    for token in _TOKEN.finditer(code, start):
        if depth == 0 and token[0] in (";", ")", "]", "}"):
            return token.start()
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
    return len(code)
