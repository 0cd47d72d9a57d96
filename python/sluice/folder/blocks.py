"""Codes the blocks of an archive."""

import threading
import zlib
from collections.abc import Sequence

from sluice._library import Buffer, Context, unwritten
from sluice.folder.archive import MOST_BLOCK_BYTES, inflate, require
from sluice.folder.modes import LOSSLESS
from sluice.folder.values import swap_bytes

FRAMES, DEFLATE = "frames", "deflate"
LENGTH_BYTES = 8  # before the frames
_SAMPLES, _SAMPLE_BYTES = 4, 8 << 10
# Deflate is some twenty times slower than the engine, so it must be clearly smaller.
_DEFLATE_MUST_REACH = 0.8
# Below this, multilevel costs time and saves nothing.
_LEAST_MULTILEVEL_BYTES = 16 << 10
_MOST_CONTEXTS = 4


class Coder(threading.local):
    """Each thread that uses it has contexts, and room for one block, of its own."""

    def __init__(self) -> None:
        self.room = memoryview(unwritten(MOST_BLOCK_BYTES))
        self._exact = Context(codec="huffman", checksum=False)
        self._lossy: dict[tuple[str, tuple[float, ...]], Context] = {}
        self._last: tuple[Context, str] | None = None

    def encode_exact(self, data: memoryview, kind: str) -> tuple[str, bytes | bytearray]:
        """Returns the name of the coding, and the block."""
        if kind == "bytes" and self._repeats(data):
            return DEFLATE, zlib.compress(data, 1)
        return FRAMES, self._exact.compress(data, kind)

    def encode_values(
        self,
        data: Buffer,
        kind: str,
        shape: Sequence[int],
        *,
        mode: str,
        codec: str,
        fills: tuple[float, ...],
    ) -> bytearray:
        if codec == "multilevel" and (mode == LOSSLESS or len(data) < _LEAST_MULTILEVEL_BYTES):
            codec = "huffman"
        if (codec, fills) not in self._lossy:
            if len(self._lossy) == _MOST_CONTEXTS:
                self._lossy.clear()
            self._lossy[codec, fills] = Context(codec=codec, fill=fills or None, checksum=False)
        context = self._lossy[codec, fills]
        if self._last != (context, mode):
            context.set_mode(mode)
            self._last = context, mode
        return context.compress(data, kind, shape)

    def decode(self, coding: str, stored: bytes, size: int, swap: int) -> memoryview:
        """The result is valid until this thread's next call."""
        require(coding in (FRAMES, DEFLATE), f"the coding {coding!r:.40} is unknown")
        require(swap in (0, 2, 4, 8), "a block has an unknown byte order")
        if coding == DEFLATE:
            data = memoryview(inflate(stored, size))
        else:
            length = size.to_bytes(LENGTH_BYTES, "little")
            require(stored.startswith(length), "a block has the wrong length")
            data = self.room[: self._exact.decompress_into(stored, self.room)]
        require(len(data) == size, "a block has the wrong length")
        if swap:
            swap_bytes(data, swap)
        return data

    def _repeats(self, data: memoryview) -> bool:
        """Whether strings recur, as in text, which the engine does not look for."""
        step = max(len(data) // _SAMPLES, _SAMPLE_BYTES)
        sample = b"".join(data[at : at + _SAMPLE_BYTES] for at in range(0, len(data), step))
        deflated = len(zlib.compress(sample, 1))
        return deflated < _DEFLATE_MUST_REACH * len(self._exact.compress(sample))
