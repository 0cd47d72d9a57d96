"""Reads what the command says of itself, and the table of settings."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

# Both CLI11 and argparse indent the later lines of an entry's text by more than this.
_DEEPEST_TERM = 16


@dataclass
class Entry:
    """An option, argument or subcommand, such as `--workers N, --threads N`, with its help."""

    term: str
    text: str

    @property
    def flags(self) -> list[str]:
        return re.findall(r"(?:^|[, ])(--?\w[\w-]*)", self.term)

    @property
    def value(self) -> str:
        """What the help calls an option's value; empty if it takes none."""
        return self.term.rpartition(self.flags[-1])[2].strip()

    @property
    def name(self) -> str:
        return self.term.split()[0]


@dataclass
class Help:
    name: str
    usage: str = ""
    paragraphs: list[str] = field(default_factory=list)  # the first is the summary
    options: list[Entry] = field(default_factory=list)
    arguments: list[Entry] = field(default_factory=list)
    subcommands: list[Entry] = field(default_factory=list)


@dataclass
class Setting:
    name: str
    default: str
    accepts: str
    meaning: str
    shared: bool

    @property
    def flag(self) -> str:
        return "--" + self.name.removeprefix("SLUICE_").lower().replace("_", "-")


def ask(program: Path, *words: str) -> str:
    settings = {"_SLUICE_PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": "1"}
    settings |= {"COLUMNS": "1000", "PYTHON_COLORS": "0"}
    return subprocess.check_output([program, *words], env=os.environ | settings, text=True)


def parse_help(name: str, text: str) -> Help:
    page = Help(name)
    sections = {"option": page.options, "positi": page.arguments, "subcom": page.subcommands}
    entries: list[Entry] = []
    lines = text.splitlines()
    for before, line in zip(["", *lines], lines, strict=False):
        words, indent = line.strip(), len(line) - len(line.lstrip())
        if not words:
            continue
        if usage := re.match(r"(?:[Uu]sage: )?(sluice .*)", line):
            page.usage = usage[1].strip()
        elif indent == 0 and words.endswith(":"):
            entries = sections.get(words[:6].lower(), page.options)
        elif indent == 0 and before.strip() and page.paragraphs:
            page.paragraphs[-1] += f" {words}"  # newer CLI11 wraps them
        elif indent == 0:
            page.paragraphs.append(words)
        elif indent <= _DEEPEST_TERM:
            term, *said = re.split(r"(?<![, ])  +", words, maxsplit=1)
            entries.append(Entry(" ".join(term.split()), "".join(said)))
        elif entries:
            entries[-1].text = f"{entries[-1].text} {words}".strip()
    if not (page.usage and page.paragraphs and page.options):
        raise SystemExit(f"cannot read the help of {name}:\n{text}")
    return page


def read_helps(program: Path) -> list[Help]:
    """The help of `sluice` itself, and then that of each subcommand."""
    top = parse_help("sluice", ask(program, "--help"))
    names = [entry.name for entry in top.subcommands]
    return [top, *(parse_help(name, ask(program, name, "--help")) for name in names)]


def read_settings(page: Path) -> list[Setting]:
    """A test holds the page's table to the one that is compiled in."""
    text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", page.read_text(encoding="utf-8"))
    rows = re.findall(r"^\| `(SLUICE_\w+)` \| (.*) \| (.*) \| (.*) \| (yes|no) \|$", text, re.M)
    if not rows:
        raise SystemExit(f"found no table of settings in {page}")
    return [Setting(row[0], row[1], row[2], row[3], row[4] == "yes") for row in rows]
