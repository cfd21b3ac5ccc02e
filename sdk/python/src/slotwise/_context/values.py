"""Turns what a handler stores into JSON, and rows into what it reads."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from pydantic import PydanticUserError, TypeAdapter

from .. import _json
from .._messages import MAX_JSON_CHARACTERS
from ..errors import InvalidArgument, LimitExceeded
from ..views import BatchResult
from .backend import Rows

T = TypeVar("T")


@dataclass(frozen=True)
class Peer:
    """A member of a gang. The members meet at the `host` and `port` of the first."""

    worker: str
    address: str | None = None
    host: str | None = None
    port: int | None = None


def json_text(what: str, value: object, *, nan_as_null: bool = False) -> str:
    try:
        text = _json.dumps(value, nan_as_null=nan_as_null)
    except ValueError as cause:
        raise InvalidArgument(f"{what} cannot be written as JSON: {cause}") from cause
    if len(text) > MAX_JSON_CHARACTERS:
        raise LimitExceeded(f"{what} has {len(text)} characters; the limit is 16 MiB, and 8 KiB for progress")
    return text


def results_by_id(rows: Rows) -> dict[int, Any]:
    return {job_id: _json.loads(result or "null") for job_id, result in rows}


def batch_result(row: tuple[Any, ...]) -> BatchResult:
    job_id, state, result, error = row
    return BatchResult(job_id, state, _json.loads(result or "null"), error)


def reader_for(work: Callable[..., T]) -> Callable[[str], T]:
    """Reads JSON as the type that `work` returns, or as plain JSON if that is not known."""
    try:
        returns: Any = work if inspect.isclass(work) else get_type_hints(work).get("return", Any)
        adapter: TypeAdapter[T] = TypeAdapter(returns)
    except (NameError, TypeError, PydanticUserError):
        return _json.loads
    return lambda text: adapter.validate_python(_json.loads(text))
