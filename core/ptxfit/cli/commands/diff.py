"""Show what changed between two inputs of any kind, kernel by kernel."""

import argparse

from ptxfit.cli.file_flags import add_file_flags
from ptxfit.cli.files import Files, opened_files
from ptxfit.cli.options import EXIT_DONE, EXIT_ERROR_IN_FILE, EXIT_WRONG_CALL, WrongCall
from ptxfit.cli.patterns import one_path
from ptxfit.model.analysis import FileAnalysis

FORMATS = ("text", "json", "markdown")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    summary = "A file or a folder that `report` takes."
    parser.add_argument("old", type=one_path, metavar="OLD", help=summary)
    parser.add_argument("new", type=one_path, metavar="NEW", help="What to compare with it.")
    add_file_flags(parser)
    parser.set_defaults(triton_cache=None)
    parser.epilog = (
        "The exit status is 1 if fewer warps of a kernel are resident, or it spills more."
    )


def run(options: argparse.Namespace) -> int:
    # The other commands should not wait for these.
    from ptxfit.baseline.differences import Side, differences
    from ptxfit.cli.formats.diff import print_differences

    if options.old == options.new == "-":
        raise WrongCall("Only one of OLD and NEW can be stdin.")
    with opened_files(options) as files:
        files.is_a_gate = True
        old, new = (Side(each, _files_of(each, files)) for each in (options.old, options.new))
    if files.failures:
        return EXIT_WRONG_CALL
    found = differences(old, new)
    print_differences(found, old.path, new.path, options.format)
    if found.why_not_compared is not None:
        raise WrongCall(f"Nothing could be compared. {found.why_not_compared}")
    return EXIT_ERROR_IN_FILE if found.is_worse else EXIT_DONE


def _files_of(path: str, files: Files) -> list[FileAnalysis]:
    """A file that may have lost kernels fails the run, or those would pass as removed."""
    from ptxfit.baseline.gate.judging import to_check
    from ptxfit.cli.formats.report_text import finding_line

    analyses = [own for each in files.analyses([path]) for own in to_check(each, files)]
    for file in analyses:
        faults = [each for each in file.findings if each.breaks_the_file]
        doubts = [each for each in file.findings if each.code in ("not-exact", "invalid-setting")]
        if not file.errors and (faults or file.has_failed):
            causes = (finding_line(file.path, each) for each in (*faults, *doubts))
            files.fail(next(causes, f"{file.path}: it could not be compiled."))
        else:
            for each in doubts:
                files.mention(finding_line(file.path, each))
    return analyses
