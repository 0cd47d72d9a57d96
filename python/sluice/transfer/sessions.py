"""Movers whose sessions are child processes, which can be ended whatever their peer does.

A request is a line of JSON, `[operation, arguments...]`, perhaps followed by a file's bytes. A
session answers each in order with `{"result": ...}`, or with `{"error": "..."}` and ends. An empty
line says that it is making progress. Requests do not wait for answers, so they cost no round trip.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import select
import subprocess
import tempfile
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sluice.errors import SluiceError
from sluice.transfer.mover import Mover, Shipment

GREETING = b"sluice session"
_LAST_WORDS_BYTES = 2000
# Servers and firewalls drop idle connections, GridFTP by default after ten minutes.
_LONGEST_REST_SECONDS = 50.0


def request(operation: str, *arguments: object) -> bytes:
    return json.dumps([operation, *arguments]).encode() + b"\n"


class Session:
    """One child. `peer` names it in errors, and `timeout` is the longest silence, in seconds."""

    def __init__(self, command: Sequence[str], peer: str, timeout: float):
        self.timeout = timeout
        self._peer = peer
        self._greeted = False
        self._unread = bytearray()
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the session)
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=self._complaints
            )
        except OSError as error:
            self._complaints.close()
            raise SluiceError(f"cannot start {command[0]}: {error.strerror}") from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)

    def exchange(self, chunks: Iterable[bytes], answers: int) -> Iterator[Any]:
        """Writes the chunks, and meanwhile yields the results of the requests in them."""
        outgoing = filter(None, chunks)
        unsent = memoryview(next(outgoing, b""))
        poll = select.poll()
        poll.register(self._output, select.POLLIN)
        if unsent:
            poll.register(self._input, select.POLLOUT)
        while answers:
            ready = dict(poll.poll(self.timeout * 1000))
            if not ready:
                raise SluiceError(f"{self._peer}: no answer for {self.timeout:g} s")
            if self._output.fileno() in ready:
                for result in self._read():
                    answers -= 1
                    yield result
            if self._input.fileno() in ready:
                try:
                    written = self._input.write(unsent) or 0
                    unsent = unsent[written:] or memoryview(next(outgoing, b""))
                except BrokenPipeError:  # its output will say why
                    unsent = memoryview(b"")
                if not unsent:
                    poll.unregister(self._input)

    def interrupt(self) -> None:
        """Makes an exchange in another thread fail."""
        self._process.terminate()

    def close(self) -> None:
        self._input.close()
        self._output.close()
        self._process.terminate()
        self._wait()
        self._complaints.close()

    def _wait(self) -> int:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(2)
        self._process.kill()
        return self._process.wait()

    def _read(self) -> Iterator[Any]:
        data = self._output.read(1 << 16)
        if not data:
            raise SluiceError(f"{self._peer}: {self._last_words()}")
        self._unread += data
        if b"\n" not in data:
            return
        *lines, self._unread = self._unread.split(b"\n")
        for line in filter(None, lines):
            if not self._greeted:  # a login script may print first
                self._greeted = line.endswith(GREETING)
                continue
            answer = json.loads(line)
            if "error" in answer:
                raise SluiceError(f"{self._peer}: {answer['error']}")
            yield answer["result"]

    def _last_words(self) -> str:
        status = self._wait()
        self._complaints.seek(0)
        words = self._complaints.read()[-_LAST_WORDS_BYTES:].decode(errors="replace").split()
        what = "the connection was lost" if self._greeted else "cannot connect"
        return f"{what} ({' '.join(words) or f'status {status}'})"


class SessionMover(Mover):
    """Keeps its sessions open between calls, and opens another only when all are busy."""

    poll_seconds = 0.05

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[Session, float] = {}
        self._busy: set[Session] = set()
        self._closed = False

    @abstractmethod
    def _open_session(self) -> Session:
        """Starts a session whose names are relative to the root."""

    @abstractmethod
    def _put(self, shipment: Shipment) -> Iterator[bytes]:
        """The request that sends one file."""

    def prepare(self) -> None:
        with self._lock:
            while len(self._idle) < self.streams:
                self._idle[self._open_session()] = time.monotonic()

    def send(self, shipments: Sequence[Shipment], arrived: Callable[[Shipment], None]) -> None:
        chunks = (chunk for shipment in shipments for chunk in self._put(shipment))
        with self._session() as session:
            for number, _ in enumerate(session.exchange(chunks, len(shipments))):
                arrived(shipments[number])

    def make_folders(self, names: Sequence[str]) -> None:
        self._ask([request("make_folder", name) for name in names])

    def rename(self, pairs: Sequence[tuple[str, str]]) -> None:
        self._ask([request("rename", old, new) for old, new in pairs])

    def list_folder(self, name: str) -> dict[str, int | None]:
        return dict(self._ask([request("list_folder", name)])[0])

    def fetch(self, name: str) -> bytes:
        return base64.b64decode(self._ask([request("fetch", name)])[0])

    def remove(self, names: Sequence[str]) -> None:
        self._ask([request("remove", name) for name in names])

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, {}
            for session in [*self._busy, *idle]:
                session.interrupt()
        for session in idle:
            session.close()

    def _ask(self, requests: Sequence[bytes]) -> list[Any]:
        if not requests:
            return []
        with self._session() as session:
            return list(session.exchange([b"".join(requests)], len(requests)))

    def _rested(self) -> Session | None:
        while self._idle:
            session, since = self._idle.popitem()
            if time.monotonic() - since < _LONGEST_REST_SECONDS:
                return session
            session.close()
        return None

    @contextlib.contextmanager
    def _session(self) -> Iterator[Session]:
        with self._lock:
            if self._closed:
                raise SluiceError("the transfer was stopped")
            session = self._rested() or self._open_session()
            self._busy.add(session)
        sound = False
        try:
            yield session
            sound = True
        finally:
            with self._lock:
                self._busy.remove(session)
                if sound := sound and not self._closed:
                    self._idle[session] = time.monotonic()
            if not sound:
                session.close()
