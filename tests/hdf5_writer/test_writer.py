"""The parallel HDF5 writer on four ranks, through its C interface; stock h5py reads the files."""

import ctypes
import itertools
import os
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
RANK = WORLD.rank
BUILD = Path(os.environ["BUILD_DIR"])
LIBRARY = ctypes.CDLL(str(BUILD / "lib" / "libsluice-hdf5.so"))
LIBRARY.sluice_h5_create.restype = ctypes.c_void_p
LIBRARY.sluice_h5_error.restype = ctypes.c_char_p
LIBRARY.sluice_h5_get.restype = ctypes.c_uint64
TYPES = {"float32": 1, "float64": 2, "int32": 3, "int64": 4, "uint8": 5}
STATISTICS = ("raw", "predicted", "written", "overflowed", "unused", "file", "moved")
BAD_INPUT, NO_SPACE, FAILED = 1, 4, 6


def words(numbers):
    return (ctypes.c_uint64 * len(numbers))(*numbers)


def address(array):
    return ctypes.c_void_p(array.ctypes.data)


def smooth(shape, dtype="float32"):
    waves = sum(np.sin(axis / (7 + i)) for i, axis in enumerate(np.indices(shape, sparse=True)))
    return (40 * waves + 125).astype(dtype)


def slab(*cuts):
    return (slice(cuts[RANK], cuts[RANK + 1]),)


class Writer:
    def __init__(self):
        self.handle = ctypes.c_void_p(LIBRARY.sluice_h5_create())
        self.arrays = []

    def call(self, name, *arguments):
        arguments = [a.encode() if isinstance(a, str) else a for a in arguments]
        return getattr(LIBRARY, f"sluice_h5_{name}")(self.handle, *arguments)

    def add(self, name, whole, mode, part, ghosts=0):
        dimensions = ctypes.c_size_t(whole.ndim)
        self.call("add_field", name, TYPES[whole.dtype.name], dimensions, words(whole.shape), mode)
        if part is None:
            return
        start = [cut.start for cut in part] + [0] * (whole.ndim - len(part))
        padded = np.pad(whole[part], ghosts, constant_values=250).copy(order="C")
        self.arrays.append(padded)
        first = address(padded[(slice(ghosts, None),) * whole.ndim])
        count = words(whole[part].shape)
        self.call("set_block", name, words(start), count, first, words(padded.shape))

    def write(self, path):
        return self.call("write", ctypes.c_void_p(MPI._handleof(WORLD)), str(path))

    def statistics(self):
        return {name: self.call("get", i) for i, name in enumerate(STATISTICS)}


class WriterTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(WORLD.bcast(tempfile.mkdtemp() if RANK == 0 else None))
        self.path = self.folder / "fields.h5"
        self.writer = Writer()

    def tearDown(self):
        self.writer.call("destroy")
        WORLD.barrier()
        if RANK == 0:
            shutil.rmtree(self.folder)

    def write(self):
        self.assertEqual(self.writer.write(self.path), 0, self.writer.call("error"))
        totals = self.writer.statistics()
        self.assertEqual(totals["file"], self.path.stat().st_size)
        self.assertEqual(list(self.folder.iterdir()), [self.path])
        return totals

    def read(self, name):
        with h5py.File(self.path) as file:
            return file[name][...]

    def error(self, name, whole):
        return np.abs(self.read(name).astype("float64") - whole).max()

    def refused(self, status, text, path=None):
        self.assertEqual(self.writer.write(path or self.path), status)
        self.assertIn(text, self.writer.call("error").decode())

    def test_even_slabs_move_nothing_and_shrink(self):
        whole = smooth((64, 96, 256))
        self.writer.add("t", whole, "abs:0.05", slab(0, 16, 32, 48, 64))
        totals = self.write()
        self.assertTrue(0.01 < self.error("t", whole) <= 0.05)
        self.assertEqual((totals["raw"], totals["moved"]), (whole.nbytes, 0))
        self.assertLess(totals["file"], whole.nbytes / 6)
        self.assertAlmostEqual(totals["predicted"] / totals["written"], 1, delta=0.25)
        with h5py.File(self.path) as file:
            self.assertEqual(file["t"].id.get_storage_size(), totals["written"])

    def test_block_codecs_get_large_chunks(self):
        whole = smooth((80, 96, 256))
        for codec in ("multilevel", "zfp"):
            self.writer.add(codec, whole, "abs:0.05", slab(0, 20, 40, 60, 80))
            self.writer.call("set_codec", codec, codec)
        self.write()
        with h5py.File(self.path) as file:
            for number, codec in enumerate(("multilevel", "zfp"), 3):
                self.assertTrue(0 < self.error(codec, whole) <= 0.05)
                self.assertEqual(file[codec].chunks, (20, 96, 256))
                self.assertEqual(file[codec].id.read_direct_chunk((0, 0, 0))[1][35], number)
                self.assertLess(file[codec].id.get_storage_size(), whole.nbytes / 5)

    def test_any_decomposition_is_exact(self):
        dice = np.random.default_rng(7)
        fields = {}
        for i, dtype in zip(range(40), itertools.cycle(TYPES)):
            shape = dice.integers(1, 24, dice.integers(1, 5))
            boxes = [[slice(0, int(extent)) for extent in shape]]
            while len(boxes) < WORLD.size:
                box, d = boxes[dice.integers(len(boxes))], dice.integers(len(shape))
                cut = int(dice.integers(box[d].start, box[d].stop + 1))
                boxes.append([*box[:d], slice(cut, box[d].stop), *box[d + 1 :]])
                box[d] = slice(box[d].start, cut)
            fields[f"group/{i}"] = whole = (dice.random(shape) * 200).astype(dtype)
            self.writer.add(f"group/{i}", whole, "lossless", tuple(boxes[RANK]), ghosts=i % 3)
        self.assertGreater(self.write()["moved"], 0)
        for name, whole in fields.items():
            np.testing.assert_array_equal(self.read(name), whole, strict=True)

    def test_rel_is_of_the_whole_field_without_ghosts_and_fill(self):
        whole = smooth((203, 1001), "float64") / 1000
        whole[-1, -1], whole[5, 5] = 20, 77777
        part = None if RANK == 0 else slab(0, 0, 70, 137, 203)
        self.writer.add("p", whole, "rel:1e-3", part, ghosts=2)
        self.writer.call("set_fill", "p", "77777")
        self.write()
        self.assertTrue(0.005 < self.error("p", whole) <= 0.02)
        self.assertLess(self.error("p", whole), 1e-3 * (20 - whole.min()) * (1 + 1e-12))
        self.assertEqual(self.read("p")[5, 5], 77777)

    def test_overflow_is_kept(self):
        whole = np.random.default_rng(1).random((4, 64, 65536), "float32")
        whole[:, 2::4] = 0  # the pieces that a forecast looks at
        self.writer.add("noise", whole, "abs:0.1", slab(0, 1, 2, 3, 4))
        self.writer.call("set_codec", "noise", "pack")
        self.writer.call("set_extra_space", ctypes.c_double(1))
        totals = self.write()
        self.assertGreater(totals["overflowed"], 0)
        self.assertLess(totals["unused"], totals["file"] / 10)
        if RANK == 0:
            self.assertLessEqual(self.error("noise", whole), 0.1)

    def test_attributes_and_later_changes(self):
        whole = smooth((40, 50))
        self.writer.add("a/b", whole, "abs:0.3", slab(0, 10, 20, 30, 40))
        self.writer.add("none", smooth((0, 3)), "lossless", None)
        self.writer.call("set_text", "/a//b", "units", "°C")
        time = np.array([2.5])
        self.writer.call("set_numbers", "a", "time", address(time), ctypes.c_size_t(1))
        self.write()
        WORLD.barrier()
        if RANK != 0:
            return
        expected = self.read("a/b")
        with h5py.File(self.path, "r+") as file:
            self.assertEqual(file["a/b"].attrs["units"].decode(), "°C")
            self.assertEqual(file["a/b"].attrs["sluice_mode"], b"abs:0.3")
            self.assertEqual((file["a"].attrs["time"], file["none"].shape), (2.5, (0, 3)))
            file.attrs["later"] = np.arange(1000)
            file["a/b"][3, 3] = expected[3, 3] = 1234.567
        np.testing.assert_array_equal(self.read("a/b"), expected)
        dump = subprocess.check_output(["h5dump", "-d", "a/b[3,3;;1,1]", self.path], text=True)
        self.assertIn("(3,3): 1234.57", dump)

    def test_a_full_disk_on_one_rank_keeps_the_old_file(self):
        whole = np.random.default_rng(2).random((400, 1000))
        self.writer.add("x", whole, "lossless", slab(0, 100, 200, 300, 400))
        size = self.write()["file"]
        self.writer.arrays[0][:] += 1
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        for rank, most in ((2, 4096), (0, size * 3 // 4)):  # the data, then HDF5's structures
            if rank == RANK:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most, limits[1]))
            self.refused(NO_SPACE, "File too large")
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        WORLD.barrier()
        self.assertEqual(list(self.folder.iterdir()), [self.path])
        self.assertEqual(self.error("x", whole), 0)

    def test_mistakes_are_refused_on_all_ranks(self):
        whole, even = smooth((8, 8)), slab(0, 2, 4, 6, 8)
        for text, mode, part in (
            ("wide", "abs:wide" if RANK == 3 else "abs:1", even),
            ("rank 1 has /x (8x8", "abs:2" if RANK == 1 else "abs:1", even),
            ("ranks 0 and 1 overlap", "abs:1", (slice(0, 2),)),
            ("hold 48 values, and the field has 64", "abs:1", None if RANK == 2 else even),
        ):
            self.writer.add("x", whole, mode, part)
            self.refused(BAD_INPUT, text)
            self.writer.call("destroy")
            self.writer = Writer()
        self.refused(BAD_INPUT, "not a regular file", self.folder)
        self.refused(FAILED, "No such file", self.folder / "missing" / "x.h5")
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main(failfast=True)
