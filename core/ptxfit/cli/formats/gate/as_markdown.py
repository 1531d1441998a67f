"""A summary for a pull request or a job's page: what changed, before and after."""

import re
from collections.abc import Iterator, Sequence

from ptxfit.baseline.comparison import recorded_name
from ptxfit.baseline.gate.entry import source_of
from ptxfit.baseline.gate.outcome import FileChange, JudgedFinding, Outcome, label_of
from ptxfit.cli.formats.gate import status_of
from ptxfit.cli.formats.gate.change_text import HEADINGS, cells_of, records_of, spills
from ptxfit.cli.terminal import print_lines
from ptxfit.files import shown_path
from ptxfit.findings import NOWHERE
from ptxfit.model.change import Change
from ptxfit.model.records import record_of
from ptxfit.wording import counted, markdown_text, printable

# GitHub takes 65,536 characters in a comment.
_MOST_IN_A_SECTION = 25_000
_BACKTICKS = re.compile("`+")
# GitHub makes links and notices of these, even after a backslash.
_OF_GITHUB = re.compile(r"(?:@|#(?=[0-9])|(?<=www)\.)(?=\w)")


def print_outcome(outcome: Outcome) -> None:
    print_lines("\n\n".join(filter(None, _paragraphs(outcome))))


def _paragraphs(outcome: Outcome) -> Iterator[str]:
    yield f"## ptxfit: {('passed', 'failed', 'could not finish')[status_of(outcome)]}"
    yield " ".join(map(plain_text, [outcome.summary, *outcome.updates]))
    yield _fitting([f"- **Error:** {plain_text(each)}" for each in outcome.failures])
    yield _fitting([f"- **Note:** {plain_text(each)}" for each in outcome.cautions + outcome.notes])
    if outcome.baselines:
        yield "### Changes"
        is_whole = all(each.change.recounted is None for each in outcome.changes)
        no_change = "Nothing changed." if is_whole else "Nothing that was compared has changed."
        yield table_of_changes(differences := outcome.differences, has_status=True) or no_change
        if differences and (same := len(outcome.changes) - len(differences)):
            yield f"Unchanged: {counted(same, 'result')}."
    if outcome.findings:
        yield "### Findings"
        yield _fitting([_item(each) for each in outcome.gravest_first])
    if not outcome.baselines and outcome.kernels:
        yield "### Kernels"
        yield table_of_changes(list(_as_they_are(outcome)), has_status=False)


def _as_they_are(outcome: Outcome) -> Iterator[FileChange]:
    for file in outcome.files:
        path = shown_path(source_of(file))
        for each in file.kernels:
            for fit in each.fits:
                yield FileChange(path, Change(recorded_name(each), None, record_of(fit)))


def table_of_changes(changes: Sequence[FileChange], has_status: bool) -> str:
    if not changes:
        return ""
    rows = [
        ("Change", "File", "Kernel", "GPU", *HEADINGS),
        (*["---"] * 4, *["--:"] * len(HEADINGS)),
    ]
    for path, change in changes:
        status = "**regressed**" if change.status == "regressed" else change.status
        names = (code_span(label_of(each)) for each in (change.former_name, change.name) if each)
        figures = map(plain_text, (change.gpu, *cells_of(change, " → ")))
        rows.append((status, code_span(path), " → ".join(names), *figures))
    # A table is cut into cells before anything else is read, code too.
    cells = ([each.replace("|", "\\|") for each in row[not has_status :]] for row in rows)
    has_spills = any(map(spills, (each for _, change in changes for each in records_of(change))))
    legend = "\n\nSpills are bytes of stores/loads." if has_spills else ""
    return _fitting([f"| {' | '.join(row)} |" for row in cells]) + legend


def _item(judged: JudgedFinding) -> str:
    each, (path, span) = judged.finding, judged.place
    kind = f"{each.severity}: {each.code}"
    kernel = f" in {code_span(judged.kernel)}" if judged.kernel else ""
    place = code_span(path if span is NOWHERE else f"{path}:{span.line}")
    kind = f"**{kind}**" if judged.fails else kind
    return f"- {kind} at {place}{kernel}: {plain_text(each.message)}"


def _fitting(lines: list[str]) -> str:
    room = _MOST_IN_A_SECTION
    for at, line in enumerate(lines):
        if (room := room - len(line)) < 0:
            return "\n".join([*lines[:at], "", f"And {len(lines) - at} more, which the JSON has."])
    return "\n".join(lines)


def plain_text(text: str) -> str:
    return _OF_GITHUB.sub(r"\g<0>&#8288;", markdown_text(printable(text)).replace("$", "\\$"))


def code_span(text: str) -> str:
    text = printable(text)
    fence = "`" + max(_BACKTICKS.findall(text), key=len, default="")
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"
