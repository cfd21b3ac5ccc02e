"""Stands between the workers and Postgres, and follows the wire protocol far enough to lose one chosen reply."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

from .servers import socket_of, with_socket_in
from .waiting import eventually

_ASKS_FOR_ENCRYPTION = {(80877103).to_bytes(4, "big"), (80877104).to_bytes(4, "big")}


@dataclass
class _Loss:
    call: bytes
    containing: bytes
    has_happened: bool = False


class Proxy:
    def __init__(self, directory: Path, url: str) -> None:
        self.url = with_socket_in(directory, url)
        self.refusals = 0
        self._server = socket_of(url)
        self._connections: list[_Connection] = []
        self._losses: list[_Loss] = []
        self._listener = socket.create_server(str(socket_of(self.url)), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    @contextlib.contextmanager
    def losing_reply_to(self, function: str, containing: str = "") -> Iterator[None]:
        """Breaks the connection of the next call of this SQL function, once it has committed. Leaving waits for it."""
        loss = _Loss(f"slotwise.{function}(".encode(), containing.encode())
        self._losses.append(loss)
        yield
        eventually(lambda: f"{function}: {loss.has_happened}", f"{function}: True")

    def silence(self) -> None:
        """The connections that are open now stay open, and carry nothing more."""
        for connection in list(self._connections):
            connection.is_silent = True

    def lead_to(self, url: str) -> None:
        self._server = socket_of(url)
        self.cut()

    def cut(self) -> None:
        for connection in list(self._connections):
            connection.cut()

    def close(self) -> None:
        _shut(self._listener)
        self._listener.close()
        self.cut()
        for connection in self._connections:
            connection.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
                if server.connect_ex(str(self._server)) == 0:
                    self._connections.append(_Connection(client, server, self._losses))
                else:
                    self.refusals += 1
                    client.close()
                    server.close()


class _Connection:
    def __init__(self, client: socket.socket, server: socket.socket, losses: list[_Loss]) -> None:
        self.is_silent = False
        self._client, self._server = client, server
        self._losses = losses
        self._candidates: list[_Loss] = []
        for carry in (self._carry_requests, self._carry_replies):
            threading.Thread(target=carry, daemon=True).start()

    def cut(self) -> None:
        _shut(self._client)
        _shut(self._server)

    def close(self) -> None:
        self._client.close()
        self._server.close()

    def _carry_requests(self) -> None:
        # A prepared statement's text is sent only once.
        statements: dict[bytes, bytes] = {}
        with self._reading(self._client) as requests:
            while (startup := _read_sized(requests))[4:] in _ASKS_FOR_ENCRYPTION:
                self._client.sendall(b"N")
            self._send(self._server, startup)
            while True:
                message = requests.read(1) + _read_sized(requests)
                tag, fields = message[:1], message[5:].split(b"\0", 2)
                if tag == b"P":
                    statements[fields[0]] = fields[1]
                elif tag in b"BQ":
                    text = statements.get(fields[1], b"") if tag == b"B" else fields[0]
                    self._candidates += [loss for loss in self._losses if loss.call in text and not loss.has_happened]
                self._send(self._server, message)

    def _carry_replies(self) -> None:
        withheld: list[bytes] = []
        with self._reading(self._server) as replies:
            while True:
                withheld.append(replies.read(1) + _read_sized(replies))
                if self._candidates and not withheld[-1].startswith(b"Z"):
                    continue
                if withheld[-1].startswith(b"Z") and self._loses(withheld):
                    return
                self._send(self._client, b"".join(withheld))
                withheld.clear()

    def _loses(self, reply: list[bytes]) -> bool:
        candidates, self._candidates = self._candidates, []
        has_committed = reply[-1].endswith(b"I") and not any(message.startswith(b"E") for message in reply)
        rows = b"".join(message for message in reply if message.startswith(b"D"))
        lost = [loss for loss in candidates if has_committed and loss.containing in rows]
        for loss in lost:
            loss.has_happened = True
        return bool(lost)

    def _send(self, to: socket.socket, data: bytes) -> None:
        if not self.is_silent:
            to.sendall(data)

    @contextlib.contextmanager
    def _reading(self, source: socket.socket) -> Iterator[BufferedReader]:
        with contextlib.suppress(OSError, EOFError), source.makefile("rb") as stream:
            yield stream
        if not self.is_silent:
            self.cut()


def _read_sized(stream: BufferedReader) -> bytes:
    size = stream.read(4)
    if len(size) < 4:
        raise EOFError
    return size + stream.read(int.from_bytes(size, "big") - 4)


def _shut(end: socket.socket) -> None:
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
