import time
from collections.abc import Callable

PATIENCE = 60


def eventually(probe: Callable[[], object], expected: object) -> None:
    give_up_at = time.monotonic() + PATIENCE
    while (found := probe()) != expected:
        assert time.monotonic() < give_up_at, f"waited for {expected!r}, and still found {found!r}"
        time.sleep(0.02)
