"""Entries and numbers as an index stores them.

Lists are checked a column at a time, which for many small files is far quicker than row by row.
"""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from sluice.errors import DamagedError
from sluice.folder.survey import SCRATCH_PREFIX, Entry

_STRAY_STEPS = ("//", "/./", "/../")


def whole(value: object, most: int, least: int = 0) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise DamagedError(f"it has {value!r:.40} where a number from {least} to {most} belongs")
    return value


def require_whole(values: Sequence[Any], most: int, least: int = 0) -> None:
    if set(map(type, values)) != {int} or min(values) < least or max(values) > most:
        for value in values:
            whole(value, most, least)


def _portable(name: str) -> str:
    return os.fsencode(name).decode("utf-8", "surrogateescape")


def _local(name: object) -> str:
    if not isinstance(name, str) or "\0" in name:
        raise DamagedError(f"{name!r:.80} is not a name")
    return os.fsdecode(name.encode("utf-8", "surrogateescape"))


def _all_local(names: Sequence[Any]) -> Sequence[str]:
    if set(map(type, names)) == {str} and (text := "".join(names)).isascii() and "\0" not in text:
        return names
    return list(map(_local, names))


def _strays(name: str) -> bool:
    steps = f"/{name}/"
    return any(step in steps for step in _STRAY_STEPS) or name.startswith(SCRATCH_PREFIX)


def _require_inside(names: Sequence[str]) -> None:
    joined = "/".join(names)
    if _strays(joined) or SCRATCH_PREFIX in joined:
        for name in filter(_strays, names):
            raise DamagedError(f"the name {name!r:.200} is outside the folder")


def store_entries(entries: Iterable[Entry]) -> list[Entry]:
    """JSON writes each as a list."""
    return [
        entry
        if entry.name.isascii() and entry.target.isascii()
        else entry._replace(name=_portable(entry.name), target=_portable(entry.target))
        for entry in entries
    ]


def load_entries(stored: Sequence[Any], may_be_root: bool = False) -> list[Entry]:
    """Refuses any name that could lead out of the folder."""
    if not stored:
        return []
    names, sizes, permissions, times, targets = zip(*stored, strict=True)
    local = _all_local(names)
    _require_inside(list(filter(None, local)) if may_be_root else local)
    require_whole(sizes, 2**63 - 1)
    require_whole(permissions, 0o7777)
    require_whole(times, 2**92, -(2**92))
    return list(map(Entry, local, sizes, permissions, times, _all_local(targets)))
