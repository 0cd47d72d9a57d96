"""run and info."""

import os
import shutil
import signal
import unittest
from pathlib import Path

from command import SLUICE, CommandTest

MACHINE = Path(__file__).resolve().parents[1] / "transports" / "two-packages.xml"
LIBRARY = SLUICE.parent.parent / "lib" / "libsluice.so"
OPEN_MPI = os.environ.get("LAUNCHER_OPENMPI")
MPICH = os.environ.get("LAUNCHER_MPICH")
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
RULES = "comm='a b' mode=abs:1,rel:0.5; tag=3 mode=off"
RANK = ["-n", "1", "./rank"]

# Stands in for ssh: runs the command on this machine, but with none of the caller's variables.
REMOTE_SHELL = """while [ "${1#-}" != "$1" ]; do shift; done
shift
exec env -i PATH="$PATH" HOME="$HOME" sh -c "$*"
"""


def script(name, text):
    Path(name).write_text("#!/bin/sh\n" + text)
    Path(name).chmod(0o755)
    return str(Path(name).resolve())


class Run(CommandTest):
    def setUp(self):
        super().setUp()
        script("rank", 'echo "$LD_PRELOAD|$SLUICE_RULES"')
        self.ssh = script("remote", REMOTE_SHELL)

    def assert_reaches(self, ranks, *command, preload=LIBRARY, env=None):
        done = self.sluice("run", "--rules", RULES, "--", *command, env=AS_ROOT | (env or {}))
        rules_in_one_line = done.stdout.replace("\ntag=", "; tag=")
        self.assertEqual(rules_in_one_line.splitlines(), [f"{preload}|{RULES}"] * ranks)

    @unittest.skipUnless(OPEN_MPI, "the build found no Open MPI")
    def test_open_mpi_on_another_host(self):
        mpirun = [OPEN_MPI, "-H", "127.0.0.2:2", "--bind-to", "none"]
        mpirun += ["--mca", "plm_rsh_agent", self.ssh, "--mca", "oob_tcp_if_include", "lo"]
        self.assert_reaches(2, "timeout", "50", *mpirun, *RANK, ":", *RANK)
        self.assert_reaches(1, *mpirun, "--mca", "mca_base_env_list", "A=1", *RANK)
        self.assert_reaches(1, *mpirun, *RANK, env={"OMPI_MCA_mca_base_env_list": "A=1"})
        both = f"libm.so.6:{LIBRARY}"
        self.assert_reaches(1, *mpirun, "-x", "LD_PRELOAD=libm.so.6", *RANK, preload=both)
        self.assert_reaches(1, script("job", " ".join([*mpirun, "-x", "PATH", *RANK])))

    @unittest.skipUnless(MPICH, "the build found no MPICH")
    def test_mpich_on_another_host(self):
        mpiexec = [MPICH, "-launcher", "ssh", "-launcher-exec", self.ssh, "-hosts", "127.0.0.2"]
        mpiexec += ["-localhost", "127.0.0.1"]
        self.assert_reaches(2, *mpiexec, "-genvnone", *RANK, ":", *RANK)
        both = f"libm.so.6:{LIBRARY}"
        self.assert_reaches(1, *mpiexec, "-env", "LD_PRELOAD", "libm.so.6", *RANK, preload=both)

    def test_what_srun_is_told(self):
        def plan(*options, **more):
            return self.json("run", "--dry-run", "--mode=off", "--", "srun", *options, **more)

        names = "LD_PRELOAD,SLUICE_MODE"
        self.assertEqual(plan("--export=ALL,A=1")["command"], ["srun", "--export=ALL,A=1"])
        self.assertEqual(plan("--export=NONE")["command"], ["srun", f"--export={names}"])
        self.assertEqual(plan("--export", "A")["command"], ["srun", "--export", f"A,{names}"])
        inherited = plan("a.out", env={"SLURM_EXPORT_ENV": "NONE"})
        self.assertIn(f"SLURM_EXPORT_ENV={names}", inherited["environment"])

    def test_keeps_other_preloads_and_adds_its_own_once(self):
        given = {"LD_PRELOAD": f"{LIBRARY} libm.so.6"}
        self.assert_reaches(1, "./rank", preload=f"libm.so.6:{LIBRARY}", env=given)

    def test_options_win_over_the_environment_and_that_over_the_file(self):
        Path("conf").write_text("SLUICE_MODE=off\nSLUICE_POLICY=auto\nSLUICE_MIN_BYTES=1024\n")
        given = {"SLUICE_MODE": "abs:1", "SLUICE_POLICY": "always", "SLUICE_MOED": "x"}
        done = self.sluice(
            "run", "--config=conf", "--mode=abs:2", "--verify", "--", "env", env=given
        )
        self.assertEqual(
            sorted(line for line in done.stdout.splitlines() if line.startswith("SLUICE_")),
            [
                "SLUICE_MIN_BYTES=1k",
                "SLUICE_MODE=abs:2",
                "SLUICE_POLICY=always",
                "SLUICE_VERIFY=on",
            ],
        )
        self.assertEqual(done.stderr.count("did you mean SLUICE_MODE?"), 1)

    def test_nothing_starts_after_a_wrong_call(self):
        self.refused(2, "--min-bytes", "run", "--min-bytes", "lots", "--", "touch", "x")
        self.refused(2, "SLUICE_MODE", "run", "--", "touch", "x", env={"SLUICE_MODE": "fast"})
        self.refused(2, "no option --mdoe", "run", "--mdoe", "off", "--", "touch", "x")
        self.refused(2, "not a transport", "run", "--transport", "pigeon", "--", "touch", "x")
        self.refused(2, "give a launcher", "run", "--")
        self.refused(1, "cannot run absent", "run", "--", "absent")

    def test_arguments_status_and_signals_pass_through(self):
        words = ["--help", "", "a b", "--mode", "info", "--", "$HOME"]
        for dashes in [["--"], []]:
            done = self.sluice("run", *dashes, "printf", "%s\n", *words)
            self.assertEqual(done.stdout.splitlines(), words)
        self.sluice("run", "--", "sh", "-c", "exit 37", status=37)
        self.sluice("run", "--", "sh", "-c", "kill $$", status=-signal.SIGTERM)

    def test_finds_the_library_beside_itself(self):
        Path("my tools/bin").mkdir(parents=True)
        moved = shutil.copy(SLUICE, "my tools/bin")
        self.refused(1, "libsluice.so is missing", "run", "--", "true", program=moved)
        self.assertFalse(self.json("info", program=moved)["libraries"]["loader"]["available"])
        Path("my tools/lib").mkdir()
        shutil.copy(LIBRARY, "my tools/lib")
        done = self.sluice("run", "--", "cat", "/proc/self/maps", program=moved)
        self.assertIn("my tools/lib/libsluice.so", done.stdout)


