"""One transfer at a time to a destination, from whichever machine."""

from __future__ import annotations

import time

from sluice.errors import SluiceError
from sluice.transfer.layout import BEAT_SECONDS, LEASE, WORK
from sluice.transfer.mover import Mover


class Lease:
    """An empty folder at the destination, whose changing name shows that its owner lives.

    `owner` stands for the journal, which its own lock guards; so a lease of the same owner is
    a dead transfer's, and resuming does not wait for it.
    """

    def __init__(self, mover: Mover, owner: str):
        self._mover = mover
        self._prefix = f"{LEASE}{owner}-"
        self._name = self._next_name()
        self._renewed = time.monotonic()

    def take(self) -> set[str]:
        """Returns the other names in the work folder, or refuses if a transfer is at work."""
        self._mover.make_folders(["", WORK, f"{WORK}/{self._name}"])
        names = set(self._mover.list_folder(WORK))
        others = self._others(names)
        if any(not name.startswith(self._prefix) for name in others):
            self._watch(others)
        if others:
            self._mover.remove([f"{WORK}/{name}" for name in others])
        return {name for name in names if not name.startswith(LEASE)}

    def renew(self) -> None:
        """Cheap to call often."""
        if time.monotonic() - self._renewed >= BEAT_SECONDS:
            name = self._next_name()
            self._mover.rename([(f"{WORK}/{self._name}", f"{WORK}/{name}")])
            self._name, self._renewed = name, time.monotonic()

    def _watch(self, others: set[str]) -> None:
        deadline = time.monotonic() + 3 * max(BEAT_SECONDS, self._mover.poll_seconds)
        while time.monotonic() < deadline:
            time.sleep(self._mover.poll_seconds)
            self.renew()
            if self._others(set(self._mover.list_folder(WORK))) - others:
                self._mover.remove([f"{WORK}/{self._name}"])
                raise SluiceError(f"another transfer to {self._mover.location} is running")

    def _others(self, names: set[str]) -> set[str]:
        return {name for name in names if name.startswith(LEASE)} - {self._name}

    def _next_name(self) -> str:
        return f"{self._prefix}{time.time_ns():x}"
