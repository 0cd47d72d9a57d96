"""Arrays and plain buffers, in and out."""

import mmap
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import SAMPLES, field

import sluice


def error(before, after):
    return np.abs(before.astype("c16") - after.astype("c16")).max()


def stored_sample():
    return np.asfortranarray((np.arange(600).reshape(20, 30) * (0.25 - 1j)).astype(">c8"))


class Arrays(unittest.TestCase):
    def round_trip(self, array, *mode, **options):
        data = sluice.compress(array, *mode, **options)
        back = sluice.decompress(data)
        self.assertEqual((back.dtype, back.shape), (array.dtype, array.shape))
        self.assertTrue(back.flags.writeable)
        return back, array.nbytes / len(data)

    def test_floats_keep_their_bound_in_any_layout(self):
        for dtype in ("<f2", "<f4", ">f4", "<f8", ">f8"):
            whole = field(dtype=dtype)
            for array in (whole, whole.T, whole[::-1, 1::2, 3:], whole.transpose(1, 0, 2)):
                with self.subTest(dtype=dtype, strides=array.strides):
                    back, ratio = self.round_trip(array, "abs:0.02")
                    self.assertTrue(0 < error(array, back) <= 0.02)
                    self.assertGreater(ratio, 2)
                    self.assertEqual(back.flags.f_contiguous, array.flags.f_contiguous)
                    self.assertEqual(self.round_trip(array)[0].tobytes(), array.tobytes())

    def test_each_part_of_a_complex_number_keeps_the_bound(self):
        for dtype in ("c8", ">c8", "c16", ">c16"):
            array = (field() + 1j * field(seed=1)).astype(dtype)
            back, ratio = self.round_trip(array, "abs:0.01")
            self.assertLessEqual(error(array.real, back.real), 0.01)
            self.assertLessEqual(error(array.imag, back.imag), 0.01)
            self.assertGreater(ratio, 4)

    def test_other_types_are_never_lossy(self):
        numbers = np.arange(-3000, 3000).reshape(60, 100) * 977
        record = np.dtype([("é", ">f4", (2,)), ("n", "i2")])
        for dtype in ("i1", ">u2", "i4", "i8", "?", "S5", "U3", ">M8[s]", "g", "G", record):
            array = numbers.astype(dtype)
            self.assertEqual(self.round_trip(array, "abs:1e9")[0].tobytes(), array.tobytes())

    def test_small_shapes(self):
        for dtype in ("f4", ">f8", "c8", "i4"):
            for shape in ((), (0,), (3, 0, 2), (1,), (1,) * 32):
                array = np.full(shape, 3, dtype)
                np.testing.assert_array_equal(self.round_trip(array, "rel:1e-3")[0], array)

    def test_codec_fill_and_threads_reach_the_engine(self):
        array = field()
        array[3, 4] = 77.77
        for fill in (77.77, [77.77, np.nan], "77.77", np.float32(77.77)):
            back, _ = self.round_trip(array, "rel:1e-2", fill=fill, threads=2)
            np.testing.assert_array_equal(back[3, 4], array[3, 4])
            self.assertLessEqual(error(array, back), 0.04)
        ratios = [self.round_trip(array, "abs:0.01", codec=c)[1] for c in ("pack", "multilevel")]
        self.assertGreater(ratios[1], ratios[0])

    def test_wrong_calls(self):
        for array, options, cause in (
            (np.array([{}]), {}, "objects"),
            (np.ma.masked_less(field(), 0), {}, "mask"),
            (field(), {"mode": "abs:-1"}, "abs"),
            (field(), {"mode": 0.01}, "text"),
            (field(), {"mode": "lossless\0abs:1"}, "text"),
            (field(), {"codec": "gzip"}, "gzip"),
            (field(), {"threads": 2**32 + 1}, "threads"),
            (field(), {"fill": range(5)}, "fill|four|4"),
        ):
            with self.assertRaisesRegex(sluice.UsageError, cause):
                sluice.compress(array, **options)

    def test_damage_is_noticed(self):
        data = sluice.compress(field((8, 9)), "abs:0.01")
        for at in range(len(data)):
            for bad in (data[:at], data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :]):
                with self.assertRaises((sluice.DamagedError, sluice.UnsupportedError)):
                    sluice.decompress(bad)

    def test_format_1_still_opens(self):
        back = sluice.decompress((SAMPLES / "array-v1.bin").read_bytes())
        self.assertEqual((back.dtype, back.flags.f_contiguous), (np.dtype(">c8"), True))
        np.testing.assert_array_equal(back, stored_sample())


class Buffers(unittest.TestCase):
    def test_any_contiguous_buffer(self):
        context, data = sluice.Context(), np.arange(5000, dtype="f4").tobytes()
        with mmap.mmap(-1, len(data)) as mapped:
            frames = context.compress(memoryview(data), "f32")
            self.assertLess(len(frames), len(data) / 2)
            self.assertEqual(context.decompress_into(bytes(frames), mapped), len(data))
            self.assertEqual(context.decompress(context.compress(mapped)), data)
        for out in (data, bytearray(10), np.zeros(10000, "f4")[::2]):
            with self.assertRaises(sluice.UsageError):
                context.decompress_into(frames, out)

    def test_threads_may_share_a_context(self):
        context = sluice.Context("abs:0.01")
        arrays = [field((20 + n, 50)) for n in range(16)]

        def code(array):
            return context.compress(array, "f32", array.shape)

        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(code, arrays)), list(map(code, arrays)))


if __name__ == "__main__":
    unittest.main()
