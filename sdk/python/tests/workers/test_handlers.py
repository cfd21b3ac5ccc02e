"""What a handler can do, in a child process of its own and as a light job."""

from pathlib import Path

import pytest

from slotwise import NewJob

from . import tasks
from .rig import PATIENCE, Rig, eventually

both_ways = pytest.mark.parametrize("flags", [[], ["--light"]], ids=["child", "light"])


@both_ways
def test_each_way_to_end_reaches_the_job(rig: Rig, flags: list[str], capfd: pytest.CaptureFixture[str]) -> None:
    worker = rig.worker(*flags, PYTHONWARNINGS="always::ResourceWarning")
    assert tasks.add.enqueue(2**64, 1).wait(PATIENCE) == 2**64 + 1
    assert tasks.add_async.enqueue(1, 2).wait(PATIENCE) == 3

    snoozed = tasks.end.enqueue("snooze")
    assert snoozed.wait(PATIENCE) == "snooze"
    assert rig.outcomes(snoozed) == ["released", "completed"]

    error = rig.error(tasks.end.enqueue("raise"))
    assert error.startswith("ValueError: bad \ufffd \\ud800 value\n")
    assert "tasks.py" in error
    assert "_runner" not in error
    assert rig.error(tasks.end.enqueue("exit")).startswith("SystemExit: 3")
    assert "b: Field required" in rig.error(rig.client.enqueue(NewJob("add", {"a": 1}, max_attempts=1)))

    for how, says in [
        ("give_up", "hopeless"),
        ("nul", "be stored"),
        ("surrogate", "result"),
        ("object", "not fit"),
        ("huge", "the limit is 16 MiB"),
    ]:
        job = tasks.end.options(max_attempts=5).enqueue(how)
        assert says in rig.error(job)
        assert rig.outcomes(job) == ["failed"]

    worker.terminate()
    assert worker.wait(PATIENCE) == 0
    assert rig.events() == ["start", "shutdown"]
    assert "ResourceWarning" not in capfd.readouterr().err


@both_ways
def test_output_and_progress_are_stored_before_the_job_ends(rig: Rig, flags: list[str]) -> None:
    rig.worker("--slots", "2", *flags)
    jobs = {word: tasks.talk.options(metadata="bracket").enqueue(word) for word in "abcd"}
    for word, job in jobs.items():
        job.wait(PATIENCE)
        assert rig.log(job) == f"before\nprint {word}\nWARNING tasks: logging {word}\nlog {word}\nafter\n"
        assert job.fetch().progress == {"step": 999}

    rig.client.configure_queue("default", log_limit=1 << 20)
    flood = tasks.flood.enqueue(40)
    flood.wait(PATIENCE)
    log = rig.log(flood)
    assert log.startswith("first\né")
    assert log.endswith("é\nlast\n")
    assert "\ufffd" not in log
    assert len(log.encode()) < 2 << 20


@both_ways
def test_steps_and_transactions_happen_once(rig: Rig, flags: list[str]) -> None:
    rig.sql("create table credit (job bigint)")
    rig.worker(*flags)
    published = tasks.publish.enqueue()
    assert published.wait(PATIENCE) == rig.client.checkpoints(published)["upload"]["at"]
    assert rig.events().count("upload") == 1

    committed = [tasks.credit.enqueue(commit=True), tasks.credit_async.enqueue(commit=True)]
    for job in (tasks.credit.enqueue(commit=False), tasks.credit_async.enqueue(commit=False)):
        assert "did not commit" in rig.error(job)
    for job in committed:
        assert job.wait(PATIENCE) == "credited"
        assert rig.log(job) == "crediting\n"
    assert rig.sql("select job from credit order by job") == [job.id for job in committed]


def test_a_job_completes_in_djangos_transaction(rig: Rig) -> None:
    rig.sql("create table credit (job bigint)")
    site = {"DJANGO_SETTINGS_MODULE": "django_site.settings", "SITE_DATABASE": rig.url}
    (rig.directory / "django_site").symlink_to(Path(__file__).parents[1] / "django_site")
    rig.python("-m", "slotwise", "worker", "django_jobs:app", **site)
    raised, rolled_back, committed = rig.client.enqueue_many(
        NewJob("credit", {"then": then}, max_attempts=1) for then in ("raise", "roll back", "commit")
    )
    assert rig.error(raised).startswith("RuntimeError: after all")
    assert "did not commit" in rig.error(rolled_back)
    assert committed.wait(PATIENCE) == "credited"
    assert rig.sql("select job from credit") == [committed.id]
    assert [rig.client.checkpoints(job) for job in (raised, committed)] == [{}, {"credited": "100%"}]


