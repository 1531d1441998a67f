"""Guesses a CUDA file's nvcc flags from the Python that builds it, without running any."""

import os
import re
from itertools import islice

from ptxfit.files import folders_up_from, matching, read_or_nothing
from ptxfit.inputs.cuda.builds.command import Guess, Version
from ptxfit.inputs.cuda.builds.setup_script.expressions import Expressions
from ptxfit.inputs.cuda.builds.setup_script.extensions import Extension, declarers
from ptxfit.inputs.cuda.builds.setup_script.library import Library
from ptxfit.inputs.cuda.builds.setup_script.statements import MOST_BYTES, Statements, parse
from ptxfit.inputs.cuda.builds.setup_script.values import text_of

_MOST_LOADERS = 200


def guess(source: str, root: str, toolkit: Version) -> Guess | None:
    """Ask the nearest `setup.py` that declares a CUDA extension."""
    for folder in folders_up_from(os.path.dirname(source), root):
        path = os.path.join(folder, "setup.py")
        if found := _guess_from(path, read_or_nothing(path, MOST_BYTES), source, [folder], toolkit):
            return found
    return None


def guess_from_loader(source: str, root: str, toolkit: Version) -> Guess | None:
    """Ask a script, beside the file or one folder up, that gives it to PyTorch's `load`."""
    for folder in islice(folders_up_from(os.path.dirname(source), root), 2):
        for path in matching(folder, "*.py")[:_MOST_LOADERS]:
            text = read_or_nothing(path, MOST_BYTES)
            if "cpp_extension" in text and re.search(r"\bload\b", text):
                # Nothing says where such a script is run from.
                found = _guess_from(
                    path, text, source, list(folders_up_from(folder, root)), toolkit
                )
                if found and found.names_the_file:
                    return found
    return None


def _guess_from(
    path: str, text: str, source: str, folders: list[str], toolkit: Version
) -> Guess | None:
    """Follow the script as it is, and then into the optional parts that may build the file."""
    if not text or not (module := parse(text)):
        return None
    first = None
    optional = re.compile(rf"CUDAExtension|\bload\b|\b{re.escape(os.path.basename(source))}\b")
    for sought in (None, optional):
        library, extensions = Library(folders[0], toolkit), list[Extension]()
        library.names |= declarers(extensions)
        Statements(Expressions(library, toolkit), sought).follow(module, path)
        arch_list = text_of(library.environment.get("TORCH_CUDA_ARCH_LIST"))
        for extension in extensions:
            for folder in folders:
                if source in (os.path.normpath(os.path.join(folder, s)) for s in extension.sources):
                    return Guess(path, folder, extension.words(arch_list), True)
            first = first or Guess(path, folders[0], extension.words(arch_list), False)
    return first
