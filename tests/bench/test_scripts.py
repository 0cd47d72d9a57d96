"""The cluster, the throttle, the comparison and the figures."""

import math
import subprocess
import sys
from array import array
from pathlib import Path

from support import BIN, MPIEXEC, ROOT, Case

# isort: split
import compare
import jobs


def table(heading, value):
    return f"# Title\n# Size      {heading}   Max Error\na stray line\n1024      {value}   0.5\n"


class Compare(Case):
    def test_less_latency_and_more_bandwidth_are_gains(self):
        for heading, gain in (("Avg Latency(us)", "4.00"), ("Bandwidth (MB/s)", "0.25")):
            lines = compare.joined_table(table(heading, "8.00"), table(heading, "2.00"))
            self.assertEqual(lines[-1].split(), ["1024", "8.00", "2.00", gain, "0.5"])

    def test_a_nan_is_an_infinite_difference(self):
        files = []
        for name, last in (("a", 1), ("b", 1.5), ("c", math.nan)):
            files.append(self.folder / name)
            files[-1].write_bytes(array("f", [math.nan, math.inf, last]).tobytes())
        self.assertEqual(jobs.largest_difference(files[0], files[1]), 0.5)
        self.assertEqual(jobs.largest_difference(files[0], files[2]), math.inf)

    def test_it_shows_the_error_and_ratio_of_the_run_under_sluice(self):
        self.needs_preload()
        job = [MPIEXEC, "-n", 2, BIN / "osu_latency", "-m", "1m:1m", "-i", 2, "--tolerance", 16]
        script = ["env", "SLUICE_POLICY=always", ROOT / "scripts/compare"]
        output = self.call(*script, "--mode", "abs:16", "--", *job).stdout
        self.assertTrue(0 < float(jobs.parse_columns(output)[1 << 20]["Max Error"]) <= 16)
        self.assertGreater(jobs.find_number(r"ratio ([\d.]+)", output), 4)


class Cluster(Case):
    def test_ranks_fill_each_host_in_turn(self):
        if obstacle := jobs.cluster_obstacle():
            self.skipTest(obstacle)
        report = "echo $OMPI_COMM_WORLD_RANK $(hostname) $(tc qdisc show dev eth0)"
        done = self.call(jobs.CLUSTER, "--ranks-per-host", 2, 2, "1Gbit", "sh", "-c", report)
        lines = sorted(done.stdout.splitlines())
        self.assertEqual([line[:7] for line in lines], ["0 host1", "1 host1", "2 host2", "3 host2"])
        self.assertTrue(all("rate 1Gbit" in line for line in lines), lines)

    def test_wrong_calls_name_their_cause(self):
        for words, cause in (
            (["0", "1gbit", "true"], "HOSTS"),
            (["2", "1gb", "true"], "RATE"),
            (["--ranks-per-host"], "--ranks-per-host"),
            (["2", "1gbit"], "PROGRAM"),
        ):
            self.assertIn(cause, self.call(jobs.CLUSTER, *words, status=2).stderr)


class Throttle(Case):
    script = ROOT / "scripts" / "throttle"

    def needs_fuse(self):
        if not (ROOT / "build" / "throttled_folder").exists():
            self.skipTest("build/throttled_folder is not built, as it needs libfuse 3")
        check = subprocess.run([self.script, "--check"], capture_output=True, text=True)
        if check.returncode != 0:
            self.skipTest(f"scripts/throttle cannot run here: {check.stderr.strip()}")

    def test_bytes_come_back_no_sooner_than_the_rate_allows(self):
        self.needs_fuse()
        (self.folder / "in").write_bytes(bytes(range(250)) * 800)
        steps = "date +%s.%N; cp in {}/copy; cp $THROTTLED/copy out; date +%s.%N"
        start, end = self.call(self.script, "2 mb/S", "sh", "-ec", steps).stdout.split()
        self.assertGreaterEqual(float(end) - float(start), 0.19)
        self.assertEqual((self.folder / "out").read_bytes(), (self.folder / "in").read_bytes())

    def test_it_ends_as_its_command_does_and_leaves_no_folder(self):
        self.needs_fuse()
        for ending, status in (("exit 3", 3), ("kill $$", 143)):
            steps = f"touch {{}}/file && echo {{}} && {ending}"
            folder = self.call(self.script, "1GB/s", "sh", "-c", steps, status=status).stdout
            self.assertIn("throttle.", folder)
            self.assertFalse(Path(folder.strip()).exists())

    def test_wrong_calls_name_their_cause(self):
        for rate in ("200", "0MB/s", "1gbit"):
            self.assertIn(f"not '{rate}'", self.call(self.script, rate, "true", status=2).stderr)
        self.assertIn("COMMAND", self.call(self.script, "1MB/s", status=2).stderr)


class Figures(Case):
    def test_a_section_ends_with_the_geometric_mean(self):
        for name, rate in (("smooth.f32", 1e-3), ("rough.f32", 0.7)):
            values = array("f", (math.sin(rate * i) for i in range(20000)))
            (self.folder / name).write_bytes(values.tobytes())
        script = [sys.executable, "-B", ROOT / "scripts/lib/figures.py"]
        output = self.call(*script, "--corpus", self.folder, "pack").stdout
        rows = [line.split("|") for line in output.splitlines() if line.startswith("|")]
        rough, smooth, mean = (float(row[2].strip(" *")) for row in rows[2:])
        self.assertTrue(1 < rough < smooth)
        self.assertAlmostEqual(mean, math.sqrt(rough * smooth), delta=0.03)
