"""SARIF 2.1.0, for code scanning."""

import hashlib
import os
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from ptxfit.baseline.gate.outcome import JudgedFinding, Outcome
from ptxfit.baseline.identity import stable_name
from ptxfit.cli.formats.as_json import print_json
from ptxfit.cli.formats.gate import status_of
from ptxfit.cli.formats.gate.as_json import baseline_fields
from ptxfit.cli.formats.gate.repository import in_the_repository
from ptxfit.model.names import display_name
from ptxfit.rules import RULES
from ptxfit.wording import printable

Json = dict[str, object]

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def print_outcome(outcome: Outcome) -> None:
    texts = ("shortDescription", "fullDescription", "help")
    rules = [
        {"id": code, **{key: {"text": rule.summary} for key in texts}}
        for code, rule in RULES.items()
    ]
    notifications = [
        {"level": level, "message": _message(each)}
        for level, own in (
            ("error", outcome.failures),
            ("warning", outcome.cautions + outcome.notes),
        )
        for each in own
    ]
    invocation = {
        "executionSuccessful": not outcome.failures,
        "exitCode": status_of(outcome),
        "toolExecutionNotifications": notifications,
    }
    seen = Counter[object]()
    run = {
        "tool": {"driver": {"name": "ptxfit", "version": version("ptxfit"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [invocation],
        "results": [_result(each, seen) for each in outcome.failing_first],
        "properties": {"kernels": outcome.kernels, "baseline": baseline_fields(outcome)},
    }
    print_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _result(judged: JudgedFinding, seen: Counter[object]) -> Json:
    each, (path, span) = judged.finding, judged.place
    artifact = _artifact(path)
    region = dict(zip(("startLine", "startColumn", "endLine", "endColumn"), span, strict=True))
    location: Json = {"physicalLocation": {"artifactLocation": artifact, "region": region}}
    if each.kernel is not None:
        names = {"fullyQualifiedName": display_name(each.kernel), "decoratedName": each.kernel}
        location["logicalLocations"] = [names | {"kind": "function"}]
    identity = artifact["uri"], stable_name(each.kernel or ""), each.code, each.gpu
    seen[identity] += 1
    fingerprint = hashlib.sha256(ascii((identity, seen[identity])).encode()).hexdigest()
    return {
        "ruleId": each.code,
        "ruleIndex": list(RULES).index(each.code),
        "level": each.severity if each.severity in ("error", "warning") else "note",
        "message": _message(judged.message_with_kernel),
        "locations": [location],
        "partialFingerprints": {"kernelAndGpu/v1": fingerprint},
        "properties": {"gpu": each.gpu, "fails": judged.fails},
    }


def _artifact(path: str) -> dict[str, str]:
    if path == "-":
        return {"uri": "stdin"}
    if os.path.isabs(path := in_the_repository(path)):
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}


def _message(text: str) -> Json:
    """Even in plain text, SARIF takes `{0}` for an argument and `[a](b)` for a link."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}