class Info(CommandTest):
    def test_shows_what_is_there_and_why_not(self):
        info = self.json("info", env={"SLUICE_MODE": "ABS:.5"})
        self.assertEqual(info["settings"]["SLUICE_MODE"]["origin"], "environment")
        self.assertEqual(info["settings"]["SLUICE_MODE_SEND"]["value"], "abs:0.5")
        self.assertEqual(info["settings"]["SLUICE_MODE_BCAST"]["value"], "lossless")
        self.assertEqual(info["libraries"]["mpich"]["available"], bool(MPICH))
        self.assertEqual(info["libraries"]["openmpi"]["available"], bool(OPEN_MPI))
        self.assertTrue(info["devices"]["cpu"]["available"])
        self.assertIn(info["vector_path"], info["vector_paths"])
        self.assertRegex(self.sluice("info").stdout, "fpga +absent +fpga cannot be used: ")
        self.assertRegex(
            self.sluice("info").stdout, "cuda +(yes +\\S|absent +cuda cannot be used: \\S)"
        )

    def test_zfp_is_absent_without_its_library(self):
        program = Path(shutil.copy(SLUICE, ".")).resolve()
        program.write_bytes(SLUICE.read_bytes().replace(b"libzfp.so.1", b"libzzz.so.1"))
        zfp = self.json("info", program=program)["codecs"]["zfp"]
        self.assertFalse(zfp["available"])
        self.assertIn("libzfp", zfp["detail"])

    def test_shows_a_transports_provider_or_why_it_cannot_start(self):
        tcp = {"UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo", "FI_PROVIDER": "tcp"}
        working = self.json("info", env=tcp)["transports"]
        none = tcp | {"UCX_TLS": "nothing", "FI_PROVIDER": "nothing"}
        broken = self.json("info", env=none)["transports"]
        self.assertTrue(broken["mpi"]["available"])
        for name in ("ucx", "ofi"):
            self.assertFalse(broken[name]["available"])
            if (LIBRARY.parent / f"libsluice-{name}.so").exists():
                self.assertIn("tcp", working[name]["provider"])
            else:
                self.assertIn("is not installed", working[name]["detail"])

    def test_shows_what_is_near_what(self):
        env = {"HWLOC_XMLFILE": str(MACHINE)}
        machine = self.json("info", env=env)["topology"]
        self.assertEqual(machine["cores"], 6)
        self.assertEqual([part["cpus"] for part in machine["packages"]], ["0-5", "6-11"])
        cards = [(c["names"], c["rdma"], c["near_numa_nodes"]) for c in machine["network_cards"]]
        self.assertEqual(cards, [(["eth0"], False, [0]), (["ib0", "mlx5_0"], True, [1])])
        for kind, bus, card in (("gpus", "82", "ib0"), ("fpgas", "03", "eth0")):
            found = [(each["bus_id"], each["near_network_cards"]) for each in machine[kind]]
            self.assertEqual(found, [(f"0000:{bus}:00.0", [card])])
        self.assertIn(
            "0000:82:00.0; 10de:2330; near NUMA node 1 (CPUs 6-11) and ib0\n",
            self.sluice("info", env=env).stdout,
        )


if __name__ == "__main__":
    unittest.main()
