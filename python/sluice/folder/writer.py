"""Collects the blocks of an archive that is being written."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, BinaryIO

from sluice._library import Buffer
from sluice.folder.blocks import FRAMES, LENGTH_BYTES, Coder
from sluice.folder.pieces import Run
from sluice.folder.source import Source

# Smaller lossless variables are coded together.
LEAST_LONE_BYTES = 16 << 10
_POOL_BYTES = 4 << 20
_MOST_POOLED_VALUE_BYTES = 64 << 10


class _Pool:
    """Bytes or frames of one type, from any files, that will make a block."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.runs: list[int] = []
        self.raw_bytes = 0

    def add(self, data: Buffer, runs: list[int], raw_bytes: int) -> bool:
        """Returns whether the pool is full."""
        self.data += data
        self.runs += runs
        self.raw_bytes += raw_bytes
        return self.raw_bytes >= _POOL_BYTES


class BlockWriter:
    """`runs` are as in the index: for each a member, an offset and a length."""

    def __init__(self, file: BinaryIO, coder: Coder) -> None:
        self.index: list[dict[str, Any]] = []
        self.coder = coder
        self._file = file
        self._exact: dict[str, _Pool] = defaultdict(_Pool)
        self._frames: dict[tuple[str, int], _Pool] = defaultdict(_Pool)

    def add(self, stored: Buffer, **facts: object) -> None:
        self._file.write(stored)
        self.index.append({"bytes": len(stored), "crc": zlib.crc32(stored), **facts})

    def add_values(self, stored: Buffer, runs: list[int], kind: str, swap: int = 0) -> None:
        """Frames decode alone, so those of small arrays can share a block."""
        raw_bytes = sum(runs[2::3])
        if raw_bytes > _MOST_POOLED_VALUE_BYTES:
            self._add_frames(stored, runs, swap)
        elif self._frames[kind, swap].add(stored[LENGTH_BYTES:], runs, raw_bytes):
            self._drain_frames(kind, swap)

    def add_exact(self, data: Buffer, member: int, offset: int, kind: str) -> None:
        if data and self._exact[kind].add(data, [member, offset, len(data)], len(data)):
            self._drain_exact(kind)

    def copy_exact(self, source: Source, member: int, runs: Iterable[Run], kind: str) -> None:
        for offset, length in runs:
            for start in range(offset, offset + length, _POOL_BYTES):
                size = min(_POOL_BYTES, offset + length - start)
                self.add_exact(source.read([(start, size)], self.coder.room), member, start, kind)

    def drain(self) -> None:
        for kind in list(self._exact):
            self._drain_exact(kind)
        for kind, swap in list(self._frames):
            self._drain_frames(kind, swap)

    def _add_frames(self, stored: Buffer, runs: list[int], swap: int) -> None:
        self.add(stored, coding=FRAMES, runs=runs, **({"swap": swap} if swap else {}))

    def _drain_frames(self, kind: str, swap: int) -> None:
        pool = self._frames.pop((kind, swap))
        length = pool.raw_bytes.to_bytes(LENGTH_BYTES, "little")
        self._add_frames(length + pool.data, pool.runs, swap)

    def _drain_exact(self, kind: str) -> None:
        pool = self._exact.pop(kind)
        coding, stored = self.coder.encode_exact(memoryview(pool.data), kind)
        self.add(stored, coding=coding, runs=pool.runs)
