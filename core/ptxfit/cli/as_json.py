"""The JSON format: the library's values, field for field."""

import dataclasses
import json

from ptxfit.hardware.occupancy import Occupancy

SCHEMA = 1


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=_fields))


def _fields(value: object) -> dict[str, object]:
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    names = [field.name for field in dataclasses.fields(value) if not field.name.startswith("_")]
    if isinstance(value, Occupancy):
        names += ("gain", "loss")
    return {name: getattr(value, name) for name in names}
