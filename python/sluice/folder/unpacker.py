"""Unpacks one archive. Files grow in a scratch folder, and move to their names when whole."""

import contextlib
import ctypes
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from pathlib import Path

from sluice.errors import SluiceError
from sluice.folder import archive, destination
from sluice.folder.archive import Container, Receipt, require
from sluice.folder.blocks import Coder
from sluice.folder.contents import Block, Contents, checked_blocks, contents_of
from sluice.folder.faults import explained, quoted
from sluice.folder.plan import Part, digest
from sluice.folder.survey import SCRATCH_PREFIX, Entry

_WRITE = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW
_MOST_SINGLE_SYNCS = 16


def _scatter(data: memoryview, block: Block, paths: Sequence[str]) -> None:
    at = 0
    for member, runs in groupby(block.runs, lambda run: run[0]):
        file = os.open(paths[member], _WRITE, 0o600)
        try:
            for _, offset, length in runs:
                end = at + length
                while at < end:
                    written = os.pwrite(file, data[at:end], offset)
                    at, offset = at + written, offset + written
        finally:
            os.close(file)


def _sync(paths: Sequence[str]) -> None:
    """For many files, one flush of their file system is far quicker than one for each."""
    many = len(paths) > _MOST_SINGLE_SYNCS
    for path in paths[:1] if many else paths:
        file = os.open(path, _WRITE)
        try:
            if not many:
                os.fdatasync(file)
            elif ctypes.CDLL(None, use_errno=True).syncfs(file):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        finally:
            os.close(file)


class Unpacker:
    """Unpacks archives into `root`, in any order, from any number of threads and processes.

    A file of the same name is replaced, unless `resume` takes it for one that is done. With `sync`,
    files are on disk before they get their names, so that even a crash leaves none partial.
    """

    def __init__(self, root: Path, *, sync: bool = False, resume: bool = False) -> None:
        self.root, self._sync, self._resume = root, sync, resume
        self.scratch = root / SCRATCH_PREFIX
        self._coder = Coder()

    def begin(self) -> None:
        """Makes the folder and its scratch folder; `unpack` does so too."""
        with explained("make", self.root):
            self.root.mkdir(parents=True, exist_ok=True)
        with destination.opened_folder(self.root, SCRATCH_PREFIX):
            pass

    def unpack(
        self,
        path: Path,
        receipt: Receipt | None = None,
        advance: Callable[[int], None] = lambda _: None,
    ) -> list[Entry]:
        """Returns the files that this archive made whole. `advance` hears of the bytes unpacked."""
        with archive.reading(path) as container:
            if receipt is not None:
                require(receipt[1:3] == container.receipt[1:3], "it is not the one that was packed")
            contents = contents_of(container)
            if self._resume and all(self._is_done(part, contents) for part in contents.members):
                advance(sum(len(part.span) for part in contents.members))
                return []
            self.begin()
            with explained(f"unpack {quoted(path)} into", self.root):
                self._require_room(contents)
                return self._unpack(container, contents, advance)

    def finish(self, folders: Iterable[Entry], links: Iterable[Entry]) -> bool:
        """Call once all files are whole. Of several callers, one gets True and does the last."""
        folders = list(folders)
        destination.make_folders(self.root, folders)
        destination.make_links(self.root, links)
        claimed = self.scratch.with_name(f"{SCRATCH_PREFIX}-{secrets.token_hex(4)}")
        try:
            self.scratch.rename(claimed)
        except FileNotFoundError:
            mine = False
        else:
            mine = True
            shutil.rmtree(claimed, ignore_errors=True)
        destination.close_folders(self.root, folders)
        return mine

    def _shared_folder(self, part: Part, contents: Contents) -> Path:
        """Holds a file of several parts as `data`, and an empty file for each part that is in."""
        return self.scratch / digest(part.file, part.parts, contents.cut)

    def _is_done(self, part: Part, contents: Contents) -> bool:
        if os.path.lexists(self.root / part.file.name):
            return True
        # A kill may have come between the last part and the rename, so part 0 is always redone.
        return part.number > 0 and (self._shared_folder(part, contents) / str(part.number)).exists()

    def _require_room(self, contents: Contents) -> None:
        need = sum(len(part.span) for part in contents.members)
        disk = os.statvfs(self.scratch)
        free = disk.f_bfree * disk.f_frsize
        if disk.f_blocks and need > free:
            raise SluiceError(f"no space in {quoted(self.root)}: {need} bytes needed, {free} free")

    def _unpack(
        self, container: Container, contents: Contents, advance: Callable[[int], None]
    ) -> list[Entry]:
        own = self.scratch / secrets.token_hex(8)
        own.mkdir()
        try:
            paths = [f"{own}/{member}" for member in range(len(contents.members))]
            for member, part in enumerate(contents.members):
                if part.parts > 1:
                    self._shared_folder(part, contents).mkdir(exist_ok=True)
                    paths[member] = f"{self._shared_folder(part, contents)}/data"
                if part.parts > 1 or not part.file.size:
                    os.close(os.open(paths[member], _WRITE, 0o600))
            for block, stored in checked_blocks(container, contents):
                data = self._coder.decode(block.coding, stored, block.raw_bytes, block.swap)
                _scatter(data, block, paths)
                advance(len(data))
            if self._sync:
                _sync(paths)
            ready = []
            for member, part in enumerate(contents.members):
                if part.parts == 1:
                    ready.append((part.file, paths[member]))
                elif self._claim(part, contents, own / str(member)):
                    ready.append((part.file, f"{own}/{member}/data"))
            destination.publish(self.root, ready)
            return [file for file, _ in ready]
        finally:
            shutil.rmtree(own, ignore_errors=True)

    def _claim(self, part: Part, contents: Contents, claimed: Path) -> bool:
        """Notes that a part is in. If all are, one caller gets the file's folder as `claimed`."""
        shared = self._shared_folder(part, contents)
        with contextlib.suppress(FileNotFoundError):
            (shared / str(part.number)).touch()
            # From the next part on, where one that is missing is likeliest.
            others = ((part.number + step) % part.parts for step in range(1, part.parts))
            if all((shared / str(number)).exists() for number in others):
                shared.rename(claimed)
                return True
        return False
