"""Writes one archive."""

import threading
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from sluice.folder import archive
from sluice.folder.archive import MOST_BLOCK_BYTES, Receipt
from sluice.folder.blocks import FRAMES, Coder
from sluice.folder.formats import Variable, find_variables
from sluice.folder.modes import LOSSLESS, Modes, made_absolute
from sluice.folder.pieces import Piece, Run, gaps, pieces_of
from sluice.folder.plan import Group, Part, digest
from sluice.folder.ranges import Extremes, shared_spread
from sluice.folder.source import Source
from sluice.folder.survey import Entry
from sluice.folder.values import extremes_of, own_fills, swap_bytes

_POOL_BYTES = 4 << 20
# Smaller lossless variables share a block.
_LEAST_LONE_BYTES = 16 << 10
# Shorter records cost more to gather than their values would save, and travel as bytes.
_LEAST_RECORD_BYTES = 64
_LEAST_PIECE_BYTES = 1 << 20
_SCAN_BYTES = 1 << 20
_SECTION_PIECES = 64


@dataclass
class _Layout:
    """What the parts of a file share."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    variables: list[Variable] | None = None
    spreads: dict[int, float] = field(default_factory=dict)


@dataclass
class _Pool:
    """Exact bytes of one type, from any files, that will make a block."""

    data: bytearray = field(default_factory=bytearray)
    runs: list[int] = field(default_factory=list)


class _Blocks:
    """The blocks of an archive that is being written."""

    def __init__(self, file: BinaryIO, coder: Coder) -> None:
        self.index: list[dict[str, Any]] = []
        self._file, self._coder = file, coder
        self._pools: dict[str, _Pool] = {}

    def add(self, stored: bytes | bytearray, **facts: object) -> None:
        self._file.write(stored)
        self.index.append({"bytes": len(stored), "crc": zlib.crc32(stored), **facts})

    def pool(self, source: Source, member: int, runs: Iterable[Run], kind: str) -> None:
        for offset, length in runs:
            for start in range(offset, offset + length, _POOL_BYTES):
                size = min(_POOL_BYTES, offset + length - start)
                pool = self._pools.setdefault(kind, _Pool())
                pool.data += source.read([(start, size)], self._coder.room)
                pool.runs += member, start, size
                if len(pool.data) >= _POOL_BYTES:
                    self._drain(kind)

    def drain(self) -> None:
        for kind in list(self._pools):
            self._drain(kind)

    def _drain(self, kind: str) -> None:
        pool = self._pools.pop(kind)
        coding, stored = self._coder.encode_exact(memoryview(pool.data), kind)
        self.add(stored, coding=coding, runs=pool.runs)


class Packer:
    """Packs groups of the files below `root`. Threads may share it.

    Processes that name the same folder as `notes` share the search for a large variable's range.
    """

    def __init__(self, root: Path, modes: Modes, notes: Path | None = None) -> None:
        self._root, self._modes, self._notes = root, modes, notes
        self._coder = Coder()
        self._layouts: dict[Entry, _Layout] = {}

    def write(
        self, group: Group, path: Path, advance: Callable[[int], None] = lambda _: None
    ) -> Receipt:
        """`path` appears once it is whole and on disk. `advance` hears of the bytes packed."""
        with archive.creating(path) as file:
            blocks = _Blocks(file, self._coder)
            for member, part in enumerate(group.parts):
                if part.file.size:
                    with Source(self._root, part.file) as source:
                        self._add(blocks, source, member, part)
                advance(len(part.span))
            blocks.drain()
            members = [[archive.store_entry(p.file), p.number, p.parts] for p in group.parts]
            index = {"cut": digest(self._modes), "members": members, "blocks": blocks.index}
            checksum = archive.write_index(file, index)
            size = file.tell()
        return Receipt(path.name, size, checksum, group.raw_bytes, group.cost)

    def _add(self, blocks: _Blocks, source: Source, member: int, part: Part) -> None:
        layout = self._layouts.setdefault(part.file, _Layout()) if part.parts > 1 else _Layout()
        with layout.lock:
            if layout.variables is None:
                layout.variables = self._variables(source)
        span = part.span
        blocks.pool(source, member, gaps(layout.variables, span), "bytes")
        share = -(-part.file.size // part.parts)
        most = min(max(share + share // 16, _LEAST_PIECE_BYTES), MOST_BLOCK_BYTES)
        for number, variable in enumerate(layout.variables):
            pieces = [piece for piece in pieces_of(variable, most) if piece.middle in span]
            mode = self._modes.of(part.file.name, variable)
            if pieces and "rel:" in mode and variable.nbytes > most:
                mode = made_absolute(mode, self._spread(source, layout, number, variable))
            for piece in pieces:
                self._add_piece(blocks, source, member, variable, piece, mode)

    def _variables(self, source: Source) -> list[Variable]:
        try:
            found = find_variables(source.path)
        except OSError as error:
            raise source.unreadable(error) from error
        return [
            each
            for each in found
            if not each.chunk_shape
            and (not each.stride or each.nbytes // each.shape[0] >= _LEAST_RECORD_BYTES)
        ]

    def _spread(self, source: Source, layout: _Layout, number: int, variable: Variable) -> float:
        def scan(pieces: list[Piece]) -> Extremes:
            return extremes_of(variable, (self._values(source, variable, each) for each in pieces))

        with layout.lock:
            if number not in layout.spreads:
                pieces = list(pieces_of(variable, _SCAN_BYTES))
                starts = range(0, len(pieces), _SECTION_PIECES)
                sections = [partial(scan, pieces[at : at + _SECTION_PIECES]) for at in starts]
                note = self._notes and self._notes / digest(source.entry, number)
                layout.spreads[number] = shared_spread(sections, note)
            return layout.spreads[number]

    def _values(self, source: Source, variable: Variable, piece: Piece) -> memoryview:
        data = source.read(piece.runs(), self._coder.room)
        if variable.big_endian:
            swap_bytes(data, variable.itemsize)
        return data

    def _add_piece(
        self,
        blocks: _Blocks,
        source: Source,
        member: int,
        variable: Variable,
        piece: Piece,
        mode: str,
    ) -> None:
        if mode == LOSSLESS and variable.nbytes < _LEAST_LONE_BYTES:
            kind = "bytes" if variable.big_endian else variable.type
            blocks.pool(source, member, piece.runs(), kind)
            return
        stored = self._coder.encode_values(
            self._values(source, variable, piece),
            variable.type,
            piece.shape,
            mode=mode,
            codec=self._modes.codec,
            fills=() if mode == LOSSLESS else own_fills(variable),
        )
        runs = [number for run in piece.runs() for number in (member, *run)]
        swap = {"swap": variable.itemsize} if variable.big_endian else {}
        blocks.add(stored, coding=FRAMES, runs=runs, **swap)
