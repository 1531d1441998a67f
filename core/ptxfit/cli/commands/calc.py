"""Work out the occupancy of a launch, with no file."""

import argparse
from collections.abc import Callable

from ptxfit.cli.formats.as_json import print_json
from ptxfit.cli.options import EXIT_DONE, WrongCall, one_gpu
from ptxfit.cli.terminal import print_lines
from ptxfit.hardware.architecture import warps_in
from ptxfit.hardware.gpus import Gpu
from ptxfit.hardware.limits import Demand
from ptxfit.hardware.occupancy import Occupancy, best_block_size, occupancy
from ptxfit.queries.curves import curves_of
from ptxfit.render.curves import curve_as_text
from ptxfit.render.descriptions import limit_name, limiter_names, step_sentences
from ptxfit.settings import values
from ptxfit.wording import byte_size, counted, percent, table

_CHART_ROWS = 3
_FLAGS = (
    # Name, reader, whether required, help.
    ("gpu", str, True, "Such as H100, RTX 4090, sm_90, 9.0 or native."),
    ("threads", values.read_threads, True, "Per block, such as 256 or 16x16."),
    ("registers", values.read_count, True, "Per thread."),
    ("static-shared", values.read_byte_size, False, "Per block, such as 49152 or 48K."),
    ("dynamic-shared", values.read_byte_size, False, "Per block, such as 49152 or 48K."),
    ("barriers", values.read_count, False, "Named barriers per block."),
    ("carveout", values.read_carveout, False, "The preferred percentage of shared memory."),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, read, is_required, summary in _FLAGS:
        action = "append" if name == "gpu" else "store"
        parser.add_argument(
            f"--{name}", action=action, type=_checked_by(read), required=is_required, help=summary
        )
    parser.set_defaults(static_shared=0, dynamic_shared=0, barriers=0)


def run(options: argparse.Namespace) -> int:
    gpu = one_gpu(options.gpu, "calc")
    sm = gpu.architecture
    shared = options.static_shared, options.dynamic_shared
    kernel = options.registers, *shared, options.barriers, options.carveout
    try:
        result = occupancy(sm, options.threads, *kernel)
    except ValueError as error:
        raise WrongCall(str(error)) from None
    if options.format == "json":
        print_json(result)
    else:
        print_lines(_as_text(options, gpu, result, best_block_size(sm, *kernel)))
    return EXIT_DONE


def _checked_by(read: Callable[[object], object]) -> Callable[[str], object]:
    """Return a type for argparse that keeps the reader's own message."""

    def convert(text: str) -> object:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _as_text(options: argparse.Namespace, gpu: Gpu, result: Occupancy, best_size: int) -> str:
    sm = gpu.architecture
    shared = options.static_shared + options.dynamic_shared
    taken = {
        "warps": f"{warps_in(options.threads)} ({counted(options.threads, 'thread')})",
        "blocks": "1",
        "registers": f"{options.registers} per thread",
        "shared": byte_size(shared),
        "barriers": str(options.barriers),
    }
    rows = [
        (limit_name(name, result), taken[name], "any" if blocks is None else str(blocks))
        for name, blocks in result.limits.items()
    ]
    launch = Demand(
        sm, options.threads, options.registers, shared, options.barriers, options.carveout
    )
    curves = curves_of(launch, sm.threads_per_block)
    lines = [
        f"{counted(result.blocks_per_sm, 'block')} per SM on {gpu.name}: "
        f"{result.resident_warps} of {sm.warps_per_sm} warps, {percent(result.ratio)} occupancy, "
        f"limited by {limiter_names(result)}",
        "",
        "\n\n".join(curve_as_text(each, _CHART_ROWS) for each in curves),
        "",
        table([("Limit", "A block takes", "Blocks"), *rows], "<<>"),
        "",
        *step_sentences(result, sm),
    ]
    if best_size:
        lines.append(f"Best block size: {best_size} threads.")
    if sm.shared_per_block < shared <= sm.shared_per_block_optin:
        lines.append(f"Above {byte_size(sm.shared_per_block)}, shared memory needs an opt-in.")
    if options.static_shared > sm.shared_per_block:
        lines.append("ptxas allows that much static shared memory only on targets such as sm_90a.")
    return "\n".join(lines).rstrip()
