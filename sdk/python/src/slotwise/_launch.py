"""Starts another of a worker's processes."""

import sys


def command_for(module: str, channel: int) -> list[str]:
    """Calls `module.main(channel)` in a new interpreter that imports from where this one does.

    A fork would be quicker, but would inherit the GPUs that a library has already looked at.
    """
    code = f"import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from {module} import main; main({channel})"
    return [sys.executable, "-c", code, *map(str, sys.path)]
