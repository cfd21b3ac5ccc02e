"""Stores documents and enqueues a job for each, in one transaction, with SQL alone.

It shows what a producer in any language does. A Python application would use the package in sdk/python.
Run it with DATABASE_URL set:  python producer.py "some text" "some more"
"""

import os
import sys

import psycopg
from psycopg.types.json import Jsonb


def main(texts: list[str]) -> None:
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        connection.execute("create table if not exists document (id bigserial primary key, text text, words int)")
        for text in texts:
            [(document,)] = connection.execute("insert into document (text) values (%s) returning id", [text])
            [(job,)] = connection.execute("select slotwise.enqueue('count_words', %s)", [Jsonb({"document": document})])
            print(job)
    # The block has committed: the documents and their jobs exist together, or not at all.


if __name__ == "__main__":
    main(sys.argv[1:])
