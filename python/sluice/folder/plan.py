"""Which files, or parts of them, go into which archive. Only names and sizes count."""

import functools
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sluice.errors import UsageError
from sluice.folder.survey import Entry

ARCHIVE_BYTES = 64 << 20
ARCHIVE_FILES = 1000
MOST_ARCHIVE_BYTES = 64 << 30
# Opening, creating and renaming a file take about as long as coding so many bytes.
_FILE_COST = 32 << 10


class Part(NamedTuple):
    """Part `number` of the `parts` equal ones of a file. Most files have one."""

    file: Entry
    number: int = 0
    parts: int = 1

    @property
    def span(self) -> range:
        size = self.file.size
        return range(size * self.number // self.parts, size * (self.number + 1) // self.parts)


def bytes_in(parts: Iterable[Part]) -> int:
    return sum(part.file.size if part.parts == 1 else len(part.span) for part in parts)


@dataclass(frozen=True)
class Group:
    """What one archive holds. `name`, its file name, is a digest of that."""

    name: str
    parts: tuple[Part, ...]

    @functools.cached_property
    def raw_bytes(self) -> int:
        return bytes_in(self.parts)

    @property
    def cost(self) -> int:
        return self.raw_bytes + _FILE_COST * len(self.parts)


def digest(*facts: object) -> str:
    return hashlib.blake2b(ascii(facts).encode(), digest_size=10).hexdigest()


def plan(
    files: Iterable[Entry],
    archive_bytes: int = ARCHIVE_BYTES,
    archive_files: int = ARCHIVE_FILES,
    salt: str = "",
) -> list[Group]:
    """Groups any files of a survey into archives of about `archive_bytes` before compression.

    A larger file is cut into parts, with an archive each. `salt` goes into the archives' names.
    """
    groups = grouped(files, archive_bytes, archive_files)
    return [Group(f"{digest(salt, parts)}.sluice", tuple(parts)) for parts in groups]


def grouped(files: Iterable[Entry], archive_bytes: int, archive_files: int) -> list[list[Part]]:
    if not 0 < archive_bytes <= MOST_ARCHIVE_BYTES:
        raise UsageError("the size of an archive must be from 1 byte to 64 GiB")
    groups: list[list[Part]] = []
    current: list[Part] = []
    held = 0
    for file in files:
        if file.size > archive_bytes:
            parts = -(-file.size // archive_bytes)
            groups += ([Part(file, number, parts)] for number in range(parts))
            continue
        if not current or held + file.size > archive_bytes or len(current) == archive_files:
            current, held = [], 0
            groups.append(current)
        current.append(Part(file))
        held += file.size
    return groups
