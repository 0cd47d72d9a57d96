"""The container of archives and manifests, as docs/archive-format.md specifies it."""

import contextlib
import json
import os
import secrets
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sluice.errors import DamagedError, SluiceError
from sluice.folder.faults import explained, quoted
from sluice.folder.survey import SCRATCH_PREFIX, Entry

VERSION = 1
MOST_BLOCK_BYTES = 32 << 20
MOST_BOX_BYTES = 256 << 20
MOST_INDEX_BYTES = 1 << 30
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
    partial = path.with_name(f".{path.name}.partial-{secrets.token_hex(4)}")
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
    stored = zlib.compress(text)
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


@dataclass(frozen=True)
class Container:
    file: BinaryIO
    index: dict[str, Any]
    block_bytes: int
    receipt: Receipt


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
    index = json.loads(inflate(stored, _most_index_bytes(length)))
    return Container(file, index, room - length, Receipt(name, size, checksum))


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


def whole(value: object, most: int, least: int = 0) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise DamagedError(f"it has {value!r:.40} where a number from {least} to {most} belongs")
    return value


def _portable(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "surrogateescape")


def _local(name: object) -> str:
    if not isinstance(name, str) or "\0" in name:
        raise DamagedError(f"{name!r:.80} is not a name")
    return name if name.isascii() else os.fsdecode(name.encode("utf-8", "surrogateescape"))


def store_entry(entry: Entry) -> list[str | int]:
    name, size, permissions, mtime_ns, target = entry
    return [_portable(name), size, permissions, mtime_ns, _portable(target)]


def load_entry(stored: list[Any], may_be_root: bool = False) -> Entry:
    """Refuses any name that could lead out of the folder."""
    name, size, permissions, mtime_ns, target = stored
    name = _local(name)
    inside = {"", ".", ".."}.isdisjoint(name.split("/")) and not name.startswith(SCRATCH_PREFIX)
    require(inside or (may_be_root and not name), f"the name {name!r:.200} is outside the folder")
    return Entry(
        name,
        whole(size, 2**63 - 1),
        whole(permissions, 0o7777),
        whole(mtime_ns, 2**92, -(2**92)),
        _local(target),
    )
