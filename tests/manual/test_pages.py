"""Every page of the manual does what it says. reader.py has the conventions for writing one."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from pages import CHECKOUT, PAGES, Page
from reader import LANGUAGES, MARKS, Reader
from slotwise.testing import Server

# The file that runs a language's blocks, for each page that it names.
OTHER_RUNNERS = {"rust": "src/lib.rs", "ts": "sdk/typescript/test/package.test.ts"}
NOT_PROGRAMS = {"text", "json", "yaml", "toml", "ini"}


def has_steps(page: Page) -> bool:
    return any(block.language in LANGUAGES and "skip" not in block.marks for block in page.blocks())


@pytest.mark.parametrize("page", [page for page in PAGES if has_steps(page)], ids=str)
def test_a_reader_can_follow_it(page: Page, reader: Reader) -> None:
    reader.follow(page.blocks())


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_something_runs_each_block(page: Page) -> None:
    blocks = page.blocks()
    for position, block in enumerate(blocks):
        assert set(block.marks) <= MARKS, f"{block.place} has an unknown mark"
        if "skip" in block.marks:
            assert block.marks["skip"], f"{block.place} does not say why it is skipped"
        elif "title" in block.marks:
            name = Path(block.marks["title"]).stem
            users = [later for later in blocks[position + 1 :] if later.marks.get("title") != block.marks["title"]]
            assert any(name in user.code for user in users), f"{block.place} is a file that nothing uses"
        elif runner := OTHER_RUNNERS.get(block.language):
            assert f'/{page}"' in (CHECKOUT / runner).read_text(), f"{runner} does not run {block.place}"
        else:
            assert block.language in LANGUAGES | NOT_PROGRAMS, f"nothing runs {block.place}"


def test_the_commands_of_skipped_and_background_lines_exist(server: Server) -> None:
    for block in (block for page in PAGES for block in page.blocks() if block.language == "sh"):
        for line in re.findall(r"^ *slotwise (.*)", block.code.replace("\\\n", " "), re.MULTILINE):
            if "skip" in block.marks or " &" in line:
                # Parsing gets as far as `--help` only if all before it is known, and then nothing runs.
                words = shlex.split(re.split(r" (?:-- |[&|<>])", line)[0], comments=True)
                parsed = subprocess.run([server.binary, *words, "--help"], capture_output=True, text=True)
                assert parsed.returncode == 0, f"{block.place}: {parsed.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_its_links_lead_somewhere(page: Page) -> None:
    def resolves(link: str) -> bool:
        path, _, anchor = link.partition("#")
        target = page.path.parent / path if path else page.path
        return target.exists() and (not anchor or anchor in Page(target).anchors())

    assert [link for link in page.links() if not resolves(link)] == []


def test_the_readme_leads_to_every_page() -> None:
    linked = {CHECKOUT / link for link in Page(CHECKOUT / "README.md").links()}
    assert [str(page) for page in PAGES if page.path.name != "README.md" and page.path not in linked] == []
