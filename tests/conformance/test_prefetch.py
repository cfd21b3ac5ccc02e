"""`--prefetch auto`."""

import json

from support.rig import Rig
from support.waiting import eventually

PREFETCH = "select prefetch from slotwise.workers"


def test_short_jobs_bring_extra_slots_which_go_when_they_do(rig: Rig) -> None:
    rig.worker(prefetch="auto")
    # Its handler finds no socket, and so ends at once.
    short = json.dumps([{"kind": "puppet", "payload": {"path": ""}, "max_attempts": 1}] * 3)

    def has_extra_slots() -> bool:
        if not rig.sql.value("select count(*) from slotwise.jobs where state = 'queued'"):
            rig.sql.execute("select slotwise.enqueue_many(%s)", short)
        return bool(rig.sql.value(PREFETCH))

    eventually(has_extra_slots, True)
    eventually(lambda: rig.sql.value(PREFETCH), 0)
    assert rig.sql.value("select slots from slotwise.workers") == 1


def test_a_job_behind_a_long_one_is_handed_back_without_charge(rig: Rig) -> None:
    rig.worker(prefetch="auto")
    run = rig.enqueue().starts()
    rig.sql.execute("select slotwise.set_prefetch(%s::uuid, 5)", rig.life())
    behind = rig.enqueue(max_attempts=1)
    behind.reaches("queued", "released")
    assert rig.sql.value(PREFETCH) == 0

    run.complete()
    behind.starts().complete()
    behind.reaches("completed", "released", "completed")
