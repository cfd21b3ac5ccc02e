"""A job that has yet to be enqueued."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Generic

from typing_extensions import TypeVar, Unpack

from ._options import Options, check_keywords, for_sql

if TYPE_CHECKING:
    from ._signature import Signature

R = TypeVar("R", default=Any)


class NewJob(Generic[R]):
    """For a list, a schedule or a daemon. `definition.new(...)` makes one whose payload and result are typed."""

    def __init__(self, kind: str, payload: Any = None, **options: Unpack[Options]) -> None:
        check_keywords(options, Options)
        self.kind = kind
        self.payload = payload
        self.options = options
        self._signature: Signature | None = None

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"NewJob({self.kind!r}, {self.payload!r}{options})"

    def _copy(self) -> NewJob[R]:
        job = copy.copy(self)
        job.options = self.options.copy()
        return job

    def _for_sql(self) -> dict[str, Any]:
        job = for_sql(self.options, Options)
        job["kind"] = self.kind
        if self.payload is not None or self._signature is not None:
            job["payload"] = self.payload
        return job
