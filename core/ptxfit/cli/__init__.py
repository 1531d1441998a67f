"""The `ptxfit` command. This module loads nothing, so that Ctrl-C is quiet from the start."""

TYPE_CHECKING = False  # `typing` takes milliseconds to load.
if TYPE_CHECKING:
    from collections.abc import Sequence

EXIT_INTERRUPTED = 130


def main(arguments: "Sequence[str] | None" = None) -> int:
    """Run the command, and return its exit status.

    With `arguments`, it leaves the caller's process as it is. Without, it is the program.
    """
    try:
        if arguments is None:
            from ptxfit.cli.interrupts import exit_on_ctrl_c

            exit_on_ctrl_c()
        from ptxfit.cli.dispatch import run_as_the_program, status_of

        return run_as_the_program() if arguments is None else status_of(arguments)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
