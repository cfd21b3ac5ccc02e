"""The Python worker of the fault test in `tests/integration/faults/storm/`, which describes scripts and the journal."""

import contextlib
import os
from dataclasses import dataclass

import psycopg

import slotwise
from slotwise import Context, StopReason

JOURNAL = os.open(os.environ["JOURNAL"], os.O_WRONLY | os.O_APPEND)
RUNTIME = os.environ["RUNTIME"]
PROCESS = os.environ["PROCESS"]

app = slotwise.App()


@dataclass(frozen=True)
class Script:
    serial: int = 0
    millis: int = 0
    failures: int = 0
    doomed: bool = False
    steps: int = 0
    serves: bool = False
    in_transaction: bool = False


@app.job(kind="task")
async def handle(context: Context, script: Script, /) -> str:
    note(context, "start", script.serial)
    try:
        await act(context, script)
    except BaseException:
        note(context, "fail")
        raise
    else:
        note(context, "succeed")
    finally:
        if script.millis > 0:
            await record(context)

    result = f"{context.attempt}/{PROCESS}"
    if script.in_transaction:
        async with await psycopg.AsyncConnection.connect(app.url) as connection:
            await connection.execute("select enter_in_ledger(%s)", [context.job_id])
            await context.complete_in_async(connection, result)
    return result


async def act(context: Context, script: Script) -> None:
    is_to_fail = context.attempt <= script.failures and not context.member
    if script.steps > 0:
        await take_steps(context, script, only_one=is_to_fail)
    elif script.millis > 0:
        await pause(context, script)
    if script.serves:
        await serve(context)
    if script.doomed:
        context.give_up("doomed")
    if is_to_fail:
        raise RuntimeError("not yet")


async def pause(context: Context, script: Script) -> None:
    await context.wait_for_stop_async(script.millis / 1000)
    context.raise_if_stopped()


async def take_steps(context: Context, script: Script, *, only_one: bool) -> None:
    done = int((await context.checkpoint_async("step", "0")).split("/")[-1])
    note(context, "resume", done)
    for step in range(done + 1, script.steps + 1):
        await pause(context, script)
        await context.save_checkpoint_async("step", f"{author(context)}/{step}")
        note(context, "save", step)
        if only_one:
            break


async def serve(context: Context) -> None:
    note(context, "ready")
    await context.set_ready_async(address=f"{context.job_id}/{PROCESS}")
    if await context.wait_for_stop_async() != StopReason.SHUTTING_DOWN:
        note(context, "dismiss")
    context.raise_if_stopped()


async def record(context: Context) -> None:
    """Also after a stop or an eviction, when the database must refuse it."""
    context.log(f"by {author(context)}")
    context.set_progress(author(context))
    with contextlib.suppress(slotwise.Error):
        await context.save_checkpoint_async("author", author(context))


def author(context: Context) -> str:
    return f"{context.attempt}/{context.member or 0}"


def note(context: Context, event: str, number: int = 0) -> None:
    attempt = f"{context.job_id} {context.attempt} {context.member or 0}"
    gpus = ",".join(context.devices.get("gpu", []))
    os.write(JOURNAL, f"{event} {number} {attempt} {context.worker} {RUNTIME} {PROCESS} {gpus}\n".encode())
