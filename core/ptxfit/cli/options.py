"""Flags that the commands share."""

import argparse
from collections.abc import Callable

from ptxfit.settings.declaration import SETTINGS, Settings
from ptxfit.settings.layers import read_settings

EXIT_DONE = 0
EXIT_ERROR_IN_FILE = 1
EXIT_WRONG_CALL = 2


class PrintVersion(argparse.Action):
    """Unlike argparse's own, this loads the package's metadata only when it is asked for."""

    def __init__(self, option_strings: list[str], dest: str) -> None:
        super().__init__(option_strings, dest, nargs=0, help="show the version and exit")

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(parser.prog, version("ptxfit"))
        parser.exit()


def checked_by(read: Callable[[object], object]) -> Callable[[str], object]:
    """An argparse type that keeps the reader's own message."""

    def convert(text: str) -> object:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    for setting in SETTINGS:
        # Each use of a list's flag gives one member, hence `--gpu`.
        name = setting.key.removesuffix("s") if setting.is_list else setting.key
        parser.add_argument(
            f"--{name}",
            dest=setting.attribute,
            action="append" if setting.is_list else "store",
            type=_kept_as_text(checked_by(setting.read)),
            metavar=name.rpartition("-")[2].upper(),
            help=setting.summary.replace("%", "%%") + (" Repeatable." if setting.is_list else ""),
        )


def settings_from(options: argparse.Namespace) -> Settings:
    given = {setting.key: getattr(options, setting.attribute) for setting in SETTINGS}
    joined = {key: ",".join(v) if isinstance(v, list) else v for key, v in given.items()}
    return read_settings(joined, "key")[0]


def _kept_as_text(check: Callable[[str], object]) -> Callable[[str], str]:
    def convert(text: str) -> str:
        check(text)
        return text

    return convert
