"""A short cut to the same blocks for small files, which take longer to lay out than to code.

Each step runs over a batch of files before the next begins. File by file, the kernel, the
interpreter and the engine push each other out of the caches, and all takes twice as long.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sluice.folder.formats import Variable, may_hold_several, only_variable
from sluice.folder.modes import LOSSLESS, Modes
from sluice.folder.plan import Part
from sluice.folder.source import Source
from sluice.folder.writer import LEAST_LONE_BYTES, BlockWriter

_SMALL_FILE_BYTES = 64 << 10
_BATCH_FILES = 64


class _Array(NamedTuple):
    member: int
    variable: Variable
    mode: str
    values: bytes


def pack_small_files(
    root: str,
    parts: Sequence[Part],
    modes: Modes,
    blocks: BlockWriter,
    advance: Callable[[int], None],
) -> list[int]:
    """Returns the positions of the parts that it has left."""
    small = [
        member
        for member, part in enumerate(parts)
        if part.parts == 1 and part.file.size <= _SMALL_FILE_BYTES
    ]
    left = set(range(len(parts))).difference(small)
    for first in range(0, len(small), _BATCH_FILES):
        batch = small[first : first + _BATCH_FILES]
        contents = [Source(root, parts[member].file).content() for member in batch]
        arrays: list[_Array] = []
        for member, content in zip(batch, contents, strict=True):
            if not _sort_out(member, parts[member].file.name, content, modes, blocks, arrays):
                left.add(member)
        _code(arrays, modes.codec, blocks)
        advance(sum(parts[member].file.size for member in batch if member not in left))
    return sorted(left)


def _sort_out(
    member: int, name: str, content: bytes, modes: Modes, blocks: BlockWriter, arrays: list[_Array]
) -> bool:
    """Gives a file's bytes to `blocks` and its values to `arrays`, unless it needs the long way."""
    if may_hold_several(content):
        return False
    variable = only_variable(name.rpartition("/")[2], content)
    if variable is None:
        blocks.add_exact(content, member, 0, "bytes")
        return True
    start, size = variable.offset, variable.nbytes
    if variable.big_endian or start + size != len(content):
        return False
    if start:
        blocks.add_exact(content[:start], member, 0, "bytes")
    mode = modes.of(name, variable)
    if mode == LOSSLESS and size < LEAST_LONE_BYTES:
        blocks.add_exact(content[start:], member, start, variable.type)
    else:
        arrays.append(_Array(member, variable, mode, content[start:]))
    return True


def _code(arrays: list[_Array], codec: str, blocks: BlockWriter) -> None:
    encode = blocks.coder.encode_values
    for member, variable, mode, values in arrays:
        stored = encode(values, variable.type, variable.shape, mode=mode, codec=codec, fills=())
        blocks.add_values(stored, [member, variable.offset, len(values)], variable.type)
