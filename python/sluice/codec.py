"""A numcodecs codec, for Zarr's format 2. Importing this module registers it as "sluice"."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from sluice import _chunks
from sluice._library import Buffer, Fill, fill_words
from sluice.arrays import as_array
from sluice.errors import require

if not TYPE_CHECKING:
    require("numcodecs", "Sluice's codec for Zarr")

import numcodecs.abc
import numcodecs.compat
import numcodecs.registry


class Codec(numcodecs.abc.Codec):  # type: ignore[misc,unused-ignore]
    """Stores chunks as the HDF5 filter does, so errors do not build up when they are rewritten.

    Zarr does not tell a codec the array's `fill_value`. Repeat it here unless it is 0, NaN or a
    standard fill value, so that it stays exact and out of the range of `rel`.
    """

    codec_id = "sluice"

    def __init__(
        self,
        mode: str = "lossless",
        *,
        codec: str = "auto",
        fill: Fill = None,
        fill_value: float | None = None,
    ) -> None:
        # numcodecs stores the public attributes, as JSON.
        self.mode = mode
        self.codec = codec
        self.fill = None if fill is None else fill_words(fill)
        finite = fill_value is not None and math.isfinite(fill_value)
        self.fill_value = float(fill_value or 0) if finite else None
        self._values = _chunks.filter_values(mode, codec, self.fill)

    def encode(self, buf: Buffer) -> bytes:
        chunk = as_array(buf)
        in_memory_order = chunk.T if chunk.flags.f_contiguous else chunk
        return _chunks.encode(self._values, in_memory_order, self.fill_value)

    def decode(self, buf: Buffer, out: Buffer | None = None) -> Any:
        return numcodecs.compat.ndarray_copy(_chunks.decode(self._values, buf), out)


numcodecs.registry.register_codec(Codec)
