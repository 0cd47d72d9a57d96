"""A few bytes that claim a huge size are answered at once, under a cap on memory and CPU time."""

import json
import os
import resource
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

BUILD = Path(os.environ["BUILD_FOLDER"])
SLUICE = BUILD / "bin" / "sluice"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("SLUICE_")}
ENVIRONMENT |= {"PYTHONPATH": f"{BUILD}/lib/sluice/python", "OPENBLAS_NUM_THREADS": "1"}
BLOCK = 32 << 20
CODECS = {"stored": 0, "pack": 1, "huffman": 2, "multilevel": 3, "zfp": 4}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def frame(codec, raw_bytes):
    """48 bytes of f32, with a payload of zeros."""
    return struct.pack("<HBBB3xII32x", 0xF5A7, 1, CODECS[codec], 1, raw_bytes, 48)


def file(size, frames=b"", records=b"", index_bytes=None, stored_bytes=None):
    index = bytes(16) + records
    head = struct.pack(
        "<8x8sIIQQQII4x",
        *(b"\x89SLUICE\x1a", 1, 1, size, stored_bytes or 64 + len(frames) + len(index)),
        *(64 + len(frames), index_bytes or len(index), crc32c(index)),
    )
    return head + struct.pack("<I", crc32c(head)) + frames + index


def file_of_blocks(one, count, frame_bytes=48):
    """Its extents all lead to one frame."""
    first = b"\x81\0" + number(BLOCK) + number(128) + number(frame_bytes)
    others = (b"\x84\0" + number(BLOCK) + b"\0") * (count - 1)
    return file(count * BLOCK, one, first + struct.pack("<I", crc32c(one)) + others)


def container(stored, blocks=b""):
    magic = b"\x89SLUICEA"
    trailer = struct.pack("<QI8s", len(stored), zlib.crc32(stored), magic)
    return magic + struct.pack("<I", 1) + blocks + stored + trailer


def array(description, frames):
    head = struct.pack("<4sBBH", b"SLNP", 1, 0, len(description)) + description
    return head + struct.pack("<I", zlib.crc32(head)) + frames


class HugeClaims(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_capped(self, *words, status=1):
        done = subprocess.run(
            words, cwd=self.folder, env=ENVIRONMENT, preexec_fn=cap, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        return done.stdout + done.stderr

    def store(self, content):
        """Also makes a sparse original of the size that it claims, up to 64 GiB."""
        (self.folder / "in").write_bytes(content)
        (self.folder / "plain").touch()
        os.truncate(self.folder / "plain", min(struct.unpack_from("<Q", content, 24)[0], 2**36))

    def test_files(self):
        for message, content in [
            ("impossible size", file(2**63)),
            ("cut short", file(8, stored_bytes=2**60)),
            ("leads outside", file(8, index_bytes=2**27)),
            ("impossible record", file(8, records=b"\x40" + number(2**60))),
            ("impossible record", file_of_blocks(frame("multilevel", BLOCK), 1, 2**27)),
            ("contradicts", file_of_blocks(frame("multilevel", 2**32 - 4), 2000)),
            ("contradicts", file_of_blocks(frame("stored", BLOCK), 2000)),
            ("contradicts", file_of_blocks(frame("pack", BLOCK), 2000)),
            ("contradicts", file_of_blocks(frame("huffman", BLOCK), 2000)),
        ]:
            self.store(content)
            for words in ("decompress", "in", "out"), ("inspect", "in"), ("verify", "plain", "in"):
                with self.subTest(message=message, command=words[0]):
                    self.assertIn(message, self.run_capped(SLUICE, *words))
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["in", "plain"])

    def test_the_first_false_block_ends_a_file_of_many(self):
        self.store(file_of_blocks(frame("multilevel", BLOCK), 2000))
        for words in ("decompress", "in", "out"), ("verify", "plain", "in"):
            self.assertIn("damaged", self.run_capped(SLUICE, *words))

    def test_holes_cost_nothing(self):
        self.store(file(2**36))
        self.assertIn(str(2**36), self.run_capped(SLUICE, "inspect", "--json", "in", status=0))
        self.run_capped(SLUICE, "verify", "plain", "in", status=0)
        self.run_capped(SLUICE, "decompress", "in", "out", status=0)
        made = (self.folder / "out").stat()
        self.assertEqual(made.st_size, 2**36)
        self.assertLess(made.st_blocks, 2**15)

    def unpack(self, manifest):
        (self.folder / "packed").mkdir(exist_ok=True)
        (self.folder / "packed" / "manifest.sluice").write_bytes(container(manifest))
        return self.run_capped(SLUICE, "unpack", "packed", "out")

    def test_an_index_that_inflates(self):
        bomb = zlib.compress(b"[" + b"[]," * (8 << 20) + b"[]]")
        self.assertIn("wrong length", self.unpack(bomb))

    def test_archives(self):
        (self.folder / "packed").mkdir()
        frames = struct.pack("<Q", BLOCK) + frame("multilevel", BLOCK) * 100
        for message, size, parts, coding, stored in [
            ("a part is huge", 2**62, 1, "frames", frames),
            ("where a number", 2**62, 2**40, "frames", frames),
            ("do not add up", BLOCK, 1, "frames", frames),
            ("wrong length", 8, 1, "deflate", zlib.compress(bytes(BLOCK))),
        ]:
            entry = ["a", size, 0o600, 0, ""]
            block = {"coding": coding, "bytes": len(stored), "crc": zlib.crc32(stored)}
            block["runs"] = [0, 0, size]
            index = {"cut": "", "members": [[entry, 0, parts]], "blocks": [block]}
            index = zlib.compress(json.dumps(index).encode())
            size = (self.folder / "packed" / "a.sluice").write_bytes(container(index, stored))
            listed = {"files": [entry], "folders": [], "links": []}
            listed["archives"] = [["a.sluice", size, zlib.crc32(index), 2**62, 2**62]]
            with self.subTest(message):
                self.assertIn(message, self.unpack(zlib.compress(json.dumps(listed).encode())))

    def test_python_and_the_c_interface_under_it(self):
        blocks = struct.pack("<Q", 2**36) + frame("multilevel", BLOCK) * 2048
        cases = [
            (b"('<f4', (%d,))" % 2**60, bytes(8), "DamagedError"),
            (b"('<f4', (0, %d, %d))" % (2**62, 2**62), bytes(8), "DamagedError"),
            (b"('<f4', (%d,))" % 2**60, struct.pack("<Q", 2**62), "DamagedError"),
            (b"('<f4', (%d,))" % 2**34, blocks[:-48], "DamagedError"),
            (b"('<f4', (%d,))" % 2**34, blocks, "MemoryError"),
        ]
        for at, (description, frames, _) in enumerate(cases):
            (self.folder / str(at)).write_bytes(array(description, frames))
        (self.folder / "blocks").write_bytes(blocks)
        program = f"""if True:
            import sluice, sluice._library
            for at in range({len(cases)}):
                try:
                    sluice.decompress(open(str(at), "rb").read())
                except (sluice.DamagedError, MemoryError) as error:
                    print("MemoryError" if isinstance(error, MemoryError) else "DamagedError")
            try:
                sluice._library.Context().decompress_into(open("blocks", "rb").read(), bytearray(9))
            except sluice.UsageError as error:
                print(error)"""
        said = self.run_capped(sys.executable, "-B", "-c", program, status=0).splitlines()
        self.assertEqual(said, [case[2] for case in cases] + ["the output buffer is too small"])


if __name__ == "__main__":
    unittest.main()
