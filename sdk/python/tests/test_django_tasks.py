"""The back end for Django's tasks API. `make test-full` runs these on a Python that Django 6 supports."""

import asyncio
import os
import subprocess
import sys
from datetime import datetime, timezone
from typing import Any

import pytest

pytest.importorskip("django.tasks", reason="needs Django 6, and so Python 3.12; `make test-full` runs it")

from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.tasks.exceptions import TaskResultDoesNotExist
from sql_worker import eventually

from slotwise import App, NewJob
from slotwise.django import Backend

pytestmark = pytest.mark.usefixtures("django_connection")


def test_a_task_is_part_of_the_transaction(app: App) -> None:
    from django_site.tasks import add

    later = datetime(2999, 1, 1, tzinfo=timezone.utc)
    with transaction.atomic():
        undone = add.enqueue(1, 2)
        assert add.get_result(undone.id).status == "READY"
        transaction.set_rollback(True)
    with transaction.atomic():
        for unknown in (undone.id, "abc", "9" * 19, str(app.client.enqueue(NewJob("other")).id)):
            with pytest.raises(TaskResultDoesNotExist):
                add.get_result(unknown)
        kept = add.using(run_after=later, queue_name="mail").enqueue(1, b=2)

    [job] = app.client.jobs(kind="django.task")
    assert (str(job.id), job.queue, job.options["priority"], job.options["run_at"]) == (kept.id, "mail", 3, later)
    app.client.update_job(job.id, queue="unknown-to-django")
    app.client.cancel(job.id)
    cancelled = add.get_result(kept.id)
    assert (cancelled.status, cancelled.args, cancelled.kwargs, len(cancelled.errors)) == ("FAILED", [1], {"b": 2}, 1)
    with pytest.raises(ImproperlyConfigured, match="'retries'"):
        Backend("wrong", {"OPTIONS": {"retries": 1}})


def test_a_worker_runs_tasks_and_their_results_are_read_back(app: App) -> None:
    from django_site import tasks

    results: list[Any] = [
        tasks.add.enqueue(2, b=3),
        asyncio.run(tasks.shout.aenqueue("hi")),
        tasks.jam.enqueue(True),
        tasks.jam.enqueue(False),
        tasks.second_time_lucky.enqueue(),
    ]
    no_task = {"task": "os.getpid", "backend": "default", "args": [], "kwargs": {}}
    refused = app.client.enqueue(NewJob("django.task", no_task, max_attempts=1))

    environment = {**os.environ, "SITE_DATABASE": app.url, "PYTHONPATH": os.pathsep.join(sys.path)}
    del environment["DATABASE_URL"]
    command = [sys.executable, "-m", "slotwise", "worker", "slotwise.django.worker:app", "--name", "site"]
    with subprocess.Popen(command, env=environment) as worker:
        try:
            eventually(lambda: worker.poll() is not None or all(job.finished_at for job in app.client.jobs()))
        finally:
            worker.terminate()
    assert worker.returncode == 0

    for result in results:
        result.refresh()
    added, shouted, jammed, missing, lucky = results
    assert (added.return_value, added.worker_ids, shouted.return_value) == (5, ["site"], "HI")
    assert added.enqueued_at <= added.started_at <= added.finished_at
    assert (jammed.status, jammed.errors[0].exception_class) == ("FAILED", tasks.OutOfPaper)
    assert "in jam" in jammed.errors[0].traceback
    assert missing.errors[0].exception_class is KeyError
    assert (lucky.return_value, lucky.attempts, len(lucky.errors)) == (lucky.id, 2, 1)
    assert "os.getpid is not declared with @task" in str(refused.fetch().error)
