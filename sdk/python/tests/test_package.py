"""The package as a user gets it: built, and installed outside the checkout with only what it declares."""

import os
import re
import subprocess
import sys
from pathlib import Path

from slotwise.testing import Database

PACKAGE = Path(__file__).parents[1]
GUIDE = PACKAGE.parents[1] / "docs" / "reference" / "python.md"


def test_the_installed_package_runs_the_guides_first_example(slotwise_database: Database, tmp_path: Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    python = tmp_path / "venv" / "bin" / "python"

    def run(*command: str | Path) -> str:
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile", f"{PACKAGE}[binary]")
    assert list(tmp_path.glob("venv/lib/*/site-packages/slotwise/py.typed"))

    tasks, main = re.findall(r"```python.*?\n(.*?)```", GUIDE.read_text(), re.DOTALL)[:2]
    (tmp_path / "tasks.py").write_text(tasks)
    with subprocess.Popen([python, "-m", "slotwise", "worker", "tasks:app"], cwd=tmp_path, env=environment) as worker:
        try:
            assert run(python, "-c", main) == "3\n"
        finally:
            worker.terminate()
    assert worker.returncode == 0
