"""The index of an archive, checked before anything is done that it asks for."""

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from sluice.folder.archive import MOST_BLOCK_BYTES, Container, load_entry, require, whole
from sluice.folder.plan import MOST_ARCHIVE_BYTES, Part


class Block(NamedTuple):
    coding: str
    stored_bytes: int
    checksum: int
    raw_bytes: int
    swap: int
    runs: list[tuple[int, int, int]]  # a member, an offset in its file, and a length


class Contents(NamedTuple):
    cut: str
    members: list[Part]
    blocks: list[Block]


def _member(entry: list[Any], number: int, parts: int) -> Part:
    file = load_entry(entry)
    whole(parts, max(file.size, 1), max(1, -(-file.size // MOST_ARCHIVE_BYTES)))
    return Part(file, whole(number, parts - 1), parts)


def _block(stored: dict[str, Any], members: list[Part]) -> Block:
    numbers = stored["runs"]
    runs = list(zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True))
    for member, offset, length in runs:
        size = members[whole(member, len(members) - 1)].file.size
        whole(length, size - whole(offset, size))
    raw_bytes = whole(sum(numbers[2::3]), MOST_BLOCK_BYTES)
    stored_bytes = whole(stored["bytes"], 2 * MOST_BLOCK_BYTES)
    swap = stored.get("swap", 0)
    return Block(stored["coding"], stored_bytes, stored["crc"], raw_bytes, swap, runs)


def contents_of(container: Container) -> Contents:
    index = container.index
    members = [_member(*member) for member in index["members"]]
    blocks = [_block(block, members) for block in index["blocks"]]
    stored_bytes = sum(block.stored_bytes for block in blocks)
    require(stored_bytes == container.block_bytes, "its blocks do not add up to its size")
    held = [0] * len(members)
    for block in blocks:
        for member, _, length in block.runs:
            held[member] += length
    for part, size in zip(members, held, strict=True):
        if part.parts == 1:
            require(size == part.file.size, f"it lacks bytes of {part.file.name!r}")
    return Contents(str(index["cut"]), members, blocks)


def checked_blocks(container: Container, contents: Contents) -> Iterator[tuple[Block, bytes]]:
    for block in contents.blocks:
        stored = container.file.read(block.stored_bytes)
        require(zlib.crc32(stored) == block.checksum, "a block fails its checksum")
        yield block, stored
