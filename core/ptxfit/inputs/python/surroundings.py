"""What stands around a string's own text when it is compiled."""

import re
from collections.abc import Iterator, Mapping

from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.inputs.python.compilers import LOAD_INLINE, PYCUDA, Compiler
from ptxfit.inputs.python.located import Located
from ptxfit.inputs.python.values import Value

_OF_PYTORCH = re.compile(r"\b(?:torch|at|c10)::|\b(?:TORCH_|AT_|C10_|PYBIND11_)[A-Z]")
_PYTORCH_HEADER = re.compile(r'#[ \t]*+include[ \t]*+[<"](?:torch|ATen|c10|pybind11)/[^\n]*+')
_OF_THE_DEVICE = re.compile(r"\b__(?:global|device|constant)__\b")
_END_OF_A_DEFINITION = re.compile(r"[{};]")
_OPENS_A_SCOPE = re.compile(r"\s*+(?:namespace\b[\w\s:]*+|extern\b[\s\"C]*+)\Z")
# NVRTC has no C library, so its programs define these. nvcc has them already.
_OWN_TYPEDEF = re.compile(
    r"\btypedef\b[\w\s]{1,80}?\b(u?int(?:8|16|32|64|ptr)_t|ssize_t|off_t|ulong)\s*+;"
)


def as_it_is_compiled(source: Located, compiler: Compiler, given: Mapping[str, Value]) -> Located:
    before, after = list[str](), list[str]()
    if compiler.name == PYCUDA.name and not given.get("no_extern_c"):
        before, after = ['extern "C" {\n'], ["\n}"]
    # These take half a minute to compile, so only code that uses them gets them.
    if compiler is LOAD_INLINE and _OF_PYTORCH.search(source.text):
        before.append("#include <torch/types.h>\n")
    if compiler.uses_nvrtc:
        names = dict.fromkeys(_OWN_TYPEDEF.findall(source.text))
        before += (f"#define {each} own_{each}\n" for each in names)
    for number, name in enumerate(_strings_in(given.get("instances"))):
        after.append(f"\nvoid *ptxfit_instance_{number} = (void *)({name});")
    return Located.joined([*map(Located.computed, before), source, *map(Located.computed, after)])


def device_code_of(source: Located, compiler: Compiler) -> Located | None:
    """Return the text without PyTorch's headers and the host code that needs them, if any."""
    text = _PYTORCH_HEADER.sub(lambda found: " " * len(found[0]), source.text)
    if compiler is not LOAD_INLINE or text == source.text:
        return None
    code, kept, at = cuda_text(text).code, list[str](), 0
    for start, end in _definitions_in(code):
        if _OF_PYTORCH.search(code, start, end) and not _OF_THE_DEVICE.search(code, start, end):
            start = end - len(code[start:end].lstrip())  # Directives before it stay.
            kept += [text[at:start], re.sub(r"\S", " ", text[start:end])]
            at = end
    return Located("".join([*kept, text[at:]]), source.places, source.holes)


def _definitions_in(code: str) -> Iterator[tuple[int, int]]:
    """Yield the extent of each declaration and definition that is in no function or class."""
    start = depth = 0
    for mark in _END_OF_A_DEFINITION.finditer(code):
        if depth == 0 and (mark[0] == "}" or _OPENS_A_SCOPE.match(code, start, mark.start())):
            start = mark.end()
            continue
        depth += (mark[0] == "{") - (mark[0] == "}")
        if depth == 0:
            yield start, mark.end()
            start = mark.end()


def _strings_in(value: Value) -> Iterator[str]:
    if isinstance(value, Located) and not value.holes:
        yield value.text
    for each in value if isinstance(value, list) else ():
        yield from _strings_in(each)
