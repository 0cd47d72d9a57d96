"""Packs a folder into archives that can each be unpacked alone, and gives it back.

found = survey(source)
packer, unpacker = Packer(source, Modes.parse("rel:1e-3")), Unpacker(destination)
for group in plan(found.files):
    receipt = packer.write(group, spool / group.name)
    unpacker.unpack(spool / group.name, receipt)
unpacker.finish(found.folders, found.links)
"""

from sluice.folder.archive import Receipt
from sluice.folder.manifest import MANIFEST_NAME, Manifest, read_manifest, write_manifest
from sluice.folder.modes import Modes, Rule
from sluice.folder.packer import Packer
from sluice.folder.plan import Group, Part, plan
from sluice.folder.survey import Entry, Survey, survey
from sluice.folder.unpacker import Unpacker

__all__ = [
    "MANIFEST_NAME",
    "Entry",
    "Group",
    "Manifest",
    "Modes",
    "Packer",
    "Part",
    "Receipt",
    "Rule",
    "Survey",
    "Unpacker",
    "plan",
    "read_manifest",
    "survey",
    "write_manifest",
]
