"""Sends files as they are, while a launcher waits in a queue."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from operator import attrgetter

from sluice.errors import SluiceError
from sluice.folder import Entry, Survey
from sluice.folder.faults import explained, quoted
from sluice.transfer.layout import join
from sluice.transfer.mover import Shipment
from sluice.transfer.site import Site

_FILE_COST = 64 << 10
_FIRST_BATCH_COST = 1 << 20
_MOST_GROWTH = 8
# A batch may last this share of the wait so far: that is the most that it delays the packing.
_SHARE_OF_WAIT = 0.25
# A file that has set out cannot be packed any more. So at first, when a launcher is likeliest to
# start, large files go one at a time, and only after a pause that even a fast link hardly feels.
_LARGE_BYTES = 256 << 20
_HOPEFUL_SECONDS = 60.0
_PAUSE_SECONDS_PER_BYTE = 0.02 / 1e9


def _cost(file: Entry) -> int:
    return file.size + _FILE_COST


class Sentinel:
    """Hands out files smallest first, which leaves the large ones to a launcher that starts."""

    def __init__(self, found: Survey, files: Iterable[Entry], there: Site):
        self._found, self._there = found, there
        self.waiting: deque[Entry] = deque()
        self.held_back: list[Entry] = []
        self.add(files)
        self._budget = float(_FIRST_BATCH_COST)
        self._began = time.monotonic()
        self._made = {""}
        self._making = threading.Lock()

    def add(self, files: Iterable[Entry]) -> None:
        carries, waiting = self._there.mover.carries, list(self.waiting)
        for file in files:
            (waiting if carries(file.name) else self.held_back).append(file)
        self.waiting = deque(sorted(waiting, key=attrgetter("size")))
        self._left = sum(map(_cost, self.waiting))

    def is_due(self, *, link_idle: bool) -> bool:
        """Whether a batch should set out now."""
        if not self.waiting:
            return False
        waited = time.monotonic() - self._began
        if self.waiting[0].size < _LARGE_BYTES or waited > _HOPEFUL_SECONDS:
            return True
        return link_idle and waited > self._left * _PAUSE_SECONDS_PER_BYTE

    def take(self) -> list[Entry]:
        # Near the end, each stream gets its share.
        share = max(self._left / self._there.mover.streams, _FIRST_BATCH_COST)
        batch = [self.waiting.popleft()]
        cost = _cost(batch[0])
        while self.waiting and cost + _cost(self.waiting[0]) <= min(self._budget, share):
            batch.append(self.waiting.popleft())
            cost += _cost(batch[-1])
        self._left -= cost
        return batch

    def take_all(self) -> list[Entry]:
        files = sorted([*self.waiting, *self.held_back])
        self.waiting.clear()
        self.held_back.clear()
        return files

    def send(self, batch: list[Entry], arrived: Callable[[Entry], None]) -> None:
        mover, root = self._there.mover, self._found.root
        self.make_folders(file.name.rpartition("/")[0] for file in batch)
        files = {join(self._there.tree, file.name): file for file in batch}

        def check(shipment: Shipment) -> None:
            file = files[shipment.name]
            with explained("read", shipment.source):
                now = shipment.source.stat()
            if (now.st_size, now.st_mtime_ns) != (file.size, file.mtime_ns):
                raise SluiceError(
                    f"{quoted(shipment.source)} changed while the folder was being sent"
                )
            arrived(file)

        began = time.monotonic()
        mover.send([Shipment(root / f.name, name, f.size) for name, f in files.items()], check)
        now = time.monotonic()
        wanted = max(mover.batch_seconds, _SHARE_OF_WAIT * (now - self._began))
        growth = min(wanted / max(now - began, 1e-6), _MOST_GROWTH)
        self._budget = max(sum(map(_cost, batch)) * growth, _FIRST_BATCH_COST)

    def make_folders(self, names: Iterable[str]) -> None:
        with self._making:
            missing = set()
            for name in names:
                folder = name
                while folder not in self._made and folder not in missing:
                    missing.add(folder)
                    folder = folder.rpartition("/")[0]
            if missing:
                tree = self._there.tree
                self._there.mover.make_folders([join(tree, name) for name in sorted(missing)])
            self._made |= missing
