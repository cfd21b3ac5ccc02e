"""Enqueues Django's tasks, and reads their results, on Django's own connection."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, connections
from django.tasks import Task, TaskResult
from django.tasks.backends.base import BaseTaskBackend
from django.tasks.exceptions import TaskResultDoesNotExist
from django.tasks.signals import task_enqueued
from django.utils import timezone

from .. import _json, _transactions, views
from .._app import App
from .._client.queries import columns, read_row
from .._new_job import NewJob
from .._options import Options, check_keywords
from ._results import new_result, stored_result

KIND = "django.task"

app = App()
"""Its middleware and hooks apply to every task."""

_LARGEST_ID = 2**63 - 1
_JOB_AND_ATTEMPTS = f"""
select (
    select json_build_array(job, (
        select coalesce(json_agg(found order by attempt, assignment), '[]')
        from (select {columns(views.Attempt)} from slotwise.attempts where job_id = job.id) as found
    ))::text
    from (select {columns(views.Job)} from slotwise.jobs where id = %s::text::bigint) as job
)
"""


class Backend(BaseTaskBackend):
    """Its `OPTIONS` are `database`, an alias in `DATABASES`, and any of `slotwise.Options` for all of its tasks."""

    supports_async_task = True
    supports_defer = True
    supports_get_result = True
    supports_priority = True

    def __init__(self, alias: str, params: dict[str, Any]) -> None:
        super().__init__(alias, params)
        # Django's tasks are not written to be retried.
        options = {"max_attempts": 1, **self.options}
        self.database: str = options.pop("database", DEFAULT_DB_ALIAS)
        try:
            check_keywords(options, Options)
        except TypeError as cause:
            raise ImproperlyConfigured(f"TASKS[{alias!r}]['OPTIONS']: {cause}") from None
        self._job_options = cast(Options, options)

    def enqueue(self, task: Task[Any, Any], args: Sequence[Any], kwargs: dict[str, Any]) -> TaskResult[Any, Any]:
        """Inside `atomic`, the task exists only if the transaction commits."""
        self.validate_task(task)
        result = new_result(task, self.alias, args, kwargs)
        options: Options = {**self._job_options, "queue": task.queue_name, "priority": task.priority}
        if task.run_after is not None:
            is_aware = timezone.is_aware(task.run_after)
            options["run_at"] = task.run_after if is_aware else timezone.make_aware(task.run_after)
            options["delay"] = None
        payload = {"task": task.module_path, "backend": self.alias, "args": result.args, "kwargs": result.kwargs}
        job = app.client.enqueue(NewJob(KIND, payload, **options), connection=connections[self.database])
        result = replace(result, id=str(job.id), enqueued_at=timezone.now())
        task_enqueued.send(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> TaskResult[Any, Any]:
        # An error of the database would abort the caller's transaction.
        is_id = result_id.isascii() and result_id.isdigit() and len(result_id) < 20 and int(result_id) <= _LARGEST_ID
        found = _transactions.execute(connections[self.database], _JOB_AND_ATTEMPTS, result_id) if is_id else None
        row, attempts = _json.loads(found) if found else (None, [])
        if row is None or row["kind"] != KIND:
            raise TaskResultDoesNotExist(result_id)
        return stored_result(read_row(views.Job, row), [read_row(views.Attempt, attempt) for attempt in attempts])
