"""The files that a transfer writes for its workers."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from sluice.folder import Manifest, Part, Survey
from sluice.folder.archive import creating, load_entry, reading, store_entry, write_index
from sluice.folder.faults import explained


def write_order(path: Path, parts: Iterable[Part]) -> None:
    members = [[store_entry(part.file), part.number, part.parts] for part in parts]
    draft = path.with_name(f".{path.name}")
    with explained("write", path):
        draft.write_text(json.dumps(members))
        draft.rename(path)


def read_order(path: Path) -> tuple[Part, ...]:
    members = json.loads(path.read_bytes())
    return tuple(Part(load_entry(entry), number, parts) for entry, number, parts in members)


def write_contents(path: Path, found: Survey, plain: set[str]) -> None:
    """`plain` names the files that travel as they are."""
    index = {
        "files": [store_entry(file) for file in found.files],
        "folders": [store_entry(folder) for folder in found.folders],
        "links": [store_entry(link) for link in found.links],
        "plain": [number for number, file in enumerate(found.files) if file.name in plain],
    }
    with creating(path, sync=False) as file:
        write_index(file, index)


def read_contents(path: Path) -> tuple[Manifest, set[str]]:
    with reading(path) as container:
        index = container.index
        files = [load_entry(file) for file in index["files"]]
        folders = [load_entry(folder, may_be_root=True) for folder in index["folders"]]
        links = [load_entry(link) for link in index["links"]]
        plain = {files[number].name for number in index["plain"]}
        return Manifest([], files, folders, links), plain
