"""The flags of nvcc, ptxas and host compilers that ptxfit knows, and why it drops the others."""

import re
from enum import Enum


class Reason(Enum):
    """Why a flag is dropped. The value is what the user is told."""

    PROGRAM = "a project may not choose or load a program"
    OTHER_COMPILER = "ptxfit runs the nvcc that it finds itself"
    INNER_STAGE = "what goes straight to an inner stage of the compiler could load a program"
    LINK_TIME = "ptxfit does not follow link-time optimisation"
    WRITES = "ptxfit writes no file of the build's"
    SHELL = "nvcc hands its arguments to a shell, which would act on a character there"
    SHELL_BUT_DEFINED = (
        "only from nvcc's command line, which goes to a shell; the definition still applies"
    )
    NO_EFFECT = "no figure depends on that"
    UNLISTED = "not on ptxfit's allow-list"
    UNKNOWN_VALUE = "ptxfit does not know that value"
    UNKNOWN_GPU = "ptxfit knows no such GPU"
    NO_ARCHITECTURE = "it names no architecture, so give yours with the gpus setting"

    @property
    def can_change_code(self) -> bool:
        return self.name in ("INNER_STAGE", "LINK_TIME", "SHELL", "UNLISTED", "UNKNOWN_VALUE")


OF_THE_PREPROCESSOR = ("-D", "-U", "-I", "-isystem", "-iquote", "-include")
OF_ARCHITECTURES = ("-arch", "-code", "-gencode")
PASSING_ON = {"-Xcompiler": "host", "-Xpreprocessor": "host", "-Wp": "host", "-Xptxas": "ptxas"}
PASSED_WITH = {"nvcc": "", "host": "-Xcompiler ", "ptxas": "-Xptxas "}

_SWITCH, _TRUTH, _NUMBER = "", "true|false", "[0-9]{1,5}"
_CAP = f"{_NUMBER}|archmin|archmax"
_CACHE_OPERATOR, _SPEED = "c[agsv]|w[bt]|lu", "0|min|mid|max"
ALLOWED = {
    "nvcc": {
        "-std": r"(?:c|gnu)\+\+[0-9][0-9abcxyz]",
        "-O": "[0-3]",
        "-Ofc": _SPEED,
        "-G": _SWITCH,
        "-dopt": "on",
        "-maxrregcount": _CAP,
        "-rdc": _TRUTH,
        "-ewp": _SWITCH,
        "-use_fast_math": _SWITCH,
        "-ftz": _TRUTH,
        "-fmad": _TRUTH,
        "-prec-div": _TRUTH,
        "-prec-sqrt": _TRUTH,
        "-extra-device-vectorization": _SWITCH,
        "-restrict": _SWITCH,
        "-jtd": _NUMBER,
        "-expt-relaxed-constexpr": _SWITCH,
        "-extended-lambda": _SWITCH,
        "-ftemplate-depth": _NUMBER,
        "-allow-unsupported-compiler": _SWITCH,
        "-noeh": _SWITCH,
        "-default-stream": "legacy|null|per-thread",
        "-static-global-template-stub": _TRUTH,
    },
    "ptxas": {
        "-O": "[0-3]",
        "-Ofc": _SPEED,
        "-maxrregcount": _CAP,
        "-func-maxrregcount": _CAP,
        "-maxntid": _NUMBER,
        "-minnctapersm": _NUMBER,
        "-override-directive-values": _SWITCH,
        "-opt-fp-atomics": _SWITCH,
        "-fmad": _TRUTH,
        "-allow-expensive-optimizations": _TRUTH,
        "-regUsageLevel": "[0-9]|10",
        "-disable-optimizer-consts": _SWITCH,
        **dict.fromkeys(("-dlcm", "-dscm", "-flcm", "-fscm"), _CACHE_OPERATOR),
    },
}
STANDS_FOR = {
    "-dc": "-rdc=true",
    "-dw": "-rdc=false",
    # These are clang's.
    "-fgpu-rdc": "-rdc=true",
    "-fcuda-rdc": "-rdc=true",
    "-fgpu-flush-denormals-to-zero": "-ftz=true",
    "-fcuda-flush-denormals-to-zero": "-ftz=true",
    "-cuda-noopt-device-debug": "-G",
}
WITH_CLANG = {"-ffast-math": "-use_fast_math", "-ffp-contract=off": "-fmad=false"}
"""To nvcc, these are the host compiler's."""
IMPLIED_BY_CLANG = ("-expt-relaxed-constexpr", "-extended-lambda")
DRAFT_STANDARDS = {"0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23", "2c": "26"}
DEFINING_MACROS = re.compile(
    r"-(?:fopenmp|ffast-math|march=[\w.+-]++|m(?:avx|sse|ssse|fma|f16c|bmi)[\w.]*+)", re.ASCII
)
"""The host compiler's flags that source can test for, as by `_OPENMP` or `__AVX2__`."""
OF_CL = re.compile(r"[-/](?:Zc:\w++-?|permissive-?)", re.ASCII)
"""What cl.exe keeps, apart from its includes and defines."""
IMPLIED_FOR_PTXAS = {
    "-rdc=true": ("--compile-only",),
    "-ewp": ("-ewp",),
    "-fmad=false": ("-fmad=false",),
    "-G": ("--dont-merge-basicblocks", "--return-at-end"),
    **{f"-Ofc={each}": (f"-Ofc={each}",) for each in ("min", "mid", "max")},
}

