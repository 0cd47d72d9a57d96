"""NumPy arrays in and out. docs/python.md gives the stored form."""

from __future__ import annotations

import ast
import math
import struct
import zlib
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from sluice._library import Buffer, Context, Fill
from sluice.errors import DamagedError, UnsupportedError, UsageError

_MAGIC = b"SLNP"
_VERSION = 1
_HEAD = struct.Struct("<4sBBH")  # magic, version, flags, bytes of the description
_CHECKSUM = struct.Struct("<I")
_FORTRAN = 1
_FLOATS = {"e": "f16", "f": "f32", "d": "f64"}
_COMPLEX = {"F": "f32", "D": "f64"}


def engine_type(dtype: np.dtype[Any]) -> str:
    """The engine's name for the numbers in a dtype; "bytes" for all that is never lossy."""
    return _FLOATS.get(dtype.char) or _COMPLEX.get(dtype.char, "bytes")


def engine_values(array: NDArray[Any]) -> tuple[Buffer, str, tuple[int, ...]]:
    """An array's values in C order, with their type and shape. Complex parts lie in two planes."""
    kind = engine_type(array.dtype)
    if array.dtype.char in _COMPLEX:
        parts = array.squeeze()  # NumPy may have no room for another dimension
        array = np.stack([parts.real, parts.imag])
    dtype = array.dtype if kind == "bytes" else array.dtype.newbyteorder("<")
    values = memory_of(np.ascontiguousarray(array, dtype))
    return values, kind, array.shape if kind != "bytes" and array.size else ()


def encode_values(context: Context, array: NDArray[Any]) -> bytearray:
    return context.compress(*engine_values(array))


def decode_values(
    context: Context, frames: Buffer, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> NDArray[Any]:
    """The reverse of encode_values()."""
    size, expected = context.decompressed_size(frames), math.prod(shape) * dtype.itemsize
    if size != expected:
        raise DamagedError(f"the frames hold {size} bytes, but the array has {expected}")
    try:
        # np.empty() would widen strings of no length.
        array: NDArray[Any] = np.ndarray(shape, dtype)
    except ValueError as error:
        raise DamagedError(f"the array's shape is not valid: {error}") from None
    if dtype.char in _COMPLEX:
        flat = array.reshape(-1)
        flat.real, flat.imag = decode_values(context, frames, flat.real.dtype, (2, flat.size))
        return array
    context.decompress_into(frames, memory_of(array))
    if engine_type(dtype) != "bytes" and not dtype.isnative:
        array.byteswap(inplace=True)
    return array


def memory_of(array: NDArray[Any]) -> Buffer:
    return array.reshape(-1).view(np.uint8) if array.nbytes else bytearray()


def as_array(values: ArrayLike) -> NDArray[Any]:
    """Refuses what would not come back whole."""
    if isinstance(values, bytes):
        return np.frombuffer(values, np.uint8)
    if type(values).__name__ == "MaskedArray":
        raise UsageError("a masked array would lose its mask; pass array.filled(numpy.nan)")
    array = np.asarray(values)
    if array.dtype.hasobject:
        raise UsageError(f"dtype {array.dtype} holds Python objects, which cannot be compressed")
    return array


def _describe(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    try:
        text = repr((npy.dtype_to_descr(dtype), shape)).encode()
        if _parse(text) == (dtype, shape) and len(text) <= 0xFFFF:
            return text
    except (ValueError, DamagedError):
        pass
    raise UsageError(f"dtype {dtype} cannot be stored; view the array as one of NumPy's own types")


def _parse(text: bytes) -> tuple[np.dtype[Any], tuple[int, ...]]:
    try:
        description, shape = ast.literal_eval(text.decode())
        dtype = npy.descr_to_dtype(description)
        if not dtype.hasobject and all(type(size) is int and size >= 0 for size in shape):
            return dtype, tuple(shape)
    except (ValueError, TypeError, LookupError, OverflowError, SyntaxError):
        pass
    except (RecursionError, MemoryError):  # how Python's parser refuses deep nesting
        pass
    raise DamagedError("the array's description is not valid")


def compress(
    array: ArrayLike,
    mode: str = "lossless",
    *,
    codec: str = "auto",
    fill: Fill = None,
    threads: int = 1,
) -> bytes:
    """Compresses an array with its dtype and shape. Only floats and complex numbers turn lossy."""
    context = Context(mode, codec=codec, fill=fill, threads=threads)
    values = as_array(array)
    fortran = values.flags.f_contiguous and not values.flags.c_contiguous
    text = _describe(values.dtype, values.shape)
    head = _HEAD.pack(_MAGIC, _VERSION, _FORTRAN * fortran, len(text)) + text
    frames = encode_values(context, values.T if fortran else values)
    return b"".join([head, _CHECKSUM.pack(zlib.crc32(head)), frames])


def decompress(data: Buffer, *, threads: int = 1) -> NDArray[Any]:
    """Gives back the array that compress() was given."""
    view = memoryview(data).cast("B")
    if len(view) < _HEAD.size or view[: len(_MAGIC)] != _MAGIC:
        raise DamagedError("this is not an array from sluice.compress()")
    _, version, flags, length = _HEAD.unpack_from(view)
    if version > _VERSION:
        raise UnsupportedError(f"the array has format {version}, which needs a newer Sluice")
    end = _HEAD.size + length
    if view[end : end + _CHECKSUM.size] != _CHECKSUM.pack(zlib.crc32(view[:end])):
        raise DamagedError("the array's header is damaged or cut short")
    dtype, shape = _parse(bytes(view[_HEAD.size : end]))
    context, frames = Context(threads=threads), view[end + _CHECKSUM.size :]
    if flags & _FORTRAN:
        return decode_values(context, frames, dtype, shape[::-1]).T
    return decode_values(context, frames, dtype, shape)
