"""Flags that the commands share."""

import argparse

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


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    for setting in SETTINGS:
        parser.add_argument(
            setting.flag,
            dest=setting.attribute,
            action="append" if setting.is_list else "store",
            metavar=setting.flag.rpartition("-")[2].upper(),
            help=setting.summary.replace("%", "%%") + (" Repeatable." if setting.is_list else ""),
        )


def settings_from(options: argparse.Namespace) -> tuple[Settings, list[str]]:
    given = {setting.flag: getattr(options, setting.attribute) for setting in SETTINGS}
    joined = {flag: ",".join(v) if isinstance(v, list) else v for flag, v in given.items()}
    return read_settings(joined, "key")