# A long name that is not here is the short one with a second dash.
_SHORT_NAMES = {
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-path": "-I",
    "--system-include": "-isystem",
    "--pre-include": "-include",
    "--optimize": "-O",
    "--opt-level": "-O",
    "--Ofast-compile": "-Ofc",
    "--device-debug": "-G",
    "--device-c": "-dc",
    "--device-w": "-dw",
    "--no-exceptions": "-noeh",
    "--device-function-maxrregcount": "-func-maxrregcount",
    "--optimize-float-atomics": "-opt-fp-atomics",
    "-Xcuda-ptxas": "-Xptxas",
    "-idirafter": "-isystem",
    "--relocatable-device-code": "-rdc",
    "--extensible-whole-program": "-ewp",
    "--jump-table-density": "-jtd",
    "--expt-extended-lambda": "-extended-lambda",
    "-expt-extended-lambda": "-extended-lambda",
    "--gpu-architecture": "-arch",
    "--gpu-code": "-code",
    "--generate-code": "-gencode",
    "--cuda-gpu-arch": "-gencode",
    "--offload-arch": "-gencode",
    "--compiler-options": "-Xcompiler",
    "--ptxas-options": "-Xptxas",
    "--options-file": "-optf",
    "--compiler-bindir": "-ccbin",
    "--output-file": "-o",
    "--register-usage-level": "-regUsageLevel",
    "--def-load-cache": "-dlcm",
    "--def-store-cache": "-dscm",
    "--force-load-cache": "-flcm",
    "--force-store-cache": "-fscm",
    "--disable-optimizer-constants": "-disable-optimizer-consts",
}
_JOINED = re.compile(r"(-[DUI]|-O(?=[0-9])|-isystem|-iquote|-Wp(?=,))[=,]?(.+)", re.DOTALL)
_SPELLED_BY_CL = re.compile(r"[-/](?:(FI)|(external:I))|/([DUI])")
_OTHERS_WITH_A_VALUE = re.compile(
    r"-(?:optf|ccbin|arbin|o|odir|x|MF|X[\w-]++|(?:linker|nvlink|archive)-options|keep-dir|time"
    r"|mllvm)"
)
# Of the host compiler's own flags, these reach device code: they change types, or find headers.
_SHARED_WITH_THE_HOST = (
    r"[-/](?:f(?:un)?signed-char|fshort-(?:enums|wchar)|fpack-struct.*|m32|J|Zp[0-9]*|imacros)"
)
_REASONS = {
    Reason.UNLISTED: _SHARED_WITH_THE_HOST,
    Reason.LINK_TIME: r"-(?:d?lto|dlink-time-opt|foffload-lto)",
    Reason.INNER_STAGE: r"-(?:X(?:cicc|cudafe|clang|arch_device)|mllvm|fpass-plugin)",
    Reason.PROGRAM: r"-(?:ccbin|arbin|archiver-binary|ldir|libdevice-directory|target-dir\w*|run.*"
    r"|B.*|fplugin.*|wrapper|specs|load|optf)",
    Reason.WRITES: r"-(?:o|odir|output-directory|M[A-Z]*|keep.*|save-temps|time|fdevice-time-trace"
    r"|objtemp|objdir-as-tempdir|fdump-.*|dependency-.*|generate-.*dependenc.*)",
    Reason.NO_EFFECT: r"-(?:[cEvwxt]|g.*|[LlmWf].*|p(?:thread|ipe|edantic.*|tx|g|rofile)|cubin|O.*"
    r"|compile|debug|diag-.*|threads|verbose|warn.*|disable-warnings|res-usage|resource-usage"
    r"|suppress-.*|(?:no-)?(?:compress.*|err-no|display-error-number|device-link|canonical-.*)"
    r"|brief-diag.*|cuda(?:rt|devrt|-path)|(?:no-)?cuda-(?:include-ptx|version.*)"
    r"|shared|static.*|rdynamic|X(?:linker|nvlink|fatbin|cuda-fatbinary|archive|arch_host)"
    r"|(?:no)?dlink|(?:nvlink|archive)-options|use-local-env|s(?:ou)?rce?-in-ptx|split-compile"
    r"|jobserver|stdlib|device-entity-has-hidden-visibility|opt(?:imization)?-info|i?sysroot|target"
    r"|Q.*|bigobj|EH\w*|Z[ci7].*|FS|utf-8|nologo|openmp.*|permissive-?|std:.*|wd[0-9]+)",
}


