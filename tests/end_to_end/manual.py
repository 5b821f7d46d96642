"""The blocks of commands in the README and the walk-throughs, and where each can run."""

import re
from dataclasses import dataclass

from conftest import ROOT

PAGES = ["README.md", *sorted(str(each.relative_to(ROOT)) for each in ROOT.glob("docs/walk-*.md"))]

# The page and heading of the commands that each of Docker's tests follows.
ON_DOCKER = {
    "readme": ("README.md", "Bring up a fabric"),
    "fabric": ("docs/walk-fabric.md", "With Compose"),
    "rxe": ("docs/walk-fabric.md", "With the kernel's soft-RoCE"),
}


@dataclass
class Block:
    heading: str
    language: str
    text: str

    @property
    def commands(self):
        """A `console` block has them after a prompt, among their output."""
        if self.language == "console":
            return "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n)", self.text, re.MULTILINE))
        return self.text if self.language == "sh" else ""

    @property
    def output(self):
        """As a pattern, in which a line of three dots stands for any lines."""
        shown = re.sub(r"^\$ (?:.*\\\n)*.*\n", "", self.text, flags=re.MULTILINE)
        lines = shown.splitlines(keepends=True)
        return "".join("(?:.*\n)*" if line == "...\n" else re.escape(line) for line in lines)

    @property
    def place(self):
        if "docker compose" in self.commands:
            return "docker"
        if self.commands.startswith("scripts/"):
            return "checkout"
        return "root" if "sudo " in self.commands else "user"


def blocks_of(page):
    blocks, heading = [], ""
    parts = r"^##+ ([^\n]*)|^```(\w*)\n(.*?)^```"
    for title, language, text in re.findall(parts, (ROOT / page).read_text(), re.M | re.S):
        heading = title or heading
        if not title:
            blocks.append(Block(heading, language, text))
    return blocks
