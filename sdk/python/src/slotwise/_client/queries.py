"""Calls SQL functions and reads views. Only names that this package declares go into a statement's text."""

import dataclasses
import operator
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar, get_args

from pydantic import TypeAdapter

from .. import _json, views
from .._options import JobId, Options
from ..errors import InvalidArgument, NotFound
from .steps import Query, Steps

Row = TypeVar("Row")

# A delay is stored as run_at.
_STORED_OPTIONS = {name: hint for name, hint in Options.__annotations__.items() if name != "delay"}

_adapters: dict[type, TypeAdapter[Any]] = {}


@dataclasses.dataclass(frozen=True)
class Source:
    """A view, or a call of a function."""

    sql: str
    parameters: list[Any] = dataclasses.field(default_factory=list)


def view(name: str) -> Source:
    return Source(f"slotwise.{name}")


def function(name: str, /, *values: object, **named: object) -> Source:
    placeholders = ["%s"] * len(values) + [f"{argument} => %s" for argument in named]
    parameters = [_untyped(value) for value in (*values, *named.values())]
    return Source(f"slotwise.{name}({', '.join(placeholders)})", parameters)


def call(name: str, /, *values: object, **named: object) -> Steps[Any]:
    source = function(name, *values, **named)
    [value] = yield Query(f"select coalesce(to_json({source.sql})::text, 'null')", source.parameters)
    return _json.loads(value)


def select(row_type: type[Row], source: Source, order: str | None = None) -> Steps[list[Row]]:
    rows = f"select {columns(row_type)} from {source.sql}" + (f" order by {order}" if order else "")
    found = yield Query(f"select to_json(found)::text from ({rows}) as found", source.parameters)
    return [read_row(row_type, _json.loads(row)) for row in found]


def columns(row_type: Any) -> str:
    hints = {field.name: field.type for field in dataclasses.fields(row_type)}
    if row_type is views.Job:
        del hints["options"]
        hints |= _STORED_OPTIONS
    # The text of an interval depends on the session's IntervalStyle.
    return ", ".join(
        f'extract(epoch from "{name}") as "{name}"' if _may_be(timedelta, hint) else f'"{name}"'
        for name, hint in hints.items()
    )


def read_row(row_type: type[Row], row: dict[str, Any]) -> Row:
    if row_type is views.Job:
        row["options"] = {name: _read_option(hint, row[name]) for name, hint in _STORED_OPTIONS.items()}
    return _adapter(row_type).validate_python(row)


def id_of(job: JobId) -> int:
    return operator.index(job)


def no_such_job(job: JobId) -> NotFound:
    return NotFound(f"there is no job {id_of(job)}: it is not committed yet, or retention has removed it")


def as_json(value: object) -> str:
    try:
        return _json.dumps(value)
    except ValueError as cause:
        raise InvalidArgument(f"cannot be written as JSON: {cause}") from None


def _untyped(value: object) -> object:
    """Postgres reads text as the type of the function's argument, while a Python int would bring a type of its own."""
    if value is None or isinstance(value, str | list):
        return value
    if isinstance(value, Mapping):
        return as_json(value)
    return format(Decimal(str(value)), "f") if isinstance(value, float | Decimal) else str(value)


def _read_option(hint: object, value: object) -> object:
    for time_type in (timedelta, datetime):
        if value is not None and _may_be(time_type, hint):
            return _adapter(time_type).validate_python(value)
    return value


def _may_be(wanted: type, hint: object) -> bool:
    return hint is wanted or wanted in get_args(hint)


def _adapter(row_type: type[Row]) -> TypeAdapter[Row]:
    if row_type not in _adapters:
        _adapters[row_type] = TypeAdapter(row_type)
    return _adapters[row_type]
