from __future__ import annotations

from typing import Any

from django.db import connection
from django.tasks import TaskContext, task


class OutOfPaper(Exception):
    pass


@task(priority=3)
def add(a: int, b: int) -> int:
    with connection.cursor() as cursor:
        cursor.execute("select %s + %s", [a, b])
        total: int = cursor.fetchone()[0]
    return total


@task(queue_name="mail")
async def shout(text: str) -> str:
    return text.upper()


@task
def jam(own_class: bool) -> None:
    raise OutOfPaper("tray 2") if own_class else KeyError("tray")


@task(takes_context=True, backend="retrying")
def second_time_lucky(context: TaskContext[Any, Any]) -> str:
    assert context.attempt == 2
    return context.task_result.id
