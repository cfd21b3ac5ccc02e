"""pgqueuer as a contender: python pgqueuer_worker.py migrate|work URL

It prints "ready", starts at a line on standard input, and is killed when the run is over.
"""

import json
import sys

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Job, Queries, QueueManager


async def noop(job: Job) -> None:
    payload = json.loads(job.payload or b"")
    if payload["print"]:
        print(payload["n"], flush=True)


async def main(mode: str, url: str) -> None:
    queries = Queries(AsyncpgDriver(await asyncpg.connect(url)))
    if mode == "migrate":
        return await queries.install()
    manager = QueueManager(queries)
    manager.entrypoint("noop")(noop)
    print("ready", flush=True)
    sys.stdin.readline()
    await manager.run(batch_size=1000)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
