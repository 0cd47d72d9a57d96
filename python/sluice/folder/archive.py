"""The container of archives and manifests, as docs/archive-format.md specifies it."""

import contextlib
import functools
import json
import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sluice.errors import DamagedError, SluiceError
from sluice.folder.faults import explained, quoted

VERSION = 1
MOST_BLOCK_BYTES = 32 << 20
MOST_BOX_BYTES = 256 << 20
MOST_INDEX_BYTES = 1 << 30
_INDEX_LEVEL = 3  # zlib's default takes three times as long, for a tenth less
_MAGIC = b"\x89SLUICEA"
_HEADER = struct.Struct("<8sI")
_TRAILER = struct.Struct("<QI8s")
FIRST_BLOCK = _HEADER.size


class Receipt(NamedTuple):
    """What the manifest says of an archive. `checksum` is its index's, which covers the rest.

    `raw_bytes` and `cost` serve only to show progress and to share out the work.
    """

    name: str
    stored_bytes: int
    checksum: int
    raw_bytes: int = 0
    cost: int = 0


@contextlib.contextmanager
def creating(path: Path, *, sync: bool = True) -> Iterator[BinaryIO]:
    """Opens a container that gets its name once it is whole and, with `sync`, on disk."""
    partial = path.with_name(f".{path.name}.partial-{os.urandom(4).hex()}")
    try:
        with explained("write", path):
            with partial.open("xb") as file:
                file.write(_HEADER.pack(_MAGIC, VERSION))
                yield file
                file.flush()
                if sync:
                    os.fsync(file.fileno())
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _most_index_bytes(stored_bytes: int) -> int:
    """Keeps a small file from filling the memory."""
    return min((4 << 20) + 64 * stored_bytes, MOST_INDEX_BYTES)


def write_index(file: BinaryIO, index: dict[str, Any]) -> int:
    """Ends a container, and returns the index's checksum."""
    text = json.dumps(index, separators=(",", ":")).encode()
    if len(text) > MOST_INDEX_BYTES:
        raise SluiceError("the list of files would take more than 1 GiB; pack the folder in parts")
    stored = zlib.compress(text, _INDEX_LEVEL)
    if len(text) > _most_index_bytes(len(stored)):
        deflater = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)  # at least a bit a byte
        stored = deflater.compress(text) + deflater.flush()
    checksum = zlib.crc32(stored)
    file.write(stored + _TRAILER.pack(len(stored), checksum, _MAGIC))
    return checksum


def require(condition: bool, fault: str) -> None:
    if not condition:
        raise DamagedError(fault)


def inflate(stored: bytes | memoryview, most: int) -> bytes:
    inflater = zlib.decompressobj()
    raw = inflater.decompress(stored, most + 1)
    require(inflater.eof and len(raw) <= most, "compressed bytes have the wrong length")
    return raw


class Container:
    """Its index is checked at once, and parsed when it is first needed."""

    def __init__(self, file: BinaryIO, stored_index: bytes, block_bytes: int, receipt: Receipt):
        self.file, self.block_bytes, self.receipt = file, block_bytes, receipt
        self._stored_index = stored_index

    @functools.cached_property
    def index(self) -> Any:
        return json.loads(inflate(self._stored_index, _most_index_bytes(len(self._stored_index))))


def _read_container(file: BinaryIO, name: str) -> Container:
    size = os.fstat(file.fileno()).st_size
    room = size - _HEADER.size - _TRAILER.size
    require(room >= 0, "it is cut short")
    magic, version = _HEADER.unpack(file.read(_HEADER.size))
    require(magic == _MAGIC, "it does not begin as a Sluice archive does")
    require(version == VERSION, f"it has format version {version}, which this release lacks")
    file.seek(size - _TRAILER.size)
    length, checksum, magic = _TRAILER.unpack(file.read(_TRAILER.size))
    require(magic == _MAGIC and length <= min(room, MOST_INDEX_BYTES), "it is cut short")
    file.seek(size - _TRAILER.size - length)
    stored = file.read(length)
    require(zlib.crc32(stored) == checksum, "its index fails its checksum")
    return Container(file, stored, room - length, Receipt(name, size, checksum))


@contextlib.contextmanager
def reading(path: Path) -> Iterator[Container]:
    """Opens a container. Whatever is found wrong with it meanwhile is reported under its name."""
    try:
        with explained("read", path), path.open("rb") as file:
            yield _read_container(file, path.name)
    except DamagedError as error:
        raise DamagedError(f"{quoted(path)} is damaged: {error}") from None
    except SluiceError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError, zlib.error) as error:
        raise DamagedError(f"{quoted(path)} is damaged: its index is malformed ({error})") from None


def read_receipt(path: Path, raw_bytes: int, cost: int) -> Receipt:
    with reading(path) as container:
        return container.receipt._replace(raw_bytes=raw_bytes, cost=cost)
