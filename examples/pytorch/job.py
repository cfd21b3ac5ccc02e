"""Speaks to the worker that runs this command, through SLOTWISE_SOCKET. It needs only the standard library."""

import json
import os
import socket
from typing import Any


def call(call: str, **arguments: object) -> Any:  # noqa: ANN401 (it is any JSON)
    """Returns the reply's value, or None if it has none."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ["SLOTWISE_SOCKET"])
        connection.sendall(json.dumps({"call": call, **arguments}).encode() + b"\n")
        with connection.makefile("rb") as replies:
            reply = json.loads(replies.readline())
    if "error" in reply:
        raise RuntimeError(reply["error"])
    return reply.get("value")
