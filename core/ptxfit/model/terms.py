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


class Terms:
    """PTX's own words. A language that is compiled to PTX overrides them."""

    is_source = False
    """Whether bounds are written in the source, and not in its PTX."""
    both_bounds = ".maxntid and .minnctapersm"
    ways_to_cap = ".minnctapersm (the second argument of __launch_bounds__) or .maxnreg"
    dynamic_shared = ".extern .shared"
    why_shared_is_unknown = "PTX does not hold it"
    why_gpu_is_assumed = "the file has no .target that ptxfit has limits for"

    def directive(self, name: str, value: int | None = None, quote: Quote = str) -> str:
        """Return how the language writes PTX's directive `name`, with `value` if there is one."""
        return name if value is None else f"{name} {value}"


PTX_TERMS = Terms()
