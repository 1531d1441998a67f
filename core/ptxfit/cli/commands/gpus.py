"""List the known architectures and GPUs."""

import argparse

from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.cli.options import EXIT_DONE
from ptxfit.cli.terminal import print_lines
from ptxfit.hardware.devices import ARCHITECTURES, PRODUCTS
from ptxfit.wording import byte_size, table

_HEADINGS = ("Arch", "Family", "Warps/SM", "Blocks/SM", "Shared/SM", "Shared/block", "GPUs (SMs)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any architecture or GPU in the list can be given to --gpu."


def run(options: argparse.Namespace) -> int:
    if options.format == "json":
        gpus = [{"name": g.name, "arch": g.arch, "sm_count": g.sm_count} for g in PRODUCTS]
        print_json({"schema": SCHEMA, "architectures": [*ARCHITECTURES.values()], "gpus": gpus})
        return EXIT_DONE
    rows = [
        (
            sm.name,
            sm.family or "",
            str(sm.warps_per_sm),
            str(sm.blocks_per_sm),
            byte_size(sm.shared_per_sm),
            byte_size(sm.shared_per_block_optin),
            ", ".join(f"{gpu.name} ({gpu.sm_count})" for gpu in PRODUCTS if gpu.arch == sm.name),
        )
        for sm in ARCHITECTURES.values()
    ]
    print_lines(table([_HEADINGS, *rows], "<<>>>><"))
    return EXIT_DONE
