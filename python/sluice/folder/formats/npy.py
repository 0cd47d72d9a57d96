"""NumPy's .npy files, of versions 1 to 3."""

import ast
import functools
from pathlib import Path
from typing import BinaryIO

from sluice.folder.formats.variable import MalformedError, Variable

SIGNATURE = b"\x93NUMPY"
_LONGEST_HEADER = 10_000  # as in NumPy
_TYPES = {"f2": "f16", "f4": "f32", "f8": "f64", "c8": "f32", "c16": "f64"}


def variables(path: Path, file: BinaryIO, size: int) -> list[Variable]:
    found = variable(path.name, file)
    return [found] if found else []


def variable(file_name: str, file: BinaryIO) -> Variable | None:
    """Named as the file without its extension."""
    version = file.read(len(SIGNATURE) + 2)[len(SIGNATURE) :]
    if version not in (b"\1\0", b"\2\0", b"\3\0"):
        raise MalformedError
    length = int.from_bytes(file.read(2 if version[0] == 1 else 4), "little")
    if length > _LONGEST_HEADER:
        raise MalformedError
    if not (array := _parse(file.read(length))):
        return None
    kind, shape, big_endian = array
    return Variable(file_name.rpartition(".")[0] or file_name, kind, shape, file.tell(), big_endian)


@functools.lru_cache(maxsize=64)  # the files of a series have one header
def _parse(text: bytes) -> tuple[str, tuple[int, ...], bool] | None:
    """The type, the shape, and whether the values are big-endian."""
    try:
        header = ast.literal_eval(text.decode("latin-1"))
        dtype, fortran, shape = header["descr"], header["fortran_order"], tuple(header["shape"])
    except (ValueError, TypeError, KeyError, SyntaxError, RecursionError, MemoryError) as error:
        raise MalformedError from error
    if not all(type(each) is int and each >= 0 for each in shape):
        raise MalformedError
    if not isinstance(dtype, str) or dtype[1:] not in _TYPES or dtype[0] not in "<>":
        return None
    shape = (shape[::-1] if fortran else shape) + ((2,) if dtype[1] == "c" else ())
    return _TYPES[dtype[1:]], shape or (1,), dtype[0] == ">"
