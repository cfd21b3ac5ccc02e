"""A worker on the SQL protocol alone, for the jobs of producer.py. It runs one job at a time.

Run it with DATABASE_URL set:  python worker.py NAME
It exits if it is evicted or replaced, or loses the database, so run it under a supervisor that restarts it.
"""

import os
import signal
import sys
import threading
from typing import Any
from uuid import UUID

import psycopg
from psycopg import sql
from psycopg.types.json import Jsonb

Connection = psycopg.Connection[tuple[Any, ...]]

stopping = threading.Event()


def connect() -> Connection:
    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


def count_words(connection: Connection, payload: dict[str, int]) -> int:
    [(text,)] = connection.execute("select text from document where id = %s", [payload["document"]])
    words = len(text.split())
    connection.execute("update document set words = %s where id = %s", [words, payload["document"]])
    return words


def run(connection: Connection, worker: UUID, assignment: int, payload: dict[str, int]) -> None:
    try:
        # The job's writes and its completion commit together, so they take effect exactly once.
        with connection.transaction():
            result = Jsonb(count_words(connection, payload))
            [(accepted,)] = connection.execute("select slotwise.complete(%s, %s, %s)", [worker, assignment, result])
            if not accepted:
                raise psycopg.Rollback
    except Exception as error:  # noqa: BLE001 - whatever a job raises fails that job, and not the worker
        connection.execute("select slotwise.fail(%s, %s, %s)", [worker, assignment, repr(error)])


def keep_alive(worker: UUID, finished: threading.Event) -> None:
    """Has a thread and a connection of its own, so that a long job does not silence it."""
    try:
        with connect() as connection:
            while True:
                # Jobs that take long should also be ended when the column `stop` lists them.
                [(status, next_in)] = connection.execute("select status, next_in from slotwise.heartbeat(%s)", [worker])
                if status not in ("active", "draining") or finished.wait(next_in.total_seconds()):
                    return
    finally:
        stopping.set()


def main(name: str) -> None:
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: stopping.set())

    with connect() as connection:
        [(worker,)] = connection.execute("select slotwise.register_worker(%s, '{count_words}')", [name])
        connection.execute(sql.SQL("listen {}").format(sql.Identifier(f"slotwise_{worker}")))
        finished = threading.Event()
        threading.Thread(target=keep_alive, args=[worker, finished], daemon=True).start()

        while not stopping.is_set():
            held = connection.execute("select assignment, payload from slotwise.receive(%s)", [worker]).fetchall()
            for assignment, payload in held:
                run(connection, worker, assignment, payload)
            if not held:
                # A notification only ends the wait sooner.
                list(connection.notifies(timeout=1, stop_after=1))

        finished.set()
        connection.execute("select slotwise.deregister_worker(%s)", [worker])


if __name__ == "__main__":
    main(sys.argv[1])
