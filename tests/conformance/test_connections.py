"""A job runs once and is reported once, whatever happens on the way to the database."""

from contextlib import closing

import pytest

from support.rig import Rig
from support.sql import Sql
from support.waiting import eventually

# Python's two modes share the process that talks to the database.
pytestmark = pytest.mark.not_for("python_light")


def test_lost_replies_repeat_nothing_and_lose_nothing(rig: Rig) -> None:
    rig.worker(slots=2)
    life, losing_reply_to = rig.life(), rig.proxy.losing_reply_to
    with losing_reply_to("receive", containing="puppet"):
        job = rig.enqueue()
    first = job.starts()
    with losing_reply_to("append_log"):
        first.log("one")
    first.log("two")
    with losing_reply_to("save_checkpoint"):
        assert first.save_checkpoint(1)
    with losing_reply_to("heartbeat"):
        pass
    with losing_reply_to("fail_many"):
        first.fail()
    second = job.starts()
    with losing_reply_to("complete_many"):
        second.complete("done")

    rig.assert_working()
    job.reaches("completed", "failed", "completed")
    assert (job.log(attempt=1), job.read("result"), rig.life()) == ("one\ntwo\n", "done", life)


def test_connections_that_go_silent_are_replaced(rig: Rig) -> None:
    rig.worker()
    job = rig.enqueue()
    run = job.starts()
    run.log("before")
    eventually(job.log, "before\n")
    rig.proxy.silence()
    run.log("after")
    run.complete()
    job.reaches("completed", "completed")
    assert job.log() == "before\nafter\n"
    rig.assert_working()


def test_a_job_that_was_closed_unheard_is_stopped_after_a_break(rig: Rig) -> None:
    rig.worker()
    job = rig.enqueue()
    run = job.starts()
    rig.sql.execute("select slotwise.complete(worker_id, assignment) from slotwise.attempts")
    rig.proxy.cut()
    assert run.wait_for_stop() == "evicted"
    run.fail()
    rig.assert_working()
    job.reaches("completed", "completed")


def test_a_worker_polls_through_a_pooler_and_leaves_nothing_in_its_sessions(rig: Rig) -> None:
    database = rig.sql.value("select current_database()")
    rig.sql.execute(f"alter database {database} set default_transaction_isolation = serializable")
    with rig.postgres.pooler() as url:
        rig.worker(database_url=url, poll_only=True, slots=2)
        text = "100%s 'quoted' \\"
        # More than a driver waits for until it prepares a statement.
        for _ in range(7):
            job = rig.enqueue()
            run = job.starts()
            run.log(text)
            assert run.save_checkpoint(text) and run.checkpoint() == text
            run.complete()
            job.reaches("completed", "completed")
            assert job.log() == f"{text}\n"

        job = rig.enqueue()
        run = job.starts()
        job.cancel()
        assert run.wait_for_stop() == "cancelled"
        run.fail()
        job.reaches("cancelled", "cancelled")

        left_behind = """
            select pg_listening_channels() union all select statement from pg_prepared_statements
            union all select name from pg_settings where source = 'session' and name <> all (%s)"""
        # The pooler follows the first four, and the last ends with its transaction.
        harmless = ["application_name", "client_encoding", "DateStyle", "TimeZone", "transaction_isolation"]
        with closing(Sql(url)) as one, closing(Sql(url)) as other:
            for session in (one, other):
                session.execute("begin")
                assert session.column(left_behind, harmless) == []
