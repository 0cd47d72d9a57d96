"""The benchmarks on plain MPI: their flags, their data and their checks."""

import math
import zlib
from array import array

from support import BIN, BUILD, Case

# isort: split
from jobs import parse_columns

SUMS = ["reduce", "allreduce", "reduce_scatter", "reduce_scatter_block"]
MOVES = [name + v for name in ("gather", "scatter", "allgather", "alltoall") for v in ("", "v")]
RANKS = {"latency": 2, "bw": 2, "bibw": 2, "mbw_mr": 5, "overlap": 2} | dict.fromkeys(
    ["file_write", "file_read", "bcast", "alltoallw", *MOVES, *SUMS], 3
)
FEW = ["-i", "2", "-x", "1"]
FAULTY = ["env", f"LD_PRELOAD={BUILD}/tests/lib/libfaulty_mpi.so"]


class Benchmarks(Case):
    def setUp(self):
        super().setUp()
        self.data = self.folder / "a ramp.F32"
        self.data.write_bytes(array("f", range(5000)).tobytes())

    def osu(self, name, *options, ranks=None, before=(), status=0):
        command = [*before, BIN / f"osu_{name}", *FEW, *options]
        return self.launch(ranks or RANKS[name], *command, status=status)

    def test_each_passes_with_messages_longer_than_the_data(self):
        for name in RANKS:
            with self.subTest(name):
                rows = parse_columns(
                    self.osu(name, "-m", "16k:64KiB", "-c", "--data", self.data).stdout
                )
                self.assertEqual(list(rows), [16384, 32768, 65536])
                for row in rows.values():
                    self.assertEqual((row["Validation"], row["Max Error"]), ("Pass", "0"))
                    self.assertGreater(float(next(iter(row.values()))), 0)
        self.assertEqual(list(self.folder.iterdir()), [self.data])

    def test_each_notices_a_wrong_or_missing_value(self):
        self.needs_preload()
        for name in RANKS:
            with self.subTest(name):
                options = ["-m", "1k:1k", "--data", self.data, "--tolerance", "2.9"]
                row = parse_columns(self.osu(name, *options, before=FAULTY, status=1).stdout)[1024]
                self.assertEqual(row["Validation"], "Fail")
                error = math.inf if name in ("bw", "bibw", "mbw_mr", "overlap") else 3
                rounding = 0.002 if name in SUMS else 0
                self.assertAlmostEqual(float(row["Max Error"]), error, delta=rounding)

    def row(self, name, *options, **more):
        done = self.osu(name, "-m", "1k:1k", "--data", self.data, *options, **more)
        return {key: float(cell) for key, cell in parse_columns(done.stdout)[1024].items()}

    def test_the_message_rate_agrees_with_the_bandwidth(self):
        row = self.row("mbw_mr", "-p", "1", ranks=4)
        self.assertAlmostEqual(row["Messages/s"] * 1024 / 1e6, row["MB/s"], delta=0.01)
        self.assertIn("two ranks for each", self.osu("mbw_mr", "-p", "2", ranks=1, status=2).stderr)

    def test_the_time_outside_mpi_is_told_from_the_wait(self):
        row = self.row("overlap", "--away", "20")
        self.assertGreaterEqual(row["Compute(us)"], 20000)
        self.assertGreaterEqual(row["Overall(us)"], row["Compute(us)"])
        self.assertGreaterEqual(row["Done(%)"], row["Overlap(%)"])

    def test_idle_counts_the_cpu_and_not_the_clock(self):
        asleep, busy = (
            self.row("idle", "--away", "50", *how, ranks=2) for how in ([], ["--compute"])
        )
        self.assertGreater(busy["CPU(%)"], 5 * asleep["CPU(%)"])

    def test_the_flag_selects_the_nonblocking_call(self):
        self.needs_preload()
        options = ["-m", "1k:1k", "--data", self.data, "-c", "--nonblocking"]
        self.osu("alltoallw", *options, before=FAULTY)  # which damages only the blocking form
        done = self.osu("bcast", *options, before=FAULTY, status=1)
        self.assertEqual(parse_columns(done.stdout)[1024]["Max Error"], "inf")

    def test_a_plain_sum_passes_though_it_rounds_and_overflows(self):
        values = [math.exp(i % 17) / 3 for i in range(5000)]
        values[::7] = [3e38] * len(values[::7])
        values[100:103] = math.nan, math.inf, -math.inf
        self.data.write_bytes(array("f", values).tobytes())
        self.osu("allreduce", "-m", "64k:64k", "--data", self.data, "-c", ranks=5)
        done = self.osu("allreduce", "-T", "mpi_char", ranks=1, status=2)
        self.assertIn("no sum of mpi_char", done.stderr)

    def test_an_error_at_the_tolerance_passes(self):
        self.needs_preload()
        done = self.osu(
            "latency", "-m", "4", "--data", self.data, "--tolerance", "3", before=FAULTY
        )
        self.assertEqual(parse_columns(done.stdout)[4]["Validation"], "Pass")

    def test_full_columns_and_memory_limit(self):
        done = self.osu("gather", "-m", "0:1m", "-M", "100", "-fz", "-T", "MPI_Double")
        rows = parse_columns(done.stdout)
        self.assertEqual(list(rows), [0, 8, 16, 32])
        self.assertIn("over the memory limit", done.stdout)
        self.assertIn("MPI_DOUBLE", done.stdout)
        row = rows[32]
        self.assertEqual(row["Iterations"], "2")
        times = [float(row[f"{which} Latency(us)"]) for which in ("Min", "Avg", "Max")]
        self.assertEqual(times, sorted(times))
        self.assertLessEqual(float(row["P50 Tail Lat(us)"]), float(row["P99 Tail Lat(us)"]))

    def test_the_terrain_is_not_trivial_and_its_window_moves(self):
        files = []
        for rounds, call in ((1, "write"), (2, "write_all")):
            options = ["-m", "64k:64k", "-i", rounds, "--call", call, "--keep", "--file", call]
            self.launch(2, BIN / "osu_file_write", "-x", "0", *options)
            files.append((self.folder / call).read_bytes())
        parts = {data[start : start + 65536] for data in files for start in (0, 65536)}
        self.assertEqual([len(part) for part in parts], [65536] * 4)
        self.assertGreater(len(zlib.compress(files[0])), 0.75 * len(files[0]))

    def test_a_file_that_exists_is_left_alone(self):
        before = self.data.read_bytes()
        done = self.osu("file_write", "-m", "4", "--file", self.data, ranks=1, status=1)
        self.assertIn("cannot create", done.stderr)
        self.assertEqual(self.data.read_bytes(), before)

    def test_wrong_calls_name_their_cause(self):
        for options, cause in (
            (["-m", "8:4"], "MIN is above MAX"),
            (["-m", "4x"], "'4x' is not a size"),
            (["-m", "2g"], "1 GiB"),
            (["--data", self.data, "-T", "mpi_double"], "another type"),
            (["-d", "rocm"], "rocm not in {cuda}"),
            (["D", "X"], "X not in {H,D}"),
            ([], "exactly two ranks"),
        ):
            with self.subTest(cause):
                self.assertIn(cause, self.osu("latency", *options, ranks=1, status=2).stderr)
