"""A job as a case sees it: the starts of its handler, and what the database has."""

import select
import socket
from typing import Any

from .puppet import Puppet
from .sql import Sql
from .waiting import PATIENCE, eventually


class Job:
    def __init__(self, sql: Sql, job_id: int, listener: socket.socket) -> None:
        self.id = job_id
        self._sql = sql
        self._listener = listener
        self._puppets: list[Puppet] = []

    def starts(self) -> Puppet:
        """Waits for the next start of its handler. A start that the case does not wait for fails the case."""
        assert self.has_unseen_start(within=PATIENCE), f"job {self.id} did not start: {self.outcomes()}"
        self._puppets.append(Puppet(self._listener.accept()[0]))
        return self._puppets[-1]

    def has_unseen_start(self, within: float = 0) -> bool:
        return bool(select.select([self._listener], [], [], within)[0])

    def reaches(self, state: str, *outcomes: str | None) -> None:
        """Waits for the state, with exactly these outcomes of its attempts. An open attempt has None."""
        eventually(lambda: (self.read("state"), *self.outcomes()), (state, *outcomes))

    def is_handed_back(self) -> bool:
        """Until a leaving worker has deregistered, it may get the job again, and hand it back again."""
        return self.read("state") == "queued" and set(self.outcomes()) == {"released"}

    def read(self, column: str) -> Any:
        return self._sql.value(f"select {column} from slotwise.job(%s)", self.id)

    def outcomes(self) -> list[str | None]:
        attempts = "select outcome from slotwise.attempts where job_id = %s order by attempt, outcome"
        return self._sql.column(attempts, self.id)

    def log(self, attempt: int | None = None) -> str:
        return "".join(self._sql.column("select text from slotwise.logs(%s, attempt => %s::int)", self.id, attempt))

    def cancel(self) -> None:
        assert self._sql.value("select slotwise.cancel(%s)", self.id)

    def close(self) -> None:
        for puppet in self._puppets:
            puppet.close()
