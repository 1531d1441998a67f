"""The ptxfit language server. It has no public Python API: run `ptxfit-server`."""

import os

from ptxfit.cli import EXIT_INTERRUPTED
from ptxfit.cli.interrupts import cleaning_up_on_ctrl_c, exit_on_ctrl_c


def main() -> int:
    exit_on_ctrl_c()
    import argparse

    from ptxfit.cli.options import PrintVersion
    from ptxfit.cli.streams import write_utf_8_on_windows

    write_utf_8_on_windows()
    parser = argparse.ArgumentParser(
        prog="ptxfit-server", description="The ptxfit language server, on stdio."
    )
    parser.add_argument("--stdio", action="store_true", help="the only transport, and the default")
    parser.add_argument("--version", action=PrintVersion)
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)
    parser.parse_args()

    # The protocol gets private copies, so that no stray print or child process can disturb it.
    # On Windows, closing the first would wait for the thread that reads it, and so for the editor.
    requests, replies = os.fdopen(os.dup(0), "rb", closefd=False), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    # `--help` and `--version` need not wait most of a second for pygls.
    from ptxfit_server.lifecycle import serve

    try:
        with cleaning_up_on_ctrl_c():
            return serve(requests, replies)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
