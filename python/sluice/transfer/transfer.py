"""One transfer, from the survey to the clearing up."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sluice.errors import UsageError
from sluice.folder import MANIFEST_NAME, Manifest, Modes, Survey, survey, write_manifest
from sluice.folder.faults import quoted
from sluice.folder.options import require_match
from sluice.folder.plan import digest
from sluice.transfer.journal import Delivery, Journal
from sluice.transfer.launcher import Launcher
from sluice.transfer.layout import WORK, join, mark
from sluice.transfer.local import LocalMover
from sluice.transfer.mover import Mover, Shipment
from sluice.transfer.pipeline import Pipeline
from sluice.transfer.publish import IncompleteError, merge, publish_here
from sluice.transfer.resume import Remainder, resume, start_afresh
from sluice.transfer.site import Site, WorkerError

STAGING_BYTES = 1 << 30


def default_staging() -> Path:
    """In the home folder, since compute nodes must see it."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sluice", "transfers")


@dataclass(frozen=True)
class Request:
    """Without an `unpacker`, the archives stay at the destination."""

    source: Path
    mover: Mover
    packer: Launcher
    unpacker: Launcher | None
    mode: str = "lossless"
    rules: Sequence[str] = ()
    codec: str = "auto"
    staging: Path = field(default_factory=default_staging)
    staging_bytes: int = STAGING_BYTES


def transfer(request: Request) -> dict[str, Any]:
    """Does or resumes a transfer, and reports what went how. Closes the mover."""
    with contextlib.ExitStack() as stack:
        stack.callback(request.mover.close)
        return _Transfer(request, stack).complete()


def _refuse_overlap(found: Survey, mover: Mover, staging: Path) -> None:
    source = found.root
    tops = {entry.name for entry in (*found.files, *found.folders, *found.links)}
    if WORK in tops:
        raise UsageError(f"{quoted(source)} holds an unfinished transfer, {WORK}; finish it first")
    if staging.is_relative_to(source):
        raise UsageError(f"the source holds the staging folder {quoted(staging)}; give --staging")
    if isinstance(mover, LocalMover):
        root = Path(mover.root)
        if root.is_relative_to(source):
            raise UsageError(f"the destination {quoted(root)} lies in the source")
        if source.is_relative_to(root) and str(source.relative_to(root)) in tops:
            raise UsageError(f"a transfer to {quoted(root)} would write into the source")


