"""The reference names all that the snapshots record as public."""

import re

from pages import CHECKOUT

# Only slotwise itself runs this one.
HIDDEN_COMMANDS = {"watchdog"}


def snapshot(name: str, pattern: str) -> set[str]:
    found = set(re.findall(pattern, (CHECKOUT / "tests/snapshots" / name).read_text(), re.MULTILINE))
    assert found, f"nothing in {name} matches {pattern}"
    return found


def words_in_code(*pages: str) -> set[str]:
    text = "".join((CHECKOUT / "docs/reference" / page).read_text() for page in pages)
    return {word for code in re.findall(r"`+([^`]+)`+", text) for word in re.findall(r"[\w-]+", code)}


def test_it_names_each_function_view_and_column() -> None:
    public = snapshot("schema.txt", r"^(?:function|view) ([a-z]\w*)") | snapshot("schema.txt", r"^view \w+\.(\w+)")
    assert public - words_in_code("sql.md", "worker-protocol.md", "workers.md", "daemons.md", "schedules.md") == set()


def test_it_names_each_command() -> None:
    assert snapshot("flags.txt", r"^([\w-]+)") - HIDDEN_COMMANDS - words_in_code("command-line.md") == set()
