"""The pages of the manual, with their blocks, links and anchors."""

import re
import shlex
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]

FENCE = re.compile(r"^(?P<indent> *)```(?P<info>.*)\n(?P<code>(?:.*\n)*?)(?P=indent)```$", re.MULTILINE)


@dataclass
class Block:
    place: str
    language: str
    marks: dict[str, str]
    code: str
    shown_output: str | None = None


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self) -> str:
        return str(self.path.relative_to(CHECKOUT))

    def blocks(self) -> list[Block]:
        text = self.path.read_text()
        blocks: list[Block] = []
        for fence in FENCE.finditer(text):
            line = text.count("\n", 0, fence.start()) + 1
            language, *words = shlex.split(fence["info"]) or [""]
            marks = {name: value for name, _, value in (word.partition("=") for word in words)}
            code = textwrap.dedent(fence["code"])
            if marks.pop("output", None) is not None:
                blocks[-1].shown_output = code
                blocks[-1].marks |= marks
            else:
                blocks.append(Block(f"{self}:{line}", language.removesuffix(",no_run"), marks, code))
        return blocks

    def links(self) -> list[str]:
        """The targets that are in the checkout."""
        targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", self._prose()))
        return [target for target in targets if "://" not in target]

    def anchors(self) -> set[str]:
        """As GitHub derives them from the headings."""
        headings = re.findall(r"^#+ (.*)$", self._prose(), re.MULTILINE)
        slugs = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
        return {f"{slug}-{repeat}" if repeat else slug for slug, count in slugs.items() for repeat in range(count)}

    def _prose(self) -> str:
        return FENCE.sub("", self.path.read_text())


PAGES = [Page(path) for pattern in ("*.md", "docs/**/*.md", "sdk/*/*.md") for path in sorted(CHECKOUT.glob(pattern))]
