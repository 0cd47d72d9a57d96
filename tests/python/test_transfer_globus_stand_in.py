"""The Globus Transfer mover and the Globus Compute launcher, through the real SDKs.

They run against a STAND-IN (globus_stand_in.py), never against the real services.
"""

import importlib.util
import os
import sys
import time
import unittest
from pathlib import Path
from unittest import mock

import globus_stand_in as service
import harness
import isolation
from mover_checks import MoverChecks, options

from sluice.errors import SluiceError
from sluice.transfer import routes

sys.path.insert(0, str(harness.BUILD / "test-packages"))
os.environ["PYTHONPATH"] += os.pathsep + sys.path[0]
COMPUTE = f"globus-compute:{service.ENDPOINT}"
# The sentinel would have sent so small a folder before any worker started.
WITHOUT_SENTINEL = """
import sys, sluice.cli, sluice.transfer.globus_compute as compute
compute.ComputeLauncher.may_queue = False
sys.exit(sluice.cli.main())
"""


@isolation.required
@unittest.skipUnless(importlib.util.find_spec("globus_compute_sdk"), "needs the Globus SDKs")
class GlobusStandIn(MoverChecks, harness.Case):
    def setUp(self):
        super().setUp()
        os.environ.update(service.ENVIRONMENT)
        (self.folder / "site").mkdir()
        roots = {service.SOURCE: Path("/"), service.DESTINATION: self.folder / "site"}
        self.service = service.StandIn(roots)
        self.addCleanup(self.service.stop)
        self.destination = f"globus://{service.DESTINATION}/{self.far}"
        self.words = ("--source-collection", service.SOURCE)

    @property
    def target(self):
        return self.folder / "site" / self.far

    def test_a_whole_transfer_with_both_workers_through_compute(self):
        launchers = ["--pack-launcher", COMPUTE, "--unpack-launcher", f"{COMPUTE} nice"]
        command = [sys.executable, "-c", WITHOUT_SENTINEL]
        self.transfer_and_check(*launchers, "--remote-path", self.target, command=command)
        self.assertEqual(len(self.service.functions), 2)

    def test_the_source_collection_may_have_a_root_of_its_own(self):
        self.service.collections[service.SOURCE] = self.folder
        mover = self.mover("--source-collection", f"{service.SOURCE}:{self.folder}")
        mover.make_folders([""])
        mover.send([one := self.shipment("x", 9)], lambda _: None)
        self.assertEqual(mover.fetch("x"), one.source.read_bytes())
        mover = self.mover("--source-collection", f"{service.SOURCE}:{self.target}")
        with self.assertRaisesRegex(SluiceError, "outside the source collection"):
            mover.send([one], self.fail)

    def test_a_task_in_trouble_is_cancelled_and_explained(self):
        mover = self.mover("--timeout", 0.5)
        for status, words in (("ACTIVE", "no progress for 0.5 s"), ("INACTIVE", "is inactive")):
            cause = {"nice_status": "CONNECT_FAILED", "nice_status_short_description": "no way"}
            self.service.trouble = {"status": status} | cause
            with self.assertRaisesRegex(SluiceError, f"{words}: no way"):
                mover.send([self.shipment("x", 9)], self.fail)
        self.assertEqual(self.service.cancelled, list(self.service.tasks))

    def test_a_dead_service_is_an_error(self):
        mover = self.mover("--timeout", 1)
        mover.make_folders([""])
        self.service.stop()
        with self.assertRaisesRegex(SluiceError, "cannot list.*Connection"):
            mover.list_folder("")

    def test_missing_and_wrong_credentials_are_errors_that_quote_no_secret(self):
        with mock.patch.dict(os.environ, GLOBUS_CLIENT_ID=""):
            self.assertRaisesRegex(SluiceError, "needs GLOBUS_CLIENT_ID", self.mover)
        os.environ["GLOBUS_CLIENT_ID"] = service.ENDPOINT
        with self.assertRaisesRegex(SluiceError, "Wrong credentials") as caught:
            self.mover().list_folder("")
        self.assertNotIn(service.SECRET, str(caught.exception))

    def test_a_compute_job_waits_in_its_queue_and_then_tells_how_it_ended(self):
        self.service.queue.clear()
        command = f"{COMPUTE} sh -c 'echo \"$4\"; exit 3' sh"
        job = routes.pack_launcher(options("--pack-launcher", command)).start(["l'été {0} $x"])
        time.sleep(0.2)
        self.assertIsNone(job.ending())
        self.service.queue.set()
        for _ in range(500):
            time.sleep(0 if job.ending() else 0.02)
        self.assertIn("ended with status 3: l'été {0} $x", job.ending())


if __name__ == "__main__":
    isolation.main()
