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
from ptxfit.cli.terminal import complain
from ptxfit.model.names import display_name
from ptxfit.rules import RULES
from ptxfit.wording import counted, printable

Json = dict[str, object]

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# Code scanning refuses a whole file that has more.
_MOST_RESULTS = 25_000


def print_outcome(outcome: Outcome) -> None:
    texts = ("shortDescription", "fullDescription", "help")
    rules = [
        {"id": code, **{key: {"text": rule.summary} for key in texts}}
        for code, rule in RULES.items()
    ]
    findings, warnings = outcome.gravest_first, outcome.cautions + outcome.notes
    if (left_out := len(findings) - _MOST_RESULTS) > 0:
        warnings.append(
            f"Left out: the mildest {counted(left_out, 'finding')}, as GitHub takes at most "
            f"{_MOST_RESULTS} results. --format json has all."
        )
        complain(warnings[-1])
    notifications = [
        {"level": level, "message": _message(each)}
        for level, own in (("error", outcome.failures), ("warning", warnings))
        for each in own
    ]
    invocation = {
        "executionSuccessful": not outcome.failures,
        "exitCode": status_of(outcome),
        "toolExecutionNotifications": notifications,
    }
    fingerprints = _fingerprints(outcome.findings)
    run = {
        "tool": {"driver": {"name": "ptxfit", "version": version("ptxfit"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [invocation],
        "results": [_result(each, fingerprints[id(each)]) for each in findings[:_MOST_RESULTS]],
        "properties": {"kernels": outcome.kernels, "baseline": baseline_fields(outcome)},
    }
    print_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _fingerprints(findings: list[JudgedFinding]) -> dict[int, str]:
    """Return each finding's by its id. It stays the same when lines move or figures change."""
    seen, fingerprints = Counter[object](), {}
    for judged in findings:
        each, uri = judged.finding, _artifact(judged.place[0])["uri"]
        seen[identity := (uri, stable_name(each.kernel or ""), each.code, each.gpu)] += 1
        digest = hashlib.sha256(ascii((identity, seen[identity])).encode())
        fingerprints[id(judged)] = digest.hexdigest()
    return fingerprints


def _result(judged: JudgedFinding, fingerprint: str) -> Json:
    each, (path, span) = judged.finding, judged.place
    artifact = _artifact(path)
    region = dict(zip(("startLine", "startColumn", "endLine", "endColumn"), span, strict=True))
    location: Json = {"physicalLocation": {"artifactLocation": artifact, "region": region}}
    if each.kernel is not None:
        names = {"fullyQualifiedName": display_name(each.kernel), "decoratedName": each.kernel}
        location["logicalLocations"] = [names | {"kind": "function"}]
    return {
        "ruleId": each.code,
        "ruleIndex": list(RULES).index(each.code),
        "level": each.severity if each.severity in ("error", "warning") else "note",
        "message": _message(judged.message_with_kernel),
        "locations": [location],
        # GitHub matches alerts by the first alone, and would otherwise hash the line's text.
        "partialFingerprints": {
            "primaryLocationLineHash": f"{fingerprint[:16]}:1",
            "kernelAndGpu/v1": fingerprint,
        },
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
