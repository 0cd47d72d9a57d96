"""The filter plugin, under h5py and the stock tools of HDF5 and netCDF."""

import itertools
import json
import os
import shlex
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np

FILTER = 45100
ABS = (1, 0, 1, 1, 2)  # abs:0.01
REL = (1, 0, 2, 1, 3)  # rel:0.001
BLOCK_CODECS = ("multilevel", "zfp")
SAMPLE = Path(__file__).parent / "samples" / "version1.h5"


def run(*words):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def describe(*options):
    return json.loads(run(os.environ["SLUICE"], "hdf5", "--json", *options))


def values_for(*options):
    return tuple(int(number) for number in describe(*options)["values"].split(","))


def field(dtype="f4", shape=(100, 130)):
    y, x = np.indices(shape)
    return (290 + 3 * np.sin(x / 17) * np.cos(y / 23)).astype(dtype)


def error(a, b):
    return np.abs(a.astype("f8") - b.astype("f8")).max()


def ratio(dataset):
    return dataset.size * dataset.dtype.itemsize / dataset.id.get_storage_size()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # Without a cache, every access goes through the filter.
        self.file = h5py.File(self.folder / "a.h5", "w", rdcc_nbytes=0)
        self.addCleanup(self.file.close)

    def store(self, data, values, chunks=(64, 64), **more):
        more.update(data=data, chunks=chunks, compression=FILTER, compression_opts=values)
        return self.file.create_dataset(f"d{len(self.file)}", **more)


