"""Runs Django's tasks: `python -m slotwise worker slotwise.django.worker:app`, with DJANGO_SETTINGS_MODULE set."""

from __future__ import annotations

import traceback
from dataclasses import replace
from typing import Any

import django
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import close_old_connections, connections
from django.tasks import TaskContext, TaskResult, TaskResultStatus, task_backends
from django.tasks.base import TaskError
from django.tasks.signals import task_finished, task_started
from django.utils import timezone
from django.utils.json import normalize_json
from psycopg import pq
from psycopg.conninfo import make_conninfo

from .._context import Context
from ._backend import KIND, Backend, app
from ._results import find_task, new_result, with_return_value

__all__ = ["app"]


@app.job(kind=KIND)
def _run(context: Context, task: str, backend: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    now = timezone.now()
    result = replace(
        new_result(find_task(task, backend, context.queue), backend, args, kwargs),
        id=str(context.job_id),
        status=TaskResultStatus.RUNNING,
        started_at=now,
        last_attempted_at=now,
        # Django counts attempts by these, and a worker's role may not read who made the earlier ones.
        worker_ids=[""] * (context.attempt - 1) + [context.worker],
    )
    # As round a request.
    close_old_connections()
    try:
        return _call(result, is_last_attempt=context.attempts_left == 0)
    finally:
        close_old_connections()


def _call(result: TaskResult[Any, Any], is_last_attempt: bool) -> Any:
    task_started.send(Backend, task_result=result)
    leading: list[Any] = [TaskContext(task_result=result)] if result.task.takes_context else []
    try:
        value = normalize_json(result.task.call(*leading, *result.args, **result.kwargs))
    except Exception as error:
        if is_last_attempt:
            path = f"{type(error).__module__}.{type(error).__qualname__}"
            errors = [TaskError(exception_class_path=path, traceback=traceback.format_exc())]
            failed = replace(result, status=TaskResultStatus.FAILED, finished_at=timezone.now(), errors=errors)
            task_finished.send(Backend, task_result=failed)
        raise
    succeeded = replace(result, status=TaskResultStatus.SUCCESSFUL, finished_at=timezone.now())
    task_finished.send(Backend, task_result=with_return_value(succeeded, value))
    return value


def _url_of_tasks() -> str:
    aliases = {backend.database for backend in task_backends.all() if isinstance(backend, Backend)}
    if len(aliases) != 1:
        raise ImproperlyConfigured("TASKS must name slotwise.django.Backend, with one database for all that do")
    of_libpq = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    parameters = connections[aliases.pop()].get_connection_params()
    return make_conninfo(**{name: value for name, value in parameters.items() if name in of_libpq})


if not apps.ready:
    django.setup()
app.url = _url_of_tasks()
