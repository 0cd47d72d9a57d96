"""Writes one archive."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from sluice.folder import archive
from sluice.folder.archive import MOST_BLOCK_BYTES, MOST_BOX_BYTES, Receipt
from sluice.folder.blocks import FRAMES, Coder
from sluice.folder.entries import store_entries
from sluice.folder.formats import Variable, find_variables
from sluice.folder.formats.chunks import Box, ChunkedFile, boxes
from sluice.folder.modes import LOSSLESS, Modes, made_absolute
from sluice.folder.pieces import Piece, cut_array, gaps, pieces_of
from sluice.folder.plan import Group, Part, digest
from sluice.folder.ranges import Extremes, shared_spread
from sluice.folder.small_files import pack_small_files
from sluice.folder.source import Source
from sluice.folder.survey import Entry
from sluice.folder.values import extremes_of, own_fills, swap_bytes
from sluice.folder.writer import LEAST_LONE_BYTES, BlockWriter

Share = TypeVar("Share", Piece, Box)

# Shorter records cost more to gather than their values would save, and travel as bytes.
_LEAST_RECORD_BYTES = 64
_LEAST_PIECE_BYTES = 1 << 20
_SCAN_BYTES = 1 << 20
_SCANS_IN_A_SECTION = 64


@dataclass
class _Layout:
    """What the parts of a file share: its variables with their modes, and their ranges."""

    variables: list[tuple[Variable, str]] | None = None
    spreads: dict[int, float] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


def _is_coded_as_values(variable: Variable, mode: str) -> bool:
    if variable.chunk_shape:  # HDF5 would not write the same bytes again
        chunk_bytes = math.prod(variable.chunk_shape) * variable.itemsize
        return mode != LOSSLESS and chunk_bytes <= MOST_BOX_BYTES
    return not variable.stride or variable.nbytes // variable.shape[0] >= _LEAST_RECORD_BYTES


@dataclass
class _Member:
    """Packs one part of one file."""

    number: int
    part: Part
    source: Source
    layout: _Layout
    blocks: BlockWriter
    modes: Modes
    notes: Path | None

    def pack(self) -> int:
        """Returns how many bytes of the part are left blank, for HDF5 to write again."""
        variables, span = self._variables(), self.part.span
        between = list(gaps([variable for variable, _ in variables], span))
        self.blocks.copy_exact(self.source, self.number, between, "bytes")
        chunked = []
        for index, (variable, mode) in enumerate(variables):
            if variable.chunk_shape:
                chunked.append((index, variable, mode))
            else:
                self._pack_runs(index, variable, mode)
        if not chunked:
            return 0
        self._pack_chunks(chunked)
        kept = gaps([variable for _, variable, _ in chunked], span)
        return len(span) - sum(length for _, length in kept)

    @property
    def _piece_bytes(self) -> int:
        """A little over a part, so that whole planes need no more pieces than there are parts."""
        share = -(-self.part.file.size // self.part.parts)
        return min(max(share + share // 16, _LEAST_PIECE_BYTES), MOST_BLOCK_BYTES)

    def _variables(self) -> list[tuple[Variable, str]]:
        with self.layout.lock:
            if self.layout.variables is None:
                try:
                    found = find_variables(self.source.path)
                except OSError as error:
                    raise self.source.unreadable(error) from error
                pairs = ((each, self.modes.of(self.part.file.name, each)) for each in found)
                self.layout.variables = [pair for pair in pairs if _is_coded_as_values(*pair)]
            return self.layout.variables

    def _pack_runs(self, index: int, variable: Variable, mode: str) -> None:
        def read(piece: Piece) -> memoryview:
            data = self.source.read(piece.runs(), self.blocks.coder.room)
            if variable.big_endian:
                swap_bytes(data, variable.itemsize)
            return data

        span, most = self.part.span, self._piece_bytes
        pieces = [piece for piece in pieces_of(variable, most) if piece.middle in span]
        if pieces and "rel:" in mode and variable.nbytes > most:
            scans = pieces_of(variable, _SCAN_BYTES)
            mode = made_absolute(mode, self._spread(index, variable, scans, read))
        swap = variable.itemsize if variable.big_endian else 0
        for piece in pieces:
            if mode == LOSSLESS and variable.nbytes < LEAST_LONE_BYTES:
                kind = "bytes" if swap else variable.type
                self.blocks.copy_exact(self.source, self.number, piece.runs(), kind)
            else:
                stored = self._encode(read(piece), variable, piece.shape, mode)
                runs = [number for run in piece.runs() for number in (self.number, *run)]
                self.blocks.add_values(stored, runs, variable.type, swap)

    def _pack_chunks(self, chunked: list[tuple[int, Variable, str]]) -> None:
        """The boxes of all variables are dealt out to the parts, in order and evenly by size."""
        total, before = sum(variable.nbytes for _, variable, _ in chunked), 0
        with ChunkedFile(self.source.path) as file:
            for index, variable, mode in chunked:
                for box in boxes(variable, self._piece_bytes):
                    size = math.prod(box[1]) * variable.itemsize
                    if (before + size // 2) * self.part.parts // total == self.part.number:
                        self._pack_box(file, index, variable, mode, box)
                    before += size

    def _pack_box(
        self, file: ChunkedFile, index: int, variable: Variable, mode: str, box: Box
    ) -> None:
        def read(which: Box) -> memoryview:
            return memoryview(file.read(variable.name, *which).reshape(-1).view("u1"))

        if "rel:" in mode and variable.nbytes > self._piece_bytes:
            scans = boxes(variable, _SCAN_BYTES)
            mode = made_absolute(mode, self._spread(index, variable, scans, read))
        data = read(box)
        for piece in cut_array(box[1], 0, variable.itemsize, MOST_BLOCK_BYTES):
            values = data[piece.offset : piece.offset + piece.length]
            stored = self._encode(values, variable, piece.shape, mode)
            place = [self.number, variable.name, *box]
            self.blocks.add(stored, coding=FRAMES, box=place, size=piece.length)

    def _spread(
        self,
        index: int,
        variable: Variable,
        scans: Iterator[Share],
        read: Callable[[Share], memoryview],
    ) -> float:
        def scan(section: list[Share]) -> Extremes:
            return extremes_of(variable, map(read, section))

        with self.layout.lock:
            if index not in self.layout.spreads:
                every, step = list(scans), _SCANS_IN_A_SECTION
                sections = [
                    partial(scan, every[at : at + step]) for at in range(0, len(every), step)
                ]
                note = self.notes and self.notes / digest(self.part.file, self.modes, index)
                self.layout.spreads[index] = shared_spread(sections, note)
            return self.layout.spreads[index]

    def _encode(
        self, data: memoryview, variable: Variable, shape: Sequence[int], mode: str
    ) -> bytearray:
        fills = () if mode == LOSSLESS else own_fills(variable)
        return self.blocks.coder.encode_values(
            data, variable.type, shape, mode=mode, codec=self.modes.codec, fills=fills
        )


class Packer:
    """Packs groups of the files below `root`. Threads may share it.

    Processes that name the same folder as `notes` share the search for a large variable's range.
    With `sync`, an archive is on disk before it gets its name.
    """

    def __init__(
        self, root: Path, modes: Modes, notes: Path | None = None, *, sync: bool = True
    ) -> None:
        self._root, self._modes, self._notes, self._sync = str(root), modes, notes, sync
        self._coder = Coder()
        self._layouts: dict[Entry, _Layout] = {}

    def write(
        self, group: Group, path: Path, advance: Callable[[int], None] = lambda _: None
    ) -> Receipt:
        """`path` appears once it is whole. `advance` hears of the bytes packed."""
        with archive.creating(path, sync=self._sync) as file:
            blocks, blanks = BlockWriter(file, self._coder), [0] * len(group.parts)
            for number in pack_small_files(self._root, group.parts, self._modes, blocks, advance):
                blanks[number] = self._pack(number, group.parts[number], blocks)
                advance(len(group.parts[number].span))
            blocks.drain()
            entries = store_entries(part.file for part in group.parts)
            members = [
                (entry, part.number, part.parts, blank)
                for entry, part, blank in zip(entries, group.parts, blanks, strict=True)
            ]
            index = {"cut": digest(self._modes), "members": members, "blocks": blocks.index}
            checksum = archive.write_index(file, index)
            size = file.tell()
        return Receipt(path.name, size, checksum, group.raw_bytes, group.cost)

    def _pack(self, number: int, part: Part, blocks: BlockWriter) -> int:
        with Source(self._root, part.file) as source:
            layout = self._layouts.setdefault(part.file, _Layout()) if part.parts > 1 else _Layout()
            return _Member(number, part, source, layout, blocks, self._modes, self._notes).pack()
