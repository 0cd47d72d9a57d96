"""The list of all that a packed folder holds. It is written last."""

from pathlib import Path
from typing import NamedTuple

from sluice.folder import archive
from sluice.folder.archive import Receipt, require
from sluice.folder.entries import load_entries, store_entries, whole
from sluice.folder.survey import Entry

MANIFEST_NAME = "manifest.sluice"


class Manifest(NamedTuple):
    archives: list[Receipt]
    files: list[Entry]
    folders: list[Entry]
    links: list[Entry]


def write_manifest(manifest: Manifest, path: Path) -> None:
    index = {
        "archives": manifest.archives,
        "files": store_entries(manifest.files),
        "folders": store_entries(manifest.folders),
        "links": store_entries(manifest.links),
    }
    with archive.creating(path) as file:
        archive.write_index(file, index)


def _receipt(name: str, *numbers: int) -> Receipt:
    require(Path(name).name == name and name.isprintable(), f"{name!r:.80} names no archive")
    return Receipt(name, *(whole(number, 2**63) for number in numbers))


def read_manifest(path: Path) -> Manifest:
    with archive.reading(path) as container:
        index = container.index
        require(container.block_bytes == 0, "it is no manifest")
        return Manifest(
            [_receipt(*receipt) for receipt in index["archives"]],
            load_entries(index["files"]),
            load_entries(index["folders"], may_be_root=True),
            load_entries(index["links"]),
        )
