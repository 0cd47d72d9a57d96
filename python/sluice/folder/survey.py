"""What a folder holds, from one walk that opens no file."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sluice.errors import SluiceError
from sluice.folder.faults import explained, quoted

SCRATCH_PREFIX = ".sluice-unpack"


class Entry(NamedTuple):
    """A file, folder or symbolic link. `name` is relative, with "/"; the root's is ""."""

    name: str
    size: int
    permissions: int
    mtime_ns: int
    target: str = ""


@dataclass(frozen=True)
class Survey:
    """Each list is sorted by name. `skipped` names the sockets, pipes and devices."""

    root: Path
    files: list[Entry]
    folders: list[Entry]
    links: list[Entry]
    skipped: list[str]

    @property
    def raw_bytes(self) -> int:
        return sum(file.size for file in self.files)


def _entry(name: str, status: os.stat_result, target: str = "") -> Entry:
    size = status.st_size if stat.S_ISREG(status.st_mode) else 0
    return Entry(name, size, stat.S_IMODE(status.st_mode), status.st_mtime_ns, target)


def survey(root: Path) -> Survey:
    """Lists everything below `root`, following no link."""
    found = Survey(root, [], [], [], [])
    with explained("read", root):
        if not stat.S_ISDIR(root.stat().st_mode):
            raise SluiceError(f"{quoted(root)} is not a folder")
        found.folders.append(_entry("", root.stat()))
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        with explained("read", root / prefix), os.scandir(root / prefix) as children:
            for child in children:
                name, status = prefix + child.name, child.stat(follow_symlinks=False)
                if name.startswith(SCRATCH_PREFIX):
                    raise SluiceError(f"{quoted(root)} is only partly unpacked: it holds {name!r}")
                if stat.S_ISREG(status.st_mode):
                    found.files.append(_entry(name, status))
                elif stat.S_ISDIR(status.st_mode):
                    found.folders.append(_entry(name, status))
                    waiting.append(name + "/")
                elif stat.S_ISLNK(status.st_mode):
                    target = os.readlink(child.path)  # noqa: PTH115 (Path would tidy it)
                    found.links.append(_entry(name, status, target))
                else:
                    found.skipped.append(name)
    for entries in (found.files, found.folders, found.links):
        entries.sort()
    found.skipped.sort()
    return found
