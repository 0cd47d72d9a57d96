"""Gives what has arrived its final names."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from pathlib import Path

from sluice.errors import DamagedError
from sluice.folder import Entry, Manifest, destination
from sluice.folder.faults import explained, quoted
from sluice.folder.survey import SCRATCH_PREFIX
from sluice.transfer.layout import join
from sluice.transfer.local import LocalMover
from sluice.transfer.mover import Mover

# FAT, the coarsest file system in use, keeps times to two seconds.
_SAME_TIME_NS = 2 * 10**9


class IncompleteError(DamagedError):
    """Files that were sent are not at the destination."""

    def __init__(self, names: list[str]):
        super().__init__(
            f"{len(names)} files, such as {quoted(names[0])}, are gone since they came"
        )
        self.names = names


def merge(mover: Mover, tree: str, folder: str = "") -> None:
    """Moves `tree` into the root. A folder that is new there takes one rename."""
    staged = mover.list_folder(join(tree, folder))
    present = mover.list_folder(folder) if None in staged.values() else {}
    pairs = []
    for name, size in staged.items():
        if not folder and name.startswith(SCRATCH_PREFIX):
            continue
        if size is None and present.get(name, 0) is None:
            merge(mover, tree, join(folder, name))
        else:
            pairs.append((join(tree, folder, name), join(folder, name)))
    if pairs:
        mover.rename(pairs)


def publish_here(root: Path, tree: str, contents: Manifest, plain: set[str]) -> None:
    """Merges, with what only a process at the destination can do: links, permissions, times."""
    with explained("finish", root):
        staged_in, published_in = f"{root}/{tree}", str(root)
        staged = _sift(staged_in, contents)
        missing = []
        for file in contents.files:
            if file.name in plain:
                there = _settle(file, staged_in if file.name in staged else published_in)
            else:
                there = file.name in staged or _was_published(file, published_in)
            if not there:
                missing.append(file.name)
    if missing:
        raise IncompleteError(missing)
    folders = [folder for folder in contents.folders if folder.name]
    destination.make_folders(root / tree, folders)
    destination.make_links(root / tree, contents.links)
    merge(LocalMover(root), tree)
    destination.close_folders(root, folders)


def _sift(tree: str, contents: Manifest) -> set[str]:
    """Returns the files in `tree`, after removing what the source has lost since it was sent.

    Resuming does that too, but not for names that the mover cannot carry.
    """
    files = {file.name for file in contents.files}
    folders = {folder.name for folder in contents.folders}
    found, waiting = set(), [""]
    while waiting:
        prefix = waiting.pop()
        for child in list(os.scandir(f"{tree}/{prefix}")):
            name = prefix + child.name
            if not child.is_dir(follow_symlinks=False):
                if name in files:
                    found.add(name)
                else:
                    Path(child.path).unlink()
            elif name in folders:
                waiting.append(name + "/")
            else:
                shutil.rmtree(child.path)
    return found


def _status(file: Entry, folder: str) -> os.stat_result | None:
    try:
        return os.lstat(f"{folder}/{file.name}")
    except (FileNotFoundError, NotADirectoryError):
        return None


def _was_published(file: Entry, root: str) -> bool:
    """By a run that was cut short. The time tells it from an older file of that name."""
    status = _status(file, root)
    return status is not None and abs(status.st_mtime_ns - file.mtime_ns) <= _SAME_TIME_NS


def _settle(file: Entry, folder: str) -> bool:
    """Whether a file that travelled as it is is there. It gets its permissions and time."""
    status = _status(file, folder)
    if status is None or status.st_size != file.size:
        return False
    path, permissions = f"{folder}/{file.name}", file.permissions & 0o777
    if status.st_mtime_ns != file.mtime_ns:
        os.utime(path, ns=(file.mtime_ns, file.mtime_ns))
    if stat.S_IMODE(status.st_mode) != permissions:
        with contextlib.suppress(PermissionError):  # some file systems keep no modes
            os.chmod(path, permissions)  # noqa: PTH101 (a Path for each file is slow)
    return True
