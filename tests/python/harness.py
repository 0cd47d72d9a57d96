"""Import this before sluice: it puts the build's package on the path, for children too.

One suite runs by hand as: python3 tests/python/test_arrays.py
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_FOLDER", ROOT / "build"))
SAMPLES = Path(__file__).resolve().parent / "samples"
PACKAGES = BUILD / "lib" / "sluice" / "python"
SLUICE = [sys.executable, "-m", "sluice"]

sys.path.insert(0, str(PACKAGES))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(PACKAGES), os.environ.get("PYTHONPATH")])
)


def field(shape=(24, 40, 50), dtype="f4", seed=0):
    """A smooth array with a little noise, from about -2 to 2."""
    import numpy as np

    waves = sum(np.sin(axis / (7 + n) + seed) for n, axis in enumerate(np.indices(shape)))
    noise = np.random.default_rng(seed).normal(0, 1e-4, shape)
    return (waves * 2 / len(shape) + noise).astype(dtype)


class Case(unittest.TestCase):
    """Gives each test an empty folder, self.folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="sluice-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def sluice(self, *words, status=0, command=SLUICE, **options):
        """Runs the command, checks its exit status, and returns the finished process."""
        options = {"capture_output": True, "text": True, "timeout": 120} | options
        done = subprocess.run([*map(str, command), *map(str, words)], check=False, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, *words, **options):
        return json.loads(self.sluice(*words, "--json", **options).stdout)
