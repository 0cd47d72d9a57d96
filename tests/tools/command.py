"""Runs the built command as a user would, in a folder of its own."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SLUICE = Path(os.environ["SLUICE"]).resolve()
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith("SLUICE_")}


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def sluice(self, *words, status=0, env=None, program=SLUICE, **options):
        done = subprocess.run(
            [program, *words],
            env=CLEAN | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
            **options,
        )
        self.assertEqual(done.returncode, status, f"{words}: {done.stderr}")
        return done

    def json(self, command, *words, **options):
        return json.loads(self.sluice(command, "--json", *words, **options).stdout)

    def refused(self, status, message, *words, **options):
        """The call fails with the message, and leaves no file behind."""
        before = sorted(Path().iterdir())
        self.assertIn(message, self.sluice(*words, status=status, **options).stderr)
        self.assertEqual(sorted(Path().iterdir()), before)
