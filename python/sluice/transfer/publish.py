"""Gives what has arrived its final names."""

from __future__ import annotations

import os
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
        missing = [
            file.name
            for file in contents.files
            if not _settle(file, f"{root}/{tree}", str(root), file.name in plain)
        ]
    if missing:
        raise IncompleteError(missing)
    folders = [folder for folder in contents.folders if folder.name]
    destination.make_folders(root / tree, folders)
    destination.make_links(root / tree, contents.links)
    merge(LocalMover(root), tree)
    destination.close_folders(root, folders)


def _settle(file: Entry, tree: str, root: str, plain: bool) -> bool:
    """Whether the file is there; one that travelled as it is gets its permissions and time."""
    for folder in (tree, root):
        path = f"{folder}/{file.name}"
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        if not plain:
            # Under its final name, it could be an older file's namesake.
            return folder == tree or abs(status.st_mtime_ns - file.mtime_ns) <= _SAME_TIME_NS
        if status.st_size == file.size and status.st_mtime_ns != file.mtime_ns:
            os.utime(path, ns=(file.mtime_ns, file.mtime_ns))
            os.chmod(path, file.permissions & 0o777)  # noqa: PTH101 (a Path for each file is slow)
        return status.st_size == file.size
    return False
