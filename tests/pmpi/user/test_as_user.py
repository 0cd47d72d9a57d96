"""Starts whole jobs with the library preloaded, as a user does. CMake says with which MPI."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
MPIEXEC, LIBRARY, SAMPLE, ARRAYS, PROFILER = (
    os.environ[name] for name in ("MPIEXEC", "LIBRARY", "SAMPLE", "ARRAYS", "PROFILER")
)
FAMILY = os.environ["FAMILY"]
BLOCK_CODECS = ["multilevel"] + ["zfp"] * int(os.environ["HAS_ZFP"])
MESSAGE = 8 << 18  # the bytes in each of the sample's large messages
EXACT = {"world": 0, "halo": 0, "gather": 0, "last": 0}


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, *command, fails=False):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=100,
        )
        self.assertEqual(done.returncode != 0, fails, done.stdout + done.stderr)
        return done

    def rank(self, *program, preload=LIBRARY, **settings):
        settings = {"policy": "always", "report": "report.json"} | settings
        words = [f"SLUICE_{name.upper()}={value}" for name, value in settings.items()]
        return ["env", f"LD_PRELOAD={preload}", *words, *(program or [SAMPLE])]

    def job(self, *program, **settings):
        (self.folder / "report.json").unlink(missing_ok=True)
        return self.call(MPIEXEC, "-n", 2, *self.rank(*program, **settings))

    def errors(self, **settings):
        return json.loads(self.job(**settings).stdout)

    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    def assert_shrank(self, raw_bytes):
        report = self.report()
        self.assertEqual(report["raw_bytes"], raw_bytes)
        self.assertLess(report["wire_bytes"], raw_bytes * 0.75)

    def assert_rounded(self, errors, bound):
        for error in errors:
            self.assertTrue(bound / 10 < error <= bound, errors)

    def only_message(self, done):
        messages = [line for line in done.stderr.splitlines() if line.startswith("sluice:")]
        self.assertEqual(len(messages), 1, done.stderr)
        return messages[0]


class Bindings(Case):
    def test_fortran(self):
        launcher = Path(MPIEXEC)
        compiler = launcher.with_name(launcher.name.replace("mpiexec", "mpif90"))
        if not compiler.exists() or not shutil.which("gfortran"):
            self.skipTest(f"needs {compiler} and gfortran")
        for binding in ("HEADER", "MODULE", "F08"):
            with self.subTest(binding):
                self.call(compiler, f"-D{binding}", HERE / "sample.F90", "-o", binding)
                self.job(f"./{binding}", mode="abs:0.01")
                self.assert_shrank(3 * 50_000 * 16)

    def test_mpi4py(self):
        question = "import numpy, mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; "
        question += "print(MPI.get_vendor()[0])"
        for python in filter(shutil.which, ("/usr/bin/python3", sys.executable)):
            answer = subprocess.run([python, "-c", question], capture_output=True, text=True)
            if answer.stdout.strip().replace(" ", "").lower() == FAMILY:
                self.job(python, HERE / "sample.py", mode="abs:0.01")
                self.assertEqual(self.report()["calls"]["send"]["compressed"], 2)
                return
        self.skipTest(f"no Python here has NumPy and an mpi4py built for {FAMILY}")

    def test_a_profiler_on_either_side_sees_the_programs_own_messages(self):
        values = 3 * MESSAGE // 8 + 1
        for preload in (f"{PROFILER}:{LIBRARY}", f"{LIBRARY}:{PROFILER}"):
            with self.subTest(preload):
                done = self.job(preload=preload)
                self.assertIn(f"profiler: sent {values}, received 0\n", done.stderr)
                self.assertIn(f"profiler: sent 0, received {values}\n", done.stderr)
                self.assertEqual(json.loads(done.stdout), EXACT)
                self.assert_shrank(4 * MESSAGE)


class Loader(Case):
    def test_it_does_nothing_in_a_shell(self):
        done = self.call(*self.rank("sh", "-c", "cat /proc/self/maps", mode="nonsense"))
        self.assertEqual(done.stderr, "")
        self.assertEqual(
            set(re.findall(r"lib(?:sluice|mpi)[^/\n]*", done.stdout)), {"libsluice.so"}
        )

    def test_the_launcher_may_have_it_too(self):
        done = self.call(*self.rank(MPIEXEC, "-n", 2, SAMPLE))
        self.assertEqual((json.loads(done.stdout), done.stderr), (EXACT, ""))
        self.assert_shrank(4 * MESSAGE)

    def test_through_a_link_of_any_name(self):
        (self.folder / "preload.so").symlink_to(LIBRARY)
        self.assertEqual(self.errors(preload="./preload.so"), EXACT)
        self.assert_shrank(4 * MESSAGE)

    def test_without_its_module_the_job_runs_plain_and_says_so(self):
        done = self.job(preload=shutil.copy(LIBRARY, self.folder), mode="abs:1")
        self.assertEqual(json.loads(done.stdout), EXACT)
        self.assertRegex(done.stderr, f"without compression.*libsluice-{FAMILY}.so")

    def exports(self, library):
        return self.call("nm", "-D", "--defined-only", "-j", library).stdout.split()

    def test_it_exports_only_mpi_names_and_its_own(self):
        names = self.exports(LIBRARY)
        self.assertEqual([name for name in names if not re.match("P?MPI_|sluice_", name)], [])
        module = Path(LIBRARY).with_name(f"libsluice-{FAMILY}.so")
        self.assertEqual(self.exports(module), ["sluice_attach_module"])

    def test_the_coverage_page_is_current_and_names_what_is_exported(self):
        page = (ROOT / "docs" / "coverage.md").read_text()
        fresh = self.call(sys.executable, ROOT / "scripts" / "make-coverage").stdout
        self.assertEqual(page, fresh, "run scripts/make-coverage > docs/coverage.md")
        named = set()
        for name, large in re.findall(r"`([A-Z][a-z]\w*)(\[_c\])?`", page):
            named |= {name, name + large.strip("[]")}
        exported = {name for name in self.exports(LIBRARY) if "MPI_" in name}
        self.assertEqual(exported, {start + name for name in named for start in ("MPI_", "PMPI_")})


class Start(Case):
    def refusal(self, first, second):
        done = self.call(MPIEXEC, "-n", 1, *first, ":", "-n", 1, *second, fails=True)
        self.assertNotIn("world", done.stdout)
        return self.only_message(done)

    def test_a_rank_without_the_library(self):
        ours = self.rank(startup_timeout=0.5)
        self.assertRegex(self.refusal(ours, [SAMPLE]), "rank 1 .*without Sluice")
        self.assertRegex(self.refusal([SAMPLE], ours), "rank 0 .*without Sluice")

    def test_settings_that_differ(self):
        message = self.refusal(self.rank(mode="abs:1"), self.rank(mode="abs:2"))
        self.assertRegex(message, "SLUICE_MODE .*abs:2.*abs:1")

    def test_a_bad_value_on_all_ranks_or_on_one(self):
        bad = self.rank(policy="sometimes")
        for first in (bad, self.rank()):
            self.assertRegex(self.refusal(first, bad), "SLUICE_POLICY.*auto, always or estimate")

    def test_one_value_in_two_spellings(self):
        first = self.rank(mode="abs:1e-2", min_bytes="16k")
        second = self.rank(mode=" ABS:0.01", min_bytes="16384")
        self.call(MPIEXEC, "-n", 1, *first, ":", "-n", 1, *second)
        self.assert_shrank(4 * MESSAGE)

    def test_a_misspelt_name_draws_one_warning(self):
        self.assertRegex(self.only_message(self.job(mdoe="abs:1")), "SLUICE_MDOE.*SLUICE_MODE")
        self.assert_shrank(4 * MESSAGE)


class Report(Case):
    def test_its_keys(self):
        self.assert_rounded(self.errors(mode="abs:0.01").values(), 0.01)
        self.assert_shrank(4 * MESSAGE)
        report = self.report()
        send, gather = report["calls"]["send"], report["calls"]["gather"]
        self.assertEqual(
            (send["calls"], send["compressed"], send["raw_bytes"]), (4, 3, 3 * MESSAGE)
        )
        self.assertEqual((gather["calls"], gather["raw_bytes"]), (2, MESSAGE))
        self.assertEqual(report["wire_bytes"], send["wire_bytes"] + gather["wire_bytes"])
        self.assertEqual({k: v for k, v in report["skipped"].items() if v}, {"too small": 8})
        self.assertEqual(report["devices"], {"cpu": 4 * MESSAGE})
        self.assertEqual(report["transports"], {"mpi": report["wire_bytes"]})
        self.assertTrue(0 < report["largest_bound"] <= 0.01)

    def test_its_table_says_why_nothing_was_compressed(self):
        table = self.job(report="stderr", policy="auto").stderr
        self.assertEqual(table.count("Nothing was compressed"), 1)
        self.assertIn("8.0 MiB went plain, same host", table)

    def test_its_table_names_the_mode_of_a_family(self):
        table = self.job(report="stderr", mode_send="abs:0.5").stderr
        self.assertIn("mode lossless, send abs:0.5, policy", table)

    def test_a_report_that_cannot_be_saved_is_shown(self):
        shown = self.job(report="absent/report.json").stderr
        self.assertIn("cannot write the report to absent/report.json", shown)
        self.assertRegex(shown, r"send +4 +3 +6\.0 MiB")

    def test_verify_gives_the_real_error(self):
        errors = self.errors(mode="abs:0.01", verify="on")
        self.assert_rounded(errors.values(), 0.01)
        self.assertEqual(self.report()["largest_error"], max(errors.values()))


class Datatypes(Case):
    def wire_bytes(self, call, datatype, codec):
        modes = dict.fromkeys(("mode", "mode_bcast", "file_mode"), "abs:0.1")
        done = self.job(ARRAYS, call, datatype, files="*.out", codec=codec, **modes)
        self.assert_rounded([float(done.stdout)], 0.1)
        (self.folder / "array.out").unlink(missing_ok=True)
        return self.report()["wire_bytes"]

    def test_an_array_type_gives_the_shape(self):
        for call, codec, datatypes in (
            ("send", "pack", ("c", "vectors")),
            ("bcast", "huffman", ("fortran",)),
            ("gather", "pack", ("darray",)),
            ("write", "auto", ("c",)),
            ("view", "auto", ("darray",)),
        ):
            flat = self.wire_bytes(call, "flat", codec)
            for datatype in datatypes:
                with self.subTest(call=call, datatype=datatype):
                    self.assertLess(self.wire_bytes(call, datatype, codec), flat / 3)

    def test_block_codecs_carry_messages_and_files(self):
        for call in ("send", "bcast", "view"):
            with self.subTest(call=call):
                codecs = ["pack", *BLOCK_CODECS]
                sizes = [self.wire_bytes(call, "darray", codec) for codec in codecs]
                self.assertEqual(len(set(sizes)), len(codecs))
                self.assertLess(max(sizes), self.report()["raw_bytes"] / 2)

    def test_halves_are_rounded(self):
        error = float(self.job(ARRAYS, "halves", "send", mode="abs:8").stdout)
        if error < 0:
            self.skipTest("this MPI has no MPIX_C_FLOAT16")
        self.assert_rounded([error], 8)
        self.assertLess(self.report()["wire_bytes"], self.report()["raw_bytes"] / 3)

    def test_sums_of_halves_are_left_to_mpi(self):
        command = [MPIEXEC, "-n", "2", ARRAYS, "halves", "sum"]
        plain = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=100)
        if plain.stdout != b"0\n":
            self.skipTest("this MPI cannot add MPIX_C_FLOAT16")
        self.assertEqual(float(self.job(ARRAYS, "halves", "sum", mode="abs:8").stdout), 0)
        self.assertEqual(self.report()["raw_bytes"], 0)


class Policy(Case):
    def test_the_first_rule_that_matches_wins(self):
        rules = "comm=halo mode=abs:1; call=gather mode=off; tag=2-3 type=f64 mode=abs:0.001"
        errors = self.errors(rules=rules)
        self.assertEqual((errors["world"], errors["gather"]), (0, 0))
        self.assert_rounded([errors["halo"]], 1)
        self.assert_rounded([errors["last"]], 0.001)
        self.assert_shrank(3 * MESSAGE)
        self.assertEqual(self.report()["skipped"]["mode off"], MESSAGE)

    def test_a_ratio_is_kept_with_all_headers(self):
        self.job(mode="ratio:16")
        self.assertTrue(0.9 <= self.report()["wire_bytes"] / (4 * MESSAGE / 16) <= 1)

    def test_an_estimate_changes_nothing_and_is_near_the_truth(self):
        self.assertEqual(self.errors(mode="abs:0.01", policy="estimate"), EXACT)
        self.assertEqual(self.report()["raw_bytes"], 0)
        estimate = self.report()["estimates"]["as set"]
        self.job(mode="abs:0.01")
        self.assertEqual(estimate["raw_bytes"], self.report()["raw_bytes"])
        self.assertAlmostEqual(estimate["wire_bytes"] / self.report()["wire_bytes"], 1, delta=0.3)

    def test_auto_leaves_one_host_alone(self):
        self.assertEqual(self.errors(mode="abs:1", policy="auto"), EXACT)
        self.assertEqual(self.report()["skipped"]["same host"], 4 * MESSAGE)

    def test_auto_between_two_hosts_follows_the_link(self):
        cluster = ROOT / "scripts" / "cluster"
        if FAMILY != "openmpi":
            self.skipTest("scripts/cluster starts Open MPI only")
        check = subprocess.run([cluster, "--check"], capture_output=True, text=True)
        if check.returncode != 0:
            self.skipTest(f"scripts/cluster cannot run here: {check.stderr.strip()}")
        done = self.call(cluster, 2, "200mbit", *self.rank(mode="abs:0.01", policy="auto"))
        self.assert_rounded(json.loads(done.stdout).values(), 0.01)
        self.assert_shrank(4 * MESSAGE)
        self.assertEqual(self.report()["hosts"], 2)

        fast = self.rank(mode="abs:0.01", policy="auto", link="8000gbit")
        self.assertEqual(json.loads(self.call(cluster, 2, "open", *fast).stdout), EXACT)
        self.assertEqual(self.report()["skipped"]["not faster"], 4 * MESSAGE)
