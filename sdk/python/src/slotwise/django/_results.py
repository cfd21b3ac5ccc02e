"""Describes jobs and their attempts in Django's terms."""

from __future__ import annotations

import builtins
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.tasks import Task, TaskResult, TaskResultStatus, task_backends
from django.tasks.base import TaskError
from django.utils import timezone
from django.utils.module_loading import import_string

from .. import views
from ..errors import InvalidPayload

_STATUSES = {
    "running": TaskResultStatus.RUNNING,
    "completed": TaskResultStatus.SUCCESSFUL,
    "failed": TaskResultStatus.FAILED,
    "cancelled": TaskResultStatus.FAILED,
    "expired": TaskResultStatus.FAILED,
}
_EXCEPTION_NAME = re.compile(r"[\w.]+(?=:|$)", re.MULTILINE)


def find_task(path: str, backend: str, queue: str) -> Task[Any, Any]:
    task = import_string(path)
    if not isinstance(task, Task):
        raise InvalidPayload(f"{path} is not declared with @task")
    # An operator may have moved the job to a queue that Django would refuse.
    queues = task_backends[backend].queues
    return task.using(backend=backend, queue_name=queue if not queues or queue in queues else min(queues))


def new_result(task: Task[Any, Any], backend: str, args: Sequence[Any], kwargs: dict[str, Any]) -> TaskResult[Any, Any]:
    return TaskResult(
        task=task,
        id="",
        status=TaskResultStatus.READY,
        enqueued_at=None,
        started_at=None,
        finished_at=None,
        last_attempted_at=None,
        args=list(args),
        kwargs=kwargs,
        backend=backend,
        errors=[],
        worker_ids=[],
    )


def stored_result(job: views.Job, attempts: list[views.Attempt]) -> TaskResult[Any, Any]:
    payload = job.payload
    task = find_task(payload["task"], payload["backend"], job.queue)
    errors = [attempt.error for attempt in attempts if attempt.error is not None]
    status = _STATUSES.get(job.state, TaskResultStatus.READY)
    if status == TaskResultStatus.FAILED and not errors:
        errors.append(job.error or f"the job was {job.state}")
    result = replace(
        new_result(task, payload["backend"], payload["args"], payload["kwargs"]),
        id=str(job.id),
        status=status,
        enqueued_at=_as_configured(job.created_at),
        started_at=_as_configured(attempts[0].assigned_at) if attempts else None,
        last_attempted_at=_as_configured(attempts[-1].assigned_at) if attempts else None,
        finished_at=_as_configured(job.finished_at),
        errors=[TaskError(exception_class_path=_class_named_in(error), traceback=error) for error in errors],
        worker_ids=[attempt.worker or "" for attempt in attempts],
    )
    return with_return_value(result, job.result)


def with_return_value(result: TaskResult[Any, Any], value: object) -> TaskResult[Any, Any]:
    # Django's own back ends set it in this way.
    object.__setattr__(result, "_return_value", value)
    return result


def _class_named_in(error: str) -> str:
    """A worker starts an exception's text with its class. Other errors, such as a lost worker, have none."""
    name = match[0] if (match := _EXCEPTION_NAME.match(error)) else ""
    if "." in name:
        return name
    return f"builtins.{name}" if isinstance(getattr(builtins, name, None), type) else "slotwise.Error"


def _as_configured(time: datetime | None) -> datetime | None:
    return time if time is None or settings.USE_TZ else timezone.make_naive(time)
