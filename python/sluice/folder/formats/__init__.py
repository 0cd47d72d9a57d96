"""Where the floating-point arrays lie in each kind of file."""

import os
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from sluice.folder.formats import hdf5, netcdf, npy, raw
from sluice.folder.formats.variable import MalformedError, Variable

__all__ = ["Variable", "find_variables", "may_hold_several", "only_variable"]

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


def may_hold_several(content: bytes) -> bool:
    """Whether a file may be netCDF or HDF5."""
    return content.startswith(netcdf.SIGNATURES) or hdf5.SIGNATURE in content


def only_variable(name: str, content: bytes) -> Variable | None:
    """What `find_variables` gives for any other file, but far quicker."""
    if content.startswith(_COMPRESSED, 8):
        return None
    try:
        if not content.startswith(npy.SIGNATURE):
            return raw.variable(name, len(content)) if content else None
        found = npy.variable(name, BytesIO(content))
    except MalformedError:
        return None
    return found if found and 0 < found.nbytes <= len(content) - found.offset else None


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
