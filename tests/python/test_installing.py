"""The compiled command finds the package, in a build and installed; the wheel needs no MPI."""

import os
import shutil
import subprocess
import sys
import unittest

import numpy as np
from harness import BUILD, ROOT, Case, field

COMMAND = [BUILD / "bin" / "sluice"]
BARE = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}


class Command(Case):
    def pack_and_unpack(self, command, env=BARE):
        values = field(dtype=">f4")
        (self.folder / "in put").mkdir()
        np.save(self.folder / "in put" / "t.npy", values)
        (self.folder / "json.py").write_text("raise SystemExit(9)")  # must not be imported
        options = {"command": command, "cwd": self.folder, "env": env}
        self.assertTrue(self.report("pack", "--mode", "abs:0.01", "in put", "packed", **options))
        self.assertEqual(self.sluice("--json", "unpack", "packed", "out", **options).stdout[0], "{")
        self.assertTrue(0 < np.abs(np.load(self.folder / "out" / "t.npy") - values).max() <= 0.01)

    def test_help_and_exit_status(self):
        listed = self.sluice("--help", command=COMMAND).stdout
        for name in ("pack", "unpack", "transfer"):
            self.assertRegex(listed, rf"\n  {name} ")
        self.assertIn("sluice pack", self.sluice("pack", "--help", command=COMMAND).stdout)
        self.sluice("pack", "--nonsense", status=2, command=COMMAND)
        missing = self.sluice("unpack", "absent", "out", status=1, command=COMMAND, cwd=self.folder)
        self.assertRegex(missing.stderr, r"^sluice: .*absent.*\n$")

    def test_python_hands_other_commands_back(self):
        self.assertEqual(self.report("hdf5", "--mode", "abs:0.01")["values"], "1,0,1,1,2")

    def test_a_bare_python_on_the_path_is_passed_over(self):
        venv = self.folder / "venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        self.pack_and_unpack(COMMAND, BARE | {"PATH": str(venv / "bin")})

    def test_without_python(self):
        done = self.sluice("pack", status=1, command=COMMAND, env={"PATH": str(self.folder)})
        self.assertIn("needs Python", done.stderr)

    def test_an_installed_tree_that_was_moved(self):
        for part in ("engine", "tools", "python"):
            install = ["cmake", "--install", BUILD / part, "--prefix", self.folder / "first"]
            subprocess.run(install, check=True, capture_output=True)
        shutil.move(self.folder / "first", self.folder / "a prefix")
        self.assertTrue(list(self.folder.glob("a prefix/**/folder/__pycache__/packer.*.pyc")))
        self.pack_and_unpack([self.folder / "a prefix" / "bin" / "sluice"])


class Wheel(Case):
    def test_its_build_needs_no_mpi(self):
        options = ["-GNinja", "-DSLUICE_WHEEL=ON", "-DSLUICE_MPICC=absent"]
        self.sluice("-S", ROOT, "-B", self.folder, *options, command=["cmake"])
        steps = self.sluice(
            "-C", self.folder, "-t", "commands", "wheel_contents", command=["ninja"]
        )
        for made in ("bin/sluice", "libsluice-engine", "libsluice-chunks", "sluice_hdf5_filter.so"):
            self.assertIn(made, steps.stdout)
        self.assertNotRegex(steps.stdout, "openmpi|mpich|-lmpi")


if __name__ == "__main__":
    unittest.main()
