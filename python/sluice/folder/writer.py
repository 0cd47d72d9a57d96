"""Collects the blocks of an archive that is being written."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from sluice.folder.blocks import Coder
from sluice.folder.pieces import Run
from sluice.folder.source import Source

_POOL_BYTES = 4 << 20


@dataclass
class _Pool:
    """Exact bytes of one type, from any files, that will make a block."""

    data: bytearray = field(default_factory=bytearray)
    runs: list[int] = field(default_factory=list)


class BlockWriter:
    def __init__(self, file: BinaryIO, coder: Coder) -> None:
        self.index: list[dict[str, Any]] = []
        self.coder = coder
        self._file = file
        self._pools: dict[str, _Pool] = {}

    def add(self, stored: bytes | bytearray, **facts: object) -> None:
        self._file.write(stored)
        self.index.append({"bytes": len(stored), "crc": zlib.crc32(stored), **facts})

    def pool(self, source: Source, member: int, runs: Iterable[Run], kind: str) -> None:
        for offset, length in runs:
            for start in range(offset, offset + length, _POOL_BYTES):
                size = min(_POOL_BYTES, offset + length - start)
                pool = self._pools.get(kind) or self._pools.setdefault(kind, _Pool())
                pool.data += source.read([(start, size)], self.coder.room)
                pool.runs += member, start, size
                if len(pool.data) >= _POOL_BYTES:
                    self._drain(kind)

    def drain(self) -> None:
        for kind in list(self._pools):
            self._drain(kind)

    def _drain(self, kind: str) -> None:
        pool = self._pools.pop(kind)
        coding, stored = self.coder.encode_exact(memoryview(pool.data), kind)
        self.add(stored, coding=coding, runs=pool.runs)
