"""Gathers a file's flags: from its build or a guess at that, the settings and the environment."""

import os

from ptxfit.files import observed_stamp, printable_path
from ptxfit.hardware.gpus import Gpu, gpu_of_target
from ptxfit.inputs.cuda.builds.command import BadBuildFile, Command
from ptxfit.inputs.cuda.builds.guessing import best_guess
from ptxfit.inputs.cuda.builds.invocation import invocation_of, output_of, program_of
from ptxfit.inputs.cuda.builds.repository import nearest_build_file, root_of
from ptxfit.inputs.cuda.builds.search import Builds
from ptxfit.inputs.cuda.builds.toolkits import toolkit_for
from ptxfit.inputs.cuda.options import CompileOptions, EmbeddedFlags, OptionsRequest
from ptxfit.inputs.cuda.provider import Provider
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, choose_for_the_file
from ptxfit.settings.shell_words import split_words
from ptxfit.toolchain.nvcc.compilers import FLAG_VARIABLES, HOST_VARIABLE, Compilers, host_like
from ptxfit.toolchain.nvcc.flag_table import Reason
from ptxfit.toolchain.nvcc.flags import Dropped, FlagReader
from ptxfit.toolchain.nvcc.spelling import Spelling
from ptxfit.wording import counted, listed, listed_up_to, printable, quoted

_OF_EVERY_COMMAND = (Reason.NO_EFFECT, Reason.WRITES)
_MOST_NAMED = 5
_LONGEST_PATH = 200
_STRIPPED = (
    "The database is from an extractor for Bazel, which strips flags that change code, such as "
    "-gencode, -Xptxas, -maxrregcount, -rdc and --use_fast_math. Give yours in cuda-flags."
)


def options_for(request: OptionsRequest) -> CompileOptions:
    return _Gatherer(request).options()


