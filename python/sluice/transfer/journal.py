"""What has reached the destination, on this machine's disk so that a transfer can resume."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from sluice.errors import SluiceError
from sluice.folder import Entry, Part, Receipt
from sluice.folder.faults import explained

_VERSION = 1


class Delivery(NamedTuple):
    """An archive that has arrived."""

    receipt: Receipt
    parts: tuple[Part, ...]


@dataclass
class State:
    """`terms` stands for all that must be the same for a transfer to be resumed."""

    terms: str = ""
    id: str = field(default_factory=lambda: os.urandom(4).hex())
    files: dict[str, Entry] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    plain: set[str] = field(default_factory=set)
    archives: dict[str, Delivery] = field(default_factory=dict)

    def forget_files(self, names: set[str]) -> None:
        self.plain -= names
        for name, (receipt, parts) in self.archives.items():
            kept = tuple(part for part in parts if part.file.name not in names)
            self.archives[name] = Delivery(receipt, kept)

    def apply(self, record: list[Any]) -> None:
        match record:
            case ["plain", name]:
                self.plain.add(name)
            case ["archive", receipt, members]:
                parts = tuple(Part(self.files[name], *rest) for name, *rest in members)
                self.archives[receipt[0]] = Delivery(Receipt(*receipt), parts)
            case ["lost", archives, files]:
                for name in archives:
                    self.archives.pop(name, None)
                self.forget_files(set(files))


def _archive_record(delivery: Delivery) -> list[Any]:
    members = [[part.file.name, part.number, part.parts] for part in delivery.parts]
    return ["archive", delivery.receipt, members]


def _line(record: list[Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


class Journal:
    """A line of JSON for each event. Whoever has it open holds a lock that dies with them."""

    def __init__(self, path: Path, destination: str):
        self._path = path
        self._lock_path = path.with_suffix(".lock")
        self._writing = threading.Lock()
        with explained("write", path):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._lock = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise SluiceError(f"another transfer to {destination} is running") from None
        except OSError:
            pass  # a file system without locks: the lease at the destination still holds
        self._files = contextlib.ExitStack()
        self.state = self._read()

    def begin(self, state: State) -> None:
        """Replaces the journal, all at once."""
        records: list[list[Any]] = [
            [_VERSION, state.terms, state.id, list(state.files.values()), state.folders],
            *(["plain", name] for name in state.plain),
            *map(_archive_record, state.archives.values()),
        ]
        fresh = self._path.with_suffix(".new")
        with explained("write", self._path):
            fresh.write_bytes(b"".join(map(_line, records)))
            fresh.replace(self._path)
            self._file = self._files.enter_context(self._path.open("ab", buffering=0))
        self.state = state

    def plain_arrived(self, name: str) -> None:
        self._note(["plain", name])

    def archive_arrived(self, delivery: Delivery) -> None:
        self._note(_archive_record(delivery))

    def lost(self, archives: Iterable[str], files: Iterable[str] = ()) -> None:
        self._note(["lost", list(archives), list(files)])

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        with self._writing:
            self._files.close()
        if not self._path.exists():
            self._lock_path.unlink(missing_ok=True)
        os.close(self._lock)

    def _note(self, record: list[Any]) -> None:
        line = _line(record)
        with self._writing, explained("write", self._path):
            while line:
                line = line[self._file.write(line) :]
            self.state.apply(record)

    def _read(self) -> State:
        """Reads up to the first line that is cut short or unreadable; the rest is sent again."""
        state = State()
        unreadable = (FileNotFoundError, ValueError, TypeError, LookupError)
        with contextlib.suppress(*unreadable), self._path.open("rb") as file:
            version, terms, identity, files, folders = json.loads(file.readline())
            if version == _VERSION:
                state = State(terms, identity, {row[0]: Entry(*row) for row in files}, folders)
                for line in file:
                    state.apply(json.loads(line))
        return state
