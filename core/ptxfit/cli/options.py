"""Flags that the commands share."""

import argparse
import os
from collections.abc import Iterable

from ptxfit.findings import Unavailable
from ptxfit.hardware.gpus import NATIVE, Gpu, find_gpu
from ptxfit.settings.declaration import SETTINGS, Setting, Settings
from ptxfit.settings.reading import read_settings
from ptxfit.toolchain.search import PTXAS_VARIABLE, FoundTools, find_ptxas
from ptxfit.wording import listed

EXIT_DONE = 0
EXIT_ERROR_IN_FILE = 1
EXIT_WRONG_CALL = 2


class WrongCall(Exception):
    """Each argument is a complaint."""


class PrintVersion(argparse.Action):
    """Unlike argparse's own, this loads the package's metadata only when it is asked for."""

    def __init__(self, option_strings: list[str], dest: str) -> None:
        super().__init__(option_strings, dest, nargs=0, help="show the version and exit")

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(parser.prog, version("ptxfit"))
        parser.exit()


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    for setting in SETTINGS:
        parser.add_argument(
            setting.flag,
            dest=setting.attribute,
            action="append" if _repeats(setting) else "store",
            metavar=setting.flag.rpartition("-")[2].upper(),
            help=setting.summary.replace("%", "%%") + _more_help(setting),
        )


def _more_help(setting: Setting) -> str:
    native = f" {NATIVE} means this machine's own." if setting.key == "gpus" else ""
    return native + (" Repeatable." if _repeats(setting) else "")


def _repeats(setting: Setting) -> bool:
    return "items" in setting.schema


def settings_from(options: argparse.Namespace) -> Settings:
    given = {setting.flag: getattr(options, setting.attribute) for setting in SETTINGS}
    given["--gpu"] = options.gpus and gpu_names(options.gpus)
    joined = {
        flag: (" " if flag == "--cuda-flags" else ",").join(v) if isinstance(v, list) else v
        for flag, v in given.items()
    }
    settings, complaints = read_settings(joined, "key")
    if complaints:
        raise WrongCall(*complaints)
    return settings


def gpu_names(given: Iterable[str]) -> list[str]:
    """Return the names that --gpu gave, with this machine's own for `native`. Raises WrongCall."""
    names = [name for each in given for name in each.split(",")]
    if not (native := [each for each in names if each.strip().lower() == NATIVE]):
        return names
    from ptxfit.toolchain.native import native_gpus  # Most runs name their GPUs.

    if isinstance(own := native_gpus(), Unavailable):
        raise WrongCall(f"--gpu {NATIVE}: {own.reason} Name the GPU instead, such as H100.")
    own_names = [gpu.name for gpu in own]
    return [name for each in names for name in (own_names if each in native else [each])]


def one_gpu(given: Iterable[str], command: str) -> Gpu:
    """Return the GPU of a command that takes only one. Raises WrongCall."""
    try:
        gpus = list(dict.fromkeys(map(find_gpu, gpu_names(given))))
    except ValueError as error:
        raise WrongCall(f"--gpu: {error}") from None
    if len(gpus) > 1:
        raise WrongCall(f"--gpu: {command} takes one GPU, not {listed([e.name for e in gpus])}.")
    return gpus[0]


def insist_on_ptxas(options: argparse.Namespace, why: str) -> None:
    """Set the register source for a command that can use no other. Raises WrongCall."""
    if options.register_source not in (None, "auto", "ptxas"):
        raise WrongCall(f"--register-source: {why}")
    options.register_source = "ptxas"


def add_ptxas_flag(parser: argparse.ArgumentParser) -> None:
    summary = f"The ptxas to use. Default: {PTXAS_VARIABLE}, else PATH, the toolkit and the wheels."
    parser.add_argument("--ptxas", metavar="PATH", help=summary)


def search_from(options: argparse.Namespace) -> FoundTools:
    chosen: str | None = options.ptxas
    # Unlike a stored setting, a flag is typed with the current folder in mind.
    if chosen and os.path.dirname(chosen):
        chosen = os.path.abspath(os.path.expanduser(chosen))
    return find_ptxas(chosen, "--ptxas")
