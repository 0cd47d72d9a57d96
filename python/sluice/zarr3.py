"""The serializer for Zarr's format 3, which stores chunks as sluice.codec does."""

from __future__ import annotations

import asyncio
from dataclasses import asdict, dataclass
from typing import Any

from zarr.abc.codec import ArrayBytesCodec
from zarr.registry import register_codec

from sluice import _chunks
from sluice._library import Fill, fill_words
from sluice.arrays import as_array
from sluice.errors import DamagedError


@dataclass(frozen=True)
class Serializer(ArrayBytesCodec):  # type: ignore[misc,unused-ignore]
    """Use as zarr.create_array(..., serializer=Serializer("abs:0.01"), compressors=None)."""

    is_fixed_size = False

    mode: str = "lossless"
    codec: str = "auto"
    fill: Fill = None

    def __post_init__(self) -> None:
        if self.fill is not None:
            object.__setattr__(self, "fill", fill_words(self.fill))
        self._values()

    def _values(self) -> tuple[int, ...]:
        return _chunks.filter_values(self.mode, self.codec, self.fill)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Serializer:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "sluice", "configuration": asdict(self)}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError  # as Zarr asks of a codec whose size varies

    async def _encode_single(self, chunk_array: Any, chunk_spec: Any) -> Any:
        chunk = as_array(chunk_array.as_numpy_array())
        chunk = chunk.astype(chunk.dtype.newbyteorder("<"), copy=False)
        fill_value = chunk_spec.fill_value
        stream = await asyncio.to_thread(_chunks.encode, self._values(), chunk, fill_value)
        return chunk_spec.prototype.buffer.from_bytes(stream)

    async def _decode_single(self, chunk_bytes: Any, chunk_spec: Any) -> Any:
        stream = chunk_bytes.as_numpy_array()
        memory = await asyncio.to_thread(_chunks.decode, self._values(), stream)
        dtype = chunk_spec.dtype.to_native_dtype().newbyteorder("<")
        try:
            chunk = memory.view(dtype).reshape(chunk_spec.shape)
        except ValueError as error:
            raise DamagedError(f"a chunk is not of this array: {error}") from error
        return chunk_spec.prototype.nd_buffer.from_numpy_array(chunk)


register_codec("sluice", Serializer)
