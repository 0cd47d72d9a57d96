"""The files that a transfer writes for its workers."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from sluice.folder import Manifest, Part, Survey
from sluice.folder.archive import creating, reading, write_index
from sluice.folder.entries import load_entries, store_entries
from sluice.folder.faults import explained


def write_order(path: Path, parts: Sequence[Part]) -> None:
    files, numbers, counts = zip(*parts, strict=True)
    members = list(zip(store_entries(files), numbers, counts, strict=True))
    draft = path.with_name(f".{path.name}")
    with explained("write", path):
        draft.write_text(json.dumps(members))
        draft.rename(path)


def read_order(path: Path) -> tuple[Part, ...]:
    files, numbers, counts = zip(*json.loads(path.read_bytes()), strict=True)
    return tuple(map(Part, load_entries(files), numbers, counts))


def write_contents(path: Path, found: Survey, plain: set[str]) -> None:
    """`plain` names the files that travel as they are."""
    index = {
        "files": store_entries(found.files),
        "folders": store_entries(found.folders),
        "links": store_entries(found.links),
        "plain": [number for number, file in enumerate(found.files) if file.name in plain],
    }
    with creating(path, sync=False) as file:
        write_index(file, index)


def read_contents(path: Path) -> tuple[Manifest, set[str]]:
    with reading(path) as container:
        index = container.index
        files = load_entries(index["files"])
        folders = load_entries(index["folders"], may_be_root=True)
        links = load_entries(index["links"])
        plain = {files[number].name for number in index["plain"]}
        return Manifest([], files, folders, links), plain
