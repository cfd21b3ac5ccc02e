"""Turns a driver's errors into slotwise's."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from . import errors

_BY_SQLSTATE: dict[str, type[errors.Error]] = {
    "08": errors.Unreachable,
    # The whole class, so that text which Postgres cannot store counts as a bad argument too.
    "22": errors.InvalidArgument,
    "42501": errors.PermissionDenied,
    "54": errors.LimitExceeded,
    "57P01": errors.Unreachable,
    "57P02": errors.Unreachable,
    "57P03": errors.Unreachable,
    "P0002": errors.NotFound,
}
_UNDEFINED_OBJECT = ("3F000", "42883", "42P01")
_UNDEFINED_COLUMN = "42703"


def translate(cause: psycopg.Error) -> errors.Error:
    if cause.sqlstate is not None:
        return _of_sqlstate(cause.sqlstate, cause)
    if isinstance(cause, psycopg.OperationalError):
        return errors.Unreachable(str(cause))
    if isinstance(cause, psycopg.DataError):
        return errors.InvalidArgument(str(cause))
    return errors.DatabaseError(str(cause))


@contextmanager
def translated() -> Iterator[None]:
    """Also finds the errors of other drivers, and those that SQLAlchemy or Django has wrapped."""
    try:
        yield
    except UnicodeEncodeError as cause:
        raise errors.InvalidArgument(f"the database cannot store this text: {cause}") from cause
    except errors.Error:
        raise
    except Exception as raised:
        for error in (raised, raised.__cause__):
            if isinstance(error, psycopg.Error):
                raise translate(error) from raised
            if error and (sqlstate := getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)):
                raise _of_sqlstate(sqlstate, error.__cause__ or error) from raised
        raise


def _of_sqlstate(sqlstate: str, cause: BaseException) -> errors.Error:
    message = getattr(getattr(cause, "diag", None), "message_primary", None) or str(cause)
    error_type = _BY_SQLSTATE.get(sqlstate) or _BY_SQLSTATE.get(sqlstate[:2], errors.DatabaseError)
    if sqlstate == _UNDEFINED_COLUMN or (sqlstate in _UNDEFINED_OBJECT and "slotwise" in message):
        error_type, message = errors.NotMigrated, f"{message}; run `slotwise migrate`"
    elif sqlstate == "22P05" and "Unicode escape" in message:
        message += r": Postgres cannot store \u0000 in JSON"
    error = error_type(message)
    error.sqlstate = sqlstate
    return error
