"""The part of one attempt's log that has not been sent."""

from ..._messages import storable


class LogBuffer:
    """Keeps the start and the end of what it is given, and counts the bytes that it drops between them."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._dropped = 0
        self._tail = bytearray()

    def __len__(self) -> int:
        return len(self._head) + len(self._tail)

    def append(self, text: str) -> None:
        self._tail += storable(text).encode()

    def trim(self, capacity: int, *, keep_start: bool) -> None:
        if len(self) <= capacity:
            return
        if keep_start and not self._dropped:
            self._head, self._tail = self._tail, self._tail.copy()
            del self._head[_boundary(self._head, capacity // 2) :]
            del self._tail[: len(self._head)]
        before = len(self)
        del self._head[_boundary(self._head, capacity // 2) :]
        del self._tail[: _boundary(self._tail, max(0, len(self) - capacity))]
        self._dropped += before - len(self)

    def take(self) -> list[tuple[str, int]]:
        """Each stretch of text, with the count of bytes that were dropped before it."""
        parts = [(self._head.decode(), 0), (self._tail.decode(), self._dropped)]
        self._head, self._dropped, self._tail = bytearray(), 0, bytearray()
        return [(text, dropped) for text, dropped in parts if text or dropped]


def _boundary(text: bytearray, index: int) -> int:
    """The first position from `index` on that is not inside a character."""
    while index < len(text) and text[index] & 0xC0 == 0x80:
        index += 1
    return index
