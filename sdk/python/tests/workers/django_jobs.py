"""Jobs of slotwise's own that use Django's connection."""

from collections.abc import Iterator

import django
from django.db import close_old_connections, connection, transaction

import slotwise

django.setup()
app = slotwise.App()


@app.around_run
def as_round_a_request(context: slotwise.Context) -> Iterator[None]:
    close_old_connections()
    yield


@app.job
def credit(context: slotwise.Context, then: str) -> str:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("insert into credit values (%s)", [context.job_id])
        context.save_checkpoint("credited", "100%", connection=connection)
        context.complete_in(connection, "credited")
        if then == "raise":
            raise RuntimeError("after all")
        transaction.set_rollback(then == "roll back")
    return "ignored"
