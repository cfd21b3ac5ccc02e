"""Follows a page from top to bottom, as a reader would.

A page starts in a folder with only `examples` and the packages of this checkout, and with `DATABASE_URL` naming a new
database that has a scheduler. Its `sh` blocks share one bash, and its `python` blocks one interpreter. Each `sql` block
is given to psql.

    ```python title="tasks.py"   is saved under that name, or added to it with `append`; a later block must name it
    ```text output               has lines that the block before it prints, in this order; `...` stands for any text,
                                 a time for any time, and spacing does not count. With `varies`, nor do numbers
    ```sh retry                  is run again until it succeeds and prints what is shown: a reader looks once more
    ```sh status=1               must end with this exit status
    ```sh skip="the reason"      cannot run here

A line that ends in `&` runs until the end of the page, and must not have failed by then. After `slotwise dev &`, the
words 'the URL that it printed' become that URL. Blocks inside `<!-- -->` run too, so they can supply what a page leaves
to its reader, and check what it does not show. `$CHECKOUT` is the path of the repository.
"""

import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from pages import CHECKOUT, Block

LANGUAGES = {"sh", "sql", "python"}
MARKS = {"title", "append", "retry", "status", "skip", "varies"}

HERE = Path(__file__).parent
TYPESCRIPT = CHECKOUT / "sdk/typescript"
PATIENCE = 120

AMPERSAND = re.compile(r" &(?= *(#.*)?$)", re.MULTILINE)
TIME = r"\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?|\b\d+(?:\.\d+)? ?(?:ms|s|m|min)\b(?: \d+ ?s\b)?"


class Interpreter:
    """A process that reads the path of a snippet, runs it with its output in `PATH.out`, and prints its status."""

    def __init__(self, command: list[str | Path], folder: Path, environment: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, snippet: Path) -> int:
        assert self._process.stdin and self._process.stdout
        print(snippet, file=self._process.stdin, flush=True)
        assert select.select([self._process.stdout], [], [], PATIENCE)[0], f"it hangs:\n{output_of(snippet)}"
        status = self._process.stdout.readline()
        return int(status) if status else self._process.wait()

    def close(self) -> None:
        """Ends it with all that it started. A second signal ends a worker's grace period."""
        with self._process, suppress(ProcessLookupError):
            for _ in turns(10):
                self._process.poll()
                os.killpg(self._process.pid, signal.SIGTERM)
            os.killpg(self._process.pid, signal.SIGKILL)


class Reader(ExitStack):
    def __init__(self, scratch: Path, binary: str, database_url: str) -> None:
        super().__init__()
        self._folder, self._snippets, programs = scratch / "folder", scratch / "snippets", scratch / "bin"
        for folder in self._folder / "node_modules", self._snippets, programs:
            folder.mkdir(parents=True)
        (self._folder / "examples").symlink_to(CHECKOUT / "examples")
        (self._folder / "node_modules/slotwise").symlink_to(TYPESCRIPT)
        (self._folder / "node_modules/@types").symlink_to(TYPESCRIPT / "node_modules/@types")
        (programs / "tsc").symlink_to(TYPESCRIPT / "node_modules/.bin/tsc")
        (programs / "slotwise").symlink_to(binary)
        # Under root, the Postgres of `slotwise dev` runs as another user, who must be able to pass through.
        scratch.chmod(0o711)

        environment = {
            name: value
            for name, value in os.environ.items()
            if name == "PG_BIN" or not name.startswith(("SLOTWISE_", "PG", "PYTEST_", "CUDA_", "COLUMNS"))
        } | {
            "CHECKOUT": str(CHECKOUT),
            "DATABASE_URL": database_url,
            "PATH": os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTEST_PLUGINS": "slotwise.testing.pytest_plugin",
            "PYTHONPATH": str(CHECKOUT / "sdk/python/src"),
            "SLOTWISE_DATA_DIR": str(scratch / "postgres"),
        }
        self._shell = self._start(["bash", HERE / "run_snippets.sh"], environment)
        self._python: Interpreter | None = None

    def follow(self, blocks: list[Block]) -> None:
        for block in blocks:
            if "skip" in block.marks:
                continue
            if "title" in block.marks:
                self._save(block)
            elif block.language in LANGUAGES:
                self._run(block)
        snippet = self._write("check_background_processes")
        assert self._shell.run(snippet) == 0, output_of(snippet)

    def _save(self, block: Block) -> None:
        path = self._folder / block.marks["title"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{path.read_text()}\n\n{block.code}" if "append" in block.marks else block.code)
        if block.code.startswith("#!"):
            path.chmod(0o755)

    def _run(self, block: Block) -> None:
        interpreter, code = self._prepare(block)
        snippet = self._write(code)
        status = interpreter.run(snippet)
        for _ in turns(PATIENCE):
            if status == int(block.marks.get("status", 0)) and prints_what_is_shown(block, output_of(snippet)):
                return
            if "retry" in block.marks:
                status = interpreter.run(snippet)
            elif status != 0 or not AMPERSAND.search(block.code):
                break
        raise AssertionError(f"{block.place} ended with the status {status}, and printed:\n{output_of(snippet)}")

    def _prepare(self, block: Block) -> tuple[Interpreter, str]:
        if block.language == "python":
            if self._python is None:
                self._python = self._start([sys.executable, "-u", HERE / "run_snippets.py"], self._environment())
            return self._python, block.code
        if block.language == "sql":
            code = f'psql --no-psqlrc --set ON_ERROR_STOP=1 --file {self._write(block.code)} "$DATABASE_URL"'
        else:
            code = AMPERSAND.sub(" & started+=($!)", block.code)
            code = code.replace("'the URL that it printed'", '"$(printed_url)"')
        may_fail = "retry" in block.marks or "status" in block.marks
        return self._shell, f"set +e\n(set -e\n{code}\n)" if may_fail else code

    def _environment(self) -> dict[str, str]:
        """The shell's, with what the page has exported so far."""
        snippet = self._write("env -0")
        self._shell.run(snippet)
        return dict(entry.split("=", 1) for entry in output_of(snippet).split("\0") if entry)

    def _start(self, command: list[str | Path], environment: dict[str, str]) -> Interpreter:
        interpreter = Interpreter(command, self._folder, environment)
        self.callback(interpreter.close)
        return interpreter

    def _write(self, code: str) -> Path:
        snippet = self._snippets / str(len(list(self._snippets.iterdir())))
        snippet.write_text(code)
        return snippet


def turns(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(0.1)


def output_of(snippet: Path) -> str:
    return snippet.with_suffix(".out").read_text(errors="replace")


def prints_what_is_shown(block: Block, printed: str) -> bool:
    shown = block.shown_output or ""
    if "varies" in block.marks:
        printed, shown = (re.sub(r"\d+(\.\d+)?", "0", text) for text in (printed, shown))
    return shows(printed, shown)


def shows(printed: str, shown: str) -> bool:
    """Whether the shown lines are among the printed ones, in the same order."""
    remaining = iter(plain_lines(printed))
    patterns = (".*".join(map(re.escape, line.split("..."))) for line in plain_lines(shown) if line != "...")
    return all(any(re.fullmatch(pattern, line) for line in remaining) for pattern in patterns)


def plain_lines(text: str) -> list[str]:
    """Without what differs from run to run: times, and the widths of columns."""
    lines = (re.sub("--+", "--", " ".join(re.sub(TIME, "TIME", line).split())) for line in text.splitlines())
    return [line for line in lines if line]
