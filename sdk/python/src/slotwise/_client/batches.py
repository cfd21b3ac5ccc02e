"""The operations on a batch: all the jobs that were enqueued with one name as their `batch`."""

from .. import views
from .polling import Poller
from .queries import call, columns, function, read_row, select, view
from .steps import Steps, operation

_PAGE_JOBS = 1000
_BATCH = f"select to_json(found)::text from (select {columns(views.Batch)} from slotwise.batch(%s)) as found"


class Batches:
    @operation
    def batches(self) -> Steps[list[views.Batch]]:
        return select(views.Batch, view("batches"), "name")

    @operation
    def batch(self, name: str) -> Steps[views.Batch]:
        """Counts its jobs by state. Raises `NotFound` if it has none."""
        [batch] = yield from select(views.Batch, function("batch", name))
        return batch

    @operation
    def wait_batch(self, name: str, timeout: float | None = None) -> Steps[views.Batch]:
        """Its counts, once each of its jobs has ended in any way. Like `wait`, it outlasts outages."""
        poller = Poller(f"batch {name!r}", timeout)
        while True:
            batch = read_row(views.Batch, (yield from poller.ask(_BATCH, [name])))
            if batch.waiting + batch.running == 0:
                return batch
            yield from poller.pause("unfinished")

    @operation
    def batch_results(
        self, name: str, *, after: int = 0, max_count: int | None = None
    ) -> Steps[list[views.BatchResult]]:
        """Its jobs, finished or not, by id: all that are above `after`, or one page of `max_count`."""
        results: list[views.BatchResult] = []
        page_jobs = _PAGE_JOBS if max_count is None else max_count
        while page := (
            yield from select(views.BatchResult, function("batch_results", name, after, page_jobs), "job_id")
        ):
            results += page
            after = page[-1].job_id
            if max_count is not None:
                break
        return results

    @operation
    def cancel_batch(self, name: str) -> Steps[int]:
        """Cancels its unfinished jobs, and counts them."""
        return call("cancel_batch", name)
