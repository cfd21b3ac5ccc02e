"""How a handler ends, and what it records."""

import pytest

from support.rig import Rig
from support.waiting import eventually


def test_a_job_is_retried_until_it_completes_or_has_no_attempt_left(rig: Rig) -> None:
    rig.worker()
    job = rig.enqueue(max_attempts=2)
    first = job.starts()
    first.fail("the first error")
    second = job.starts()
    assert "the first error" in job.read("error")
    assert [(run.attempt, run.attempts_left) for run in (first, second)] == [(1, 1), (2, 0)]
    result = {"text": "100%s 'é' \\ \n", "list": [1, 2.5, None, True]}
    second.complete(result)
    job.reaches("completed", "failed", "completed")
    assert job.read("result") == result

    job = rig.enqueue(max_attempts=1)
    job.starts().fail("the last error")
    job.reaches("failed", "failed")
    assert "the last error" in job.read("error")


@pytest.mark.not_for("command")
def test_a_snooze_uses_up_no_attempt_and_giving_up_uses_all(rig: Rig) -> None:
    rig.worker()
    job = rig.enqueue(max_attempts=3)
    job.starts().snooze(3600)
    job.reaches("scheduled", "released")
    assert job.read("run_at - created_at between '1 hour' and '2 hours'")

    rig.sql.execute("select slotwise.update_job(%s, delay => '0')", job.id)
    second = job.starts()
    assert second.attempts_left == 2
    second.give_up("hopeless")
    job.reaches("failed", "released", "failed")
    assert "hopeless" in job.read("error")


def test_records_show_while_a_job_runs_are_whole_at_its_end_and_reach_its_next_attempt(rig: Rig) -> None:
    rig.worker()
    job = rig.enqueue()
    first = job.starts()
    assert first.checkpoint() is None
    first.log("first é")
    first.set_progress({"step": 1})
    eventually(lambda: (job.log(), job.read("progress")), ("first é\n", {"step": 1}))
    assert first.save_checkpoint("replaced")
    assert first.save_checkpoint({"epoch": 7})
    first.fail()

    second = job.starts()
    assert second.checkpoint() == {"epoch": 7}
    for step in range(100):
        second.log(f"step {step}")
        second.set_progress(step)
    second.complete()
    job.reaches("completed", "failed", "completed")
    assert (job.log(attempt=2), job.read("progress")) == ("".join(f"step {step}\n" for step in range(100)), 99)
