"""Guesses a CUDA file's nvcc flags from the makefiles above it, without running anything."""

import os
from collections import Counter

from ptxfit.files import folders_up_from, is_file
from ptxfit.inputs.cuda.builds.command import Guess, Version
from ptxfit.inputs.cuda.builds.evaluating import absolute, known_words
from ptxfit.inputs.cuda.builds.makefile.reading import Makefile
from ptxfit.inputs.cuda.builds.makefile.recipes import Fit, NvccCommand, Recipes
from ptxfit.inputs.cuda.builds.makefile.shell import arguments_in

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_USUAL_VARIABLES = "$(NVCCFLAGS) $(NVCC_FLAGS) $(NVCUFLAGS) $(CUDAFLAGS) $(CUDA_FLAGS) $(CUFLAGS)"


def guess(source: str, root: str, toolkit: Version) -> Guess | None:
    """Ask the nearest makefile that has a rule for the file, else the nearest that uses nvcc."""
    nearest = None
    for folder in folders_up_from(os.path.dirname(source), root):
        path = next(filter(is_file, (os.path.join(folder, name) for name in _NAMES)), None)
        if path and (command := _command_in(path, source, toolkit)):
            found = Guess(path, command.folder, command.words, command.fit.is_named)
            if found.names_the_file:
                return found
            nearest = nearest or found
    return nearest


def _command_in(path: str, source: str, toolkit: Version) -> NvccCommand | None:
    """Turn the makefile's CUDA options on only if the file is more surely built with them."""
    makefile = Makefile(path, toolkit, {})
    plain = _best_command(makefile, source)
    if not makefile.cuda_switches or (plain and all(plain.fit[:3])):
        return plain
    switched = _best_command(Makefile(path, toolkit, makefile.cuda_switches), source)
    if plain and switched and not (plain.fit.is_named or switched.fit.is_named):
        return max(plain, switched, key=lambda command: len(command.words))
    return max(filter(None, [plain, switched]), key=lambda command: command.fit, default=None)


def _best_command(makefile: Makefile, source: str) -> NvccCommand | None:
    commands = list(Recipes(makefile, source).commands())
    if named := [command for command in commands if command.fit.is_named]:
        return max(named, key=lambda command: command.fit)
    if commands:
        return _most_typical(commands, source)
    words = arguments_in(makefile.variables.expand(_USUAL_VARIABLES))
    return NvccCommand(makefile.folder, known_words(words), Fit()) if words else None


def _most_typical(commands: list[NvccCommand], source: str) -> NvccCommand:
    """Prefer one that compiles a file in the source's folder, then the commonest flags."""

    def flags_of(command: NvccCommand) -> frozenset[str]:
        return frozenset(word for word in command.words if word.startswith("-"))

    def merit(command: NvccCommand) -> tuple[bool, bool, int, bool]:
        sources = [absolute(command.folder, w) for w in command.words if w.endswith(".cu")]
        is_beside = os.path.dirname(source) in map(os.path.dirname, sources)
        compiles = bool(sources) or not flags_of(command).isdisjoint(["-c", "-dc"])
        return is_beside, compiles, counts[flags_of(command)], command.fit.is_built_by_default

    counts = Counter(map(flags_of, commands))
    return max(commands, key=merit)
