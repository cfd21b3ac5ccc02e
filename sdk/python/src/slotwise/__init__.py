"""Typed jobs, clients and workers for slotwise, a job scheduler that lives in Postgres."""

from . import views
from ._app import App
from ._client import AsyncClient, Client
from ._context import Context, Peer
from ._definition import JobDefinition
from ._endings import Backpressure, GiveUp, Snooze, Stopped, StopReason
from ._handle import JobHandle
from ._new_job import NewJob
from ._options import Options
from ._supervisor.settings import WorkerOptions
from ._worker import Worker
from .errors import (
    AssignmentLost,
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
    Replaced,
    Unreachable,
    WaitTimeout,
)

__all__ = [
    "App",
    "AssignmentLost",
    "AsyncClient",
    "Backpressure",
    "Client",
    "Context",
    "DatabaseError",
    "Error",
    "GiveUp",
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
    "Peer",
    "PermissionDenied",
    "Replaced",
    "Snooze",
    "StopReason",
    "Stopped",
    "Unreachable",
    "WaitTimeout",
    "Worker",
    "WorkerOptions",
    "views",
]
