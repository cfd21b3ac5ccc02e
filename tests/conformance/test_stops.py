"""Stops that the database asks for."""

from support.rig import NEVER, Rig


def test_a_handler_hears_why_it_must_stop_and_can_still_record(rig: Rig) -> None:
    rig.worker()
    job = rig.enqueue()
    run = job.starts()
    job.cancel()
    assert run.wait_for_stop() == "cancelled"
    run.fail()
    job.reaches("cancelled", "cancelled")

    job = rig.enqueue(timeout=NEVER)
    run = job.starts()
    # A short timeout could pass before the handler has started.
    rig.sql.execute("update slotwise.assignment set deadline = now()")
    assert run.wait_for_stop() == "timed_out"
    run.log("saving")
    assert run.save_checkpoint("halfway")
    run.fail()
    run = job.starts()
    assert run.checkpoint() == "halfway"
    run.complete()
    job.reaches("completed", "timed_out", "completed")
    assert job.log() == "saving\n"


def test_a_preempted_handler_saves_its_work_and_resumes_without_charge(rig: Rig) -> None:
    rig.worker()
    victim = rig.enqueue(preemptible=True, max_attempts=1)
    run = victim.starts()
    urgent = rig.enqueue(priority=1)
    assert run.wait_for_stop() == "preempted"
    assert run.save_checkpoint("halfway")
    run.fail()

    urgent.starts().complete()
    run = victim.starts()
    assert (run.attempt, run.attempts_left, run.checkpoint()) == (2, 0, "halfway")
    run.complete()
    victim.reaches("completed", "preempted", "completed")


def test_a_member_hears_that_its_gang_is_broken(rig: Rig) -> None:
    rig.worker(slots=2)
    job = rig.enqueue(gang=2, max_attempts=1)
    one, other = job.starts(), job.starts()
    one.fail()
    assert other.wait_for_stop() == "gang_broken"
    other.fail()
    job.reaches("failed", "cancelled", "failed")


def test_a_cancelled_job_never_starts_and_one_that_ignores_its_stop_loses_its_slot(rig: Rig) -> None:
    rig.worker(prefetch=1, kill_after="100ms")
    deaf = rig.enqueue()
    deaf.starts()
    prefetched = rig.enqueue()
    prefetched.reaches("running", None)
    for job in (prefetched, deaf):
        job.cancel()
        job.reaches("cancelled", "cancelled")
    rig.assert_working()
