"""Eviction, replacement and take-over."""

import signal

import pytest

from support.rig import Rig
from support.waiting import eventually


def test_an_evicted_worker_stops_its_jobs_and_registers_again_and_a_replaced_one_fails(rig: Rig) -> None:
    worker = rig.worker()
    job = rig.enqueue()
    first = job.starts()
    rig.sql.execute("select slotwise.evict_worker('w')")
    assert first.wait_for_stop() == "evicted"
    job.reaches("queued", "lost")
    assert not first.save_checkpoint("late")
    assert rig.life() is None, "the next life must not use a slot that a handler still has"
    with rig.proxy.losing_reply_to("register_worker"):
        first.complete("late")

    second = job.starts()
    assert (second.attempt, second.checkpoint()) == (2, None)
    rig.sql.execute("select slotwise.register_worker('w', '{other}')")
    assert second.wait_for_stop() == "evicted"
    eventually(job.outcomes, ["lost", "lost"])
    second.fail()
    assert worker.exit_status() == 1


@pytest.mark.not_for("python_light")
def test_an_evicted_worker_leaves_its_name_to_one_that_took_it_meanwhile(rig: Rig) -> None:
    worker = rig.worker()
    run = rig.enqueue().starts()
    rig.sql.execute("select slotwise.evict_worker('w')")
    assert run.wait_for_stop() == "evicted"
    successor = rig.sql.value("select slotwise.register_worker('w', '{other}')::text")
    run.fail()
    assert (worker.exit_status(), rig.life()) == (1, successor)


def test_a_worker_that_is_taken_over_finishes_its_jobs_and_exits(rig: Rig) -> None:
    old = rig.worker(slots=2)
    long = rig.enqueue()
    long_run = long.starts()
    rig.worker(slots=2, take_over=True)
    new = rig.enqueue()
    new_run = new.starts()
    assert rig.sql.value("select worker_id::text from slotwise.attempts where job_id = %s", new.id) == rig.life()

    assert long_run.save_checkpoint("still mine")
    long_run.complete()
    long.reaches("completed", "completed")
    assert old.exit_status() == 0
    new_run.complete()
    new.reaches("completed", "completed")


def test_a_handler_dies_with_its_worker(rig: Rig) -> None:
    worker = rig.worker()
    run = rig.enqueue().starts()
    worker.signal(signal.SIGKILL)
    run.wait_for_end()
