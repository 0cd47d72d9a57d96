"""Unpacks one archive. Files grow in a scratch folder, and move to their names when whole."""

import contextlib
import ctypes
import os
import shutil
from collections.abc import Callable, Iterable, Sequence, Set
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from sluice.errors import DamagedError, SluiceError
from sluice.folder import archive, destination
from sluice.folder.archive import Container, Receipt, require
from sluice.folder.blocks import Coder
from sluice.folder.contents import Block, Contents, contents_of, read_block
from sluice.folder.datasets import restore_boxes
from sluice.folder.faults import explained, quoted
from sluice.folder.plan import ARCHIVE_FILES, Part, bytes_in, digest
from sluice.folder.survey import SCRATCH_PREFIX, Entry

_WRITE = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW
_MOST_SINGLE_SYNCS = 16
_LEAST_WRITE_BACK_BYTES = 1 << 20
_MOST_HELD_FILE_BYTES = 32 << 10


class _Targets:
    """Where the members of an archive grow: small ones perhaps in memory, the rest in files."""

    def __init__(self, paths: dict[int, str], held: dict[int, memoryview]) -> None:
        self.paths, self.held = paths, held

    def scatter(self, data: memoryview, block: Block, write_back: bool) -> None:
        at = 0
        for member, runs in groupby(block.runs, itemgetter(0)):
            if member in self.held:
                for _, offset, length in runs:
                    self.held[member][offset : offset + length] = data[at : at + length]
                    at += length
                continue
            file = os.open(self.paths[member], _WRITE, 0o600)
            try:
                for _, offset, length in runs:
                    destination.write_at(file, data[at : at + length], offset)
                    at += length
                if write_back:  # the disk then works while the next block is decoded
                    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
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

    `staging` is for a `root` that nobody uses until every archive has been unpacked to its end.
    Small files are then written under their names, which takes half the time.
    """

    def __init__(
        self, root: Path, *, sync: bool = False, resume: bool = False, staging: bool = False
    ) -> None:
        self.root, self._sync, self._resume = root, sync, resume
        self._in_place = staging and not sync and not resume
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
                advance(bytes_in(contents.members))
                return []
            self.begin()
            with explained(f"unpack {quoted(path)} into", self.root):
                self._require_room(contents)
                return self._unpack(container, contents, advance)

    def finish(self, folders: Iterable[Entry], links: Iterable[Entry]) -> bool:
        """Call once all files are whole. Of several callers, one gets True and does the last."""
        folders = list(folders)
        destination.make_folders(self.root, folders)
        destination.make_links(self.root, links, replace=not self._resume)
        claimed = self.scratch.with_name(f"{SCRATCH_PREFIX}-{os.urandom(4).hex()}")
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
        """Holds a file of several parts as `data`, and a note for each part that is in."""
        return self.scratch / digest(part.file, part.parts, contents.cut)

    def _is_done(self, part: Part, contents: Contents) -> bool:
        if os.path.lexists(self.root / part.file.name):
            return True
        # A kill may have come between the last part and the rename, so part 0 is always redone.
        return part.number > 0 and (self._shared_folder(part, contents) / str(part.number)).exists()

    def _require_room(self, contents: Contents) -> None:
        need = bytes_in(contents.members)
        disk = os.statvfs(self.scratch)
        free = disk.f_bfree * disk.f_frsize
        if disk.f_blocks and need > free:
            raise SluiceError(f"no space in {quoted(self.root)}: {need} bytes needed, {free} free")

    def _unpack(
        self, container: Container, contents: Contents, advance: Callable[[int], None]
    ) -> list[Entry]:
        boxes: dict[int, list[Block]] = {}
        for block in contents.blocks:
            if block.box:
                boxes.setdefault(block.box.member, []).append(block)
        own = self.scratch / os.urandom(8).hex()
        try:
            targets = self._targets(contents, boxes.keys(), own)
            self._write_bytes(container, contents, targets, advance)
            ready = []
            for member, path in targets.paths.items():
                part = contents.members[member]
                if part.parts == 1:
                    if member in boxes:
                        self._restore(container, boxes[member], part.file, Path(path))
                    ready.append((part.file, path))
                else:
                    self._flush([path])
                    claimed = own / str(member)
                    if self._claim(container, contents, part, boxes.get(member, []), claimed):
                        ready.append((part.file, self._complete(part.file, claimed)))
            self._flush([path for _, path in ready])
            destination.publish(self.root, ready)
            held = [(contents.members[member].file, data) for member, data in targets.held.items()]
            destination.create(self.root, held, self.scratch)
            return [file for file, _ in (*ready, *held)]
        finally:
            shutil.rmtree(own, ignore_errors=True)

    def _targets(self, contents: Contents, boxed: Set[int], own: Path) -> _Targets:
        targets, prefix = _Targets({}, {}), str(own)
        may_hold = self._in_place and len(contents.members) <= ARCHIVE_FILES
        for member, part in enumerate(contents.members):
            size = part.file.size
            if part.parts > 1:
                self._shared_folder(part, contents).mkdir(exist_ok=True)
                targets.paths[member] = f"{self._shared_folder(part, contents)}/data"
            elif may_hold and size <= _MOST_HELD_FILE_BYTES and member not in boxed:
                targets.held[member] = memoryview(bytearray(size))
            else:
                targets.paths[member] = f"{prefix}/{member}"
        if targets.paths:
            own.mkdir()
        for member, path in targets.paths.items():
            if contents.members[member].parts > 1 or not contents.members[member].file.size:
                os.close(os.open(path, _WRITE, 0o600))
        return targets

    def _flush(self, paths: Sequence[str]) -> None:
        if self._sync:
            _sync(paths)

    def _write_bytes(
        self,
        container: Container,
        contents: Contents,
        targets: _Targets,
        advance: Callable[[int], None],
    ) -> None:
        for block in contents.blocks:
            if block.box is None:
                stored = read_block(container, block)
                data = self._coder.decode(block.coding, stored, block.raw_bytes, block.swap)
                large = len(data) >= _LEAST_WRITE_BACK_BYTES * len(block.runs)
                targets.scatter(data, block, write_back=self._sync and large)
                advance(len(data))

    def _restore(self, container: Container, boxes: list[Block], file: Entry, path: Path) -> None:
        if path.stat().st_size < file.size:  # it ends in a blank
            os.truncate(path, file.size)
        restore_boxes(container, boxes, path, self._coder)

    def _claim(
        self, container: Container, contents: Contents, part: Part, boxes: list[Block], to: Path
    ) -> bool:
        """Notes that a part is in. If all are, one caller gets the file's folder, moved to `to`."""
        shared, note = self._shared_folder(part, contents), to.with_suffix(".note")
        with note.open("wb") as copy:
            if boxes:  # HDF5 can take them only once all other bytes are there
                for block in boxes:
                    read_block(container, block)
                container.file.seek(0)
                shutil.copyfileobj(container.file, copy)
        self._flush([str(note)])
        with contextlib.suppress(FileNotFoundError):
            note.replace(shared / str(part.number))
            # From the next part on, where one that is missing is likeliest.
            others = ((part.number + step) % part.parts for step in range(1, part.parts))
            if all((shared / str(number)).exists() for number in others):
                shared.rename(to)
                return True
        return False

    def _complete(self, file: Entry, claimed: Path) -> str:
        data = claimed / "data"
        for note in sorted(claimed.glob("[0-9]*"), key=lambda note: int(note.name)):
            if note.stat().st_size:
                with archive.reading(note) as container:
                    _, members, blocks = contents_of(container)
                    boxes = [b for b in blocks if b.box and members[b.box.member].file == file]
                    self._restore(container, boxes, file, data)
        if data.stat().st_size < file.size:
            raise DamagedError(f"the parts of {file.name!r} do not add up to it")
        return str(data)
