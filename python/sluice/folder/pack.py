"""`sluice pack`: a folder becomes archives and a manifest."""

import argparse
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

from sluice.errors import DamagedError, SluiceError
from sluice.folder import archive
from sluice.folder.contents import contents_of, read_block
from sluice.folder.faults import explained, quoted, require_outside
from sluice.folder.manifest import MANIFEST_NAME, Manifest, write_manifest
from sluice.folder.modes import Modes
from sluice.folder.options import add_coding_arguments, parse_size, require_match
from sluice.folder.packer import Packer
from sluice.folder.plan import ARCHIVE_BYTES, Group, plan
from sluice.folder.process import tidy_up_when_terminated, tune_memory
from sluice.folder.survey import Survey, survey
from sluice.folder.team import Team, add_team_arguments
from sluice.folder.workers import Advance

_SCRATCH = ".sluice-pack"
_ARCHIVE_NAME = re.compile(r"[0-9a-f]{20}\.sluice")
_PARTIAL_NAME = re.compile(r"\.([0-9a-f]{20}|manifest)\.sluice\.partial-[0-9a-f]{8}")
# A small folder still makes several archives, for workers and ranks to share.
_FEWEST_ARCHIVES, _LEAST_DEFAULT_BYTES = 16, 16 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="DIR", type=Path, help="The folder to pack.")
    parser.add_argument("out", metavar="OUT", type=Path, help="A new folder for the archives.")
    add_coding_arguments(parser)
    parser.add_argument(
        "--archive-size",
        type=parse_size,
        metavar="SIZE",
        help="The most that an archive holds before compression; by default 16M to 64M.",
    )
    add_team_arguments(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any] | None:
    tidy_up_when_terminated()
    tune_memory()
    modes = Modes.parse(arguments.mode, arguments.mode_for, arguments.codec)
    team = Team.from_environment(arguments.workers)
    return pack(arguments.source, arguments.out, modes, team, arguments.archive_size)


def pack(
    source: Path, out: Path, modes: Modes, team: Team, archive_bytes: int | None = None
) -> dict[str, Any] | None:
    """Does this rank's share. The last rank to end writes the manifest, and returns the report."""
    began = time.monotonic()
    require_outside(out, source)
    found = survey(source)
    for rule in modes.rules:
        require_match(rule, found)
    if archive_bytes is None:
        share = found.raw_bytes // _FEWEST_ARCHIVES
        archive_bytes = min(max(share, _LEAST_DEFAULT_BYTES), ARCHIVE_BYTES)
    groups = plan(found.files, archive_bytes, salt=repr(modes))
    sharing = Team(workers=team.workers) if (out / MANIFEST_NAME).exists() else team
    mine = sharing.share(groups, lambda group: group.cost)
    if team.rank > 0 and (not mine or sharing.ranks == 1):
        return None
    _prepare(out, groups, alone=team.ranks == 1)
    _write(found, out, modes, sharing, mine)
    if sharing.ranks > 1 and not {group.name for group in groups} <= _listing(out):
        _refuse_strangers(out, _strangers(out, groups))
        return None
    stored_bytes = _close(found, out, groups)
    if stored_bytes is None:
        return None
    for name in found.skipped:
        print(f"sluice: left out {name!r}, which is a pipe, socket or device", file=sys.stderr)
    return {
        "files": len(found.files),
        "archives": len(groups),
        "raw_bytes": found.raw_bytes,
        "stored_bytes": stored_bytes,
        "ratio": found.raw_bytes / stored_bytes,
        "mode": modes.default,
        "ranks": team.ranks,
        "seconds": time.monotonic() - began,
        "skipped": found.skipped,
    }


def _listing(out: Path) -> set[str]:
    return {path.name for path in out.iterdir()}


def _strangers(out: Path, groups: list[Group]) -> list[str]:
    names = _listing(out) - {group.name for group in groups} - {_SCRATCH, MANIFEST_NAME}
    return sorted(name for name in names if not _PARTIAL_NAME.fullmatch(name))


def _refuse_strangers(out: Path, names: list[str]) -> None:
    if names:
        raise SluiceError(
            f"{quoted(out)} holds {names[0]!r}, which is no part of these files in these modes; "
            "give a new or empty folder"
        )


def _prepare(out: Path, groups: list[Group], alone: bool) -> None:
    with explained("make the folder", out):
        out.mkdir(parents=True, exist_ok=True)
        strangers = _strangers(out, groups)
        unfinished = (out / _SCRATCH).exists() and not (out / MANIFEST_NAME).exists()
        if alone and unfinished and all(map(_ARCHIVE_NAME.fullmatch, strangers)):
            for name in strangers:  # of files that have changed since a pack was cut short
                (out / name).unlink()
        else:
            _refuse_strangers(out, strangers)
        (out / _SCRATCH).mkdir(exist_ok=True)


def _is_whole(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with archive.reading(path) as container:
            for block in contents_of(container).blocks:
                read_block(container, block)
    except DamagedError:
        return False
    return True


def _write(found: Survey, out: Path, modes: Modes, team: Team, groups: list[Group]) -> None:
    packer = Packer(found.root, modes, notes=out / _SCRATCH)

    def write(group: Group, advance: Advance) -> None:
        if _is_whole(out / group.name):
            advance(group.raw_bytes)
        else:
            packer.write(group, out / group.name, advance)

    team.work(write, groups, "packing", sum(group.raw_bytes for group in groups))


def _close(found: Survey, out: Path, groups: list[Group]) -> int | None:
    """Returns the size of the packed folder, unless another rank has closed it first."""
    receipts = [archive.read_receipt(out / each.name, each.raw_bytes, each.cost) for each in groups]
    for name in _listing(out):
        # A manifest that is partial may be another rank's, at this moment.
        if _PARTIAL_NAME.fullmatch(name) and MANIFEST_NAME not in name:
            (out / name).unlink(missing_ok=True)
    write_manifest(Manifest(receipts, found.files, found.folders, found.links), out / MANIFEST_NAME)
    with explained("write", out):
        _sync_folder(out)
        for note in (out / _SCRATCH).glob("*"):
            note.unlink(missing_ok=True)
        try:
            (out / _SCRATCH).rmdir()
        except FileNotFoundError:
            return None
    return sum(each.stored_bytes for each in receipts) + (out / MANIFEST_NAME).stat().st_size


def _sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
