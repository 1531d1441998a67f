"""Rewrites a file's host C++, so that each launch shows its sizes to the optimiser's listing.

Every form of launch becomes a call of `__ptxfit_launch`, with one argument for each size, and every
`cudaFuncSetAttribute` one of `__ptxfit_attribute`. Neither has a body: nothing is linked or run.
"""

import re
from collections.abc import Iterator
from string import Template

from ptxfit.toolchain.nvcc.scanning import OPAQUE

LAUNCH, ATTRIBUTE, STATUS = "__ptxfit_launch", "__ptxfit_attribute", "__ptxfit_status"
CALLED_JUST_BEFORE = "1B"
"""In place of a kernel's address, as the listing spells it: the kernel of the last call."""
NO_CARVEOUT = 1000
MAIN = "__ptxfit_main"
"""What `main` is renamed to, as GCC inlines little into code that it knows to run only once."""
OF_THE_PROBES = "ptxfit-probes.h"
"""The file that the added code says it is in."""

# How nvcc declares `<<<...>>>`, and what it turns each use into.
_DECLARATION = re.compile(r'extern "C" unsigned __cudaPushCallConfiguration\([^;]*+;')
_CHEVRONS = re.compile(r"\(__cudaPushCallConfiguration(?=\()")
_ELSE = re.compile(r" \? \(void\)0 : ")
_TEMPLATE_BODY = re.compile(r"\{ ?(?:::)?[\w:]*?__wrapper__device_stub_[^;\n]*+;[\s#0-9]*+return; ?\}")
_TOKEN = re.compile(rf"{OPAQUE.pattern}|[()\[\]{{}};]", re.DOTALL)
_FILE_MARKER = re.compile(r'\n# [0-9]++ "(.*)"[ 0-9]*+')
_MAIN = re.compile(r"\bint main(?=\()")
_TABLE = re.compile(r"\b(?:int|unsigned|long|size_t|dim3|\w++_t) (\w++)\[[^]\n]*+\] ?=? ?\{")
_LOOP = re.compile(r"\bfor \((?=(.{0,400}))", re.DOTALL)
_OVER_A_LIST = re.compile(r"[^;{]*? : \{")
_UNROLL = '_Pragma("GCC unroll 16") '
# GCC neither inlines nor clones a function that keeps a label's address.
_OPAQUE_BODY = '{ static void *volatile __ptxfit_p = &&__ptxfit_l; __ptxfit_l: __asm__(""); }'

# The standard library's strings fill memory with other bytes than 0. GCC takes those for pointers
# to anything, and then any call for a change of any local structure.
_FIRST_LINES = """extern "C" void *__ptxfit_fill(void *, int, __SIZE_TYPE__) throw();
#define __builtin_memset __ptxfit_fill
"""
# The warning makes GCC name the calls that each launch was inlined through. As the function is
# `const`, the structure that its arguments are read from does not count as handed to unknown code;
# and as each call has a new status for its last argument, none is merged with another, or moved.
_PRELUDE = f"""
extern "C" int {LAUNCH}(const void *kernel, long, long, long, long, long, long, long shared,
    long, long, long, long cooperative, long carveout, int status)
    throw() __attribute__((const, warning("{LAUNCH}")));
#define __PTXFIT_LAUNCH(...) if ({LAUNCH}(__VA_ARGS__, __ptxfit_status())) __ptxfit_status()
extern "C" void {ATTRIBUTE}(const void *kernel, long attribute, long value) throw();
extern "C" cudaError_t __ptxfit_status() throw();
#define __PTXFIT_INLINE inline __attribute__((always_inline))
#define __PTXFIT_AXES(v) v.x, v.y, v.z
struct __ptxfit_sizes {{
    dim3 grid, block;
    size_t shared;
    __PTXFIT_INLINE void after(int) const {{
        __PTXFIT_LAUNCH((void *)1, __PTXFIT_AXES(grid), __PTXFIT_AXES(block), shared, 0, 0, 0, 0,
            {NO_CARVEOUT});
    }}
}};
__PTXFIT_INLINE __ptxfit_sizes __ptxfit_push(
    dim3 grid, dim3 block = 1, size_t shared = 0, CUstream_st * = 0) {{
    __ptxfit_sizes sizes = {{grid, block, shared}};
    return sizes;
}}
"""

