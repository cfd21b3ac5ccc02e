"""A worker inside the application's process."""

import asyncio
import ctypes
import logging
import os
import threading

import psycopg
import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.orm import Session

from slotwise import App, Context, InvalidArgument, Replaced, Worker

from . import tasks
from .rig import PATIENCE, Rig, eventually, is_alive

SCRIPT = """
import os, slotwise

app = slotwise.App()

@app.job
def pid(context):
    return os.getpid()

if __name__ == "__main__":
    slotwise.Worker(app).run()
"""


def test_light_jobs_share_the_callers_loop_and_cannot_delay_heartbeats(rig: Rig) -> None:
    rig.client.configure_pool("default", unhealthy_after=1)
    app, seen = App(), list[object]()
    app.on_startup(lambda: seen.append("start"))
    app.on_shutdown(lambda: seen.append("shutdown"))

    @app.job(light=True)
    async def block(context: Context) -> bool:
        seen.append(asyncio.get_running_loop())
        print("printed")
        logging.getLogger("app").warning("logged")
        [began] = rig.sql("select now()")
        while not rig.sql("select 1 from slotwise.workers where last_heartbeat > %s + interval '1 s'", began):
            ctypes.PyDLL(None).usleep(200_000)
        return True

    async def main() -> None:
        async with Worker(app):
            job = await block.enqueue_async()
            assert await job.wait_async(PATIENCE)
        assert seen == ["start", asyncio.get_running_loop(), "shutdown"]
        assert rig.log(job) == "printed\nWARNING app: logged\n"

    asyncio.run(main())
    app.close()


def test_an_open_transaction_holds_up_no_other_report(rig: Rig) -> None:
    app, has_completed = App(), threading.Event()
    engine = create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(rig.url), poolclass=NullPool)
    session = Session(engine)

    @app.job
    def leave_open(context: Context) -> str:
        context.complete_in(session, "done")
        has_completed.set()
        return "ignored"

    @app.job
    def other(context: Context) -> None:
        print("logged")

    with Worker(app, light=True, slots=2), session:
        job = leave_open.enqueue()
        assert has_completed.wait(PATIENCE)
        other.enqueue().wait(PATIENCE)
        assert job.fetch().state == "running"
        session.commit()
        assert job.wait(PATIENCE) == "done"
    app.close()


def test_other_jobs_run_in_children_and_an_error_reaches_the_caller(rig: Rig) -> None:
    with pytest.raises(Replaced), Worker(tasks.app, name="w"):
        pid = tasks.describe.enqueue().wait(PATIENCE)["pid"]
        assert pid != os.getpid()
        rig.sql("select slotwise.register_worker('w', '{other}')")
        eventually(lambda: not is_alive(pid))
    with pytest.raises(InvalidArgument, match="lots"), Worker(tasks.app, light=True, resources={"memory": "lots"}):
        pytest.fail("it registered")


def test_an_app_that_children_cannot_import_is_refused(rig: Rig) -> None:
    app = App()
    app.job(kind="local")(lambda context: None)
    with pytest.raises(InvalidArgument, match="light=True"):
        Worker(app).run()


def test_a_script_is_its_own_worker_and_leaves_nothing_behind(rig: Rig) -> None:
    (rig.directory / "script.py").write_text(SCRIPT)
    for end, status in [("terminate", 0), ("kill", -9)]:
        script = rig.python("script.py")
        child = rig.client.wait(rig.sql("select slotwise.enqueue('pid')")[0], PATIENCE)
        getattr(script, end)()
        assert script.wait(PATIENCE) == status
        eventually(lambda pid=child: not is_alive(pid))  # type: ignore[misc]
        eventually(lambda: all(worker.status == "offline" for worker in rig.client.workers()))
