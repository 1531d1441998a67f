"""A module for each `--format` of `ptxfit check`."""

from ptxfit.baseline.gate.outcome import Outcome
from ptxfit.cli.options import EXIT_DONE, EXIT_ERROR_IN_FILE, EXIT_WRONG_CALL


def status_of(outcome: Outcome) -> int:
    if outcome.failures:
        return EXIT_WRONG_CALL
    return EXIT_ERROR_IN_FILE if outcome.failing else EXIT_DONE
