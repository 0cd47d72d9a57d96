"""Sluice in Zarr and h5py."""

import json
import pickle
import sys
import unittest

import h5py
import numcodecs
import numpy as np
import zarr
from harness import SAMPLES, Case, field

import sluice
import sluice.hdf5
from sluice.codec import Codec

ZARR_3 = int(zarr.__version__.partition(".")[0]) >= 3


def error(before, after):
    return np.abs(before.astype("c16") - after).max()


class Format2(Case):
    def create(self, like, mode, chunks=(10, 16, 32), order="C", fill_value=0, **options):
        self.path = self.folder / f"{len(list(self.folder.iterdir()))}.zarr"
        layout = {"shape": like.shape, "dtype": like.dtype, "chunks": chunks}
        return self.new(layout | {"fill_value": fill_value}, order, mode, options)

    def new(self, layout, order, mode, options):
        codec = Codec(mode, fill_value=layout["fill_value"], **options)
        version = {"zarr_format": 2} if ZARR_3 else {}
        return zarr.create(store=str(self.path), compressor=codec, order=order, **layout, **version)

    def stored_bytes(self):
        return sum(file.stat().st_size for file in self.path.rglob("*") if file.is_file())

    def test_round_trip(self):
        for dtype, order in (("f4", "C"), (">f8", "F"), ("f2", "C"), ("c8", "F")):
            values = field(dtype=dtype)
            self.create(values, "abs:0.02", order=order)[...] = values
            back = zarr.open(str(self.path), mode="r")[...]
            self.assertTrue(0 < error(values, back) <= 0.02)
            self.assertLess(self.stored_bytes(), values.nbytes / 2)

    def test_integers_are_exact(self):
        values = (field() * 1e6).astype("i4")
        array = self.create(values, "abs:1000")
        array[...] = values
        np.testing.assert_array_equal(array[...], values)

    def test_rewrites_do_not_add_up(self):
        values = (field((24, 40, 20)) * np.linspace(1, 9, 24)[:, None, None]).astype("f4")
        for codec in ("auto", "pack", "multilevel"):
            for mode, bound in (("abs:0.03", 0.03), ("rel:1e-3", 1e-3 * np.ptp(values))):
                array = self.create(values, mode, values.shape, codec=codec)
                for plane in range(len(values)):
                    array[plane] = values[plane]
                self.assertTrue(0 < error(values, array[...]) <= bound, (codec, mode))

    def test_the_fill_value_is_exact_and_outside_the_range(self):
        values = field()
        array = self.create(values, "rel:1e-3", fill_value=12345.678)
        array[:15] = values[:15]
        self.assertLessEqual(error(values[:15], array[:15]), 1e-3 * np.ptp(values))
        self.assertTrue((array[15:] == np.float32(12345.678)).all())


@unittest.skipUnless(ZARR_3, "format 3 needs Zarr 3")
class Format3(Format2):
    def new(self, layout, order, mode, options):
        serializer = sluice.zarr3.Serializer(mode, **options)
        settings = {"compressors": None, "config": {"order": order}}
        return zarr.create_array(str(self.path), serializer=serializer, **settings, **layout)


class Numcodecs(unittest.TestCase):
    def test_its_settings_survive(self):
        codec = Codec("abs:0.1", codec="pack", fill=[np.float32(7)], fill_value=np.nan)
        config = json.loads(json.dumps(codec.get_config(), allow_nan=False))
        self.assertEqual(numcodecs.get_codec(config), codec)
        self.assertEqual(pickle.loads(pickle.dumps(codec)).encode(field()), codec.encode(field()))

    def test_plain_bytes_are_exact(self):
        codec = Codec("abs:1")
        for data in (field().tobytes(), b""):
            self.assertEqual(bytes(codec.decode(codec.encode(data))), data)

    def test_mistakes(self):
        with self.assertRaisesRegex(sluice.UsageError, "abz"):
            Codec("abz:1")
        with self.assertRaises(sluice.DamagedError):
            Codec().decode(Codec().encode(field())[:-1])

    def test_a_stored_array_still_opens(self):
        array = zarr.open(str(SAMPLES / "chunks-v1.zarr"), mode="r")
        np.testing.assert_array_equal(array[...], np.arange(600).reshape(20, 30) / 4)


class H5py(Case):
    def test_options(self):
        self.assertEqual(sluice.hdf5.options("abs:5e-3")["compression_opts"], (1, 0, 1, 5, 3))
        with self.assertRaises(sluice.UsageError):
            sluice.hdf5.options("abs:1", fill=[1, 2, 3])

    def test_the_import_is_all_that_a_reader_needs(self):
        path, values = self.folder / "t.h5", field()
        with h5py.File(path, "w") as file:
            dataset = file.create_dataset("t", data=values, **sluice.hdf5.options("abs:0.01"))
            file.flush()
            self.assertLess(dataset.id.get_storage_size(), values.nbytes / 4)
        reader = "import h5py, numpy, sluice.hdf5; numpy.save('t', h5py.File('t.h5')['t'])"
        self.sluice("-c", reader, command=[sys.executable], cwd=self.folder)
        self.assertTrue(0 < error(values, np.load(self.folder / "t.npy")) <= 0.01)


if __name__ == "__main__":
    unittest.main()
