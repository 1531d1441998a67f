"""A baseline as text: sorted JSON with a line for each kernel and GPU.

Every later release has to read what this writes. Any change to it needs a new VERSION.
"""

import contextlib
import json
from collections.abc import Iterable, Mapping
from typing import Any, get_args, get_type_hints

from ptxfit.baseline.acceptance import ON
from ptxfit.hardware.gpus import find_gpu
from ptxfit.model.records import Accepted, FileRecords, Record
from ptxfit.wording import quoted

VERSION = 1

_SOURCES = ("ptxas", "estimated", "declared")
_LARGEST_FIGURE = 2**128
_TYPES = {name: get_args(each) or (each,) for name, each in get_type_hints(Record).items()}
_FOLDED = ("arch", "source", "threads_source", "dynamic_shared_source")


class Damaged(Exception):
    """Says where."""


class TooNew(Exception):
    """Has the file's version."""


def text_of(files: Mapping[str, FileRecords]) -> str:
    entries = (f"{_json(path)}: {_file_text(files[path])}" for path in sorted(files))
    return _block("{}", [f'"version": {VERSION}', f'"files": {_block("{}", entries)}']) + "\n"


def files_in(text: str) -> dict[str, FileRecords]:
    """Raises Damaged or TooNew."""
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        is_conflict = text.startswith("<<<<<<<", error.pos)
        what = "a merge conflict" if is_conflict else f"no valid JSON ({error.msg})"
        raise Damaged(
            f"line {error.lineno} has {what}" if text.strip() else "it is empty"
        ) from None
    except (ValueError, RecursionError):
        raise Damaged("it has a value that is too large or too deep") from None
    top = _fields(document, "the file")
    if type(version := top.get("version")) is int and version > VERSION:
        raise TooNew(version)
    if type(version) is not int or version < 1:
        raise Damaged('it has no "version" that a baseline could have')
    _allow(top, "the file", ("version", "files"))
    files = _object(top.get("files"), '"files"')
    return {path: _file_in(each, quoted(path)) for path, each in files.items()}


def _file_text(file: FileRecords) -> str:
    kernels = (
        f"{_json(name)}: {_block('[]', map(_record_text, sorted(own, key=_order)))}"
        for name, own in sorted(file.kernels.items())
    )
    accepted = [f'"accepted": {_json(_sorted(file.accepted))}'] if file.accepted else []
    return _block("{}", [*accepted, f'"kernels": {_block("{}", kernels)}'])


def _order(record: Record) -> tuple[object, ...]:
    return record.gpu, record.figures, _record_text(record)


def _record_text(record: Record) -> str:
    fields, defaults = (
        record._asdict() | {"accepted": _sorted(record.accepted)},
        Record._field_defaults,
    )
    return _json({k: v for k, v in fields.items() if k not in defaults or v != defaults[k]})


def _sorted(accepted: Accepted) -> dict[str, int]:
    return dict(sorted(accepted.items()))


def _block(brackets: str, members: Iterable[str]) -> str:
    inside = ",\n".join(members).replace("\n", "\n  ")
    return f"{brackets[0]}\n  {inside}\n{brackets[1]}" if inside else brackets


def _json(value: object) -> str:
    # In ASCII, which also holds a path that is in no encoding.
    return json.dumps(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise Damaged(f"{quoted(key)} is in it twice")
        members[key] = value
    return members


def _file_in(value: object, place: str) -> FileRecords:
    fields = _fields(value, place)
    _allow(fields, place, FileRecords._fields)
    kernels = {}
    for name, records in _object(fields.get("kernels"), f'"kernels" of {place}').items():
        own_place = f"{quoted(name)} of {place}"
        if not isinstance(records, list):
            raise Damaged(f"{own_place} is not a list")
        kernels[name] = [_record_in(each, f"a record of {own_place}") for each in records]
    return FileRecords(kernels, _accepted_in(fields.pop("accepted", {}), place))


def _record_in(value: object, place: str) -> Record:
    fields = _fields(value, place)
    _allow(fields, place, Record._fields)
    accepted = _accepted_in(fields.pop("accepted", {}), place)
    for name in Record._fields:
        if name not in fields and name not in Record._field_defaults:
            raise Damaged(f'{place} lacks "{name}"')
    for name, each in fields.items():
        if isinstance(each, str):
            each = fields[name] = _as_we_write(name, each.strip())
        is_in_range = type(each) is not int or (name == "threads") <= each < _LARGEST_FIGURE
        if (
            type(each) not in _TYPES[name]
            or not is_in_range
            or (name == "source" and each not in _SOURCES)
        ):
            raise Damaged(f'{place} has {quoted(each)} as "{name}"')
    return Record(**fields, accepted=accepted)


def _accepted_in(value: object, place: str) -> Accepted:
    counts = _object(value, f'"accepted" of {place}')
    if any(type(each) is not int or each < 0 for each in counts.values()):
        raise Damaged(f'"accepted" of {place} has something that is not a count')
    return _without_repeats([(_kind_as_we_write(kind), each) for kind, each in counts.items()])


def _as_we_write(field: str, text: str) -> str:
    if field == "gpu":
        with contextlib.suppress(ValueError):  # A later release may know it.
            return find_gpu(text).name
    return text.lower() if field in _FOLDED else text


def _kind_as_we_write(kind: str) -> str:
    code, *rest = kind.split(maxsplit=2) or [""]
    return code.lower() + (ON + _as_we_write("gpu", rest[-1].strip()) if rest else "")


def _object(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Damaged(f"{place} is {'missing' if value is None else 'not an object'}")
    return value


def _fields(value: object, place: str) -> dict[str, Any]:
    pairs = _object(value, place).items()
    return _without_repeats([(key.strip().lower(), each) for key, each in pairs])


def _allow(fields: Iterable[str], place: str, known: tuple[str, ...]) -> None:
    """What we cannot read, we would drop on the next write."""
    if unknown := [each for each in fields if each not in known]:
        raise Damaged(f"{place} has the unknown field {quoted(unknown[0])}")
