"""Guesses a file's flags where no build has it, and says how the user can make them sure."""

import os

from ptxfit.inputs.cuda.builds.command import Guess, Version

_EXPORTING = "configure the build with `cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`"
_HOW_TO_BE_SURE = {
    "cmakelists.txt": _EXPORTING,
    "makefile": "build once with `bear -- make`",
    "gnumakefile": "build once with `bear -- make`",
    "setup.py": "build once with `python setup.py build_ext`, which leaves a build.ninja",
    "compile_commands.json": "configure the build again",
    "build.ninja": "configure the build again",
    "meson.build": "configure the build with `meson setup build`",
}
_BY_LOADING = "have PyTorch load the extension once, which leaves a build.ninja"
_IN_ANY_CASE = f"run the build under `bear --`, or {_EXPORTING}, or set cuda-flags"


def best_guess(path: str, root: str, toolkit: Version) -> Guess | None:
    """A build that has the file beats one that has only others, and then the nearest wins."""
    from ptxfit.inputs.cuda.builds import cmake, makefile, setup_script  # A build needs none.

    readers = cmake.guess, setup_script.guess, makefile.guess, setup_script.guess_from_loader
    guesses = filter(None, (each(path, root, toolkit) for each in readers))
    return max(guesses, key=lambda e: (e.names_the_file, e.build_file.count(os.sep)), default=None)


def how_to_be_sure(build_file: str | None, is_exportable: bool) -> str:
    name = os.path.basename(build_file or "").lower() if is_exportable else "makefile"
    steps = _HOW_TO_BE_SURE.get(name, _BY_LOADING if name.endswith(".py") else _IN_ANY_CASE)
    return f"To be sure of the flags, {steps}."
