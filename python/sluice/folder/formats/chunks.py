"""Reads and writes the values of HDF5 datasets that lie in chunks."""

from __future__ import annotations

import contextlib
import io
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sluice._library import Buffer
from sluice.errors import DamagedError, SluiceError, require
from sluice.folder.formats.hdf5 import H5PY_ERRORS, holds_plain_floats
from sluice.folder.formats.variable import Variable

Box = tuple[tuple[int, ...], tuple[int, ...]]  # its start and its shape


def boxes(variable: Variable, most_bytes: int) -> Iterator[Box]:
    """Covers the variable with boxes of whole chunks, each of one chunk or within `most_bytes`."""
    sides = list(map(min, variable.chunk_shape, variable.shape))
    for axis in reversed(range(len(sides))):
        times = max(1, most_bytes // (math.prod(sides) * variable.itemsize))
        sides[axis] = min(variable.shape[axis], sides[axis] * times)
    return _tiles(variable.shape, sides)


def _tiles(shape: Sequence[int], sides: Sequence[int]) -> Iterator[Box]:
    for start in itertools.product(*map(range, itertools.repeat(0), shape, sides)):
        rests = (whole - at for whole, at in zip(shape, start, strict=True))
        yield start, tuple(map(min, sides, rests))


def _slices(start: Sequence[int], shape: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(at, at + length) for at, length in zip(start, shape, strict=True))


class ChunkedFile(contextlib.AbstractContextManager["ChunkedFile"]):
    """An open HDF5 file. Values are in C order and little-endian, whatever the file's order."""

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self._h5py = require("h5py", f"the HDF5 file {path}")
        self._path = path
        with self._explained("open"):
            self._file = self._h5py.File(path, "r+" if writable else "r", locking=False)

    def __exit__(self, *_: object) -> None:
        with self._explained("close"):
            self._file.close()

    def chunk_bytes(self, name: str) -> int:
        with self._explained(f"open {name} in"):
            dataset = self._dataset(name)
            return int(math.prod(dataset.chunks) * dataset.dtype.itemsize)

    def read(self, name: str, start: Sequence[int], shape: Sequence[int]) -> Any:
        """Gives a NumPy array."""
        with self._explained(f"read {name} in"):
            values = self._dataset(name)[_slices(start, shape)]
            return values.astype(values.dtype.newbyteorder("<"), copy=False)

    def write(self, name: str, start: Sequence[int], shape: Sequence[int], data: Buffer) -> None:
        """Replaces a box of whole chunks, whose old bytes may be blank: they are never decoded."""
        import numpy as np

        with self._explained(f"write {name} in"):
            dataset = self._dataset(name)
            values = np.frombuffer(data, dataset.dtype.newbyteorder("<")).reshape(shape)
            chunk = np.empty(dataset.chunks, dataset.dtype)
            # HDF5 counts on finding the fill value past the edge when a dataset grows.
            fill = dataset.fillvalue
            with self._one_chunk_like(dataset) as scratch:
                for at, sides in _tiles(shape, dataset.chunks):
                    if sides != chunk.shape:
                        chunk.fill(fill)
                    chunk[tuple(map(slice, sides))] = values[_slices(at, sides)]
                    scratch.write(self._h5py.h5s.ALL, self._h5py.h5s.ALL, chunk)
                    mask, stored = scratch.read_direct_chunk((0,) * chunk.ndim)
                    place = tuple(a + b for a, b in zip(start, at, strict=True))
                    dataset.id.write_direct_chunk(place, stored, mask)

    @contextlib.contextmanager
    def _one_chunk_like(self, dataset: Any) -> Iterator[Any]:
        """A dataset in memory that runs the same filters."""
        h5py = self._h5py
        with h5py.File(io.BytesIO(), "w", rdcc_nbytes=0) as file:
            space = h5py.h5s.create_simple(dataset.chunks)
            kind, properties = dataset.id.get_type().copy(), dataset.id.get_create_plist()
            yield h5py.h5d.create(file.id, b"chunk", kind, space, properties)

    def _dataset(self, name: str) -> Any:
        """Follows only hard links, so that no other file is touched."""
        item = self._file
        for part in name.encode(errors="surrogateescape").split(b"/"):
            is_group = isinstance(item, self._h5py.Group)
            if not is_group or item.id.links.get_info(part).type != self._h5py.h5l.TYPE_HARD:
                raise DamagedError(f"{name} is not a dataset of {self._path}")
            item = item[part]
        if not isinstance(item, self._h5py.Dataset) or item.chunks is None:
            raise DamagedError(f"{name} is not a chunked dataset of {self._path}")
        if not holds_plain_floats(item):
            raise DamagedError(f"{name} in {self._path} does not hold IEEE floating point")
        return item

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except H5PY_ERRORS as error:
            raise SluiceError(f"cannot {action} {self._path}: {error}") from error