def split_flag(word: str) -> tuple[str, str | None]:
    """Return a flag's short name, and its value if the word holds that too."""
    if word.startswith("@"):
        return "-optf", word[1:]
    if joined := _JOINED.fullmatch(word):
        return joined[1], joined[2].strip()
    # A setting's list may hold a flag and its value as one item.
    name, *value = re.split("[= ]", word, maxsplit=1)
    name = _SHORT_NAMES.get(name) or name[name.startswith("--") :]
    return name, value[0].strip() if value else None


def takes_a_value(name: str, tool: str) -> bool:
    if name in (*OF_THE_PREPROCESSOR, *OF_ARCHITECTURES) or _OTHERS_WITH_A_VALUE.fullmatch(name):
        return True
    return bool(ALLOWED.get(tool, {}).get(name))


def as_gcc_spells_it(word: str) -> str:
    """Return cl.exe's flag for an include or a define in gcc's spelling, and others as they are."""
    if (found := _SPELLED_BY_CL.match(word)) is None:
        return word
    name = "-include" if found[1] else "-isystem" if found[2] else f"-{found[3]}"
    return f"{name} {word[found.end() :]}".strip()


def why_not(name: str, value: str, tool: str) -> Reason:
    is_of_warnings = name == "-Xcudafe" and re.match('"?-*(?:diag|display|promote)_', value)
    if is_of_warnings or (name == "-Xclang" and value.startswith("-f")):
        return Reason.NO_EFFECT
    if tool == "ptxas" and name in ("-g", "-legacy-bar-warp-wide-behavior"):
        return Reason.UNLISTED
    reasons = (reason for reason, names in _REASONS.items() if re.fullmatch(names, name, re.S))
    return next(reasons, Reason.NO_EFFECT if tool == "host" else Reason.UNLISTED)
