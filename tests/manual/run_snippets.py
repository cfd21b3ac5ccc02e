"""The Python of one page, in which `await` needs no function. `Interpreter` in reader.py says how it is driven."""

import ast
import asyncio
import inspect
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType


def main() -> None:
    statuses = os.fdopen(os.dup(1), "w")
    sys.path[0] = os.getcwd()
    page = sys.modules["__main__"] = ModuleType("__main__")
    loop = asyncio.new_event_loop()
    for line in sys.stdin:
        snippet = Path(line.rstrip())
        with snippet.with_suffix(".out").open("w") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        try:
            code = compile(snippet.read_text(), snippet, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if inspect.iscoroutine(awaited := eval(code, vars(page))):
                loop.run_until_complete(awaited)
            status = 0
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            status = 1
        print(status, file=statuses, flush=True)


if __name__ == "__main__":
    main()
