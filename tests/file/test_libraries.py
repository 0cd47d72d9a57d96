"""Programs of HDF5 and PnetCDF, with and without the preload. They check what they read back."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path


def run(*command, folder):
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True
    ).stdout


class Libraries(unittest.TestCase):
    def compare(self, program, names, dump):
        """Under a lossy mode, the data shrinks, and decompresses to what a plain run writes."""
        launch = [os.environ["LAUNCHER"], "-n", "3", "env"]
        preload = [f"LD_PRELOAD={os.environ['LIBRARY']}", "SLUICE_FILES=*"]
        preload += ["SLUICE_FILE_MODE=abs:0.01", "SLUICE_REPORT=report.json"]
        with tempfile.TemporaryDirectory() as plain, tempfile.TemporaryDirectory() as small:
            run(*launch, program, *names, folder=plain)
            run(*launch, *preload, program, *names, folder=small)
            report = json.loads(Path(small, "report.json").read_text())
            self.assertLess(report["wire_bytes"], 0.8 * report["raw_bytes"])
            for name in names:
                self.assertEqual(Path(small, name).read_bytes()[9:15], b"SLUICE")
                run(os.environ["SLUICE"], "decompress", name, "restored", folder=small)
                Path(small, "restored").replace(Path(small, name))
                same = run(*dump, name, folder=small) == run(*dump, name, folder=plain)
                self.assertTrue(same, f"{dump[0]} shows another {name}")

    def test_hdf5(self):
        self.compare(os.environ["PROGRAM"], ["fields.h5"], ["h5dump", "-m", "%a"])

    def test_pnetcdf(self):
        self.compare(os.environ["PROGRAM"], ["1.nc", "2.nc", "5.nc"], ["ncdump", "-p", "9,17"])


if __name__ == "__main__":
    unittest.main()
