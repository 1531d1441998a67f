"""The flags of nvcc, ptxas and host compilers that ptxfit knows, and why it drops the others."""

import re
from enum import Enum


class Reason(Enum):
    """Why a flag is dropped. The value is what the user is told."""

    PROGRAM = "a project may not choose or load a program"
    OTHER_COMPILER = "ptxfit runs the nvcc that it finds itself"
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


OF_THE_PREPROCESSOR = ("-D", "-U", "-I", "-isystem", "-iquote", "-include")
OF_ARCHITECTURES = ("-arch", "-code", "-gencode")
PASSING_ON = {"-Xcompiler": "host", "-Xptxas": "ptxas"}
PASSED_WITH = {"nvcc": "", "host": "-Xcompiler ", "ptxas": "-Xptxas "}

_SWITCH, _TRUTH, _NUMBER = "", "true|false", "[0-9]{1,5}"
_CACHE_OPERATOR, _SPEED = "c[agsv]|w[bt]|lu", "0|min|mid|max"
ALLOWED = {
    "nvcc": {
        "-std": r"(?:c|gnu)\+\+[0-9]{2}",
        "-O": "[0-3]",
        "-Ofc": _SPEED,
        "-G": _SWITCH,
        "-dopt": "on",
        "-maxrregcount": "[1-9][0-9]{0,4}",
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
    },
    "ptxas": {
        "-O": "[0-3]",
        "-Ofc": _SPEED,
        "-maxrregcount": "[1-9][0-9]{0,4}",
        "-fmad": _TRUTH,
        "-allow-expensive-optimizations": _TRUTH,
        "-regUsageLevel": "[0-9]|10",
        "-disable-optimizer-consts": _SWITCH,
        **dict.fromkeys(("-dlcm", "-dscm", "-flcm", "-fscm"), _CACHE_OPERATOR),
    },
}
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
_JOINED = re.compile(r"(-[DUI]|-O(?=[0-9])|-isystem|-iquote)=?(.+)", re.DOTALL)
_OTHERS_WITH_A_VALUE = re.compile(
    r"-(?:optf|ccbin|arbin|o|odir|x|M[FT]|X\w++|(?:linker|nvlink|archive)-options|keep-dir|time)"
)
_REASONS = {
    Reason.PROGRAM: r"-(?:ccbin|arbin|archiver-binary|ldir|libdevice-directory|target-dir\w*|run.*"
    r"|B.*|fplugin.*|fpass-plugin|wrapper|specs|load|X(?:cicc|cudafe|clang|preprocessor)|Wp,.*"
    r"|optf)",
    Reason.WRITES: r"-(?:o|odir|output-directory|M[A-Z]*|keep.*|save-temps|time|fdevice-time-trace"
    r"|objtemp|fdump-.*|dependency-output|generate-.*dependencies.*)",
    Reason.NO_EFFECT: r"-(?:c|g[0-3]?|w|v|x|t|m64|[Llm].*|W.*|fPI[CE]|fpi[ce]|pthread|ptx|cubin"
    r"|forward-unknown.*|generate-line-info|diag-.*|threads|verbose|warn-.*|res-usage|compress.*"
    r"|fvisibility.*|fopenmp|f(?:no-)?(?:strict-aliasing|omit-frame-pointer)|default-stream|cudart"
    r"|shared|X(?:linker|nvlink|fatbin|archive))",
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


def why_not(name: str, value: str, tool: str) -> Reason:
    is_of_warnings = name == "-Xcudafe" and re.match("-*(?:diag|display)_", value)
    if is_of_warnings or (tool == "host" and name in ("-O", "-std")):
        return Reason.NO_EFFECT
    changes_the_code = name in ("-lto", "-maxntid", "-minnctapersm")
    reasons = (reason for reason, names in _REASONS.items() if re.fullmatch(names, name, re.S))
    return Reason.UNLISTED if changes_the_code else next(reasons, Reason.UNLISTED)
