"""Keeps the link busy: with plain files until the workers run, and then with archives."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from sluice.folder import Entry, Survey
from sluice.folder.plan import bytes_in
from sluice.transfer.journal import Delivery, Journal
from sluice.transfer.layout import ARCHIVE, CONTENTS, PARTIAL, is_task, join, mark
from sluice.transfer.messages import write_contents
from sluice.transfer.mover import Shipment
from sluice.transfer.progress import Progress, Tally
from sluice.transfer.resume import Remainder
from sluice.transfer.sentinel import Sentinel
from sluice.transfer.site import Site
from sluice.transfer.spool import Spool, archive_size, schedule

_TICK_SECONDS = 0.05
#: How long the link may idle for a launcher that an interrupted transfer's archives need.
PATIENCE_SECONDS = 20.0


def _files_in(delivery: Delivery) -> set[Entry]:
    return {part.file for part in delivery.parts}


class Pipeline:
    """Decides in one thread how each file travels, so that none goes both ways.

    Other threads only call the mover and write the journal.
    """

    def __init__(
        self,
        found: Survey,
        left: Remainder,
        sites: tuple[Site, Site],
        journal: Journal,
        changed: threading.Event,
        *,
        room: int,
        unpacking: bool,
    ):
        self._found, self._left, self._journal = found, left, journal
        self._here, self._there = sites
        self._changed, self._room, self._unpacking = changed, room, unpacking
        self.tally = Tally(found.raw_bytes, found.raw_bytes - left.raw_bytes)
        self.sentinel = Sentinel(found, left.files, self._there)
        self._spool = Spool(self._here, room)
        self._progress = Progress(self.tally)
        self._senders = ThreadPoolExecutor(self._there.mover.streams)
        # Renames have a thread of their own, so that no stream waits for one.
        self._clerk = ThreadPoolExecutor(1)
        self._sending: set[Future[None]] = set()
        self._chores: set[Future[None]] = set()
        self._arrivals: queue.SimpleQueue[Entry | Delivery] = queue.SimpleQueue()
        self._renames: list[tuple[str, str]] = []
        self._plain = set(journal.state.plain)
        self._planned = self._contents_sent = False
        self._idle_since: float | None = None

    def send_all(self) -> None:
        """Returns when every file has arrived, by itself or in archives."""
        self._until(self._step)
        self._here.dismiss()

    def await_unpacking(self) -> None:
        there = self._there
        self._send_contents()
        self._until(lambda: not self._sending)
        there.mover.make_folders([join(there.inbox, mark("finish", there.run))])
        self._until(lambda: mark("finished", there.run) in there.listing)

    def close(self) -> None:
        self._progress.clear()
        for pool in (self._senders, self._clerk):
            pool.shutdown(wait=False, cancel_futures=True)

    def _until(self, done: Callable[[], bool]) -> None:
        while True:
            self._changed.clear()
            self._here.check()
            self._there.check()
            self._collect()
            if done():
                return
            self._progress.show(self._doing())
            self._changed.wait(_TICK_SECONDS)

    def _step(self) -> bool:
        if not self._planned and not (self._here.queued or self._there.queued):
            self._plan()
        self._spool.advance()
        streams = self._there.mover.streams
        while len(self._sending) < streams and self.sentinel.is_due(link_idle=not self._sending):
            batch = self.sentinel.take()
            self._plain.update(file.name for file in batch)
            self._send(partial(self.sentinel.send, batch, self._plain_arrived))
        while len(self._sending) < streams and self._spool.packed and self._has_room_there():
            self._send(partial(self._send_archives, self._take_archives()))
        if self._planned and not self._spool.packing:
            self._here.dismiss()  # gives its nodes back while the rest travels
        unsent = (self.sentinel.waiting, self._spool.packing, self._spool.packed)
        if any((*unsent, self._sending, self._chores, self._renames)):
            return False
        if stranded := self._stranded():
            self._wait_for_launcher(stranded)
        return not stranded

    def _stranded(self) -> set[Entry]:
        """The files that only a worker which is still queued can complete."""
        files = {part.file for part in self._left.parts}.union(self.sentinel.held_back)
        if self._there.queued:
            archives = self._journal.state.archives
            files.update(*(_files_in(archives[name]) for name in self._left.waiting))
        return files

    def _wait_for_launcher(self, files: set[Entry]) -> None:
        carried = all(self._there.mover.carries(file.name) for file in files)
        if self._idle_since is None:
            self._idle_since = time.monotonic()
            self._progress.tell(
                f"what began to travel packed waits {PATIENCE_SECONDS:.0f} s for the launcher, "
                "and then goes uncompressed"
                if carried
                else "files whose names can only travel packed wait for the launcher to start"
            )
        elif carried and time.monotonic() - self._idle_since > PATIENCE_SECONDS:
            self._do_without_launcher(files)

    def _do_without_launcher(self, files: set[Entry]) -> None:
        left, there, archives = self._left, self._there, self._journal.state.archives
        self._here.abandon()
        if there.queued:
            there.abandon()
        useless = [name for name in left.waiting if files & _files_in(archives[name])]
        self._journal.lost(useless, (file.name for file in files))
        if there.queued or not self._unpacking:  # otherwise they are the worker's
            there.mover.remove([join(there.inbox, name) for name in useless])
        unsent = bytes_in(left.parts)
        self.tally.resumed_bytes -= sum(file.size for file in files) - unsent
        left.parts, left.waiting = [], set()
        self.sentinel.add(files)

    def _plan(self) -> None:
        files = self.sentinel.take_all()
        size = archive_size(sum(file.size for file in files), self._room)
        groups = [*((part,) for part in self._left.parts), *schedule(files, size)]
        self._spool.plan(groups)
        self._spool.advance()
        self._left.parts, self._planned = [], True
        if groups and self._unpacking:
            self._send_contents()

    def _has_room_there(self) -> bool:
        """Archives wait here, not there, when unpacking is the slowest step."""
        listing = self._there.listing
        held = sum(size or 0 for name, size in listing.items() if is_task(name, ARCHIVE))
        return held < self._room

    def _take_archives(self) -> list[Delivery]:
        """This stream's share of what is ready, but no more than a part of the room."""
        packed = self._spool.packed
        share = -(-len(packed) // self._there.mover.streams)
        batch = [packed.popleft()]
        held = batch[0].receipt.stored_bytes
        while len(batch) < share and held < self._room / (2 * self._there.mover.streams):
            batch.append(packed.popleft())
            held += batch[-1].receipt.stored_bytes
        return batch

    def _send(self, work: Callable[[], None]) -> None:
        self._sending.add(future := self._senders.submit(work))
        future.add_done_callback(lambda _: self._changed.set())

    def _send_archives(self, batch: list[Delivery]) -> None:
        suffix = PARTIAL if self._unpacking else ""
        named = {join(self._there.inbox, each.receipt.name + suffix): each for each in batch}

        def arrived(shipment: Shipment) -> None:
            self._journal.archive_arrived(named[shipment.name])
            self._arrivals.put(named[shipment.name])
            self._changed.set()

        shipments = [
            Shipment(self._spool.folder / receipt.name, name, receipt.stored_bytes)
            for name, (receipt, _) in named.items()
        ]
        self._there.mover.send(shipments, arrived)

    def _send_contents(self) -> None:
        if self._contents_sent:
            return
        self._contents_sent = True
        name = mark(CONTENTS, self._there.run)
        path = self._spool.folder / name

        def send() -> None:
            write_contents(path, self._found, self._plain)
            shipment = Shipment(path, join(self._there.inbox, name), path.stat().st_size)
            self._there.mover.send([shipment], lambda _: None)

        self._send(send)

    def _plain_arrived(self, file: Entry) -> None:
        self._journal.plain_arrived(file.name)
        self._arrivals.put(file)

    def _collect(self) -> None:
        for futures in (self._sending, self._chores):
            for future in [future for future in futures if future.done()]:
                futures.remove(future)
                future.result()
        while not self._arrivals.empty():
            arrival = self._arrivals.get()
            if isinstance(arrival, Entry):
                self._count_plain(arrival)
            else:
                self._count_archive(arrival)
        if self._renames and not self._chores:
            renames, self._renames = self._renames, []
            self._chores.add(future := self._clerk.submit(self._there.mover.rename, renames))
            future.add_done_callback(lambda _: self._changed.set())

    def _count_plain(self, file: Entry) -> None:
        self.tally.plain_files += 1
        self.tally.plain_bytes += file.size
        # A whole folder takes one rename at the end; these would take one each.
        if "/" not in file.name:
            self._renames.append((join(self._there.tree, file.name), file.name))

    def _count_archive(self, delivery: Delivery) -> None:
        self.tally.archives += 1
        self.tally.archive_bytes += delivery.receipt.stored_bytes
        self.tally.packed_bytes += bytes_in(delivery.parts)
        self.tally.packed_files.update(part.file.name for part in delivery.parts)
        self._spool.release(delivery)
        if self._unpacking:
            name = join(self._there.inbox, delivery.receipt.name)
            self._renames.append((name + PARTIAL, name))

    def _doing(self) -> str:
        if self._here.queued or self._there.queued:
            return "uncompressed, while a launcher waits" if self._sending else "in the queue"
        if self._spool.packing:
            return "packing and sending"
        return "sending" if self._sending else "unpacking"
