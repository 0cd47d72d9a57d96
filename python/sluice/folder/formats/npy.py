"""NumPy's .npy files, of versions 1 to 3."""

import ast
from pathlib import Path
from typing import BinaryIO

from sluice.folder.formats.variable import MalformedError, Variable

SIGNATURE = b"\x93NUMPY"
_LONGEST_HEADER = 10_000  # as in NumPy
_TYPES = {"f2": "f16", "f4": "f32", "f8": "f64", "c8": "f32", "c16": "f64"}


def variables(path: Path, file: BinaryIO, size: int) -> list[Variable]:
    version = file.read(len(SIGNATURE) + 2)[len(SIGNATURE) :]
    if version not in (b"\1\0", b"\2\0", b"\3\0"):
        raise MalformedError
    length = int.from_bytes(file.read(2 if version[0] == 1 else 4), "little")
    if length > _LONGEST_HEADER:
        raise MalformedError
    try:
        header = ast.literal_eval(file.read(length).decode("latin-1"))
        dtype, fortran, shape = header["descr"], header["fortran_order"], tuple(header["shape"])
    except (ValueError, TypeError, KeyError, SyntaxError, RecursionError, MemoryError) as error:
        raise MalformedError from error
    if not all(type(each) is int and each >= 0 for each in shape):
        raise MalformedError
    if not isinstance(dtype, str) or dtype[1:] not in _TYPES or dtype[0] not in "<>":
        return []
    shape = (shape[::-1] if fortran else shape) + ((2,) if dtype[1] == "c" else ())
    return [Variable(path.stem, _TYPES[dtype[1:]], shape or (1,), file.tell(), dtype[0] == ">")]
