"""What a kernel's language calls its bounds, so that a message can be written for any language."""

from collections.abc import Callable

Quote = Callable[[str], str]
"""Marks code, or text from the user's file, so that it stays as it is in Markdown."""

RESOURCE_NAMES = {
    "warps": "warps",
    "blocks": "block slots",
    "registers": "registers",
    "shared": "shared memory",
    "barriers": "barriers",
    "tensor_memory": "tensor memory",
}
_ATTRIBUTES = {
    ".maxntid": "__launch_bounds__",
    ".minnctapersm": "__launch_bounds__",
    ".maxnreg": "__maxnreg__",
    ".reqntid": "__block_size__",
}


class Terms:
    """PTX's own words. A language that is compiled to PTX overrides them."""

    is_source = False
    """Whether bounds are written in the source, and not in its PTX."""
    both_bounds = ".maxntid and .minnctapersm"
    ways_to_cap = ".minnctapersm (the second argument of __launch_bounds__) or .maxnreg"
    dynamic_shared = ".extern .shared"
    why_shared_is_unknown = "PTX does not hold it"
    why_gpu_is_assumed = "the file has no .target that ptxfit has limits for"
    uses_dynamic_shared = "uses dynamic shared memory"
    shows_bounds = True
    """Whether the input shows a kernel's launch bounds, and its cap on registers."""

    def setting(self, key: str) -> str:
        """Return how to give one kernel a setting that is a number."""
        return f"`// ptxfit: {key}=N`"

    def directive(self, name: str, value: int | None = None, quote: Quote = str) -> str:
        """Return how the language writes PTX's directive `name`, with `value` if there is one."""
        return name if value is None else f"{name} {value}"


class CudaTerms(Terms):
    is_source = True
    both_bounds = "__launch_bounds__ with both arguments"
    ways_to_cap = "a second argument to it"
    dynamic_shared = "extern __shared__"
    why_shared_is_unknown = "no launch of it was found"
    why_gpu_is_assumed = "no flag names an architecture that nvcc has"

    def directive(self, name: str, value: int | None = None, quote: Quote = str) -> str:
        if name not in _ATTRIBUTES:
            return super().directive(name, value)
        arguments = f"..., {value}" if name == ".minnctapersm" else value
        return quote(_ATTRIBUTES[name] if value is None else f"{_ATTRIBUTES[name]}({arguments})")


class BinaryTerms(CudaTerms):
    """A binary was most likely written in CUDA C++, but it has no place for a comment."""

    why_shared_is_unknown = "it is set at launch"
    uses_dynamic_shared = "may use dynamic shared memory"

    def setting(self, key: str) -> str:
        return f"`--{key} N`"

    def directive(self, name: str, value: int | None = None, quote: Quote = str) -> str:
        written = super().directive(name, value, quote)
        is_either = name == ".maxnreg" and value is None
        return f"{written} or {quote('-maxrregcount')}" if is_either else written


class LogTerms(BinaryTerms):
    shows_bounds = False


PTX_TERMS, CUDA_TERMS, BINARY_TERMS, LOG_TERMS = Terms(), CudaTerms(), BinaryTerms(), LogTerms()
