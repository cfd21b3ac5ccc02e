"""The reader notices a page that is wrong."""

import pytest

from pages import Block
from reader import Reader, shows


@pytest.mark.parametrize(
    "block",
    [
        Block("an early command fails", "sh", {}, "false\ntrue"),
        Block("a pipe fails", "sh", {}, "false | cat"),
        Block("another status", "sh", {"status": "1"}, "true"),
        Block("another output", "sh", {}, "echo 2", shown_output="3"),
        Block("a background process fails", "sh", {}, "false &\nwhile kill -0 $!; do :; done"),
        Block("an early statement fails", "sql", {}, "select slotwise.nothing(); select 1;"),
        Block("an exception", "python", {}, "1 / 0"),
    ],
    ids=lambda block: block.place,
)
def test_a_wrong_block_fails(block: Block, reader: Reader) -> None:
    with pytest.raises(AssertionError, match=r"ended with the status|a background process has failed"):
        reader.follow([block])


def test_shown_lines_are_whole_and_in_order() -> None:
    printed = "ID  STATE    AGE\n1   running  1m 3s\n2   queued   40ms\n"
    assert shows(printed, "ID STATE AGE\n2 queued 5s")
    assert shows(printed, "1 ...")
    assert not shows(printed, "2 queued")
    assert not shows(printed, "2 ...\n1 ...")