@both_ways
def test_a_stop_has_its_reason_and_a_coroutine_that_ignores_it_is_cancelled(rig: Rig, flags: list[str]) -> None:
    rig.worker("--kill-after", "1s", *flags)
    job = tasks.wait_for_file.enqueue("never")
    rig.started(job)
    job.cancel()
    eventually(lambda: job.fetch().state == "cancelled")
    rig.error(tasks.wait_for_file.options(timeout=1, max_attempts=1).enqueue("never"))
    assert rig.events() == ["start", "stopped:cancelled", "stopped:timed_out"]

    sleeper = tasks.sleep_forever.enqueue()
    pid = rig.started(sleeper)
    sleeper.cancel()
    assert tasks.describe.enqueue().wait(PATIENCE)["pid"] == pid


def test_a_context_knows_its_parents_gang_and_deadline(rig: Rig) -> None:
    rig.worker("--slots", "2", "--detect-resources", "--report-usage", "--label", "vram=80", "--label", "v=1.10")
    parent = tasks.add.enqueue(1, 2)
    seen = tasks.describe.options(depends_on=[parent.id], timeout=600, requires="vram>=40").enqueue().wait(PATIENCE)
    assert (seen["parents"], seen["worker"], seen["member"], seen["rank"]) == ([3], "w", None, None)
    assert 500 < seen["time_left"] <= 600

    gang = tasks.describe.options(gang=2).enqueue().wait(PATIENCE)
    seen = gang[0] if isinstance(gang, list) else gang
    assert (seen["peers"], seen["rank"]) == (["w", "w"], str(seen["member"]))
    assert tasks.describe.enqueue().wait(PATIENCE)["rank"] is None

    [worker] = rig.client.workers()
    assert worker.labels == {"vram": 80, "v": "1.10"}
    assert worker.resources.keys() == {"cpu", "memory"}


def test_labels_that_a_handler_sets_let_a_waiting_job_start(rig: Rig) -> None:
    rig.worker("--label", "cold=true")
    for model, relabel in [("a", tasks.relabel), ("b", tasks.relabel_async)]:
        waiting = tasks.add.options(requires=f"model={model}").enqueue(1, 2)
        relabel.enqueue(model)
        assert waiting.wait(PATIENCE) == 3
        assert [worker.labels for worker in rig.client.workers()] == [{"model": model, "vram": 80}]


def test_many_short_jobs_each_run_once(rig: Rig) -> None:
    jobs = rig.client.enqueue_many(tasks.add_async.new(number, 1) for number in range(3000))
    rig.worker("--light", "--slots", "50", "--prefetch", "500")
    eventually(lambda: rig.sql("select count(*) from slotwise.jobs where state = 'completed'") == [len(jobs)])
    assert rig.sql("select result from slotwise.jobs where attempt = 1 order by id") == list(range(1, 3001))


def test_a_worker_needs_only_its_own_access_to_read_a_batch_and_write_a_long_log(rig: Rig) -> None:
    rig.sql("create role python_worker")
    rig.client.grant_access("python_worker", "worker")
    rig.worker("--light", "--slots", "100", PGOPTIONS="-c role=python_worker")
    rig.client.enqueue_many(tasks.add_async.options(batch="parts").new(1, 1) for _ in range(1100))
    assert tasks.total.options(after_batch="parts").enqueue("parts").wait(PATIENCE) == 2200

    flood = tasks.flood.enqueue(3)
    flood.wait(PATIENCE)
    assert rig.log(flood).count("é") == 3 << 19


def test_a_checkpoint_past_its_limit_is_refused_by_name_and_the_job_goes_on(rig: Rig) -> None:
    rig.worker()
    *refusals, last = tasks.save.enqueue([(16 << 20) + 1, 65 << 20, 16 << 20]).wait(PATIENCE)
    assert all("checkpoint" in refusal and "16 MiB" in refusal for refusal in refusals), refusals
    assert last == "saved"
