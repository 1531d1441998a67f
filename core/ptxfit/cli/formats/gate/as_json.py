"""The JSON of `report`, with what the gate adds."""

from ptxfit.baseline.gate.outcome import FileChange, Outcome
from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.model.records import Record
from ptxfit.report import report_of


def print_outcome(outcome: Outcome) -> None:
    files = list(map(report_of, outcome.files))
    troubles = {"errors": outcome.failures, "warnings": outcome.cautions}
    print_json({"schema": SCHEMA, "files": files, "baseline": baseline_fields(outcome)} | troubles)


def baseline_fields(outcome: Outcome) -> dict[str, object] | None:
    if not outcome.baselines:
        return None
    return {
        "paths": outcome.baselines,
        "changes": list(map(change_fields, outcome.differences)),
        "accepted": outcome.accepted,
        "notes": outcome.notes,
    }


def change_fields(listed: FileChange) -> dict[str, object]:
    path, change = listed
    return {
        "status": change.status,
        "path": path,
        "kernel": change.name,
        "former_name": change.former_name,
        "gpu": change.gpu,
        "before": _figures(change.before),
        "after": _figures(change.after),
    }


def _figures(record: Record | None) -> dict[str, object] | None:
    """In this format `tool` is only ever a ptxas, so the estimator has a field of its own."""
    if record is None:
        return None
    fields = {key: value for key, value in record._asdict().items() if key != "accepted"}
    if record.source == "estimated":
        return fields | {"tool": None, "estimator": record.tool}
    return fields | {"estimator": None}