class Values(Case):
    def test_floats_of_each_width_order_and_codec(self):
        for dtype in ("<f2", ">f2", "<f4", ">f4", "<f8", ">f8"):
            for codec in (1, 2, 3, 4):
                with self.subTest(dtype=dtype, codec=codec):
                    data = (field("f8") - 290).astype(dtype)
                    lossy = self.store(data, (1, codec, 1, 1, 2))
                    self.assertTrue(0 < error(lossy[:], data) <= 0.01)
                    self.assertGreater(ratio(lossy), data.itemsize)
                    self.assertEqual(self.store(data, (1, codec))[:].tobytes(), data.tobytes())

    def test_a_chunk_of_several_frames_and_many_dimensions(self):
        data = field(shape=(600, 300)).reshape(2, 1, 3, 100, 100, 3)
        stored = self.store(data, ABS, chunks=data.shape)
        self.assertLessEqual(error(stored[:], data), 0.01)
        self.assertGreater(ratio(stored), 4)

    def test_other_types_keep_their_bits(self):
        ramp = np.arange(128 * 128).reshape(128, 128)
        for dtype in ("u1", "i2", ">i4", "i8", "c8", "S7", np.longdouble, "f4,i2"):
            with self.subTest(dtype=dtype):
                data = (ramp * 1.001 if np.dtype(dtype).kind in "cfV" else ramp).astype(dtype)
                np.testing.assert_array_equal(self.store(data, ABS)[:], data)
        self.assertGreater(ratio(self.store(ramp.astype("i4"), ())), 4)

    def test_strings_of_any_length(self):
        words = [b"a" * (i % 9) for i in range(200)]
        stored = self.store(words, ABS, chunks=(64,), dtype=h5py.string_dtype())
        self.assertEqual(list(stored[:]), words)

    def test_after_another_filter_nothing_is_rounded(self):
        data = field()
        self.assertEqual(self.store(data, ABS, shuffle=True)[:].tobytes(), data.tobytes())
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_chunk((64, 64))
        properties.set_fletcher32()  # as netCDF orders them; it lengthens the chunk
        properties.set_filter(FILTER, h5py.h5z.FLAG_MANDATORY, ABS)
        space = h5py.h5s.create_simple(data.shape)
        made = h5py.h5d.create(self.file.id, b"sum", h5py.h5t.IEEE_F32LE, space, properties)
        h5py.Dataset(made)[:] = data
        self.assertEqual(self.file["sum"][:].tobytes(), data.tobytes())

    def test_parameters_copied_from_another_dataset(self):
        copied = self.store(field(), ABS).id.get_create_plist().get_filter(0)[2]
        data = field("i4") + 0x3F800001
        np.testing.assert_array_equal(self.store(data, copied, chunks=(50, 50))[:], data)

    def test_fill_values_keep_their_bits_and_stay_out_of_the_range(self):
        for dtype in ("<f4", ">f4", ">f8"):
            with self.subTest(dtype=dtype):
                data = field(dtype)
                data[5:9], data[20, 3], data[21, 3] = -77.7, 1e10, np.nan
                stored = self.store(data, REL, fillvalue=data[5, 0])
                missing = ~((data > 0) & (data < 1000))
                self.assertEqual(stored[:][missing].tobytes(), data[missing].tobytes())
                self.assertTrue(0 < error(stored[:][~missing], data[~missing]) <= 0.006)

    def test_the_nan_that_stands_in_for_the_fill_value(self):
        data = field()
        data[0, 0], data.view("u4")[0, 1] = -77.7, 0x7FE51CE5
        stored = self.store(data, ABS, fillvalue=data[0, 0])
        self.assertEqual(stored[0, :2].tobytes(), data[0, :2].tobytes())

    def test_listed_fill_values(self):
        data = field("f8")
        data[3], data[4] = -1.2345678901234, 7.1
        stored = self.store(data, values_for("--mode", "abs:1", "--fill", "7.1,-1.2345678901234"))
        np.testing.assert_array_equal(stored[3:5], data[3:5])
        self.assertTrue(0 < error(stored[:], data) <= 1)

    def test_padding_is_no_part_of_the_range(self):
        data = field()
        self.assertTrue(0 < error(self.store(data, REL)[:], data) <= 0.001 * np.ptp(data))

    def test_partial_rewrites_stay_within_the_limit(self):
        random = np.random.default_rng(7)
        # Each row widens the range and roughens the chunk, so the step keeps growing.
        data = random.uniform(-1, 1, (32, 256)) * 1.2 ** np.arange(32)[:, None]
        limits = {
            "abs:0.0157": lambda part: 0.0157,
            "pwrel:0.001": lambda part: 0.001 * np.abs(part),
            "rel:0.001": lambda part: 0.001 * np.ptp(part),
            "ratio:12,abs:0.126": lambda part: 0.126,
        }
        for (mode, limit), codec in itertools.product(limits.items(), ("auto", *BLOCK_CODECS)):
            values = values_for("--mode", mode, "--codec", codec)
            stored = self.store(None, values, chunks=data.shape, shape=data.shape, dtype="f8")
            for end in range(1, len(data) + 1):
                stored[end - 1] = data[end - 1]
                moved = np.abs(stored[:end] - data[:end])
                self.assertTrue((moved <= limit(data[:end])).all(), (mode, codec, end))
            self.assertGreater(ratio(stored), 3)

    def test_a_chunk_is_one_block_and_keeps_its_bound_when_changed(self):
        z, y, x = np.indices((40, 60, 70))
        data = (9 * np.sin(x / 11 + z / 9) * np.cos(y / 13)).astype("f4")
        data[30:, 50:] = 0  # the dataset's fill value
        for number, codec in enumerate(BLOCK_CODECS, 3):
            values = values_for("--mode", "abs:0.02", "--codec", codec)
            stored = self.store(data, values, chunks=data.shape)
            frame = stored.id.read_direct_chunk((0, 0, 0))[1][32:64]
            self.assertEqual(frame[3], number)
            self.assertIn(struct.pack("<I", data.nbytes), frame)
            self.assertGreater(ratio(stored), 5)
            for plane in range(0, 12, 2):
                stored[plane] = data[plane] = data[plane] + 1.3
                self.assertTrue(0 < error(stored[:], data) <= 0.02)
            self.assertFalse(stored[30:, 50:].any())