class _Gatherer:
    def __init__(self, request: OptionsRequest) -> None:
        self._request, self._root = request, root_of(request.path, request.folder)
        self._builds = Builds(request.path, self._root, request.database)
        self._reader, self._toolkit = FlagReader(), request.toolkits[0]
        self._setting = choose_for_the_file(self._layers).layer_of("cuda_flags")
        self._host: str | None = None
        self._doubts: list[str] = []
        self._remarks: list[str] = []
        self._routine: list[Dropped] = []
        self._own_flags: list[str] = []

    @property
    def _layers(self) -> tuple[Layer, ...]:
        return *self._request.given, *self._request.project.project.layers

    def options(self) -> CompileOptions:
        request, reader = self._request, self._reader
        self._read_variable(FLAG_VARIABLES[0])
        provider = self._read_the_build() or self._read_a_guess()
        provider = self._read_the_setting(provider)
        self._read_variable(FLAG_VARIABLES[1])
        is_guessed = provider.source == "guessed"
        of_the_build = Settings(gpus=self._gpus(is_guessed), maxrregcount=reader.flags.maxrregcount)
        dropped = [each for each in reader.dropped if each not in self._routine]
        if lost := [quoted(each.flag) for each in dropped if each.reason.can_change_code]:
            names = listed_up_to(_MOST_NAMED, list(dict.fromkeys(lost)))
            self._doubts.append(f"ptxfit dropped {names}, which can change the code.")
        if reader.complaints:
            self._doubts.append("The flags of a response file are missing.")
        project, nvcc = request.project.project, self._toolkit.nvcc
        toolkit = nvcc.folder if nvcc and self._toolkit != request.toolkits[0] else None
        complaints = [*project.complaints, *self._builds.complaints, *reader.complaints]
        return CompileOptions(
            request,
            os.path.realpath(request.path),
            self._root,
            reader.flags,
            Compilers(toolkit, self._host, " ".join(self._own_flags)),
            min(each.oldest_target for each in request.toolkits),
            provider._replace(remarks=tuple(self._remarks)),
            (*request.given, Layer("guess" if is_guessed else "build", of_the_build)),
            ProjectSettings(project._replace(complaints=())),
            tuple(dict.fromkeys(complaints)),
            tuple(self._doubts),
            tuple(dropped),
            tuple(self._routine),
        )

    def _read_the_build(self) -> Provider | None:
        if (command := self._request.command or self._builds.command()) is None:
            return None
        if isinstance(command, EmbeddedFlags):
            return self._read_embedded(command)
        path = os.path.abspath(command.build_file)
        sentence = f"Flags are from {printable_path(path)}."
        if rivals := self._builds.rivals:
            more = counted(rivals, "more command")
            self._remarks.append(
                f"It has {more} for this file, which --compile-commands also takes."
            )
        recipe = nearest_build_file(self._request.path, self._root)
        if recipe and observed_stamp(recipe).modified > observed_stamp(path).modified:
            name = printable_path(recipe)
            self._remarks.append(f"{name} is newer: if it has other flags, build again.")
        is_debug = self._read_command(command)
        provider = Provider("build", path, sentence, is_debug=is_debug)
        return provider._replace(program=program_of(command), output=output_of(command))

    def _read_embedded(self, flags: EmbeddedFlags) -> Provider:
        path = self._request.path
        self._reader.read(flags.words, os.path.dirname(path))
        self._note_routine()
        # With cuda-flags, the user has taken the advice.
        advice = flags.advice if self._setting is None else ""
        source = "build" if flags.source == "guessed" and not advice else flags.source
        return Provider(source, None if source == "none" else path, flags.sentence, advice=advice)

    def _read_a_guess(self) -> Provider:
        """The user's own flags stand alone: they are how to overrule a guess."""
        path = self._request.path
        build_file = next(iter(self._builds.unread), None) or nearest_build_file(path, self._root)
        if self._setting is not None or not self._request.may_guess:
            return Provider(build_file=build_file)
        guess = best_guess(path, self._root, self._toolkit.version)
        if not (guess and guess.names_the_file) and (like := self._builds.neighbours_command()):
            sentence = (
                f"Flags are guessed from those of {printable_path(like.file)}, as "
                f"{printable_path(like.build_file)} does not have this file."
            )
            is_debug = self._read_command(like)
            return Provider("guessed", like.build_file, sentence, build_file, is_debug)
        if guess is None and build_file is not None:
            name = printable_path(build_file)
            sentence = f"ptxfit read no flags in {name}, so nvcc's defaults apply."
            return Provider(sentence=sentence, build_file=build_file)
        if guess is None:
            return Provider()
        self._reader.read(guess.words, guess.folder)
        self._note_routine()
        self._routine += (each for each in self._reader.dropped if not each.reason.can_change_code)
        sentence = f"Flags are guessed from {printable_path(guess.build_file)}."
        return Provider(
            "guessed",
            guess.build_file,
            sentence,
            guess.build_file,
            is_exportable=guess.is_exportable,
        )

    def _read_command(self, command: Command) -> bool:
        """Read a build's command, and return whether that is a debug build."""
        try:
            invocation = invocation_of(command)
        except BadBuildFile as error:
            self._builds.complaints.append(printable(f"{error}. Configure the build again."))
            self._doubts.append("The build's command cannot be read.")
            return False
        self._reader.read(invocation.flags, invocation.folder, command.spelling)
        self._note_routine()
        if invocation.kind == "other":
            self._reader.dropped.append(Dropped(invocation.compiler, Reason.OTHER_COMPILER))
        self._toolkit, doubt, remark = toolkit_for(command, invocation, self._request.toolkits)
        is_stripped = invocation.is_stripped and self._setting is None
        self._doubts += filter(None, [doubt, _STRIPPED if is_stripped else None])
        self._remarks += filter(None, [remark])
        # Another toolkit than the build's may refuse the build's host compiler.
        if (named := self._reader.host_compiler) and not os.environ.get(HOST_VARIABLE):
            self._host = None if doubt else host_like(named)
            if self._host is None:
                name = quoted(named, _LONGEST_PATH)
                self._remarks.append(f"The host compiler may differ from the build's, {name}.")
            else:
                self._routine += (each for each in self._reader.dropped if named in each.flag)
        return invocation.debug_level > 0

    def _note_routine(self) -> None:
        self._routine += (each for each in self._reader.dropped if each.reason in _OF_EVERY_COMMAND)

    def _read_the_setting(self, provider: Provider) -> Provider:
        if (layer := self._setting) is None:
            return provider
        request = self._request
        path = request.project.project.path if layer.origin == "project" else None
        start = os.path.dirname(path or "") or request.folder or os.path.dirname(request.path)
        self._reader.read(layer.settings.cuda_flags or (), start)
        if provider.is_a_build:
            return provider._replace(sentence=f"{provider.sentence[:-1]}, and from cuda-flags.")
        if provider.source == "build":
            return provider._replace(sentence=f"{provider.sentence} cuda-flags apply too.")
        sentence = f"Flags are from cuda-flags{f' in {printable_path(path)}' if path else ''}."
        return Provider("setting", path, sentence, provider.build_file)

    def _read_variable(self, name: str) -> None:
        """These are the user's own, so nvcc still gets the flags that a project may not give."""
        if not (value := os.environ.get(name, "").strip()):
            return
        reader, count = self._reader, len(self._reader.dropped)
        try:
            reader.read(split_words(value), self._request.folder or self._root, Spelling())
        except ValueError as error:
            self._doubts.append(f"{name} cannot be split into words ({error}), so it is left out.")
            return
        self._remarks.append(f"{name} adds {quoted(value, _LONGEST_PATH)}.")
        passed_on = list(filter(_is_for_nvcc, reader.dropped[count:]))
        self._own_flags += (each.flag for each in passed_on)
        self._routine += passed_on
        self._note_routine()

    def _gpus(self, is_guessed: bool) -> tuple[Gpu, ...] | None:
        targets = list(dict.fromkeys(each.target for each in self._reader.flags.architectures))
        oldest = min(each.oldest_target for each in self._request.toolkits)
        if too_old := [str(each) for each in targets if each.number < oldest]:
            self._remarks.append(f"This nvcc no longer compiles for {listed(too_old)}.")
        if is_guessed:  # One for each GPU is enough: the one that the GPU would run.
            ranked = sorted(targets, key=lambda each: (each.suffix == "a", each.suffix))
            targets = sorted({each.number: each for each in ranked}.values())
        gpus = {each: gpu_of_target(each) for each in targets if each.number >= oldest}
        self._reader.dropped += (Dropped(str(e), Reason.UNKNOWN_GPU) for e in gpus if not gpus[e])
        return tuple(filter(None, gpus.values())) or None


def _is_for_nvcc(own: Dropped) -> bool:
    """Return whether a flag of the user's own bears on the PTX, or on getting any."""
    if own.flag.startswith("-Xptxas") or own.reason is Reason.LINK_TIME:
        return False
    is_of_the_host = own.reason is Reason.NO_EFFECT and own.flag.startswith("-Xcompiler")
    return own.reason.can_change_code or own.reason is Reason.PROGRAM or is_of_the_host
