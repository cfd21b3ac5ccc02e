"""One copy of a service: it loads a model, and answers over HTTP. Start four workers, and ask for three copies:

    slotwise worker --name a --kind serve --address 127.0.0.1 -- python3 examples/service/server.py
    slotwise put-daemon llm serve '{"model": "v1"}' --replicas 3 --wait-for-ready --drain-delay 2s --wait

It listens on loopback. For clients on other machines, set LISTEN_HOST=0.0.0.0; it has no authentication.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODELS: dict[str, Callable[[str], str]] = {"v1": str.upper, "v2": str.title}

name: str = json.load(sys.stdin)["model"]
model: Callable[[str], str] | None = None


def load() -> Callable[[str], str]:
    time.sleep(1)  # A real one takes minutes.
    if name not in MODELS:
        sys.exit(f"there is no model {name}")
    return MODELS[name]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if model is None:
            return self.send_error(503, "the model is loading")
        body = b"ok" if self.path == "/health" else f"{name} says {model(self.path[1:])}".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """A line for each probe would fill the log."""


signal.signal(signal.SIGTERM, lambda *_: sys.exit())

# Any free port, so that several copies can share a machine.
with ThreadingHTTPServer((os.environ.get("LISTEN_HOST", "127.0.0.1"), 0), Handler) as server:
    server.daemon_threads = False  # Closing then waits for the requests that are under way.
    threading.Thread(target=server.serve_forever).start()
    try:
        subprocess.run(["slotwise", "ready", "--port", str(server.server_port), "--path", "/health"], check=True)
        model = load()
        while True:
            time.sleep(1)
    finally:
        server.shutdown()
