"""The case's own connection, which no fault of the workers' proxy touches."""

from typing import Any

import psycopg


class Sql:
    def __init__(self, url: str) -> None:
        self._connection = psycopg.connect(url, autocommit=True, prepare_threshold=None)

    def reconnect(self, url: str) -> None:
        self.close()
        self._connection = psycopg.connect(url, autocommit=True, prepare_threshold=None)

    def execute(self, statement: str, *parameters: object) -> None:
        self._connection.execute(statement, parameters)

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self._connection.execute(query, parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        [value] = self.column(query, *parameters)
        return value

    def close(self) -> None:
        self._connection.close()
