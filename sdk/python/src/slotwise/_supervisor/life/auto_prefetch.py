"""Tells the database how the worker's jobs go, so that it sizes the extra slots, and hands back what waits too long."""

import asyncio
import time
from typing import NoReturn

from ...errors import Error
from ..link import Link
from ..waiting import Backoff
from .held import HeldAssignments

# While there is nothing to tell the database, which otherwise names the period.
_IDLE_PERIOD = 0.1

_ADJUST = """select slots, hand_back, date_part('epoch', next_in) from slotwise.adjust_prefetch(
    %s::uuid, make_interval(secs => %s), %s::int, make_interval(secs => %s), make_interval(secs => %s)
)"""


async def adjust_prefetch(link: Link, worker: str, held: HeldAssignments) -> NoReturn:
    backoff, extra_slots, period = Backoff("adjust the prefetch"), 0, _IDLE_PERIOD
    now = time.monotonic()
    while True:
        await asyncio.sleep(period)
        since, now = now, time.monotonic()
        (finished, busy), longest_wait, period = held.take_finished(), held.longest_wait(), _IDLE_PERIOD
        if not extra_slots and not finished and longest_wait is None:
            continue
        try:
            answer = await link.call(_ADJUST, worker, now - since, finished, busy, longest_wait)
        except Error as error:
            # The call may have committed, so the next is made even if nothing finishes.
            extra_slots = max(extra_slots, 1)
            await backoff.failed(error)
        else:
            backoff.succeeded()
            [(extra_slots, hand_back, period)] = answer
            if hand_back:
                held.hand_back_prefetched()
