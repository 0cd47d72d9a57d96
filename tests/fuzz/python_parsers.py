"""The parsers that are written in Python. A SluiceError is a fair answer; all else is a find.

Run as a program, this replays the seeds and all that fuzzing has found.
"""

import json
import os
import struct
import sys
import tempfile
import unittest
import zlib
from pathlib import Path
from unittest import mock

import numpy as np

HERE = Path(__file__).resolve().parent
SAMPLES = HERE.parent / "python" / "samples"
sys.path.insert(0, f"{os.environ['BUILD_FOLDER']}/lib/sluice/python")

import sluice  # noqa: E402
from sluice.errors import SluiceError  # noqa: E402
from sluice.folder import archive, formats, manifest  # noqa: E402
from sluice.folder.unpacker import Unpacker  # noqa: E402

DEPTH = 4  # of the folder that is unpacked into, below a temporary one


def stays_near(text):
    """Whether no name could leave the temporary folder, even if the checks on names failed."""
    plain = json.dumps(json.loads(text))
    return '"/' not in plain and plain.count("..") < DEPTH


def write_container(path, data):
    """The input is the index as text, a line break, and the blocks. Checksums are mended."""
    text, _, blocks = data.partition(b"\n")
    try:
        if not stays_near(text):
            raise SluiceError("not tried")
        index, at = json.loads(text), 0
        for block in index["blocks"]:
            block["crc"] = zlib.crc32(blocks[at : at + block["bytes"]])
            at += block["bytes"]
        text = json.dumps(index).encode()
    except (ValueError, TypeError, LookupError, RecursionError):
        pass
    stored = zlib.compress(text, 1)
    magic = b"\x89SLUICEA"
    trailer = struct.pack("<QI8s", len(stored), zlib.crc32(stored), magic)
    path.write_bytes(magic + struct.pack("<I", 1) + blocks + stored + trailer)


def unpack(data):
    with tempfile.TemporaryDirectory() as name:
        path, root = Path(name, "in"), Path(name, *"d" * DEPTH)
        write_container(path, data)
        unpacker = Unpacker(root)
        try:
            if data.startswith(b'{"archives"'):
                listed = manifest.read_manifest(path)
                unpacker.begin()
                unpacker.finish(listed.folders, listed.links)
            else:
                for file in unpacker.unpack(path):
                    assert (root / file.name).is_file()
        finally:
            for folder in root.parents[: DEPTH - 1]:
                assert all(path.name == "d" for path in folder.glob("*"))


def archive_seeds():
    for path in sorted((SAMPLES / "folder-1").iterdir()):
        with archive.reading(path) as container:
            blocks = path.read_bytes()[archive.FIRST_BLOCK :][: container.block_bytes]
            yield json.dumps(container.index).encode() + b"\n" + blocks


def decompress(data):
    """The input is the flags, the description, a line break, and the frames."""
    text, _, frames = data[1:].partition(b"\n")
    head = b"SLNP\1" + data[:1] + struct.pack("<H", len(text) % 2**16) + text
    sluice.decompress(head + struct.pack("<I", zlib.crc32(head)) + frames)


def array_seeds():
    types = ["<f4", ">f8", "c8", "f2", "U3", "M8[s]", [("a", "i2", (2,)), ("b", [("c", "?")])]]
    arrays = [np.zeros(shape, dtype, "F") for dtype in types for shape in [(), (0, 3), (2, 3)]]
    for stored in [(SAMPLES / "array-v1.bin").read_bytes(), *map(sluice.compress, arrays)]:
        end = 8 + int.from_bytes(stored[6:8], "little")
        yield stored[5:6] + stored[8:end] + b"\n" + stored[end + 4 :]


def find_variables(data):
    with tempfile.NamedTemporaryFile(suffix=".2x3.f32") as file:
        file.write(data)
        file.flush()
        # HDF5 reads its own files.
        with mock.patch.object(formats.hdf5, "variables", lambda *_: []):
            found = formats.find_variables(Path(file.name))
    if not found:
        raise SluiceError("it travels byte for byte")
    for variable in found:
        assert all(size > 0 and 0 <= at <= len(data) - size for at, size in variable.extents())


def header_seeds():
    import netCDF4

    with tempfile.NamedTemporaryFile() as file:
        for array in np.ones((2, 3), ">f4"), np.ones((3, 2), "c16", "F"):
            with Path(file.name).open("wb") as out:
                np.save(out, array)
            yield Path(file.name).read_bytes()
        for form in "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA":
            with netCDF4.Dataset(file.name, "w", format=form) as dataset:
                dataset.createDimension("t", None)
                dataset.createDimension("x", 3)
                dataset.createVariable("x", "f8", ("x",))[:] = 1
                for name in "uv":
                    variable = dataset.createVariable(name, "f4", ("t", "x"), fill_value=7)
                    variable.setncatts({"missing_value": [1.0, 2.0], "coordinates": "v x"})
                    variable[:2] = 1
            yield Path(file.name).read_bytes()


PARSERS = {
    "archive": (unpack, archive_seeds),
    "array": (decompress, array_seeds),
    "header": (find_variables, header_seeds),
}


def accepts(parser, data):
    try:
        PARSERS[parser][0](data)
    except SluiceError:
        return False
    return True


class Replay(unittest.TestCase):
    def test_seeds_are_accepted(self):
        for run, seeds in PARSERS.values():
            for seed in seeds():
                run(seed)

    def test_finds_stay_mended(self):
        for parser in PARSERS:
            for path in (HERE / "found").glob(f"{parser}.*"):
                with self.subTest(path.name):
                    self.assertEqual(accepts(parser, path.read_bytes()), path.suffix != ".refused")


if __name__ == "__main__":
    unittest.main()
