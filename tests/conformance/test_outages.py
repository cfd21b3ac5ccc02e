"""Postgres itself crashes or fails over."""

import pytest

from support.rig import Rig
from support.waiting import eventually

# Python's two modes share the process that talks to the database.
pytestmark = pytest.mark.not_for("python_light")


def test_jobs_go_on_through_a_crash_and_their_results_are_kept(rig: Rig) -> None:
    rig.worker(slots=3)
    life, plain, logging, saving = rig.life(), rig.enqueue(), rig.enqueue(), rig.enqueue()
    plain_run, logging_run, saving_run = plain.starts(), logging.starts(), saving.starts()
    with rig.postgres.crashed():
        plain_run.complete("kept")
        logging_run.log("kept")
        logging_run.set_progress("kept")
        logging_run.complete()
        saving_run.order("save_checkpoint", "kept")
        refusals = rig.proxy.refusals
        eventually(lambda: rig.proxy.refusals >= refusals + 10, True)
    rig.sql.reconnect(rig.postgres.url)

    assert saving_run.answer() is True
    assert saving_run.checkpoint() == "kept"
    saving_run.complete()
    for job in (plain, logging, saving):
        job.reaches("completed", "completed")
    assert (plain.read("result"), logging.log(), logging.read("progress")) == ("kept", "kept\n", "kept")
    rig.assert_working()
    assert rig.life() == life


def test_after_a_failover_a_worker_holds_what_the_promoted_standby_says(rig: Rig) -> None:
    rig.worker(slots=2)
    life, kept, reopened = rig.life(), rig.enqueue(), rig.enqueue()
    kept_run, reopened_run = kept.starts(), reopened.starts()
    with rig.postgres.lagging_standby() as standby:
        reopened_run.complete()
        reopened.reaches("completed", "completed")
        forgotten_run = rig.enqueue().starts()

        # The address moves first, so for a while it leads to a server that only reads.
        rig.proxy.lead_to(standby.url)
        kept_run.order("save_checkpoint", "across")
        rig.sql.reconnect(standby.url)
        refused = "select xact_rollback > 0 from pg_stat_database where datname = current_database()"
        eventually(lambda: rig.sql.value(refused), True)
        standby.promote()
        rig.move_to(standby)

        assert forgotten_run.wait_for_stop() == "evicted"
        forgotten_run.fail()
        reopened.starts().complete()
        reopened.reaches("completed", "released", "completed")
        assert kept_run.answer() is True
        kept_run.complete()
        kept.reaches("completed", "completed")
        rig.assert_working()
        assert rig.life() == life