class Faults(Case):
    def test_bad_parameters_are_named(self):
        for values, words in (
            ((2, 0), "version 2"),
            ((1, 5), "5 is no codec"),
            ((1, 0, 1, 1), "fewer than three"),
            ((1, 0, 9, 1, 1), "9 begins no entry"),
            ((1, 0, 1, 1, 1, 1, 1, 2), "abs is given twice"),
            ((1, 0, 4, 1, 1), "ratio must be at least 1"),
            ((1, 0, *(5, 0, 0) * 4), "3 fit"),
        ):
            with self.subTest(values), self.assertRaisesRegex(Exception, "sluice: .*" + words):
                self.store(field(), values)

    def refuses(self, dataset, stream, words=""):
        dataset.id.write_direct_chunk((0, 0), bytes(stream))
        # Later releases of HDF5 leave the plugin only stderr.
        with tempfile.TemporaryFile("w+") as printed:
            stderr = os.dup(2)
            os.dup2(printed.fileno(), 2)
            try:
                with self.assertRaises(OSError) as caught:
                    dataset[:]
            finally:
                os.dup2(stderr, 2)
                os.close(stderr)
            printed.seek(0)
            self.assertRegex(f"{caught.exception} {printed.read()}", "sluice: .*" + words)

    def test_every_flipped_byte_and_cut_is_an_error(self):
        stored = self.store(field(shape=(16, 16)), ABS, chunks=(16, 16))
        stream = stored.id.read_direct_chunk((0, 0))[1]
        for at in range(len(stream)):
            flipped = bytearray(stream)
            flipped[at] ^= 1 << at % 8
            self.refuses(stored, flipped)
            self.refuses(stored, stream[: max(at, 1)])
        self.refuses(stored, stream[:8] + struct.pack("<Q", 2**63) + stream[16:], "claims")
        self.refuses(stored, stream[:24] + b"\xff" * 4 + stream[28:], "do not add up")

    def test_a_sound_chunk_of_another_size(self):
        small = self.store(field(), ABS, chunks=(16, 16)).id.read_direct_chunk((0, 0))[1]
        self.refuses(self.store(field(), ABS), small, "holds 1024 bytes")

    def test_unused_bytes_may_follow(self):
        stored = self.store(field(), ABS)
        before = stored[:]
        stored.id.write_direct_chunk((0, 0), stored.id.read_direct_chunk((0, 0))[1] + b"?" * 99)
        np.testing.assert_array_equal(stored[:], before)


class Tools(Case):
    def test_the_command_gives_the_numbers(self):
        self.assertEqual(values_for(), (1, 0))
        self.assertEqual(values_for("--mode", "abs:0.01"), ABS)
        self.assertEqual(values_for("--mode", "abs:16", "--codec", "pack"), (1, 1, 1, 16, 0))
        for given, kept in (("abs:0.9999999999", "abs:0.999999999"), ("abs:2.5e+30",) * 2):
            self.assertEqual(describe("--mode", given)["mode"], kept)

    def check_copy(self, path, name, data):
        with h5py.File(path) as copy:
            self.assertTrue(0 < error(copy[name][:], data) <= 0.01)
            self.assertGreater(ratio(copy[name]), 4)
            return copy[name][:]

    @unittest.skipUnless(shutil.which("h5repack"), "HDF5's tools are not installed")
    def test_h5repack_and_h5dump(self):
        self.file["t"] = data = field()
        self.file.close()
        plain, packed, raw = (self.folder / name for name in ("a.h5", "b.h5", "raw"))
        run("h5repack", *shlex.split(describe("--mode", "abs:0.01")["h5repack"]), plain, packed)
        run("h5dump", "-d", "t", "-b", "LE", "-o", raw, packed)
        self.assertEqual(raw.read_bytes(), self.check_copy(packed, "t", data).tobytes())

    @unittest.skipUnless(shutil.which("nccopy"), "netCDF's tools are not installed")
    def test_nccopy_and_ncdump(self):
        self.file["t"] = data = field()
        self.file.close()
        plain, packed = self.folder / "a.h5", self.folder / "b.nc"
        run("nccopy", *shlex.split(describe("--mode", "abs:0.01")["nccopy"]), plain, packed)
        listed = run("ncdump", "-p", "9", packed).split(" t =")[1].split(";")[0].split(",")
        np.testing.assert_array_equal(
            np.array(listed, "f4"), self.check_copy(packed, "t", data).ravel()
        )

    def test_the_sample_of_version_1(self):
        with h5py.File(SAMPLE) as sample:
            self.assertEqual(len(sample["coded"]), 4)
            for name, stored in sample["coded"].items():
                self.assertEqual(stored[:].tobytes(), sample["plain"][name][:].tobytes())
                self.assertGreater(ratio(stored), 1)


if __name__ == "__main__":
    unittest.main()
