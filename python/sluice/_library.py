"""The binding to libsluice-engine, for plain buffers. It needs no NumPy, and frees the GIL."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
import weakref
from collections.abc import Iterable, Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_ssize_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, TypeAlias

from sluice.errors import DamagedError, SluiceError, UnsupportedError, UsageError

# Anything with the buffer protocol, which has no name before Python 3.12.
Buffer: TypeAlias = Any
# The words of SLUICE_FILL, or the values themselves. None means the standard fill values.
Fill: TypeAlias = str | float | Iterable[float] | None

TYPES = {"bytes": 0, "f32": 1, "f64": 2, "f16": 3, "bf16": 4}
MOST_FILLS = 4

_ENGINE = "libsluice-engine.so.0"
_SMALL_BYTES = 64 << 10
_ERRORS: dict[int, type[Exception]] = {
    1: UsageError,
    2: DamagedError,
    3: UnsupportedError,
    4: UsageError,
    5: MemoryError,
}
_SIZE = POINTER(c_size_t)
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "version": (c_char_p, []),
    "create": (c_void_p, []),
    "destroy": (None, [c_void_p]),
    "error": (c_char_p, [c_void_p]),
    "set_mode": (c_int, [c_void_p, c_char_p]),
    "set_fill": (c_int, [c_void_p, c_char_p]),
    "set_codec": (c_int, [c_void_p, c_char_p]),
    "set_device": (c_int, [c_void_p, c_char_p]),
    "set_shape": (c_int, [c_void_p, POINTER(c_uint64), c_size_t]),
    "set_checksum": (c_int, [c_void_p, c_int]),
    "set_threads": (c_int, [c_void_p, c_int]),
    "compress_bound": (c_size_t, [c_size_t]),
    "compress": (c_int, [c_void_p, c_int, c_void_p, c_size_t, c_void_p, c_size_t, _SIZE]),
    "predict": (c_int, [c_void_p, c_int, c_void_p, c_size_t, c_void_p]),
    "find_bound": (c_int, [c_void_p, c_int, c_void_p, c_size_t, c_int, ctypes.c_double, c_void_p]),
    "decompressed_size": (c_int, [c_void_p, c_void_p, c_size_t, _SIZE]),
    "decompress": (c_int, [c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, _SIZE]),
}


@functools.cache
def library_folder() -> Path:
    """Where the engine lies: in a wheel, an installed tree, a build folder or a checkout."""
    # Not resolved: in a build folder the modules are links to the sources.
    package = Path(os.path.abspath(__file__)).parent  # noqa: PTH100
    folders = [package / "lib", *package.parents[2:3], package.parent.parent / "build" / "lib"]
    for folder in folders:
        if (folder / _ENGINE).exists():
            return folder
    raise UnsupportedError(f"found no {_ENGINE} for {package}; in a checkout, run scripts/build")


def load(file: str, signatures: dict[str, tuple[Any, list[Any]]]) -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(library_folder() / file))
    except OSError as error:
        raise UnsupportedError(f"cannot load {file}: {error}") from error
    for name, (result, arguments) in signatures.items():
        function = getattr(loaded, f"sluice_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


@functools.cache
def library() -> ctypes.CDLL:
    return load(_ENGINE, _SIGNATURES)


def failure(status: int, message: bytes) -> Exception:
    return _ERRORS.get(status, SluiceError)(message.decode(errors="replace"))


def c_words(name: str, words: str) -> bytes:
    if not isinstance(words, str) or "\0" in words:
        raise UsageError(f"the {name} must be text, not {words!r}")
    return words.encode(errors="replace")


def version() -> str:
    return str(library().sluice_version().decode())


class _PyBuffer(ctypes.Structure):
    _fields_ = (
        ("buf", c_void_p),
        ("obj", c_void_p),
        ("len", c_ssize_t),
        ("itemsize", c_ssize_t),
        ("readonly", c_int),
        ("ndim", c_int),
        ("rest", c_void_p * 5),
    )


class Pinned:
    """Holds a contiguous buffer in place. ctypes alone gives no address of a read-only one."""

    def __init__(self, data: Buffer, *, writable: bool = False) -> None:
        self._view = _PyBuffer()
        try:
            ctypes.pythonapi.PyObject_GetBuffer(
                ctypes.py_object(data), byref(self._view), int(writable)
            )
        except (BufferError, TypeError, ValueError) as error:
            kind = "writable, contiguous" if writable else "contiguous"
            raise UsageError(f"expected a {kind} buffer: {error}") from error
        self.address: int = self._view.buf or 0
        self.size: int = self._view.len

    def __enter__(self) -> Pinned:
        return self

    def __exit__(self, *_: object) -> None:
        ctypes.pythonapi.PyBuffer_Release(byref(self._view))


def unwritten(size: int) -> bytearray:
    """Unlike bytearray(size), this touches no page, so room that stays unused costs nothing."""
    make = ctypes.pythonapi.PyByteArray_FromStringAndSize
    make.restype = ctypes.py_object
    room: bytearray = make(None, c_ssize_t(size))
    return room


def fill_words(fill: str | float | Iterable[float]) -> str:
    if isinstance(fill, str):
        return fill
    values = fill if isinstance(fill, Iterable) else [fill]
    # NaN and the infinities are always kept.
    words = [repr(float(value)) for value in values if abs(float(value)) < float("inf")]
    return ",".join(dict.fromkeys(words)) or "none"


class Context:
    """Settings and scratch space for coding plain buffers of native byte order.

    The words are those of SLUICE_MODE, SLUICE_CODEC, SLUICE_FILL and SLUICE_DEVICE. Threads that
    share a context take turns; with one each, they run in parallel.
    """

    def __init__(
        self,
        mode: str = "lossless",
        *,
        codec: str = "auto",
        fill: Fill = None,
        threads: int = 1,
        checksum: bool = True,
        device: str = "auto",
    ) -> None:
        self._lock = threading.RLock()
        self._shape: tuple[int, ...] = ()
        self._handle = library().sluice_create()
        if not self._handle:
            raise MemoryError
        # At exit, a daemon thread may still be in a call.
        weakref.finalize(self, library().sluice_destroy, self._handle).atexit = False
        self.set_mode(mode)
        self._set("codec", codec)
        self._set("device", device)
        if fill is not None:
            self._set("fill", fill_words(fill))
        self.call("set_threads", max(-1, min(threads, 1 << 30)))  # ctypes would wrap it around
        self.call("set_checksum", int(checksum))

    def call(self, name: str, *arguments: object) -> None:
        """Calls sluice_NAME on the context, and raises what it reports."""
        with self._lock:
            status = getattr(library(), f"sluice_{name}")(self._handle, *arguments)
            if status != 0:
                raise failure(status, library().sluice_error(self._handle))

    def _set(self, name: str, words: str) -> None:
        self.call(f"set_{name}", c_words(name, words))

    def set_mode(self, mode: str) -> None:
        self._set("mode", mode)

    def set_shape(self, shape: Sequence[int]) -> None:
        with self._lock:
            if tuple(shape) != self._shape:
                self.call("set_shape", (c_uint64 * len(shape))(*shape), len(shape))
                self._shape = tuple(shape)

    def compress(self, data: Buffer, type: str = "bytes", shape: Sequence[int] = ()) -> bytearray:
        """Gives the frames of the C interface. `type` is one of TYPES; bytes are never lossy."""
        if type not in TYPES:
            raise UsageError(f"unknown type {type!r}; expected one of {', '.join(TYPES)}")
        if isinstance(data, bytes) and len(data) <= _SMALL_BYTES:
            return self._compress_small(data, TYPES[type], shape)
        size = c_size_t()
        with self._lock, Pinned(data) as source:
            self.set_shape(shape)
            frames = unwritten(library().sluice_compress_bound(source.size))
            with Pinned(frames, writable=True) as room:
                buffers = (source.address, source.size, room.address, room.size)
                self.call("compress", TYPES[type], *buffers, byref(size))
        del frames[size.value :]
        return frames

    def _compress_small(self, data: bytes, kind: int, shape: Sequence[int]) -> bytearray:
        """Making and pinning a buffer would take longer than the coding."""
        size, room = c_size_t(), self._small_room
        with self._lock:
            self.set_shape(shape)
            self.call("compress", kind, data, len(data), room, len(room), size)
            return bytearray(memoryview(room)[: size.value])

    @functools.cached_property
    def _small_room(self) -> ctypes.Array[ctypes.c_char]:
        return ctypes.create_string_buffer(library().sluice_compress_bound(_SMALL_BYTES))

    def decompressed_size(self, frames: Buffer) -> int:
        size = c_size_t()
        with Pinned(frames) as source:
            self.call("decompressed_size", source.address, source.size, byref(size))
        return size.value

    def decompress_into(self, frames: Buffer, out: Buffer) -> int:
        """Returns how many bytes of `out` were written."""
        size = c_size_t()
        with Pinned(frames) as source, Pinned(out, writable=True) as room:
            buffers = (source.address, source.size, room.address, room.size)
            self.call("decompress", *buffers, byref(size))
        return size.value

    def decompress(self, frames: Buffer) -> bytearray:
        out = unwritten(self.decompressed_size(frames))
        del out[self.decompress_into(frames, out) :]
        return out
