"""What a format tells the packer."""

import math
from typing import NamedTuple

MOST_DIMENSIONS = 64
WIDTHS = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}


class MalformedError(Exception):
    """The file is not what its name or signature says, so it travels byte for byte."""


class Variable(NamedTuple):
    """An array of floating-point numbers in a file.

    Its values lie, in C order, in one of three ways: in one run from `offset`; in `shape[0]` runs
    whose starts are `stride` apart; or in HDF5's `chunks`, which formats.chunks reads and writes.
    """

    name: str
    type: str  # "f16", "bf16", "f32" or "f64"; a complex number is two of them
    shape: tuple[int, ...]
    offset: int = 0
    big_endian: bool = False
    stride: int = 0
    chunk_shape: tuple[int, ...] = ()
    chunks: tuple[tuple[int, int], ...] = ()  # the offset and size of each that is stored
    fills: tuple[float, ...] = ()  # those that the file declares, all finite
    exact: bool = False  # a coordinate, which no mode may change

    @property
    def itemsize(self) -> int:
        return WIDTHS[self.type]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * WIDTHS[self.type]

    def extents(self) -> list[tuple[int, int]]:
        """The offset and size of each run of the file that holds its values."""
        if self.chunk_shape:
            return list(self.chunks)
        if not self.stride:
            return [(self.offset, self.nbytes)]
        size = self.nbytes // self.shape[0]
        return [(self.offset + record * self.stride, size) for record in range(self.shape[0])]
