"""The example is a sound solver, and the demo shows what Sluice does to it."""

import sys
from array import array
from statistics import fmean, pvariance

from support import BIN, ROOT, Case

# isort: split
from jobs import find_number


class Example(Case):
    def simulate(self, ranks, steps):
        self.launch(ranks, BIN / "stirred_heat", "field.f32", steps)
        return array("f", (self.folder / "field.f32").read_bytes())

    def test_it_keeps_its_heat_and_mixes_on_any_number_of_ranks(self):
        early, late = self.simulate(1, 1), self.simulate(1, 20)
        self.assertEqual(len(late), 64 * 160 * 160)
        self.assertTrue(self.simulate(3, 20) == late)
        self.assertAlmostEqual(fmean(late), fmean(early), places=3)
        self.assertTrue(min(early) < min(late) < max(late) < max(early))
        self.assertLess(pvariance(late[::101]), 0.95 * pvariance(early[::101]))

    def test_the_demo_compresses_within_the_bounds_of_its_steps(self):
        self.needs_preload()
        demo = [sys.executable, "-B", ROOT / "scripts/lib/demo.py"]
        output = self.call(*demo, "--one-host", "--steps", "3", "--mode", "abs:0.05").stdout
        self.assertIn("SLUICE_POLICY=always", output)
        self.assertGreater(find_number(r"([\d.]+)x fewer", output), 2)
        # The scheme takes averages, so each halo and the last gather add the bound at most.
        self.assertTrue(0 < find_number(r"Largest error +(\S+) K", output) <= 4 * 0.05)
