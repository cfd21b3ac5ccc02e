"""The Python package as a contender: python slotwise_worker.py light|child URL

It prints "ready" once it has registered, and exits when standard input ends. Work begins when the scheduler does.
"""

import os
import sys
from pathlib import Path

import slotwise

# What a handler prints goes to its job's log, so it writes to the first process's output by name.
OUTPUT = Path(os.environ.setdefault("COMPARE_OUTPUT", f"/proc/{os.getpid()}/fd/1"))

SETTINGS: dict[str, slotwise.WorkerOptions] = {
    "light": {"light": True, "slots": 500, "prefetch": 4500},
    "child": {"slots": 2, "prefetch": 500},
}

app = slotwise.App()


@app.job
async def noop(context: slotwise.Context, n: int, print: bool) -> None:
    if print:
        OUTPUT.write_text(f"{n}\n")


if __name__ == "__main__":
    mode, app.url = sys.argv[1:]
    with slotwise.Worker(app, **SETTINGS[mode]):
        print("ready", flush=True)
        sys.stdin.read()
