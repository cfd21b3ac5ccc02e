"""The assignments that one life of a worker holds, from when they arrive until their reports are answered."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping

from ..._messages import HANDED_BACK, NOT_COMMITTED, RELEASED, Assignment, Outcome
from ...errors import Error
from ..link import Database
from ..processes.runner_socket import RunnerSocket
from ..processes.runners import Runners
from ..settings import Settings
from ..waiting import logger
from .copies import Copies, Readiness
from .recorder import Recorder
from .reporter import Reporter
from .requests import Requests

# No more is received while so many bytes wait to start, and no more is started while so many wait to be reported.
MAX_BYTES = 64 << 20


def size_of(assignment: Assignment) -> int:
    return len(assignment.payload) + len(assignment.metadata or "")


class HeldAssignments:
    def __init__(self, settings: Settings, database: Database, worker: str, runners: Runners) -> None:
        self.runners = runners
        self.reporter = Reporter(database, worker, self._answered)
        self.recorder = Recorder(database, worker)
        self.on_room: Callable[[], None] = lambda: None
        self._settings = settings
        self._worker = worker
        self._requests = Requests(database)
        self.copies = Copies(self._requests, worker)
        self._job_ids: dict[int, int | None] = {}
        """By assignment, for all that is held."""
        self._waiting: deque[Assignment] = deque()
        self._waiting_bytes = 0
        self._since: dict[int, float] = {}
        """When each that waits arrived, and when each that runs started."""
        self._finished = 0
        self._busy = 0.0
        self._running: dict[int, RunnerSocket] = {}
        self._aborts: dict[int, asyncio.TimerHandle] = {}
        self._stops: Mapping[int, str] = {}
        self._in_transaction: set[int] = set()
        self._queries: set[asyncio.Task[None]] = set()
        self._is_closed = False
        self._is_stopping = False
        self._changed = asyncio.Event()

    def has_room(self) -> bool:
        return self._waiting_bytes < MAX_BYTES

    def runs_nothing(self) -> bool:
        return not self._running

    def has_reported_all_that_ended(self) -> bool:
        return len(self._job_ids) <= len(self._running) + len(self._waiting)

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    def accept(self, assignments: list[Assignment]) -> None:
        now = time.monotonic()
        for assignment in assignments:
            if assignment.id in self._job_ids:
                continue
            self._job_ids[assignment.id] = assignment.job_id
            if self._is_closed or assignment.id in self._stops:
                self.reporter.add(assignment.id, HANDED_BACK if self._is_closed else RELEASED)
            else:
                self._waiting.append(assignment)
                self._waiting_bytes += size_of(assignment)
                self._since[assignment.id] = now
        self.fill_slots()

    def fill_slots(self) -> None:
        count = min(len(self._waiting), self._settings.slots - len(self._running))
        if count > 0 and self.reporter.queued_bytes < MAX_BYTES:
            starting = [self._waiting.popleft() for _ in range(count)]
            self._waiting_bytes -= sum(map(size_of, starting))
            started = self.runners.start(starting, self._worker, self)
            self._running.update(started)
            self._since.update(dict.fromkeys(started, time.monotonic()))
        self._changed.set()

    def take_finished(self) -> tuple[int, float]:
        """How many jobs have finished since the last call, and for how many seconds they ran together."""
        taken, self._finished, self._busy = (self._finished, self._busy), 0, 0.0
        return taken

    def longest_wait(self) -> float | None:
        """Of the jobs in extra slots, if there are any."""
        first = self._first_prefetched()
        return None if first is None else time.monotonic() - self._since[first]

    def hand_back_prefetched(self) -> None:
        if (first := self._first_prefetched()) is not None:
            self._release_waiting(lambda waiting: waiting.id >= first, RELEASED)

    def _first_prefetched(self) -> int | None:
        """The jobs before it have a slot, and wait only for memory."""
        position = self._settings.slots - len(self._running)
        return self._waiting[position].id if position < len(self._waiting) else None

    def runs_unstopped(self, assignments: set[int]) -> bool:
        return any(assignment in self._running and assignment not in self._aborts for assignment in assignments)

    def stop(self, reasons: Mapping[int, str]) -> None:
        """Takes a heartbeat's whole list, which may name assignments that have yet to be received."""
        self._stops = reasons
        if reasons:
            self._stop(reasons, self._settings.time_to_stop)

    def reconcile(self, still_open: set[int]) -> None:
        """Ends the assignments that only one side counts as open: the database, or this worker."""
        unfinished = (self._running.keys() - self._in_transaction) | {waiting.id for waiting in self._waiting}
        self._stop(dict.fromkeys(unfinished - still_open, "evicted"), self._settings.time_to_stop)
        for assignment in still_open - self._job_ids.keys():
            self._job_ids[assignment] = None
            self.reporter.add(assignment, RELEASED)

    def repeat_readiness(self) -> None:
        # What a shutdown has withdrawn must stay so.
        if not self._is_closed:
            self._answer(self.copies.repeat_readiness(), lambda _: None)

    def close(self) -> None:
        """Starts nothing more."""
        self._is_closed = True
        self._release_waiting(lambda _: True, HANDED_BACK)

    def stop_all(self, reason: str, time_to_stop: float) -> None:
        self.close()
        self._is_stopping = True
        self._stop(dict.fromkeys(self._running, reason), time_to_stop)

    def abort_all(self) -> None:
        self.stop_all("shutting_down", 0)
        for assignment, runner in list(self._running.items()):
            runner.abort(assignment)

    def _stop(self, reasons: Mapping[int, str], time_to_stop: float) -> None:
        self._release_waiting(lambda waiting: waiting.id in reasons, RELEASED)
        for assignment in reasons.keys() & self._running.keys() - self._aborts.keys():
            runner = self._running[assignment]
            runner.send("stop", assignment, reasons[assignment])
            self._aborts[assignment] = asyncio.get_running_loop().call_later(time_to_stop, runner.abort, assignment)

    def _release_waiting(self, is_chosen: Callable[[Assignment], bool], outcome: Outcome) -> None:
        waiting, self._waiting = self._waiting, deque()
        for assignment in waiting:
            if is_chosen(assignment):
                self._waiting_bytes -= size_of(assignment)
                del self._since[assignment.id]
                self.reporter.add(assignment.id, outcome)
            else:
                self._waiting.append(assignment)
        self._changed.set()

    def _answered(self, assignments: list[int]) -> None:
        for assignment in assignments:
            del self._job_ids[assignment]
        self.fill_slots()
        self.on_room()

    # What follows is the `Listener` of the runners.

    def ended(self, assignment: int, outcome: Outcome) -> None:
        del self._running[assignment]
        self._finished += 1
        self._busy += time.monotonic() - self._since.pop(assignment)
        self._in_transaction.discard(assignment)
        self.copies.forget(assignment)
        if abort := self._aborts.pop(assignment, None):
            abort.cancel()
        if outcome[0] in ("fail", "give_up"):
            if self._is_stopping:
                # It is not the job's fault that the worker had to go.
                outcome = HANDED_BACK
            elif outcome != NOT_COMMITTED:
                logger.info("job %s ended with %r", self._job_ids[assignment], str(outcome[1]).partition("\n")[0][:200])
        if not self.recorder.has_record(assignment):
            return self.reporter.add(assignment, outcome)

        def report() -> None:
            self.recorder.forget(assignment)
            self.reporter.add(assignment, outcome)

        self.recorder.when_stored(assignment, report)

    def log(self, assignment: int, text: str) -> None:
        self.recorder.log(assignment, text)

    def progress(self, assignment: int, progress: str) -> None:
        self.recorder.set_progress(assignment, progress)

    def completing(self, assignment: int, reply: Callable[[object], None]) -> None:
        self._in_transaction.add(assignment)
        self.recorder.when_stored(assignment, lambda: reply([]))

    def set_ready(self, assignment: int, said: Readiness, reply: Callable[[object], None]) -> None:
        self._answer(self.copies.set_ready(assignment, said), reply)

    def query(self, sql: str, parameters: tuple[object, ...], reply: Callable[[object], None]) -> None:
        self._answer(self._requests.query(sql, parameters), reply)

    def _answer(self, call: Awaitable[object], reply: Callable[[object], None]) -> None:
        async def answer() -> None:
            try:
                reply(await call)
            except Error as error:
                reply(error)

        task = asyncio.ensure_future(answer())
        self._queries.add(task)
        task.add_done_callback(self._queries.discard)
