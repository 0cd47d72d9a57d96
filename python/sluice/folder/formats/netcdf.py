"""Classic netCDF: CDF-1, CDF-2 and CDF-5. All its numbers are big-endian."""

import math
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sluice.folder.formats import conventions
from sluice.folder.formats.conventions import Attributes
from sluice.folder.formats.variable import MalformedError, Variable

SIGNATURES = (b"CDF\1", b"CDF\2", b"CDF\5")
_DIMENSIONS, _VARIABLES, _ATTRIBUTES = 10, 11, 12
_CODES = dict(enumerate("bchifdBHIqQ", start=1))  # of struct, by nc_type
_FLOATS = {"f": "f32", "d": "f64"}
_DEFAULT_FILL = 9.9692099683868690e36
_MOST_DIMENSIONS = 1024  # NC_MAX_VAR_DIMS


class _Entry(NamedTuple):
    name: str
    lengths: tuple[int, ...]  # the record dimension's is 0
    attributes: Attributes
    code: str
    begin: int

    @property
    def in_records(self) -> bool:
        return self.lengths[:1] == (0,)

    @property
    def record_bytes(self) -> int:
        return math.prod(self.lengths[1:]) * struct.calcsize(">" + self.code)


class _Header:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        version = self._bytes(4)[3]
        self._count_bytes = 8 if version == 5 else 4
        self._offset_bytes = 4 if version == 1 else 8
        records = self._count()
        # A file that is streamed does not know how many it has.
        self.records = None if records == 256**self._count_bytes - 1 else records
        self.dimensions = [(self._name(), self._count()) for _ in self._list(_DIMENSIONS)]
        self.attributes = self._attributes()
        self.entries = [self._entry() for _ in self._list(_VARIABLES)]
        self.end = file.tell()

    def _bytes(self, count: int) -> bytes:
        padded = count + -count % 4
        if padded > self._size - self._file.tell():
            raise MalformedError
        return self._file.read(padded)[:count]

    def _number(self, width: int) -> int:
        return int.from_bytes(self._bytes(width), "big")

    def _count(self) -> int:
        return self._number(self._count_bytes)

    def _name(self) -> str:
        if name := self._bytes(self._count()):
            return name.decode(errors="replace")
        raise MalformedError

    def _list(self, expected_tag: int) -> range:
        tag, count = self._number(4), self._count()
        if count and tag != expected_tag:
            raise MalformedError
        return range(count)

    def _code(self) -> str:
        if code := _CODES.get(self._number(4)):
            return code
        raise MalformedError

    def _attributes(self) -> Attributes:
        found: dict[str, str | tuple[float, ...]] = {}
        for _ in self._list(_ATTRIBUTES):
            name, code, count = self._name(), self._code(), self._count()
            data = self._bytes(count * struct.calcsize(">" + code))
            if name in conventions.ATTRIBUTES and code == "c":
                found[name] = data.decode(errors="replace").strip("\0 ")
            elif name in conventions.ATTRIBUTES:
                found[name] = struct.unpack(f">{count}{code}", data)
        return found

    def _entry(self) -> _Entry:
        name, rank = self._name(), self._count()
        if rank > _MOST_DIMENSIONS:
            raise MalformedError
        try:
            lengths = tuple(self.dimensions[self._count()][1] for _ in range(rank))
        except IndexError as error:
            raise MalformedError from error
        attributes, code = self._attributes(), self._code()
        self._count()  # the size, which overflows for large variables
        return _Entry(name, lengths, attributes, code, self._number(self._offset_bytes))


def variables(path: Path, file: BinaryIO, size: int) -> list[Variable]:
    header = _Header(file, size)
    if any(entry.begin < header.end for entry in header.entries):
        raise MalformedError
    records, stride = _records(header, size)
    coordinates = conventions.coordinates_named_in(
        [header.attributes, *(entry.attributes for entry in header.entries)]
    ) | {name for name, _ in header.dimensions}
    found = []
    for entry in header.entries:
        if entry.code not in _FLOATS or not entry.lengths:
            continue
        variable = Variable(
            entry.name,
            _FLOATS[entry.code],
            (records, *entry.lengths[1:]) if entry.in_records else entry.lengths,
            entry.begin,
            big_endian=True,
            stride=stride if entry.in_records and stride != entry.record_bytes else 0,
            fills=() if "_FillValue" in entry.attributes else (_DEFAULT_FILL,),
        )
        found.append(conventions.annotated(variable, entry.attributes, coordinates))
    return found


def _records(header: _Header, size: int) -> tuple[int, int]:
    """Their number and length. A lone record variable is not padded, but a float needs none."""
    entries = [entry for entry in header.entries if entry.in_records]
    stride = sum(entry.record_bytes + -entry.record_bytes % 4 for entry in entries)
    if header.records is not None or not stride:
        return header.records or 0, stride
    return max(0, size - min(entry.begin for entry in entries)) // stride, stride
