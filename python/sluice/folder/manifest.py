"""The list of all that a packed folder holds. It is written last."""

from pathlib import Path
from typing import NamedTuple

from sluice.folder import archive
from sluice.folder.archive import Receipt, load_entry, require, store_entry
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
        "files": [store_entry(file) for file in manifest.files],
        "folders": [store_entry(folder) for folder in manifest.folders],
        "links": [store_entry(link) for link in manifest.links],
    }
    with archive.creating(path) as file:
        archive.write_index(file, index)


def _receipt(name: str, *numbers: int) -> Receipt:
    require(Path(name).name == name and name.isprintable(), f"{name!r:.80} names no archive")
    return Receipt(name, *(archive.whole(number, 2**63) for number in numbers))


def read_manifest(path: Path) -> Manifest:
    with archive.reading(path) as container:
        index = container.index
        require(container.block_bytes == 0, "it is no manifest")
        return Manifest(
            [_receipt(*receipt) for receipt in index["archives"]],
            [load_entry(file) for file in index["files"]],
            [load_entry(folder, may_be_root=True) for folder in index["folders"]],
            [load_entry(link) for link in index["links"]],
        )
