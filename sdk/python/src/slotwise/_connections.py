"""Opens slotwise's own connections: in autocommit, and with no prepared statements, which a pooler may not carry."""

import os
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import TupleRow

from ._sqlstate import translated
from .errors import InvalidArgument

_DEFAULTS = {
    "fallback_application_name": "slotwise",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_CONNECT_TIMEOUT = 10


def connect(url: str, timeout: float | None = None) -> psycopg.Connection[TupleRow]:
    with translated():
        return psycopg.connect(**_parameters(url, timeout))


async def connect_async(url: str, timeout: float | None = None) -> psycopg.AsyncConnection[TupleRow]:
    with translated():
        return await psycopg.AsyncConnection.connect(**_parameters(url, timeout))


def _parameters(url: str, timeout: float | None) -> dict[str, Any]:
    try:
        named = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # libpq's message may quote the password.
        raise InvalidArgument("the database URL is malformed; write postgres://user:password@host/database") from None
    named.setdefault(
        "connect_timeout", os.environ.get("PGCONNECT_TIMEOUT") or max(2, round(timeout or _CONNECT_TIMEOUT))
    )
    return {**_DEFAULTS, **named, "client_encoding": "utf8", "autocommit": True, "prepare_threshold": None}
