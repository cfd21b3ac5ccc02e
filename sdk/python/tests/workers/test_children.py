"""The processes in which handlers run."""

import pytest

from slotwise import InvalidArgument
from slotwise._supervisor.hardware.gpus import cuda_names

from . import tasks
from .rig import PATIENCE, Rig, eventually, is_alive


def test_a_child_keeps_to_its_devices_from_before_the_import(rig: Rig) -> None:
    rig.worker("--slots", "2", "--device", "gpu=0,1", CUDA_VISIBLE_DEVICES="4,5")
    jobs = [tasks.describe.options(resources={"gpu": 1}).enqueue() for _ in range(8)]
    seen = [job.wait(PATIENCE) for job in jobs]
    assert {(job["devices"]["gpu"][0], job["mask"]) for job in seen} == {("0", "4"), ("1", "5")}
    pids = {job["pid"] for job in seen}
    assert len(pids) == rig.events().count("start") == 2

    assert tasks.describe.enqueue().wait(PATIENCE)["mask"] == ""
    assert tasks.describe.options(resources={"gpu": 2}).enqueue().wait(PATIENCE)["mask"] == "4,5"
    assert rig.events()[-3:] == ["shutdown", "shutdown", "start"]
    assert not any(map(is_alive, pids))


def test_warm_children_share_a_unit_and_leave_only_as_far_as_a_new_one_needs_their_room(rig: Rig) -> None:
    rig.worker("--slots", "4", "--device", "gpu=0", "--device-memory", "gpu=20Gi")

    def run(share: float) -> int:
        seen = tasks.describe.options(resources={"gpu": share}).enqueue().wait(PATIENCE)
        assert seen["shares"] == f'{{"gpu": {share}}}'
        return int(seen["pid"])

    neighbour = tasks.wait_for_file.options(resources={"gpu.memory": "2Gi"}).enqueue("go")
    rig.started(neighbour)
    [unit] = rig.client.devices()
    assert (unit.memory, unit.free, unit.free_memory) == (20 << 30, 0.9, 18 << 30)
    assert [(holder.job_id, holder.share) for holder in unit.holders] == [(neighbour.id, 0.1)]
    assert rig.client.attempts(neighbour)[0].shares == {"gpu": 0.1}

    recent, older = run(0.2), run(0.3)
    assert run(0.2) == recent
    run(0.7)
    assert (is_alive(recent), is_alive(older)) == (True, False)
    assert rig.events()[-2:] == ["shutdown", "start"]
    assert rig.outcomes(neighbour) == [None]


def test_a_crash_fails_only_its_own_job(rig: Rig) -> None:
    rig.worker("--slots", "2")
    neighbour = tasks.wait_for_file.enqueue("go")
    rig.started(neighbour)
    crashed = tasks.end.enqueue("segfault")
    assert "SIGSEGV" in rig.error(crashed)
    assert rig.log(crashed).startswith("ending\nFatal Python error")
    assert "SIGKILL, perhaps for lack of memory" in rig.error(tasks.end.enqueue("kill"))

    native = tasks.talk_natively.enqueue()
    native.wait(PATIENCE)
    assert {"raw \ufffd", "subprocess"} < set(rig.log(native).splitlines())
    assert "the progress was refused" in rig.log(native)

    (rig.directory / "go").touch()
    assert neighbour.wait(PATIENCE) == 1


@pytest.mark.parametrize("flags", [[], ["--light"]], ids=["child", "light"])
def test_a_handler_that_holds_the_lock_delays_no_heartbeat_and_can_be_stopped(rig: Rig, flags: list[str]) -> None:
    rig.client.configure_pool("default", unhealthy_after=2)
    rig.worker("--kill-after", "0s", *flags)
    job = tasks.hold_the_lock.enqueue()
    pids = rig.started(job)
    [since] = rig.sql("select now()")
    eventually(lambda: rig.sql("select 1 from slotwise.workers where last_heartbeat > %s + interval '1 s'", since))
    job.cancel()
    eventually(lambda: job.fetch().state == "cancelled")
    eventually(lambda: not any(map(is_alive, pids)))
    assert tasks.add.enqueue(1, 1).wait(PATIENCE) == 2


@pytest.mark.parametrize("flags", [[], ["--light"]], ids=["child", "light"])
def test_a_process_is_replaced_once_its_jobs_have_ended_if_a_handler_asks(rig: Rig, flags: list[str]) -> None:
    rig.worker("--slots", "2", *flags)
    neighbour = tasks.wait_for_file.enqueue("go")
    rig.started(neighbour)
    spent = tasks.spend_process.enqueue().wait(PATIENCE)
    assert tasks.describe.enqueue().wait(PATIENCE)["pid"] != spent

    (rig.directory / "go").touch()
    assert neighbour.wait(PATIENCE) == 1
    eventually(lambda: not is_alive(spent))
    assert f"shutdown {spent}\n" in rig.journal.read_text()


def test_nothing_outlives_a_worker_that_is_killed(rig: Rig) -> None:
    worker = rig.worker()
    pids = rig.started(tasks.hold_the_lock.enqueue())
    assert all(map(is_alive, pids))
    worker.kill()
    eventually(lambda: not any(map(is_alive, pids)))


def test_a_worker_that_cannot_start_says_why_and_never_registers(rig: Rig, capfd: pytest.CaptureFixture[str]) -> None:
    (rig.directory / "unfit.py").write_text(
        "import slotwise\napp = slotwise.App()\n@app.job\ndef train(context) -> 'Unknown': ..."
    )
    for start, says in [
        (lambda: rig.python("-m", "slotwise", "worker", "unfit"), "the types of train must be known"),
        (lambda: rig.worker(TEST_BROKEN_HOOK="1"), "RuntimeError: no model"),
        (lambda: rig.worker("--kind", "missing"), "no job of kind 'missing'"),
        (lambda: rig.worker("--resource", "memory=lots"), "lots"),
        (lambda: rig.worker("--slots", "0", "--prefetch", "2"), "slots must be"),
        (lambda: rig.python("-m", "slotwise", "worker", "missing:app"), "No module named 'missing'"),
        (lambda: rig.python("-m", "slotwise", "worker", "tasks:note"), "no slotwise.App called 'note'"),
    ]:
        assert start().wait(PATIENCE) == 1  # type: ignore[no-untyped-call]
        assert says in capfd.readouterr().err
    assert rig.python("-m", "slotwise", "worker", "./tasks.py").wait(PATIENCE) == 2
    assert "write shop.tasks:app" in capfd.readouterr().err
    assert rig.client.workers() == []


@pytest.mark.parametrize(
    ("mask", "units", "names"),
    [
        (None, "3,GPU-ab", "3,GPU-ab"),
        ("4, 5", "1", "5"),
        ("4,5", "5", "5"),
        ("1,2", "0,1", "1,2"),
        ("GPU-ab,GPU-cd", "GPU-cdef", "GPU-cdef"),
        ("", "0", None),
        ("4,5", "0,4", None),
        ("4,-1,5", "5", None),
        ("1,2", "0", None),
        ("MIG-GPU-cd/1/1", "MIG-GPU-cd/1/10", None),
    ],
)
def test_units_stay_within_the_workers_mask(mask: str | None, units: str, names: str | None) -> None:
    if names is None:
        with pytest.raises(InvalidArgument, match="CUDA_VISIBLE_DEVICES"):
            cuda_names(mask, units.split(","))
    else:
        assert ",".join(cuda_names(mask, units.split(",")).values()) == names
