"""Whole jobs on each transport: what it leaves alone, and how it fails. CMake names the MPI."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

MPIEXEC, LIBRARY, GUEST, FAMILY = (
    os.environ[name] for name in ("MPIEXEC", "LIBRARY", "GUEST", "FAMILY")
)
PLUGINS = os.environ["PLUGINS"].split()
OFI_SHM = bool(os.environ["OFI_SHM"])
UNUSABLE = {"ucx": "UCX_TLS=no-such-thing", "ofi": "FI_PROVIDER=no-such-thing"}


class Jobs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.report = Path(folder.name) / "report.json"

    def rank(self, transport, *settings, part="intact"):
        return [
            *("-n", "1", "env", f"LD_PRELOAD={LIBRARY}", f"SLUICE_REPORT={self.report}"),
            *("SLUICE_POLICY=always", "SLUICE_MODE=lossless", f"SLUICE_TRANSPORT={transport}"),
            *(*settings, GUEST, part),
        ]

    def job(self, first, second=None, options=()):
        self.report.unlink(missing_ok=True)
        # The launcher ends its ranks on timeout's SIGTERM, which it could not on a SIGKILL.
        command = ["timeout", "60", MPIEXEC, *options, *first, ":", *(second or first)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        self.assertNotEqual(done.returncode, 124, "the job hung\n" + done.stdout + done.stderr)
        return done

    def process_after(self, transport, *settings):
        done = self.job(self.rank(transport, *settings))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        report = json.loads(self.report.read_text())
        self.assertLess(report["wire_bytes"], report["raw_bytes"])
        self.assertGreater(report["transports"][transport], report["wire_bytes"] / 2)
        return sorted(done.stdout.splitlines())

    def need(self, plugin):
        if plugin not in PLUGINS:
            self.skipTest(f"the transport {plugin} was not built")

    def test_signal_handlers_and_the_environment_stay(self):
        before = self.process_after("mpi", "FI_PROVIDER=tcp")
        self.assertIn("signal 15 mine 0", before)
        for plugin, provider in [("ucx", "tcp"), ("ofi", "tcp")] + [("ofi", "shm")] * OFI_SHM:
            with self.subTest(plugin=plugin, provider=provider):
                self.need(plugin)
                self.assertEqual(self.process_after(plugin, f"FI_PROVIDER={provider}"), before)

    def test_beside_an_mpi_that_uses_libfabric(self):
        self.need("ofi")
        mtl = ["OMPI_MCA_pml=cm", "OMPI_MCA_mtl=ofi"]
        mtl.append("OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm")
        if FAMILY != "openmpi" or self.job(self.rank("mpi", *mtl)).returncode != 0:
            self.skipTest("this MPI does not run on libfabric")
        self.assertIn("signal 1 mine 0", self.process_after("ofi", *mtl))

    def test_one_rank_that_cannot_start_stops_all_with_one_message(self):
        for plugin, setting in UNUSABLE.items():
            with self.subTest(plugin):
                self.need(plugin)
                if plugin == "ucx" and FAMILY == "mpich":
                    continue  # the setting would break an MPICH that uses UCX itself
                done = self.job(self.rank(plugin), self.rank(plugin, setting))
                self.assertIn("rank 1", self.only_message(done, plugin))

    def test_ranks_with_different_providers_stop_with_one_message(self):
        self.need("ofi")
        other = "FI_PROVIDER=" + ("shm" if OFI_SHM else "sockets")
        done = self.job(self.rank("ofi"), self.rank("ofi", other, "FI_SOCKETS_IFACE=lo"))
        self.assertIn("on rank 0", self.only_message(done, "ofi"))

    def test_a_provider_that_loses_messages_is_refused(self):
        self.need("ofi")
        if OFI_SHM:
            self.skipTest("this libfabric's shm is sound")
        done = self.job(self.rank("ofi", "FI_PROVIDER=shm"))
        self.assertIn("shm needs libfabric 2", self.only_message(done, "ofi"))

    def only_message(self, done, plugin):
        self.assertNotEqual(done.returncode, 0)
        self.assertNotIn("signal 1 ", done.stdout, "the program ran")
        messages = [line for line in done.stderr.splitlines() if line.startswith("sluice:")]
        self.assertEqual(len(messages), 1, done.stderr)
        self.assertIn(plugin, messages[0])
        return messages[0]

    def test_a_peer_that_dies_gives_an_error(self):
        if FAMILY != "openmpi":
            self.skipTest("MPICH's launcher ends the survivor itself")
        # libfabric may take a minute to give up, so contract_test tries it with less patience.
        self.need("ucx")
        for part, survivor in (("sender-dies", 1), ("receiver-dies", 0)):
            with self.subTest(part):
                done = self.job(self.rank("ucx", part=part), options=["--enable-recovery"])
                self.assertNotIn("returned", done.stdout)
                message = f"sluice: rank {survivor}: the transport lost rank {1 - survivor}"
                self.assertIn(message, done.stderr)
