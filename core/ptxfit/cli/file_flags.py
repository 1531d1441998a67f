"""The arguments of the commands that read files."""

import argparse
import os

from ptxfit.cli.options import WrongCall, add_ptxas_flag, add_setting_flags
from ptxfit.cli.patterns import expanded_paths, one_path
from ptxfit.inputs import kind_of
from ptxfit.toolchain.nvcc import DATABASE

USUAL_CACHES = "TRITON_CACHE_DIR, else ~/.triton/cache and Inductor's cache"


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kernel",
        action="append",
        metavar="NAME",
        help="Only these kernels: a name or a glob, mangled or not. Repeatable.",
    )
    add_setting_flags(parser)
    parser.add_argument(
        "--compile-commands",
        type=one_path,
        metavar="FILE",
        help="The build whose flags apply; with no PATH, all of its CUDA files. Default: a "
        "compile_commands.json or build.ninja near the file, or else a guess.",
    )
    add_ptxas_flag(parser)
    parser.add_argument(
        "--no-cache", action="store_true", help="Neither read nor keep the tools' earlier answers."
    )


def add_one_file(parser: argparse.ArgumentParser, kinds: str = "PTX, CUDA or a binary") -> None:
    summary = f"{kinds}; - for stdin."
    parser.add_argument("path", type=one_path, metavar="FILE", help=summary)
    add_file_flags(parser)


def add_many_files(parser: argparse.ArgumentParser) -> None:
    summary = "PTX, CUDA, Python, a binary, a wheel, a build's log or a folder; - for stdin."
    parser.add_argument("paths", nargs="*", metavar="PATH", help=summary)
    add_file_flags(parser)
    parser.add_argument(
        "--triton-cache",
        nargs="?",
        const="",
        metavar="DIR",
        help="The kernels in Triton's cache; with a Python file, its own. Default: "
        f"{USUAL_CACHES}.",
    )


def settle_paths(options: argparse.Namespace) -> None:
    """Sort out the arguments of `add_many_files`. Raises WrongCall."""
    # In `--triton-cache kernels.py`, argparse gives the file to the flag.
    if kind_of(options.triton_cache, "").is_jit and not os.path.isdir(options.triton_cache):
        options.paths, options.triton_cache = [*options.paths, options.triton_cache], ""
    options.paths = expanded_paths(options.paths)
    is_a_database = [os.path.basename(each) for each in options.paths] == [DATABASE]
    if is_a_database and options.compile_commands is None:
        options.compile_commands = options.paths.pop()
    if not options.paths and options.triton_cache is None and options.compile_commands is None:
        raise WrongCall("Give a PATH, --compile-commands or --triton-cache.")