# Each is defined under both names, as per-thread default streams add `_ptsz`.
_API = 'extern "C" __PTXFIT_INLINE __attribute__((gnu_inline)) cudaError_t'
_PLAIN = Template(f"""
{_API} $name(const void *kernel, dim3 grid, dim3 block, void **, size_t shared, cudaStream_t) {{
    __PTXFIT_LAUNCH(kernel, __PTXFIT_AXES(grid), __PTXFIT_AXES(block), shared, 0, 0, 0, $cooperative,
        {NO_CARVEOUT});
    return __ptxfit_status();
}}""")
# The attributes 4, 2 and 14 are the cluster's shape, a cooperative launch and the carve-out.
_WITH_ATTRIBUTES = Template(f"""
{_API} $name(const cudaLaunchConfig_t *c, const void *kernel, void **) {{
    long x = 0, y = 0, z = 0, cooperative = 0, carveout = {NO_CARVEOUT};
#define __PTXFIT_READ(i) if (c->numAttrs > i) {{ \\
        const cudaLaunchAttribute &a = c->attrs[i]; \\
        if (a.id == 4) x = a.val.clusterDim.x, y = a.val.clusterDim.y, z = a.val.clusterDim.z; \\
        if (a.id == 2) cooperative = a.val.cooperative; \\
        if ((int)a.id == 14) carveout = a.val.priority; }}
    {" ".join(f"__PTXFIT_READ({each})" for each in range(8))}
    __PTXFIT_LAUNCH(kernel, __PTXFIT_AXES(c->gridDim), __PTXFIT_AXES(c->blockDim), c->dynamicSmemBytes,
        x, y, z, cooperative, carveout);
    return __ptxfit_status();
}}""")
# With a body, these do not count as code that may change the configuration.
_OF_CLUSTERS = Template(f"""
extern "C" int __ptxfit_$name() throw();
{_API} $name(int *count, const void *, const cudaLaunchConfig_t *) {{
    *count = __ptxfit_$name();
    return __ptxfit_status();
}}""")
_OTHERS = f"""
{_API} cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {{
    {ATTRIBUTE}(kernel, attribute, value);
    return __ptxfit_status();
}}
{_API} cudaGraphAddKernelNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, size_t,
    const cudaKernelNodeParams *p) {{
    __PTXFIT_LAUNCH(p->func, __PTXFIT_AXES(p->gridDim), __PTXFIT_AXES(p->blockDim), p->sharedMemBytes,
        0, 0, 0, 0, {NO_CARVEOUT});
    return __ptxfit_status();
}}
"""


def with_probes(code: str, source: str) -> str | None:
    """Rewrite what nvcc's front end made of the file `source`. None if it is of an unknown form."""
    if (declaration := _DECLARATION.search(code)) is None:
        return None
    at = declaration.end()
    edits = [(at, at, f'\n# 1 "{OF_THE_PROBES}"{_PRELUDE}{_line_marker(code, at)}')]
    edits += ((*each.span(), _OPAQUE_BODY) for each in _TEMPLATE_BODY.finditer(code, at))
    edits += ((*each.span(), f"int {MAIN}") for each in _MAIN.finditer(code))
    edits += ((each, each, _UNROLL) for each in _loops_over_tables(code, source))
    for found in _CHEVRONS.finditer(code, at):
        if between := _ELSE.match(code, _end_of_expression(code, found.end()) + 1):
            end = _end_of_expression(code, between.end())
            edits += (*found.span(), "(__ptxfit_push"), (*between.span(), ".after((")
            edits.append((end, end, ", 0))"))
    pieces, done = [_FIRST_LINES], 0
    for start, end, text in sorted(edits):
        pieces += code[done:start], text
        done = end
    return "".join([*pieces, code[done:], f'\n# 1 "{OF_THE_PROBES}"', *_api_bodies(code)])


def _loops_over_tables(code: str, source: str) -> Iterator[int]:
    """Yield where the file's own loops over a table of numbers start, as those may be sizes."""
    markers = list(_FILE_MARKER.finditer(code))
    ends = [each.start() for each in markers[1:]] + [len(code)]
    own = [(at.end(), end) for at, end in zip(markers, ends, strict=True) if at[1] == source]
    tables = {name for span in own for name in _TABLE.findall(code, *span)}
    for loop in (each for span in own for each in _LOOP.finditer(code, *span)):
        if _OVER_A_LIST.match(loop[1]) or not tables.isdisjoint(re.findall(r"\w++", loop[1])):
            yield loop.start()


def _api_bodies(code: str) -> list[str]:
    bodies = []
    for suffix in ("", "_ptsz"):
        bodies.append(_PLAIN.substitute(name=f"cudaLaunchKernel{suffix}", cooperative=0))
        bodies.append(_PLAIN.substitute(name=f"cudaLaunchCooperativeKernel{suffix}", cooperative=1))
        if f" cudaLaunchKernelExC{suffix}(" in code:
            bodies.append(_WITH_ATTRIBUTES.substitute(name=f"cudaLaunchKernelExC{suffix}"))
    queries = "cudaOccupancyMaxActiveClusters", "cudaOccupancyMaxPotentialClusterSize"
    bodies += (_OF_CLUSTERS.substitute(name=each) for each in queries if f" {each}(" in code)
    return [*bodies, _OTHERS]


def _line_marker(code: str, end: int) -> str:
    """Return the last marker that names a file, as the later ones give only a line."""
    return "".join([each[0] for each in _FILE_MARKER.finditer(code, 0, end)][-1:]) + "\n"


def _end_of_expression(code: str, start: int) -> int:
    """Return the offset of the semicolon or the closing bracket that ends it."""
    depth = 0
    for token in _TOKEN.finditer(code, start):
        if depth == 0 and token[0] in (";", ")", "]", "}"):
            return token.start()
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
    return len(code)
