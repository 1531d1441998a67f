"""Tells CUDA and Triton source from PTX. Every run imports this, so it imports little."""

from ptxfit.cuda.scanning import code_of

_ENDINGS = (".cu", ".cuh", ".cpp", ".cc", ".cxx", ".h", ".hpp")
_LONGEST_PREAMBLE = 20_000


def is_cuda(path: str, text: str) -> bool:
    """A caller may pass PTX under the path of its source, to have that project's settings."""
    if not path.lower().endswith(_ENDINGS):
        return False
    return not code_of(text[:_LONGEST_PREAMBLE]).lstrip().startswith(".")


def is_python(path: str) -> bool:
    return path.lower().endswith(".py")
