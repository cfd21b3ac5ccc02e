"""Prints the licences of the others' code that is in the released binary."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
NOTICES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE")


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked", "--features", "kubernetes"]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def notices() -> Iterator[tuple[str, str]]:
    """The name of a work, and a text that it comes with."""
    tree = cargo("tree", "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    for crate in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if name not in linked or crate["source"] is None:
            continue
        folder = Path(crate["manifest_path"]).parent
        files = [file for file in sorted(folder.iterdir()) if file.is_file() and file.name.upper().startswith(NOTICES)]
        yield from ((name, file.read_text(errors="replace")) for file in files)
        if not files:
            yield name, f"Under {crate['license']}. The crate has no copy of the text; see {crate['repository']}."
    for file in sorted(ROOT.glob("src/**/*.LICENSE")):
        yield file.stem, file.read_text()


def main() -> None:
    works_by_text: dict[str, list[str]] = defaultdict(list)
    for work, text in notices():
        works_by_text[text.strip()].append(work)
    print("The slotwise binary contains the following works. Each text applies to those that are named above it.")
    for text, works in works_by_text.items():
        print("", "=" * 80, *works, "=" * 80, "", text, sep="\n")


if __name__ == "__main__":
    main()
