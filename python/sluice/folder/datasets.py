"""Writes the values of chunked HDF5 datasets into a file that has all its other bytes."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from sluice.folder.archive import MOST_BOX_BYTES, Container, require
from sluice.folder.blocks import Coder
from sluice.folder.contents import Block, read_block
from sluice.folder.formats.chunks import ChunkedFile


def restore_boxes(container: Container, blocks: Iterable[Block], path: Path, coder: Coder) -> None:
    with ChunkedFile(path, writable=True) as file:
        for box, pieces in groupby(blocks, lambda block: block.box):
            if box is None:
                continue
            require(file.chunk_bytes(box.dataset) <= MOST_BOX_BYTES, "a chunk is huge")
            values = bytearray()
            for block in pieces:
                require(len(values) + block.raw_bytes <= MOST_BOX_BYTES, "a box is huge")
                stored = read_block(container, block)
                values += coder.decode(block.coding, stored, block.raw_bytes, 0)
            file.write(box.dataset, box.start, box.shape, values)
