"""The index of an archive, checked before anything is done that it asks for."""

import os
import zlib
from typing import Any, NamedTuple

from sluice.errors import DamagedError
from sluice.folder.archive import FIRST_BLOCK, MOST_BLOCK_BYTES, Container, require
from sluice.folder.entries import load_entries, require_whole, whole
from sluice.folder.plan import MOST_ARCHIVE_BYTES, Part


class Place(NamedTuple):
    """A box of whole chunks in an HDF5 dataset."""

    member: int
    dataset: str
    start: tuple[int, ...]
    shape: tuple[int, ...]


class Block(NamedTuple):
    """Its bytes go either to `runs` or to `box`."""

    coding: str
    offset: int
    stored_bytes: int
    checksum: int
    raw_bytes: int
    swap: int
    runs: list[tuple[int, int, int]]  # a member, an offset in its file, and a length
    box: Place | None


class Contents(NamedTuple):
    cut: str
    members: list[Part]
    blocks: list[Block]


def _members(stored: list[Any]) -> list[Part]:
    numbers, counts = [member[1] for member in stored], [member[2] for member in stored]
    require_whole(numbers, 2**63)
    require_whole(counts, 2**63, 1)
    members = list(map(Part, load_entries([member[0] for member in stored]), numbers, counts))
    for file, number, parts in members:
        require(number < parts and (parts == 1 or parts <= file.size), "a part does not exist")
        require(parts * MOST_ARCHIVE_BYTES >= file.size, "a part is huge")
    return members


def _place(stored: list[Any], members: list[Part]) -> Place:
    member, dataset, *corners = stored
    start, shape = (tuple(whole(number, 2**63) for number in each) for each in corners)
    return Place(whole(member, len(members) - 1), str(dataset), start, shape)


def _block(stored: dict[str, Any], offset: int, members: list[Part]) -> Block:
    box = _place(stored["box"], members) if "box" in stored else None
    numbers = [] if box else stored["runs"]
    runs = list(zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True))
    require_whole(numbers, 2**63)
    inside = (start + length <= members[member].file.size for member, start, length in runs)
    require(all(inside), "a block reaches beyond a file")
    raw_bytes = whole(stored["size"] if box else sum(numbers[2::3]), MOST_BLOCK_BYTES)
    stored_bytes = whole(stored["bytes"], 2 * MOST_BLOCK_BYTES)
    swap = stored.get("swap", 0)
    return Block(stored["coding"], offset, stored_bytes, stored["crc"], raw_bytes, swap, runs, box)


def contents_of(container: Container) -> Contents:
    index = container.index
    members = _members(index["members"])
    blocks, offset = [], FIRST_BLOCK
    for stored in index["blocks"]:
        blocks.append(_block(stored, offset, members))
        offset += blocks[-1].stored_bytes
    require(offset - FIRST_BLOCK == container.block_bytes, "its blocks do not add up to its size")
    held = [0] * len(members)
    for member in {block.box.member for block in blocks if block.box}:
        held[member] = whole(index["members"][member][3], MOST_ARCHIVE_BYTES)
    for block in blocks:
        for member, _, length in block.runs:
            held[member] += length
    for part, size in zip(members, held, strict=True):
        if part.parts == 1 and size != part.file.size:
            raise DamagedError(f"it lacks bytes of {part.file.name!r}")
    return Contents(str(index["cut"]), members, blocks)


def read_block(container: Container, block: Block) -> bytes:
    stored = os.pread(container.file.fileno(), block.stored_bytes, block.offset)
    require(zlib.crc32(stored) == block.checksum, "a block fails its checksum")
    return stored
