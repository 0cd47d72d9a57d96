"""Orders archives from the packing workers, within a bound on the space that they take."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from sluice.folder import Entry, Group, Part
from sluice.folder.archive import read_receipt
from sluice.folder.plan import grouped
from sluice.transfer.journal import Delivery
from sluice.transfer.layout import ARCHIVE, ORDER
from sluice.transfer.messages import write_order
from sluice.transfer.site import Site

_LEAST_ARCHIVE_BYTES = 4 << 20
_MOST_ARCHIVE_BYTES = 64 << 20
_ARCHIVES_WANTED = 64
_ARCHIVES_AT_ONCE = 32
_ARCHIVE_FILES = 500
_MOST_ORDERS = 1024
# The first and last archives are halved so many times: the link waits for the one to be packed,
# and the user for the other to be unpacked.
_TAPER = 3


def archive_size(raw_bytes: int, room: int) -> int:
    wanted = min(raw_bytes // _ARCHIVES_WANTED, _MOST_ARCHIVE_BYTES, room // _ARCHIVES_AT_ONCE)
    return max(wanted, min(_LEAST_ARCHIVE_BYTES, room // 4), 1)


def _tapered(parts: tuple[Part, ...]) -> list[tuple[Part, ...]]:
    """Runs of growing length."""
    cuts = sorted({0, *(len(parts) >> halvings for halvings in range(_TAPER + 1))})
    return [parts[start:end] for start, end in pairwise(cuts)]


def schedule(files: Sequence[Entry], size: int) -> list[tuple[Part, ...]]:
    """What each archive holds, in the order of packing."""
    groups = list(map(tuple, grouped(files, size, _ARCHIVE_FILES)))
    if len(groups) < 3:
        return groups
    last = [run[::-1] for run in reversed(_tapered(groups[-1][::-1]))]
    return [*_tapered(groups[0]), *groups[1:-1], *last]


class Spool:
    """An order counts with its raw size until it is packed, and an archive until it has arrived."""

    def __init__(self, here: Site, room: int):
        self._here, self._room = here, room
        self.folder = Path(here.mover.root, here.inbox)
        self._planned: deque[Group] = deque()
        self._ordered: dict[str, Group] = {}
        self.packed: deque[Delivery] = deque()
        self._held = 0

    @property
    def packing(self) -> bool:
        return bool(self._planned or self._ordered)

    def plan(self, groups: Sequence[tuple[Part, ...]]) -> None:
        for number, parts in enumerate(groups):
            self._planned.append(Group(f"{self._here.run}-{number:07}{ARCHIVE}", parts))

    def advance(self) -> None:
        for name in sorted(self._ordered.keys() & self._here.listing.keys()):
            group = self._ordered.pop(name)
            receipt = read_receipt(self.folder / name, group.raw_bytes, group.cost)
            self.packed.append(Delivery(receipt, group.parts))
            self._held += receipt.stored_bytes - group.raw_bytes
        while self._planned and self._fits(self._planned[0]):
            group = self._planned.popleft()
            write_order((self.folder / group.name).with_suffix(ORDER), group.parts)
            self._ordered[group.name] = group
            self._held += group.raw_bytes

    def release(self, delivery: Delivery) -> None:
        (self.folder / delivery.receipt.name).unlink()
        self._held -= delivery.receipt.stored_bytes

    def _fits(self, group: Group) -> bool:
        fits = not self._held or self._held + group.raw_bytes <= self._room
        return fits and len(self._ordered) < _MOST_ORDERS
