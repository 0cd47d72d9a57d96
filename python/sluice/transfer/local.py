"""The mover to a path on this machine."""

from __future__ import annotations

import contextlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sluice.errors import SluiceError
from sluice.transfer.launcher import Launcher
from sluice.transfer.mover import Mover, Shipment
from sluice.transfer.processes import CommandLauncher

_STEP_BYTES = 16 << 20


class LocalMover(Mover):
    """Copies into a folder of a mounted file system."""

    batch_seconds = 0.1
    poll_seconds = 0.02

    def __init__(self, folder: str | Path):
        self._folder = Path(folder).resolve()
        self._closed = threading.Event()
        self.location = self.root = str(self._folder)

    def send(self, shipments: Sequence[Shipment], arrived: Callable[[Shipment], None]) -> None:
        for shipment in shipments:
            with self._path(shipment.name, f"copy {shipment.source} to") as path:
                path.unlink(missing_ok=True)
                self._copy(shipment.source, path)
                # Some file systems keep no modes or times; the content is what was asked for.
                with contextlib.suppress(OSError):
                    shutil.copystat(shipment.source, path)
            arrived(shipment)

    def make_folders(self, names: Sequence[str]) -> None:
        for name in names:
            with self._path(name, "make") as path:
                path.mkdir(parents=True, exist_ok=True)

    def rename(self, pairs: Sequence[tuple[str, str]]) -> None:
        for old, new in pairs:
            with self._path(new, "write") as path:
                (self._folder / old).replace(path)

    def list_folder(self, name: str) -> dict[str, int | None]:
        found: dict[str, int | None] = {}
        with self._path(name, "list") as path, contextlib.suppress(FileNotFoundError):
            for entry in list(os.scandir(path)):
                with contextlib.suppress(FileNotFoundError):  # a worker has just removed it
                    folder = entry.is_dir(follow_symlinks=False)
                    size = None if folder else entry.stat(follow_symlinks=False).st_size
                    found[entry.name] = size
        return found

    def fetch(self, name: str) -> bytes:
        with self._path(name, "read") as path:
            return path.read_bytes()

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            with self._path(name, "remove") as path:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)

    def launcher(self, command: Sequence[str] = ()) -> Launcher:
        return CommandLauncher(command)

    def close(self) -> None:
        self._closed.set()

    def _copy(self, source: Path, path: Path) -> None:
        """In steps, so that Ctrl-C need not wait for the end of a large file."""
        with source.open("rb", buffering=0) as reader, path.open("xb", buffering=0) as writer:
            while not self._closed.is_set():
                if not os.sendfile(writer.fileno(), reader.fileno(), None, _STEP_BYTES):
                    return
        raise SluiceError("the transfer was stopped")

    @contextlib.contextmanager
    def _path(self, name: str, verb: str) -> Iterator[Path]:
        path = self._folder / name
        try:
            yield path
        except OSError as error:
            raise SluiceError(f"cannot {verb} {path}: {error.strerror or error}") from error
