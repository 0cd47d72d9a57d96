"""`sluice predict` and sluice.predict(), against compressing in earnest."""

import importlib.util
import math
import unittest

import numpy as np
from harness import BUILD, Case, field

import sluice

COMMAND = [BUILD / "bin" / "sluice"]
VALUES = field((70, 90, 100)) + np.random.default_rng(1).normal(0, 3e-3, (70, 90, 100)).astype("f4")
VALUES[:20, :40] = -9999


def psnr_of(values, decoded):
    kept = values != -9999
    errors = values[kept].astype(float) - decoded[kept]
    return 10 * math.log10(float(np.ptp(values[kept])) ** 2 / np.mean(errors**2))


class InPython(Case):
    def check(self, values, predicted, codec):
        stored = sluice.compress(values, predicted.mode, codec=codec)
        self.assertGreater(values.nbytes / len(stored), 2)
        self.assertAlmostEqual(predicted.ratio * len(stored) / values.nbytes, 1, delta=0.1)
        # Under ratio:N the size sets the step, and half a bit a value is 3 dB.
        slack = 4.5 if predicted.mode.startswith("ratio") else 1
        psnr = psnr_of(values, sluice.decompress(stored))
        self.assertAlmostEqual(predicted.psnr, psnr, delta=slack)
        self.assertGreater(predicted.seconds, 0)

    def test_each_codec_and_kind_of_mode(self):
        for codec in ("auto", "huffman", "multilevel", "zfp"):
            try:
                modes = ["rel:1e-3", "abs:1e-3", "ratio:6"]
                predictions = sluice.predict(VALUES, modes, codec=codec)
            except sluice.UnsupportedError as absence:
                self.skipTest(str(absence))
            for predicted in predictions:
                with self.subTest(codec=codec, mode=predicted.mode):
                    self.check(VALUES, predicted, codec)

    def test_zfp_with_a_short_slowest_axis(self):
        values = field((3, 300, 400))
        try:
            self.check(values, sluice.predict(values, "rel:1e-3", codec="zfp"), "zfp")
        except sluice.UnsupportedError as absence:
            self.skipTest(str(absence))

    def test_goals_are_just_met(self):
        sharp = sluice.predict(VALUES, psnr=70, codec="huffman")
        self.assertAlmostEqual(sharp.psnr, 70.25, delta=0.25)
        self.check(VALUES, sharp, "huffman")
        small = sluice.predict(VALUES, ratio=12, codec="multilevel")
        self.assertAlmostEqual(small.ratio, 12.3, delta=0.3)
        self.check(VALUES, small, "multilevel")
        self.assertEqual(sluice.predict(VALUES, ratio=1.01).mode, "lossless")

    def test_arrays_that_cannot_move(self):
        for values in (np.arange(1 << 18), np.ones(1 << 19, "f4"), np.full(1 << 18, np.nan)):
            predicted = sluice.predict(values, "rel:1e-3", codec="multilevel")
            self.assertEqual((predicted.psnr, predicted.bound), (math.inf, 0))
            self.assertGreater(predicted.ratio, 2)
        self.assertEqual(sluice.predict(np.zeros(0)).ratio, 0)

    def test_wrong_calls(self):
        for options in ({"psnr": 60, "ratio": 5}, {"psnr": math.nan}, {"ratio": 1e9}):
            with self.assertRaises(sluice.UsageError):
                sluice.predict(VALUES[30], **options)


class AsACommand(Case):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "a $field's.npy"
        np.save(self.path, VALUES.astype(">f4"))

    def ask(self, *words):
        return self.report(*words, command=COMMAND)

    def test_a_list_follows_compress(self):
        rows = self.ask("predict", "--bounds", "1e-3, ABS:1e-2,1e-4", self.path)["predictions"]
        self.assertEqual([row["mode"][:3] for row in rows], ["rel", "abs", "abs"])
        for row in rows:
            self.ask("compress", "--mode", row["mode"], self.path, self.folder / "out")
            truth = self.ask("verify", self.path, self.folder / "out")
            self.assertAlmostEqual(row["ratio"] / truth["ratio"], 1, delta=0.1)
            self.assertAlmostEqual(row["psnr"], truth["psnr"], delta=1)

    def test_a_small_file_is_told_closely(self):
        np.save(self.path, VALUES[30])
        predicted = self.ask("predict", "--mode", "abs:0.1", self.path)
        truth = self.ask("compress", "--mode", "abs:0.1", self.path, self.folder / "out")
        self.assertAlmostEqual(predicted["ratio"] / truth["ratio"], 1, delta=0.05)

    def test_the_range_of_a_large_file(self):
        rows, columns = np.ogrid[:2100, :2100]
        peak = 1 / (1 + np.hypot(rows - 777, columns - 1234) / 5).astype("f4")
        np.save(self.path, peak)
        estimated = self.ask("predict", self.path)
        self.assertFalse(estimated["range_is_exact"])
        self.assertAlmostEqual(estimated["range"], np.ptp(peak), delta=1e-3)
        peak[1500, 300] = 50
        np.save(self.path, peak)
        exact = self.ask("predict", "--exact-range", self.path)
        self.assertTrue(exact["range_is_exact"])
        self.assertAlmostEqual(exact["range"], np.ptp(peak), delta=1e-3)

    def test_a_range_that_rare_peaks_set_is_read(self):
        values = np.exp(3 * np.random.default_rng(1).standard_normal(4_400_000, "f4"))
        np.save(self.path, values)
        predicted = self.ask("predict", self.path)
        self.assertTrue(predicted["range_is_exact"])
        self.assertAlmostEqual(predicted["range"] / np.ptp(values), 1, delta=1e-6)

    def test_a_few_blocks_stand_for_many_that_differ(self):
        """Of seven, one holds nearly all the bytes. The rest of the file is a hole."""
        path = self.folder / "a.14336x4096.f32"
        with path.open("wb") as file:
            file.truncate(224 << 20)
            file.seek(100 << 20)
            np.tile(field((256, 4096)), (4, 1)).tofile(file)
        words = ("--mode", "abs:1e-5", "--codec", "multilevel", path)
        predicted = self.ask("predict", *words)
        truth = self.ask("compress", *words, self.folder / "out")
        self.assertAlmostEqual(predicted["ratio"] / truth["ratio"], 1, delta=0.1)

    def test_wrong_calls(self):
        for words in (
            ["--psnr", "60", "--mode", "abs:1"],
            ["--ratio", "-2"],
            ["--bounds", ","],
            ["--plot", self.path],
        ):
            self.sluice("predict", *words, self.path, status=2, command=COMMAND)

    @unittest.skipUnless(importlib.util.find_spec("matplotlib"), "matplotlib is not installed")
    def test_a_plot(self):
        plot = self.folder / "plot.svg"
        done = self.sluice("predict", "--bounds", "1e-2,lossless", "--plot", plot, self.path)
        self.assertRegex(done.stdout, r"\nlossless +huffman ")
        self.assertIn("lossless (huffman)", plot.read_text())


if __name__ == "__main__":
    unittest.main()
