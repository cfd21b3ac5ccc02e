"""Typed jobs, clients and workers for slotwise, a job scheduler that lives in Postgres."""

from . import views
from ._app import App
from ._client import AsyncClient, Client
from ._definition import JobDefinition
from ._handle import JobHandle
from ._new_job import NewJob
from ._options import Options
from .errors import (
    DatabaseError,
    Error,
    InvalidArgument,
    InvalidPayload,
    InvalidResult,
    LimitExceeded,
    NotCompleted,
    NotFound,
    NotMigrated,
    PermissionDenied,
    Unreachable,
    WaitTimeout,
)

__all__ = [
    "App",
    "AsyncClient",
    "Client",
    "DatabaseError",
    "Error",
    "InvalidArgument",
    "InvalidPayload",
    "InvalidResult",
    "JobDefinition",
    "JobHandle",
    "LimitExceeded",
    "NewJob",
    "NotCompleted",
    "NotFound",
    "NotMigrated",
    "Options",
    "PermissionDenied",
    "Unreachable",
    "WaitTimeout",
    "views",
]
