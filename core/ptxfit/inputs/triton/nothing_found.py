"""What to say when a cache has no entry for a file, or none at all."""

import os

from ptxfit.inputs.triton.folders import Caches
from ptxfit.model.analysis import Notice
from ptxfit.wording import listed

_HOW_TO_FILL = "Run the kernels once, or name the cache that they used with --triton-cache."
_WHY_NO_ENTRY = (
    "Triton makes an entry when a kernel is first launched. It makes none for a helper, nor for an "
    "exact copy of another file's kernel, unless that has a TRITON_CACHE_DIR of its own."
)


def no_function(path: str) -> Notice:
    fault = "this file has no @triton.jit function, and no CUDA kernel in a string"
    return Notice(path, fault, fault)


def no_kernel_of_the_file(caches: Caches, path: str) -> Notice:
    folders = _present(caches)
    verb = "has" if len(folders) == 1 else "have"
    fault = f"{listed(folders)} {verb} none of its kernels. {_why_no_entry(caches)}"
    return _no_folder(caches) or Notice(path, fault, fault)


def no_kernel_at_all(caches: Caches) -> Notice:
    fault = f"there is no compiled CUDA kernel here. {_HOW_TO_FILL}{_left_out(caches)}"
    return _no_folder(caches) or Notice(listed(_present(caches)), fault)


def no_kernel_of(what: str, caches: Caches) -> str:
    """Return the sentences for an editor."""
    also = ", nor has Inductor's" if caches.of_inductor else ""
    lack = f"Triton's cache, {caches.main}, has no kernel of {what}{also}."
    return f"{lack} {_why_no_entry(caches)}"


def _present(caches: Caches) -> list[str]:
    return [each for each in caches.folders if os.path.isdir(each)]


def _no_folder(caches: Caches) -> Notice | None:
    fault = f"there is no such folder. {_HOW_TO_FILL}{_left_out(caches)}"
    return None if _present(caches) else Notice(caches.main, fault)


def _why_no_entry(caches: Caches) -> str:
    of_copies = " Inductor's entries count only while the function has the text that was compiled."
    return f"{_WHY_NO_ENTRY}{of_copies if caches.of_inductor else ''}{_left_out(caches)}"


def _left_out(caches: Caches) -> str:
    if caches.distrusted is None:
        return ""
    return (
        f" {caches.distrusted} was not read, as another user can write to it. "
        "If you trust it, name it in TORCHINDUCTOR_CACHE_DIR."
    )