class _Transfer:
    def __init__(self, request: Request, stack: contextlib.ExitStack):
        self._began = time.monotonic()
        self._request, self._stack, self._mover = request, stack, request.mover
        self._unpacking = request.unpacker is not None
        modes = Modes.parse(request.mode, request.rules, request.codec)
        self._mover.prepare()
        self._found = survey(request.source.resolve())
        for rule in modes.rules:
            require_match(rule, self._found)
        self._terms = digest(str(self._found.root), modes, self._unpacking)
        self._staging = request.staging.resolve() / digest(self._mover.location)
        _refuse_overlap(self._found, self._mover, self._staging)

        self._journal = Journal(self._staging.with_suffix(".journal"), self._mover.location)
        stack.callback(self._journal.close)
        owner, run = digest(socket.gethostname(), str(self._staging)), os.urandom(4).hex()
        self._changed = threading.Event()
        self._here = Site(LocalMover(self._staging), owner, run, self._changed)
        self._there = Site(self._mover, owner, run, self._changed)
        self._notes: list[str] = []

    def complete(self) -> dict[str, Any]:
        self._start_packing()
        left = self._start_unpacking()
        pipeline = Pipeline(
            self._found,
            left,
            (self._here, self._there),
            self._journal,
            self._changed,
            room=self._request.staging_bytes,
            unpacking=self._unpacking,
        )
        self._stack.callback(pipeline.close)
        try:
            pipeline.send_all()
            archives = self._finish(pipeline)
        except WorkerError as error:
            self._journal.lost(error.archives, error.files)
            raise
        except IncompleteError as error:
            self._journal.lost((), error.names)
            raise
        self._there.clear()
        self._journal.discard()
        return self._report(pipeline, archives)

    def _start_packing(self) -> None:
        """Comes first: the worker starts up while the destination is being reached."""
        request, here = self._request, self._here
        self._stack.callback(shutil.rmtree, self._staging, ignore_errors=True)
        self._stack.callback(here.leave)
        shutil.rmtree(self._staging, ignore_errors=True)
        here.take()
        here.open(here.run, set())
        words = [str(self._found.root), request.mode, request.codec, *request.rules]
        here.launch(request.packer, "pack", words)

    def _start_unpacking(self) -> Remainder:
        journal, there = self._journal, self._there
        self._stack.callback(there.leave)
        earlier = there.take()
        if journal.state.id in earlier and journal.state.terms == self._terms:
            left = resume(journal, self._found, self._mover, unpacking=self._unpacking)
        else:
            if journal.state.id in earlier:
                self._notes.append(
                    "Began again: the interrupted transfer had another source or mode."
                )
            left = start_afresh(journal, self._found, self._terms)
        there.open(journal.state.id, earlier)
        if self._request.unpacker:
            there.launch(self._request.unpacker, "unpack")
        return left

    def _finish(self, pipeline: Pipeline) -> str | None:
        """Returns the folder at the destination that is left to unpack, if there is one."""
        found, state, there = self._found, self._journal.state, self._there
        if self._unpacking and not there.queued:
            pipeline.await_unpacking()
            return None
        there.dismiss()
        staying = [] if self._unpacking else list(state.archives.values())
        if isinstance(self._mover, LocalMover) and not staying:
            contents = Manifest([], found.files, found.folders, found.links)
            publish_here(Path(self._mover.root), there.tree, contents, state.plain)
            return None
        if state.plain or not staying:
            names = (folder.name for folder in found.folders)
            # The manifest has them all; without one, a name that cannot be carried is an error.
            pipeline.sentinel.make_folders(filter(self._mover.carries, names) if staying else names)
            merge(self._mover, there.tree)
        # No mover makes links, so they too wait in a manifest.
        return self._leave_archives(staying) if staying or found.links else None

    def _leave_archives(self, staying: list[Delivery]) -> str:
        found, inbox = self._found, self._there.inbox
        receipts = [delivery.receipt for delivery in staying]
        files = sorted({part.file for delivery in staying for part in delivery.parts})
        path = self._staging / MANIFEST_NAME
        write_manifest(Manifest(receipts, files, found.folders, found.links), path)
        shipment = Shipment(path, join(inbox, MANIFEST_NAME), path.stat().st_size)
        self._mover.send([shipment], lambda _: None)
        self._mover.remove([join(inbox, mark("open", self._there.run))])
        name = f"sluice-archives-{self._there.run}"
        self._mover.rename([(inbox, name)])
        return name

    def _report(self, pipeline: Pipeline, archives: str | None) -> dict[str, Any]:
        tally, root = pipeline.tally, self._mover.root
        command = ["sluice", "unpack", f"{root}/{archives}", root, "--replace"]
        moved = tally.plain_bytes + tally.packed_bytes
        for name in self._found.skipped:
            self._notes.append(f"Left out {quoted(name)}, which is a pipe, socket or device.")

        def waited(site: Site) -> float | None:
            return site.started_at and site.started_at - self._began

        return {
            "destination": self._mover.location,
            "files": len(self._found.files),
            "raw_bytes": tally.raw_bytes,
            "sent_bytes": tally.sent_bytes,
            "ratio": moved / tally.sent_bytes if tally.sent_bytes else 1.0,
            "seconds": time.monotonic() - self._began,
            "resumed_bytes": tally.resumed_bytes,
            "plain_files": tally.plain_files,
            "plain_bytes": tally.plain_bytes,
            "packed_files": len(tally.packed_files),
            "packed_bytes": tally.packed_bytes,
            "archives": tally.archives,
            "archive_bytes": tally.archive_bytes,
            "pack_wait_seconds": waited(self._here),
            "unpack_wait_seconds": waited(self._there),
            "unpack_command": command if archives else None,
            "notes": self._notes,
        }
