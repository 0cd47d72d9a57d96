"""`sluice unpack`: archives and their manifest become the folder again."""

import argparse
import os
import time
from pathlib import Path
from typing import Any

from sluice.errors import DamagedError, SluiceError
from sluice.folder.archive import Receipt
from sluice.folder.faults import explained, quoted, require_outside
from sluice.folder.manifest import MANIFEST_NAME, Manifest, read_manifest
from sluice.folder.plan import digest
from sluice.folder.process import tidy_up_when_terminated, tune_memory
from sluice.folder.survey import SCRATCH_PREFIX, Entry
from sluice.folder.team import Team, add_team_arguments
from sluice.folder.unpacker import Unpacker
from sluice.folder.workers import Advance


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="OUT", type=Path, help="What `sluice pack` wrote.")
    parser.add_argument("folder", metavar="DIR", type=Path, help="Where the files go.")
    parser.add_argument("--replace", action="store_true", help="Replace files of the same name.")
    add_team_arguments(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any] | None:
    tidy_up_when_terminated()
    tune_memory()
    team = Team.from_environment(arguments.workers)
    return unpack(arguments.out, arguments.folder, team, replace=arguments.replace)


def unpack(out: Path, folder: Path, team: Team, *, replace: bool = False) -> dict[str, Any] | None:
    """Does this rank's share. The last rank to end finishes the folder, and returns the report."""
    began = time.monotonic()
    require_outside(folder, out)
    manifest = _manifest(out)
    mine = team.share(manifest.archives, lambda receipt: receipt.cost)
    if team.rank > 0 and not mine:
        return None
    unpacker = Unpacker(folder, sync=True, resume=not replace)
    ledger = _begin(unpacker, manifest, mine, replace)

    def unpack_one(receipt: Receipt, advance: Advance) -> None:
        unpacker.unpack(out / receipt.name, receipt, advance)
        (ledger / receipt.name).touch()

    team.work(unpack_one, mine, "unpacking", sum(receipt.raw_bytes for receipt in mine))
    try:
        if {each.name for each in manifest.archives} - {path.name for path in ledger.iterdir()}:
            return None
    except FileNotFoundError:  # another rank has finished
        return None
    for file in manifest.files:
        if not os.path.lexists(f"{folder}/{file.name}"):
            raise DamagedError(f"the archives in {quoted(out)} did not give {file.name!r}")
    if not unpacker.finish(_own_folders(folder, manifest), manifest.links):
        return None
    return {
        "files": len(manifest.files),
        "archives": len(manifest.archives),
        "raw_bytes": sum(file.size for file in manifest.files),
        "ranks": team.ranks,
        "seconds": time.monotonic() - began,
    }


def _manifest(out: Path) -> Manifest:
    """Refuses a folder that lacks an archive, before anything is written."""
    with explained("read", out):
        names = {path.name for path in out.iterdir()}
    if MANIFEST_NAME not in names:
        raise DamagedError(
            f"{quoted(out)} has no {MANIFEST_NAME}: it is not packed, or packing has not finished"
        )
    manifest = read_manifest(out / MANIFEST_NAME)
    for receipt in manifest.archives:
        if receipt.name not in names:
            raise DamagedError(f"the archive {quoted(out / receipt.name)} is missing")
    return manifest


def _begin(unpacker: Unpacker, manifest: Manifest, mine: list[Receipt], replace: bool) -> Path:
    """Returns the ledger: a folder with an empty file for each archive that is done."""
    ledger = unpacker.scratch / f"done-{digest(manifest.archives)}"
    # In this order, since other ranks make the ledger first and then the files.
    taken = None if replace else _taken_name(unpacker.root, manifest)
    if taken is not None and not ledger.exists():
        raise SluiceError(
            f"{quoted(unpacker.root)} already holds {taken!r}; nothing was changed (see --replace)"
        )
    unpacker.begin()
    with explained("write into", unpacker.root):
        ledger.mkdir(exist_ok=True)
        for receipt in mine:
            (ledger / receipt.name).unlink(missing_ok=True)
    return ledger


def _taken_name(folder: Path, manifest: Manifest) -> str | None:
    if not folder.exists():
        return None
    for entry in manifest.files + manifest.links:
        if os.path.lexists(f"{folder}/{entry.name}"):
            return entry.name
    for entry in manifest.folders:
        path = folder / entry.name
        if entry.name and (path.is_symlink() or (path.exists() and not path.is_dir())):
            return entry.name
    return None


def _own_folders(folder: Path, manifest: Manifest) -> list[Entry]:
    """A folder that holds other things too, such as a home, keeps its own permissions."""
    ours = {entry.name for entry in manifest.files + manifest.folders + manifest.links}
    names = (path.name for path in folder.iterdir())
    shared = any(name not in ours and not name.startswith(SCRATCH_PREFIX) for name in names)
    return [entry for entry in manifest.folders if entry.name or not shared]
