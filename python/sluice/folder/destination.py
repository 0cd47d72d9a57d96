"""Puts files, folders and links into a folder, and never follows a link below it."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from sluice.folder.faults import explained
from sluice.folder.survey import SCRATCH_PREFIX, Entry

_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_SET_ID_BITS = 0o6000


@contextlib.contextmanager
def opened_folder(root: Path, name: str) -> Iterator[int]:
    """A descriptor of `root / name`, which is made if it is missing."""
    with explained("write into", root / name):
        folder = os.open(root, _FOLDER)
        try:
            for step in filter(None, name.split("/")):
                with contextlib.suppress(FileExistsError):
                    os.mkdir(step, dir_fd=folder)
                parent, folder = folder, os.open(step, _FOLDER | os.O_NOFOLLOW, dir_fd=folder)
                os.close(parent)
            yield folder
        finally:
            os.close(folder)


def _parent(entry: Entry) -> str:
    return entry.name.rpartition("/")[0]


def _last(entry: Entry) -> str:
    return entry.name.rpartition("/")[2]


def publish(root: Path, files: Iterable[tuple[Entry, str]]) -> None:
    """Gives whole files, each at a path of its own, their permissions, times and final names."""
    for parent, siblings in groupby(files, lambda file: _parent(file[0])):
        with opened_folder(root, parent) as folder:
            for entry, staged in siblings:
                os.utime(staged, ns=(entry.mtime_ns, entry.mtime_ns))
                os.chmod(staged, entry.permissions & ~_SET_ID_BITS)  # noqa: PTH101
                os.replace(staged, _last(entry), dst_dir_fd=folder)


def write_at(file: int, data: memoryview, offset: int) -> None:
    while data:
        written = os.pwrite(file, data, offset)
        data, offset = data[written:], offset + written


def create(root: Path, files: Iterable[tuple[Entry, memoryview]], scratch: Path) -> None:
    """Writes new files under their names at once. An older file is replaced only by a whole one."""
    for parent, siblings in groupby(files, lambda file: _parent(file[0])):
        with opened_folder(root, parent) as folder:
            for entry, content in siblings:
                try:
                    _create(folder, _last(entry), entry, content)
                except FileExistsError:
                    staged = f"{scratch.absolute()}/{os.urandom(8).hex()}"
                    _create(folder, staged, entry, content)
                    os.replace(staged, _last(entry), dst_dir_fd=folder)


def _create(folder: int, name: str, entry: Entry, content: memoryview) -> None:
    file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    try:
        write_at(file, content, 0)
        os.utime(file, ns=(entry.mtime_ns, entry.mtime_ns))
        os.fchmod(file, entry.permissions & ~_SET_ID_BITS)
    finally:
        os.close(file)


def make_folders(root: Path, folders: Iterable[Entry]) -> None:
    for entry in folders:
        with opened_folder(root, entry.name):
            pass


def make_links(root: Path, links: Iterable[Entry], *, replace: bool = False) -> None:
    for link in links:
        name, times = _last(link), (link.mtime_ns, link.mtime_ns)
        with opened_folder(root, _parent(link)) as folder, explained("link", root / link.name):
            try:
                os.symlink(link.target, name, dir_fd=folder)
            except FileExistsError:
                if replace:
                    _replace_by_link(folder, name, link.target)
                elif os.readlink(name, dir_fd=folder) != link.target:
                    raise
            os.utime(name, ns=times, dir_fd=folder, follow_symlinks=False)


def _replace_by_link(folder: int, name: str, target: str) -> None:
    draft = f"{SCRATCH_PREFIX}-{os.urandom(4).hex()}"
    os.symlink(target, draft, dir_fd=folder)
    try:
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(draft, dir_fd=folder)
        raise


def close_folders(root: Path, folders: Iterable[Entry]) -> None:
    """Sets times and permissions, deepest first, since a parent's may bar the way."""
    for entry in sorted(folders, reverse=True):
        # A folder that was there before may be another's, and then stays as it is.
        with opened_folder(root, entry.name) as folder, contextlib.suppress(PermissionError):
            os.utime(folder, ns=(entry.mtime_ns, entry.mtime_ns))
            os.fchmod(folder, entry.permissions)
