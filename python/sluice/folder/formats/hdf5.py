"""HDF5 and netCDF-4, through h5py. No link, external storage or virtual dataset is followed."""

import functools
import math
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

from sluice.folder.formats import conventions
from sluice.folder.formats.conventions import Attributes
from sluice.folder.formats.variable import MalformedError, Variable

SIGNATURE = b"\x89HDF\r\n\x1a\n"
# What h5py raises for HDF5's errors.
H5PY_ERRORS = (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError)

# Deflate, shuffle, Fletcher-32 and LZF lose nothing, and every h5py can write them. Others may
# round, or be missing where the file is unpacked.
_PLAIN_FILTERS = frozenset((1, 2, 3, 32000))
# Without chunk_iter, HDF5 walks the index from its start for every chunk.
_MOST_CHUNKS_BY_INDEX = 20_000
# A dataset is written back whole, which must not make a sparse one much larger.
_LEAST_SHARE_STORED = 0.5


def has_user_block(file: BinaryIO, size: int) -> bool:
    offset = 512
    while offset < size:
        file.seek(offset)
        if file.read(len(SIGNATURE)) == SIGNATURE:
            return True
        offset *= 2
    return False


@functools.cache
def _has_h5py() -> bool:
    if find_spec("h5py") is None:
        print(
            f"sluice: {sys.executable} lacks h5py, so HDF5 and netCDF-4 files go without loss",
            file=sys.stderr,
        )
        return False
    return True


def variables(path: Path, file: BinaryIO, size: int) -> list[Variable]:
    if not _has_h5py():
        return []
    import h5py

    found: list[tuple[Variable | None, Attributes]] = []

    def visit(name: str | bytes, item: Any) -> None:
        variable = None
        if isinstance(item, h5py.Dataset):
            text = name if isinstance(name, str) else name.decode(errors="surrogateescape")
            variable = _variable(text, item, file)
        found.append((variable, _attributes(item)))

    try:
        with h5py.File(path, "r", locking=False) as root:
            visit("/", root)
            root.visititems(visit)
    except H5PY_ERRORS as error:
        raise MalformedError from error
    coordinates = conventions.coordinates_named_in(attributes for _, attributes in found)
    return [conventions.annotated(each, said, coordinates) for each, said in found if each]


def _attributes(item: Any) -> Attributes:
    import numpy as np

    found: dict[str, str | tuple[float, ...]] = {}
    for key in conventions.ATTRIBUTES.intersection(item.attrs):
        values = np.ravel(item.attrs[key])
        if values.dtype.kind in "fiu":
            found[key] = tuple(map(float, values))
        else:
            words = (v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values)
            found[key] = " ".join(words).strip("\0 ")
    return found


def holds_plain_floats(dataset: Any) -> bool:
    """h5py also presents floats of other layouts as NumPy's, and HDF5 can crash converting them."""
    from h5py import h5t

    stored = dataset.id.get_type()
    if stored.get_class() != h5t.FLOAT or stored.get_size() not in (2, 4, 8):
        return False
    return bool(stored == h5t.py_create(dataset.dtype))


def _variable(name: str, dataset: Any, file: BinaryIO) -> Variable | None:
    from h5py import h5d, h5t

    stored, properties = dataset.id.get_type(), dataset.id.get_create_plist()
    if not holds_plain_floats(dataset) or not dataset.shape or properties.get_external_count():
        return None
    layout = properties.get_layout()
    place: dict[str, Any]
    if layout == h5d.CONTIGUOUS and dataset.id.get_storage_size() == dataset.nbytes > 0:
        place = {"offset": dataset.id.get_offset()}
    elif layout == h5d.CHUNKED and (chunks := _chunks(dataset, file)):
        place = {"chunk_shape": dataset.chunks, "chunks": chunks}
    else:
        return None
    own_fill = properties.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED
    return Variable(
        name,
        f"f{8 * stored.get_size()}",
        dataset.shape,
        big_endian=stored.get_order() == h5t.ORDER_BE,
        fills=(float(dataset.fillvalue),) if own_fill else (),
        **place,
    )


def _filters_of(dataset: Any) -> set[int]:
    properties = dataset.id.get_create_plist()
    return {properties.get_filter(index)[0] for index in range(properties.get_nfilters())}


def _chunks(dataset: Any, file: BinaryIO) -> tuple[tuple[int, int], ...]:
    """Empty if the values could not be written back as they are stored."""
    sides = list(zip(dataset.shape, dataset.chunks, strict=True))
    filters = _filters_of(dataset)
    if not filters <= _PLAIN_FILTERS or not dataset.size:
        return ()
    least = _LEAST_SHARE_STORED * math.prod(-(-whole // side) for whole, side in sides)
    # HDF5 may take as long to pass over a chunk that is absent as over one that is stored.
    if least > dataset.file.id.get_filesize():
        return ()
    chunks = _stored_chunks(dataset.id)
    if len(chunks) < least:
        return ()
    # A dataset may leave the chunks at its edges unfiltered, and h5py cannot ask.
    plain_bytes = math.prod(dataset.chunks) * dataset.dtype.itemsize
    ragged = any(whole % side for whole, side in sides)
    if filters and ragged and any(c.size == plain_bytes and not c.filter_mask for c in chunks):
        return ()
    base = _base_address(dataset, chunks[0], file)
    return tuple((base + chunk.byte_offset, chunk.size) for chunk in chunks)


def _stored_chunks(dataset_id: Any) -> list[Any]:
    chunks: list[Any] = []
    if hasattr(dataset_id, "chunk_iter"):
        dataset_id.chunk_iter(chunks.append)
    elif (count := dataset_id.get_num_chunks()) <= _MOST_CHUNKS_BY_INDEX:
        chunks.extend(map(dataset_id.get_chunk_info, range(count)))
    return chunks


def _base_address(dataset: Any, chunk: Any, file: BinaryIO) -> int:
    """Releases of HDF5 differ in whether the address of a chunk counts the user block."""
    user_block = int(dataset.file.userblock_size)
    if not user_block:
        return 0
    stored = dataset.id.read_direct_chunk(chunk.chunk_offset)[1]

    def lies_at(base: int) -> bool:
        file.seek(base + chunk.byte_offset)
        return bool(file.read(chunk.size) == stored)

    if lies_at(0) == lies_at(user_block):
        raise MalformedError
    return 0 if lies_at(0) else user_block
