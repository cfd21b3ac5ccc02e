from pathlib import Path
from typing import Any

import pytest

import slotwise
from slotwise.testing import Attempt, Database, Server, assert_enqueued, capture, enqueued

app = slotwise.App()


@app.job(queue="mail")
def greet(context: object, names: tuple[str, ...]) -> None: ...


def check_assertions() -> None:
    greet.options(priority=3).enqueue(("Ann",))
    app.client.enqueue_many([greet.new(("Bob",)), slotwise.NewJob("other", {"names": ["Cy"]})])
    assert assert_enqueued(greet, names=("Ann",)).options["priority"] == 3
    assert [job.options["queue"] for job in enqueued(greet)] == ["mail", "mail"]
    with pytest.raises(AssertionError, match=r"no greet job has the payload .*Cy.*; found .*Ann.*Bob"):
        assert_enqueued(greet, names=("Cy",))


def test_captured_jobs_need_no_database(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("DATABASE_URL", raising=False)
    with capture(app) as jobs:
        check_assertions()
    assert [job.kind for job in jobs] == ["greet", "greet", "other"]
    with pytest.raises(slotwise.InvalidArgument, match="DATABASE_URL"):
        greet.enqueue(("Ann",))


@pytest.mark.parametrize("time", ["first", "second"])
def test_each_test_has_a_fresh_database(slotwise_database: Database, time: str) -> None:
    check_assertions()
    slotwise_database.client.cancel_jobs()
    assert enqueued(greet) == []
    assert len(app.client.jobs()) == 3


def test_readiness_is_recorded_and_a_misplaced_address_is_refused() -> None:
    @slotwise.App().job()
    async def serve(context: slotwise.Context, ready: Any, address: Any) -> None:
        await context.set_ready_async(address="a:80")
        await context.set_ready_async(ready, address=address)

    recording = Attempt().run(serve, False, None)
    assert (recording.ready, recording.address) == (False, "a:80")
    assert "an address goes in address=" in str(Attempt().run(serve, "a:80", None).error)
    assert "address: must be a string" in str(Attempt().run(serve, True, 80).error)


def test_the_binary_of_the_wheel_is_found_off_the_path(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    record = tmp_path / "lib/slotwise_cli-1.dist-info/RECORD"
    record.parent.mkdir(parents=True)
    record.write_text("../slotwise,,\n")
    (tmp_path / "slotwise").touch(0o755)
    monkeypatch.syspath_prepend(tmp_path / "lib")
    monkeypatch.delenv("SLOTWISE_BIN", raising=False)
    assert Server().binary == str(tmp_path / "slotwise")


def test_a_binary_that_is_missing_or_fails_is_named(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    binary = tmp_path / "slotwise"
    monkeypatch.setenv("SLOTWISE_BIN", str(binary))
    with pytest.raises(slotwise.Error, match="SLOTWISE_BIN names"):
        Server()
    binary.write_text("#!/bin/sh\necho found no postgres >&2\n")
    binary.chmod(0o755)
    with pytest.raises(slotwise.Error, match="`slotwise dev` failed: found no postgres"), Server():
        pass
