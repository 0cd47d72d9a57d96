"""Where the floating-point arrays lie in each kind of file."""

import os
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from sluice.folder.formats import hdf5, netcdf, npy, raw
from sluice.folder.formats.variable import MalformedError, Variable

__all__ = ["Variable", "bare_array", "find_variables"]

_COMPRESSED = b"\x89SLUICE\x1a"  # docs/file-format.md


def find_variables(path: Path) -> list[Variable]:
    """The arrays of a regular file. They are not empty, lie within it, and do not overlap.

    A file of no known kind, or a malformed one, has none. Raises OSError if it cannot be read.
    """
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        try:
            found = [each for each in _reader(file, size)(path, file, size) if each.nbytes]
        except MalformedError:
            return []
    return found if _lie_apart(found, size) else []


def bare_array(name: str, content: memoryview) -> Variable | None:
    """The array of a file that holds nothing else. Far quicker than `find_variables`."""
    with suppress(MalformedError):
        if _reader(BytesIO(content), len(content)) is raw.variables:
            return raw.variable(name, len(content))
    return None


def _reader(file: BinaryIO, size: int) -> Callable[[Path, BinaryIO, int], list[Variable]]:
    start = file.read(8)
    if file.read(8) == _COMPRESSED:
        raise MalformedError  # it keeps the name and the signature of the plain file
    is_hdf5 = start == hdf5.SIGNATURE or hdf5.has_user_block(file, size)
    file.seek(0)
    if start.startswith(npy.SIGNATURE):
        return npy.variables
    if start.startswith(netcdf.SIGNATURES):
        return netcdf.variables
    return hdf5.variables if is_hdf5 else raw.variables


def _lie_apart(variables: list[Variable], size: int) -> bool:
    # First, since a damaged header may claim any number of records.
    if sum(each.nbytes for each in variables if not each.chunk_shape) > size:
        return False
    end = 0
    for offset, length in sorted(extent for each in variables for extent in each.extents()):
        if offset < end:
            return False
        end = offset + length
    return end <= size
