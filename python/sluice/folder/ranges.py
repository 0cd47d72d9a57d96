"""The range of a variable that is coded in pieces, perhaps by several processes."""

import contextlib
import os
import random
import struct
from collections.abc import Callable, Sequence
from pathlib import Path

Extremes = tuple[float, float]

_NOTE = struct.Struct("<dd")


def shared_spread(sections: Sequence[Callable[[], Extremes]], note: Path | None) -> float:
    """max - min over the sections, each of which scans its share of the values.

    Processes with the same `note` leave each other their results under that name. Each takes the
    sections in an order of its own, so together they read them about once, and none waits.
    """
    order = random.sample(range(len(sections)), len(sections))
    if note is None or len(sections) == 1:
        found = [scan() for scan in sections]
    else:
        found = [_noted(sections[at], note.with_name(f"{note.name}-{at}")) for at in order]
    return max(max(high for _, high in found) - min(low for low, _ in found), 0.0)


def _noted(scan: Callable[[], Extremes], path: Path) -> Extremes:
    with contextlib.suppress(FileNotFoundError, struct.error):
        low, high = _NOTE.unpack(path.read_bytes())
        return low, high
    found = scan()
    partial = path.with_name(os.urandom(8).hex())
    partial.write_bytes(_NOTE.pack(*found))
    partial.replace(path)
    return found
