"""Cuts a file into the pieces of its variables, and the bytes between them."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sluice.folder.formats import Variable

Run = tuple[int, int]  # an offset and a length


class Piece(NamedTuple):
    """Values that are coded together: `records` runs of `length` bytes, `stride` apart."""

    shape: tuple[int, ...]
    offset: int
    length: int
    records: int = 1
    stride: int = 0

    @property
    def middle(self) -> int:
        """The part of the file in which this offset lies takes the piece."""
        return self.offset + ((self.records - 1) * self.stride + self.length) // 2

    def runs(self) -> list[Run]:
        return [(self.offset + run * self.stride, self.length) for run in range(self.records)]


def even_cuts(length: int, most: int) -> Iterator[tuple[int, int]]:
    """The start and length of each of the fewest parts that are no longer than `most`."""
    parts = -(-length // most)
    for part in range(parts):
        start = length * part // parts
        yield start, length * (part + 1) // parts - start


def cut_array(shape: tuple[int, ...], offset: int, width: int, most: int) -> Iterator[Piece]:
    plane = math.prod(shape[1:]) * width
    if plane > most:
        for index in range(shape[0]):
            yield from cut_array(shape[1:], offset + index * plane, width, most)
    else:
        for start, planes in even_cuts(shape[0], most // plane):
            yield Piece((planes, *shape[1:]), offset + start * plane, planes * plane)


def pieces_of(variable: Variable, most: int) -> Iterator[Piece]:
    """Pieces of at most `most` bytes, of whole planes where these fit."""
    shape, stride = variable.shape, variable.stride
    record = variable.nbytes // shape[0]
    if stride in (0, record):
        yield from cut_array(shape, variable.offset, variable.itemsize, most)
    elif record > most:
        for index in range(shape[0]):
            yield from cut_array(
                shape[1:], variable.offset + index * stride, variable.itemsize, most
            )
    else:
        for start, count in even_cuts(shape[0], most // record):
            offset = variable.offset + start * stride
            yield Piece((count, *shape[1:]), offset, record, count, stride)


def _extents_near(variable: Variable, span: range) -> Iterable[Run]:
    if not variable.stride:
        return variable.extents()
    records, offset, stride = variable.shape[0], variable.offset, variable.stride
    first, last = max(0, (span.start - offset) // stride), (span.stop - offset) // stride
    size = variable.nbytes // records
    return ((offset + index * stride, size) for index in range(first, min(records, last + 1)))


def gaps(variables: Iterable[Variable], span: range) -> Iterator[Run]:
    """The runs of `span` that hold no values of these variables."""
    at = span.start
    for offset, length in sorted(run for each in variables for run in _extents_near(each, span)):
        if offset >= span.stop:
            break
        if offset > at:
            yield at, offset - at
        at = max(at, offset + length)
    if at < span.stop:
        yield at, span.stop - at
