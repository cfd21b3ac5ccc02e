"""The app that the tests' workers run."""

import asyncio
import ctypes
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

import slotwise
from slotwise import Context

MASK_AT_IMPORT = os.environ.get("CUDA_VISIBLE_DEVICES")

app = slotwise.App()
logger = logging.getLogger("tasks")


def note(event: str) -> None:
    if journal := os.environ.get("TEST_JOURNAL"):
        with Path(journal).open("a") as file:
            file.write(f"{event} {os.getpid()}\n")


@app.on_startup
def start() -> None:
    if os.environ.get("TEST_BROKEN_HOOK"):
        raise RuntimeError("no model")
    note("start")


@app.on_shutdown
async def shut_down() -> None:
    note("shutdown")


@app.around_run
def bracket(context: Context) -> Iterator[None]:
    if context.metadata != "bracket":
        yield
        return
    context.log("before")
    try:
        yield
    except ValueError as error:
        context.log(f"saw {error}")
        raise
    context.log("after")


@app.job
def add(context: Context, a: int, b: int) -> int:
    return a + b


@app.job
async def add_async(context: Context, a: int, b: int) -> int:
    await asyncio.sleep(0)
    return a + b


@app.job
def describe(context: Context) -> dict[str, Any]:
    return {
        "pid": os.getpid(),
        "mask": MASK_AT_IMPORT,
        "devices": context.devices,
        "shares": os.environ.get("SLOTWISE_SHARES"),
        "member": context.member,
        "peers": [peer.worker for peer in context.peers],
        "rank": os.environ.get("RANK"),
        "parents": list(context.parent_results().values()),
        "time_left": context.time_left,
        "worker": context.worker,
    }


@app.job
def spend_process(context: Context) -> int:
    context.replace_process()
    return os.getpid()


@app.job
def relabel(context: Context, model: str) -> None:
    context.set_labels({"model": model, "vram": 80})


@app.job
async def relabel_async(context: Context, model: str) -> None:
    await context.set_labels_async({"model": model, "vram": 80})


@app.job
def total(context: Context, batch: str) -> int:
    return sum(job.result for job in context.batch_results(batch))


@app.job
async def gather(context: Context, batch: str) -> list[Any]:
    members = [job.result async for job in context.batch_results_async(batch)]
    return [*(await context.parent_results_async()).values(), *members]


@app.job(max_attempts=1)
def end(context: Context, how: str) -> Any:
    print("ending")
    if how == "snooze" and context.checkpoint("snoozed") is None:
        context.save_checkpoint("snoozed", True)
        context.snooze(0)
    if how == "give_up":
        context.give_up("hopeless")
    if how == "raise":
        raise ValueError("bad \0 \ud800 value")
    if how == "exit":
        sys.exit(3)
    if how == "segfault":
        ctypes.string_at(0)
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "huge":
        return "x" * (65 << 20)
    return {"nul": "\0", "object": object(), "surrogate": "\ud800"}.get(how, how)


@app.job
def talk(context: Context, word: str) -> None:
    print("print", word)
    logger.warning("logging %s", word)
    context.log(f"log {word}")
    for step in range(1000):
        context.set_progress({"step": step})


@app.job
def talk_natively(context: Context) -> None:
    os.write(1, b"raw \xff\n")
    subprocess.run(["echo", "subprocess"], check=True)
    context.set_progress("x" * 10_000)


@app.job(max_attempts=1)
def save(context: Context, sizes: list[int]) -> list[str]:
    answers = []
    for size in sizes:
        try:
            context.save_checkpoint("model", "x" * (size - 2))
            answers.append("saved")
        except slotwise.LimitExceeded as refusal:
            answers.append(str(refusal))
    return answers


@app.job
def flood(context: Context, megabytes: int) -> None:
    print("first")
    for _ in range(megabytes * 16):
        print("é" * (32 << 10))
    print("last")


@app.job(max_attempts=1)
def hold_the_lock(context: Context) -> None:
    context.set_progress([os.getpid(), subprocess.Popen(["sleep", "600"]).pid])
    while True:
        ctypes.PyDLL(None).sleep(600)


@app.job
def wait_for_file(context: Context, path: str) -> int:
    context.set_progress(context.attempt)
    while not os.path.exists(path):
        if reason := context.wait_for_stop(0.02):
            note(f"stopped:{reason}")
            context.raise_if_stopped()
    note("finished")
    print("found")
    return context.attempt


@app.job(max_attempts=1)
async def sleep_forever(context: Context) -> None:
    context.set_progress(os.getpid())
    await asyncio.sleep(3600)


@dataclass
class Upload:
    at: int


def upload() -> Upload:
    note("upload")
    return Upload(time.monotonic_ns())


@app.job(retry_delay=0)
def publish(context: Context) -> int:
    uploaded = context.step("upload", upload)
    if context.attempt == 1:
        raise RuntimeError("once")
    return uploaded.at


@app.job(max_attempts=1)
def credit(context: Context, commit: bool) -> str:
    with psycopg.connect(app.url) as connection:
        connection.execute("insert into credit values (%s)", [context.job_id])
        print("crediting")
        context.save_checkpoint("credited", 1, connection=connection)
        context.complete_in(connection, "credited")
        if not commit:
            connection.rollback()
    return "ignored"


@app.job(max_attempts=1)
async def credit_async(context: Context, commit: bool) -> str:
    async def one() -> int:
        return 1

    await context.step_async("one", one)
    async with await psycopg.AsyncConnection.connect(app.url) as connection:
        await connection.execute("insert into credit values (%s)", [context.job_id])
        print("crediting")
        await context.complete_in_async(connection, "credited")
        if not commit:
            await connection.rollback()
    return "ignored"
