"""The binding to python/chunks.cpp: the HDF5 filter's numbers and chunks, without HDF5."""

from __future__ import annotations

import ctypes
import functools
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sluice._library import Buffer, Fill, Pinned, c_words, failure, fill_words, load, unwritten
from sluice.arrays import engine_type, memory_of

_MOST_VALUES = 16
_SIZE = POINTER(c_size_t)
_RUN = [c_void_p, c_size_t]
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "chunk_error": (c_char_p, []),
    "chunk_values": (c_int, [c_char_p, c_char_p, c_char_p, c_void_p, _SIZE]),
    "chunk_capacity": (c_size_t, [c_size_t]),
    "chunk_encode": (c_int, [*_RUN, c_char_p, c_int, *_RUN, c_uint64, *_RUN, c_void_p, _SIZE]),
    "chunk_size": (c_int, [*_RUN, _SIZE]),
    "chunk_decode": (c_int, [*_RUN, *_RUN, *_RUN]),
}


@functools.cache
def _library() -> ctypes.CDLL:
    return load("libsluice-chunks.so", _SIGNATURES)


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), f"sluice_chunk_{name}")(*arguments):
        raise failure(status, _library().sluice_chunk_error())


def filter_values(mode: str, codec: str, fill: Fill) -> tuple[int, ...]:
    values, count = (c_uint * _MOST_VALUES)(), c_size_t()
    fills = None if fill is None else c_words("fill", fill_words(fill))
    _call("values", c_words("mode", mode), fills, c_words("codec", codec), values, byref(count))
    return tuple(values[: count.value])


def _run_of(kind: Any, numbers: tuple[int, ...]) -> tuple[Any, int]:
    return (kind * len(numbers))(*numbers), len(numbers)


def _layout(chunk: NDArray[Any], fill_value: Any) -> tuple[Any, ...]:
    kind = engine_type(chunk.dtype)
    if kind == "bytes":
        return b"bytes", False, None, 0, 0
    part = chunk.real.dtype.newbyteorder("<")
    with np.errstate(over="ignore"):
        fill = np.array(np.real(fill_value or 0), part)
    shape = chunk.shape + (2,) * (chunk.dtype.kind == "c")
    fill_bits = int.from_bytes(fill.tobytes(), "little")
    return kind.encode(), not chunk.dtype.isnative, *_run_of(c_uint64, shape), fill_bits


def encode(values: tuple[int, ...], chunk: NDArray[Any], fill_value: Any) -> bytes:
    """Codes a chunk in C order. `fill_value` is what the store pads it with."""
    chunk = np.ascontiguousarray(chunk)
    size = c_size_t(_library().sluice_chunk_capacity(chunk.nbytes))
    stream = unwritten(size.value)
    with Pinned(memory_of(chunk)) as source, Pinned(stream, writable=True) as room:
        buffers = (source.address, source.size, room.address, byref(size))
        _call("encode", *_run_of(c_uint, values), *_layout(chunk, fill_value), *buffers)
    return bytes(memoryview(stream)[: size.value])


def decode(values: tuple[int, ...], stream: Buffer) -> NDArray[np.uint8]:
    size = c_size_t()
    with Pinned(stream) as source:
        _call("size", source.address, source.size, byref(size))
        chunk = np.empty(size.value, np.uint8)
        buffers = (source.address, source.size, chunk.ctypes.data, size)
        _call("decode", *_run_of(c_uint, values), *buffers)
    return chunk
