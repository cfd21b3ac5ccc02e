import asyncio
from datetime import datetime, timezone
from typing import Any

import psycopg
import pytest
from sql_worker import SqlWorker

import slotwise
from slotwise import App, NewJob


def test_a_batch_is_waited_for_and_releases_its_follow_up(app: App, sql: psycopg.Connection[Any]) -> None:
    client, worker = app.client, SqlWorker(sql, "part", "report")
    good, bad = client.enqueue_many([NewJob("part", batch="book")] * 2)
    report = client.enqueue(NewJob("report", after_batch="book", run_if="ended"))
    worker.call("complete", good.id, "7")
    with pytest.raises(slotwise.WaitTimeout, match="batch 'book' is still unfinished"):
        client.wait_batch("book", timeout=0)
    assert (report.fetch().state, good.fetch().options["batch"]) == ("blocked", "book")

    worker.call("fail", bad.id, "torn", "false")
    batch = asyncio.run(app.async_client.wait_batch("book", timeout=60))
    assert (batch.total, batch.completed, batch.failed) == (2, 1, 1)
    assert client.batches() == [client.batch("book")] == [batch]
    assert [(job.result, job.error) for job in client.batch_results("book")] == [(7, None), (None, "torn")]
    assert len(client.jobs(batch="book", finished_after=datetime(2000, 1, 1, tzinfo=timezone.utc))) == 2
    worker.call("complete", report.id)

    with pytest.raises(slotwise.NotFound, match="boook"):
        client.wait_batch("boook")


def test_the_results_of_a_large_batch_are_read_whole_or_in_pages(app: App) -> None:
    ids = [job.id for job in app.client.enqueue_many([NewJob("part", batch="large")] * 1001)]
    assert app.client.cancel_batch("large") == 1001
    assert [job.job_id for job in app.client.batch_results("large")] == ids
    assert [job.job_id for job in app.client.batch_results("large", after=ids[0], max_count=2)] == ids[1:3]
