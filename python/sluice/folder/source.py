"""Reads a surveyed file, and notices if it has changed."""

import os
from collections.abc import Iterable
from pathlib import Path

from sluice.errors import SluiceError
from sluice.folder.faults import quoted
from sluice.folder.pieces import Run
from sluice.folder.survey import Entry

# Should a pipe have taken the file's place, opening it must not wait.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class Source:
    def __init__(self, root: str, entry: Entry) -> None:
        self.entry = entry
        self._location = f"{root}/{entry.name}"

    @property
    def path(self) -> Path:
        return Path(self._location)

    def __enter__(self) -> "Source":
        try:
            self._file = os.open(self._location, _READ)
        except OSError as error:
            raise self.unreadable(error) from error
        if self._has_changed():
            os.close(self._file)
            raise self._changed()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        changed = self._has_changed()
        os.close(self._file)
        if changed and failure is None:
            raise self._changed()

    def read(self, runs: Iterable[Run], room: memoryview) -> memoryview:
        """Gathers the runs at the start of `room`, and returns that much of it."""
        at = 0
        for offset, length in runs:
            end = at + length
            while at < end:
                try:
                    got = os.preadv(self._file, [room[at:end]], offset)
                except OSError as error:
                    raise self.unreadable(error) from error
                if not got:
                    raise self._changed()
                at, offset = at + got, offset + got
        return room[:at]

    def content(self) -> bytes:
        """All of a small file, in the fewest calls. It needs no `with`."""
        try:
            self._file = os.open(self._location, _READ)
            try:
                content, size = b"", self.entry.size
                while len(content) < size and (more := os.read(self._file, size - len(content))):
                    content += more
                changed = self._has_changed()
            finally:
                os.close(self._file)
        except OSError as error:
            raise self.unreadable(error) from error
        if changed or len(content) != size:
            raise self._changed()
        return content

    def unreadable(self, error: OSError) -> SluiceError:
        return SluiceError(f"cannot read {quoted(self.path)}: {error.strerror or error}")

    def _has_changed(self) -> bool:
        now = os.fstat(self._file)
        return (now.st_size, now.st_mtime_ns) != (self.entry.size, self.entry.mtime_ns)

    def _changed(self) -> SluiceError:
        return SluiceError(f"{quoted(self.path)} changed while the folder was being packed")
