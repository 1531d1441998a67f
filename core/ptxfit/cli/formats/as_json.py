"""The JSON format: the library's values, field for field."""

import dataclasses
import json

from ptxfit.hardware.banks import BankRule, Trace
from ptxfit.hardware.occupancy import Occupancy
from ptxfit.render.banks import banks_of

SCHEMA = 1


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=fields_of))


def trace_fields(trace: Trace, rule: BankRule) -> dict[str, object]:
    return {
        "sources": [
            {
                "registers": list(each.registers),
                "banks": banks_of(each, rule),
                "reused": each in trace.reused,
            }
            for each in trace.sources
        ],
        "reads": trace.reads,
        "cycles": len(trace.reads),
        "lost_cycles": trace.lost_cycles,
        "conflict": bool(trace.lost_cycles),
    }


def fields_of(value: object) -> dict[str, object]:
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    names = [field.name for field in dataclasses.fields(value) if not field.name.startswith("_")]
    if isinstance(value, Occupancy):
        names += ("gain", "loss")
    return {name: getattr(value, name) for name in names}
