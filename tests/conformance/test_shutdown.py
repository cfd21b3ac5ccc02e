"""SIGTERM, the grace period and a second signal."""

import signal
import time

from support.rig import Rig
from support.waiting import eventually


def test_a_shutdown_lets_jobs_finish_until_a_second_signal(rig: Rig) -> None:
    worker = rig.worker(slots=2, prefetch=1)
    quick, slow = rig.enqueue(), rig.enqueue(max_attempts=1)
    quick_run, _ = quick.starts(), slow.starts()
    prefetched = rig.enqueue(max_attempts=1)
    prefetched.reaches("running", None)

    worker.signal(signal.SIGTERM)
    eventually(lambda: prefetched.outcomes()[0], "released")
    prefetched.cancel()
    quick_run.complete()
    quick.reaches("completed", "completed")

    # A worker may take signals that come together for one.
    time.sleep(0.3)
    worker.signal(signal.SIGTERM)
    assert (worker.exit_status(), rig.life()) == (0, None)
    eventually(slow.is_handed_back, True)


def test_a_worker_leaves_as_soon_as_its_last_job_has_ended(rig: Rig) -> None:
    worker = rig.worker()
    job = rig.enqueue()
    run = job.starts()
    worker.signal(signal.SIGTERM)
    run.log("last words")
    run.complete()
    assert (worker.exit_status(), rig.life()) == (0, None)
    assert (job.outcomes(), job.log()) == (["completed"], "last words\n")


def test_the_end_of_the_grace_period_is_a_stop_that_uses_up_no_attempt(rig: Rig) -> None:
    worker = rig.worker(grace_period="100ms")
    job = rig.enqueue(max_attempts=1)
    run = job.starts()
    worker.signal(signal.SIGTERM)
    assert run.wait_for_stop() == "shutting_down"
    assert run.save_checkpoint("halfway")
    run.fail()
    assert (worker.exit_status(), rig.life()) == (0, None)
    eventually(job.is_handed_back, True)

    worker = rig.worker(grace_period="0s", kill_after="100ms")
    deaf = job.starts()
    assert deaf.checkpoint() == "halfway"
    worker.signal(signal.SIGTERM)
    assert (worker.exit_status(), rig.life()) == (0, None)
    deaf.wait_for_end()
    eventually(job.is_handed_back, True)
