"""One end of a transfer: its work folder, and the workers that serve it."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Sequence

from sluice.errors import SluiceError
from sluice.transfer import layout
from sluice.transfer.launcher import Job, Launcher
from sluice.transfer.layout import INBOX, TREE, WORK, join, mark
from sluice.transfer.lease import Lease
from sluice.transfer.mover import Mover

_QUEUED_POLL_SECONDS = 2.0


class WorkerError(SluiceError):
    """A worker gave up. `archives` and `files` are to be sent again."""

    def __init__(self, message: str, archives: Sequence[str] = (), files: Sequence[str] = ()):
        super().__init__(message)
        self.archives, self.files = archives, files


class Site:
    """Keeps the lease, and in `listing` a fresh view of the inbox, from a thread of its own."""

    def __init__(self, mover: Mover, owner: str, run: str, changed: threading.Event):
        self.mover, self.run = mover, run
        self.listing: dict[str, int | None] = {}
        self.started_at: float | None = None
        self._changed = changed
        self._lease = Lease(mover, owner)
        self._job: Job | None = None
        self._dismissal: threading.Thread | None = None
        self._may_queue = self._abandoned = False
        self._beats: dict[str, tuple[str, float]] = {}
        self._failure: Exception | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._launched_at = 0.0
        self.base = self._role = ""

    @property
    def inbox(self) -> str:
        return join(self.base, INBOX)

    @property
    def tree(self) -> str:
        return join(self.base, TREE)

    @property
    def _open_mark(self) -> str:
        """Workers serve for as long as this is there."""
        return join(self.inbox, mark("open", self.run))

    @property
    def queued(self) -> bool:
        """Whether a worker has been asked for that may never come."""
        return self._abandoned or (self._may_queue and self.started_at is None)

    def take(self) -> set[str]:
        """Takes the lease, and returns the IDs of the transfers that have been here."""
        earlier = self._lease.take()
        self._thread.start()
        return earlier

    def open(self, identity: str, earlier: set[str]) -> None:
        """Makes the folders of this transfer, and removes those of the others."""
        if others := earlier - {identity}:
            self.mover.remove([join(WORK, name) for name in others])
        self.base = join(WORK, identity)
        self.mover.make_folders([self.base, self.tree, self.inbox, self._open_mark])

    def launch(self, launcher: Launcher, role: str, words: Sequence[str] = ()) -> None:
        self._role, self._may_queue = role, launcher.may_queue
        identity = self.base.rpartition("/")[2]
        self._launched_at = time.monotonic()
        self._job = launcher.start([role, self.mover.root, identity, self.run, *words])

    def check(self) -> None:
        """Raises if the workers, or the lease, have failed."""
        if self._failure:
            raise self._failure
        if self._job and (ending := self._job.ending()):
            self._raise_report(self.mover.list_folder(self.inbox))
            when = "stopped" if self.started_at else "did not start"
            hint = ""
            if self._role == "unpack" and not self.started_at:
                hint = "; with --unpack-launcher none, the destination needs no Sluice"
            raise WorkerError(f"the {self._role}ing {when}: {ending}{hint}")

    def dismiss(self) -> None:
        """Begins to end the workers, waiting or running. A launcher may take seconds over it."""
        job, self._job = self._job, None
        if job:
            self._dismissal = threading.Thread(target=job.cancel)
            self._dismissal.start()

    def abandon(self) -> None:
        """Stops waiting for a worker; it counts as queued for good."""
        self._abandoned = True
        self.dismiss()

    def leave(self) -> None:
        """Ends the workers and lets the lease lapse."""
        self._stop.set()
        self.dismiss()
        if self._dismissal:
            self._dismissal.join()

    def clear(self) -> None:
        """Leaves nothing behind."""
        self.leave()  # first, or a worker might write into what is being removed
        self._thread.join()
        try:
            self.mover.remove([WORK])
        except SluiceError:  # one that cannot be cancelled writes until it notices
            self.mover.remove([self._open_mark])
            time.sleep(layout.BEAT_SECONDS)
            self.mover.remove([WORK])

    def _watch(self) -> None:
        try:
            while not self._stop.wait(self._pause()):
                self._lease.renew()
                if self._job:
                    self._look()
        except Exception as error:  # raised again by `check`, in the transfer's own thread
            self._failure = error
            self._changed.set()

    def _pause(self) -> float:
        """The longer a job has waited, the less it matters to notice it at once."""
        waited = time.monotonic() - self._launched_at if self._job and self.queued else 0.0
        return max(self.mover.poll_seconds, min(waited / 20, _QUEUED_POLL_SECONDS))

    def _look(self) -> None:
        asked = time.monotonic()
        listing = self.mover.list_folder(self.inbox)
        self._raise_report(listing)
        for name in listing:
            if name.startswith(mark("alive", self.run)):
                worker, beat = name.rsplit("-", 1)
                self.started_at = self.started_at or asked
                if self._beats.get(worker, ("",))[0] != beat:
                    self._beats[worker] = beat, asked
        silence = layout.SILENCE_SECONDS
        if self._job and any(asked - heard > silence for _, heard in self._beats.values()):
            raise WorkerError(f"a worker that was {self._role}ing is silent for {silence:.0f} s")
        differs = listing != self.listing
        self.listing = listing
        if differs:
            self._changed.set()

    def _raise_report(self, listing: dict[str, int | None]) -> None:
        for name in listing:
            if name.startswith(mark("failed", self.run)):
                report = json.loads(self.mover.fetch(join(self.inbox, name)))
                message = f"the {self._role}ing failed: {report['message']}"
                raise WorkerError(message, report["archives"], report["files"])
