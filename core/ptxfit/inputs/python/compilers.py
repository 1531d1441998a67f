"""The Python functions that compile CUDA C++, and what each adds to the text and the options."""

from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.inputs.python.located import Located
from ptxfit.inputs.python.values import Built, Unknown, Value


class Compiler(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    """Its leading parameters. `source`, `options`, `folders` and `instances` name the roles."""
    keywords: dict[str, str]
    """The role of each parameter that has one, by its own name."""
    flags: tuple[str, ...] = ()
    uses_nvrtc: bool = True
    second_call: str | None = None
    """The function or method that takes the options, where the first only takes the text."""


_OF_CUPY = {"code": "source", "source": "source", "options": "options"}
_OF_CUPY |= {"name_expressions": "instances"}
_OF_PYTORCH = (
    *(
        f"-D__CUDA_NO_{each}__"
        for each in ("HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS")
    ),
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "--expt-relaxed-constexpr",
)

PYCUDA = Compiler(
    "PyCUDA",
    ("source", "", "options", "", "no_extern_c"),
    {"source": "source", "options": "options", "include_dirs": "folders"}
    | {"no_extern_c": "no_extern_c"},
    uses_nvrtc=False,
)
LOAD_INLINE = Compiler(
    "load_inline",
    ("", "", "source"),
    {"cuda_sources": "source", "extra_cuda_cflags": "options", "extra_include_paths": "folders"},
    _OF_PYTORCH,
    uses_nvrtc=False,
)
COMPILERS = {
    "RawKernel": Compiler("CuPy", ("source", "", "options"), _OF_CUPY, ("-ftz=true",)),
    **dict.fromkeys(
        ("RawModule", "compile_with_cache", "compile_using_nvrtc"),
        Compiler("CuPy", ("source", "options"), _OF_CUPY, ("-ftz=true",)),
    ),
    "SourceModule": PYCUDA,
    "DynamicSourceModule": PYCUDA._replace(flags=("-rdc=true",)),
    "load_inline": LOAD_INLINE,
    "_compile_kernel": Compiler(
        "PyTorch",
        ("source",),
        {"kernel_source": "source", "nvcc_options": "options", "cuda_include_dirs": "folders"},
    ),
    "nvrtcCreateProgram": Compiler(
        "NVRTC", ("source",), {"src": "source"}, second_call="nvrtcCompileProgram"
    ),
    "Program": Compiler(
        "NVRTC",
        ("source", "", "options"),
        {"code": "source", "src": "source", "options": "options"},
        second_call="compile",
    ),
}
"""By the last part of the function's name."""

_PROGRAM_OPTIONS = {
    "std": "-std=",
    "arch": "-arch=",
    "max_register_count": "-maxrregcount=",
    "define_macro": "-D",
    "undefine_macro": "-U",
    "include_path": "-I",
    "ptxas_options": "-Xptxas=",
    "relocatable_device_code": "-rdc=",
    "ftz": "-ftz=",
    "fma": "-fmad=",
    "prec_div": "-prec-div=",
    "prec_sqrt": "-prec-sqrt=",
}
_PROGRAM_SWITCHES = {"use_fast_math": "--use_fast_math", "debug": "-G"}
# A program asks its GPU for these, or they change no code.
_NOT_MISSED = ("-arch", "--gpu-architecture", "-gencode", "name=", "lineinfo=")


def words_in(options: Value, prefix: str = "") -> Iterator[str | Unknown]:
    """Yield the flags that a value stands for, and the parts of it that are not known."""
    match options:
        case list(items):
            for each in items:
                yield from words_in(each, prefix)
        case Located(text=text, holes=()):
            # A shell splits PyTorch's, and NVRTC takes `-D N=4` as one.
            yield from [prefix + text] if prefix else text.split()
        case Located(text=text, holes=(hole, *_)):
            yield from () if (prefix + text).startswith(_NOT_MISSED) else [Unknown(hole)]
        case bool() | int():
            yield prefix + str(options).lower()
        case Built(keywords=keywords):
            for name, value in keywords.items():
                yield from _of_program_options(name, value)
        case Unknown() if not prefix.startswith(_NOT_MISSED):
            yield options


def _of_program_options(name: str, value: Value) -> Iterator[str | Unknown]:
    """Yield the flags for one keyword of cuda.core's `ProgramOptions`."""
    if name in _PROGRAM_SWITCHES and isinstance(value, bool):
        yield from [_PROGRAM_SWITCHES[name]] if value else []
    elif name == "define_macro" and isinstance(value, list):
        # Two strings are a name and its value if they are a tuple, which is what is usual.
        is_a_pair = len(value) == 2 and not any(isinstance(each, list) for each in value)
        for each in [value] if is_a_pair else value:
            parts = list(words_in(each))
            yield (
                Unknown(name)
                if any(isinstance(e, Unknown) for e in parts)
                else "-D" + "=".join(map(str, parts))
            )
    elif name in _PROGRAM_OPTIONS:
        yield from words_in(value, _PROGRAM_OPTIONS[name])
    elif not f"{name}=".startswith(_NOT_MISSED):
        yield Unknown(name)
