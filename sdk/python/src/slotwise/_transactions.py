"""Runs a statement in the application's own transaction, without importing its framework."""

import inspect
import sys
from typing import Any, Protocol

import psycopg
from psycopg.rows import tuple_row

from ._sqlstate import translated


class _Executes(Protocol):
    @property
    def execute(self) -> Any: ...


class _HasCursor(Protocol):
    @property
    def cursor(self) -> Any: ...


Connection = _Executes | _HasCursor
"""A connection or cursor of psycopg, a session or connection of SQLAlchemy, or a connection of Django."""

AsyncConnection = _Executes
"""An async connection or cursor of psycopg, or an async session or connection of SQLAlchemy."""


def execute(connection: Any, sql: str, parameter: str) -> Any:
    """The one value that `sql` returns. It has one `%s`, which takes text."""
    if _is_async(connection):
        raise TypeError(f"{type(connection).__name__} is async, so use the async form of this call")
    if isinstance(connection, psycopg.Cursor):
        connection = connection.connection
    with translated():
        if isinstance(connection, psycopg.Connection):
            # The application may have chosen other rows and placeholders for its own cursors.
            with psycopg.Cursor(connection, row_factory=tuple_row) as cursor:
                return cursor.execute(sql, [parameter], prepare=False).fetchall()[0][0]
        if _is_of_sqlalchemy(connection):
            return connection.execute(_for_sqlalchemy(sql), {"parameter": parameter}).scalar_one()
        if getattr(connection, "vendor", None) == "postgresql":
            with connection.cursor() as django_cursor:
                django_cursor.execute(sql, [parameter])
                return django_cursor.fetchone()[0]
    raise TypeError(
        "connection must be a psycopg connection, a SQLAlchemy session or connection, "
        f"or a Django connection to Postgres, not {type(connection).__name__}"
    )


async def execute_async(connection: Any, sql: str, parameter: str) -> Any:
    if isinstance(connection, psycopg.AsyncCursor):
        connection = connection.connection
    with translated():
        if isinstance(connection, psycopg.AsyncConnection):
            async with psycopg.AsyncCursor(connection, row_factory=tuple_row) as cursor:
                await cursor.execute(sql, [parameter], prepare=False)
                return (await cursor.fetchall())[0][0]
        if _is_async(connection) and _is_of_sqlalchemy(connection):
            return (await connection.execute(_for_sqlalchemy(sql), {"parameter": parameter})).scalar_one()
    raise TypeError(
        "connection must be an async connection of psycopg, or an async session or connection of SQLAlchemy, "
        f"not {type(connection).__name__}; for one that is not async, use the plain form of this call"
    )


def _is_async(connection: object) -> bool:
    return inspect.iscoroutinefunction(getattr(connection, "execute", None))


def _is_of_sqlalchemy(connection: object) -> bool:
    is_its_class = any(base.__module__.startswith("sqlalchemy.") for base in type(connection).__mro__)
    return is_its_class and hasattr(connection, "execute")


def _for_sqlalchemy(sql: str) -> Any:
    return sys.modules["sqlalchemy"].text(sql.replace("%s", ":parameter"))
