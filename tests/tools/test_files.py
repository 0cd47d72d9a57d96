"""compress, decompress, inspect, verify and bench."""

import os
import pty
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

import numpy as np
from command import CLEAN, SLUICE, CommandTest

WAVE = "wave.300x1000.f32"


def wave(shape, dtype):
    values = 100 * np.sin(np.arange(np.prod(shape, dtype=int)) / 500) + 0.123
    if np.dtype(dtype).kind == "c":
        values = values * (1 + 0.5j)
    return values.astype(dtype).reshape(shape)


class FileTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.values = wave((300000,), "f4")
        self.values[5:11] = [np.nan, np.inf, -0.0, 1e-42, -9999, 1e30]
        self.values.tofile(WAVE)

    def round_trip(self, name, *options):
        result = self.json("compress", *options, name, "packed")
        self.sluice("decompress", "packed", "back")
        self.assertTrue(self.json("verify", name, "packed")["ok"])
        return result

    def assert_same_bytes(self, name):
        self.assertTrue(Path(name).read_bytes() == Path("back").read_bytes(), name)


class Sparse(FileTest):
    def test_a_hole_stays_one_and_is_still_verified(self):
        end = 1 << 38
        subprocess.run([os.environ["PATCHWORK"], "plain", "packed", str(end)], check=True)
        self.sluice("decompress", "packed", "back")
        self.assertLess(Path("back").stat().st_blocks * 512, 16 << 20)
        self.assertEqual(np.fromfile("back", "u1", offset=end - 1).tobytes(), b"\0ttttt")
        self.assertTrue(self.json("verify", "plain", "packed")["ok"])
        with Path("plain").open("r+b") as plain:
            plain.seek(end // 2)
            plain.write(b"x")
        done = subprocess.run([SLUICE, "verify", "plain", "packed"], capture_output=True, text=True)
        self.assertIn(f"byte {end // 2} differs", done.stderr)


class Raw(FileTest):
    def test_lossless_whatever_the_environment_says(self):
        result = self.json("compress", WAVE, "packed", env={"SLUICE_MODE": "abs:1"})
        self.sluice("decompress", "packed", "back")
        self.assert_same_bytes(WAVE)
        self.assertEqual((result["type"], result["shape"]), ("f32", [300, 1000]))
        self.assertGreater(result["ratio"], 1.2)
        self.assertEqual(result["stored_bytes"], Path("packed").stat().st_size)
        self.assertIsNone(self.json("verify", WAVE, "packed")["psnr"])

    def test_bounds_hold_and_verify_agrees_with_numpy(self):
        ordinary = np.r_[0:5, 7, 8, 11 : self.values.size]
        before = self.values[ordinary].astype("f8")
        for mode, bound in [("abs:0.01", 0.01), ("rel:1e-3", 1e-3 * np.ptp(before))]:
            self.assertGreater(self.round_trip(WAVE, "--mode", mode)["ratio"], 3)
            back = np.fromfile("back", "f4")
            self.assertEqual(back[5:11].tobytes(), self.values[5:11].tobytes())
            errors = np.abs(back[ordinary] - before)
            self.assertTrue(bound / 4 < errors.max() <= bound)
            result = self.json("verify", WAVE, "packed")
            self.assertEqual(result["largest_error"], errors.max())
            psnr = 10 * np.log10(np.ptp(before) ** 2 / np.mean(errors**2))
            self.assertAlmostEqual(result["psnr"], psnr, places=6)

    def test_pwrel_holds_and_verify_checks_it(self):
        before = self.values[11:].astype("f8")
        for mode, limit in [("abs:0.01,pwrel:1e-3", 0.01), ("pwrel:1e-3", 0.1002)]:
            self.assertGreater(self.round_trip(WAVE, "--mode", mode)["ratio"], 3)
            back = np.fromfile("back", "f4")
            self.assertEqual(back[5:11].tobytes(), self.values[5:11].tobytes())
            errors = np.abs(back[11:] - before)
            result = self.json("verify", WAVE, "packed")
            self.assertTrue(errors.max() <= result["largest_bound"] <= limit)
            self.assertAlmostEqual(result["largest_relative_error"], (errors / abs(before)).max())
            self.assertTrue(5e-4 < result["largest_relative_error"] <= 1e-3)
        self.refused(1, "of a value's size", "verify", "--mode=pwrel:1e-4", WAVE, "packed")
        self.values[0] *= 1.01  # well within the largest bound
        self.values.tofile(WAVE)
        self.refused(1, "at byte 0", "verify", WAVE, "packed")

    def test_bf16(self):
        (self.values.view("u4") >> 16).astype("u2").tofile("a.bf16")
        self.assertEqual(self.round_trip("a.bf16")["type"], "bf16")
        self.assert_same_bytes("a.bf16")
        self.assertGreater(self.round_trip("a.bf16", "--mode=rel:0.01")["ratio"], 4)
        before, after = (
            (np.fromfile(name, "u2").astype("u4") << 16).view("f4") for name in ["a.bf16", "back"]
        )
        self.assertEqual(after[5:11].tobytes(), before[5:11].tobytes())
        self.assertTrue(0 < abs(after[11:] - before[11:]).max() <= 2)
        self.assertGreater(self.json("bench", "--mode=pwrel:0.05", "a.bf16")["ratio"], 4)

    def test_ratio_counts_the_whole_file(self):
        np.save("noise.npy", np.random.default_rng(1).normal(size=200000))
        self.assertTrue(8 <= self.round_trip("noise.npy", "--mode", "ratio:8")["ratio"] < 8.9)
        np.zeros(3).tofile("few.f64")
        self.assertIn("not 8", self.sluice("compress", "--mode=ratio:8", "few.f64", "x").stderr)

    def test_threads_change_no_byte(self):
        np.save("big.npy", wave((50, 200, 300), ">f4"))
        for options in [["--mode=rel:1e-4"], ["--mode=ratio:9"], ["--codec=pack", "--mode=abs:1"]]:
            self.assertGreater(self.round_trip("big.npy", *options)["ratio"], 1.2)
            self.sluice("compress", "--threads=3", *options, "big.npy", "shared")
            self.assertTrue(Path("shared").read_bytes() == Path("packed").read_bytes(), options)
            self.sluice("decompress", "--threads=auto", "shared", "again")
            self.assert_same_bytes("again")
        self.assertTrue(self.json("verify", "--threads=2", "big.npy", "shared")["ok"])
        self.refused(2, "1 to 1024", "compress", "--threads=0", "big.npy", "shared")

    def test_own_fill_values(self):
        np.where(np.arange(9000) % 7, wave((9000,), "f8"), 1.2345).tofile("a.f64")
        self.round_trip("a.f64", "--mode", "abs:1", "--fill", "1.2345")
        self.assertTrue((np.fromfile("back")[::7] == 1.2345).all())

    def test_any_bytes_under_any_name(self):
        for name, content in [("empty", b""), ("one", b"x"), ('it\'s {a} "b"\udcff', b"ab" * 999)]:
            Path(name).write_bytes(content)
            self.round_trip(name)
            self.assert_same_bytes(name)

    def test_type_and_shape_must_fit(self):
        Path("data").write_bytes(bytes(4004))
        self.refused(2, "give --type", "compress", "--mode=abs:1", "data", "x")
        self.refused(1, "whole number of f64", "compress", "--type=f64", "data", "x")
        self.refused(2, "not an array of 3x4", "compress", "--shape=3x4", WAVE, "x")
        self.refused(2, "not a shape", "compress", "--shape=3xx4", WAVE, "x")
        self.refused(2, "not a type", "compress", "--type=f8", WAVE, "x")
        done = self.sluice("compress", "--mode=abs:1", "--type=bytes", "data", "x")
        self.assertIn("losslessly", done.stderr)


class Blocks(FileTest):
    def smooth(self, planes):
        z, y, x = np.indices((planes, 160, 200), "f4", sparse=True)
        name = f"smooth.{planes}x160x200.f32"
        (9 * np.sin(x / 11 + z / 9) * np.cos(y / 13)).astype("f4").tofile(name)
        return name

    def codec(self, name, *options, **more):
        self.sluice("compress", "--mode", "rel:1e-3", *options, name, "packed", **more)
        return self.json("inspect", "packed")["codec"]

    def peak_mib(self, *words):
        """A fresh parent, since a child starts with its parent's peak."""
        watch = "import os,sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], {}); "
        watch += "_, status, use = os.wait4(pid, 0); print(use.ru_maxrss); sys.exit(status != 0)"
        done = self.sluice("-Sc", watch, SLUICE, *words, program=sys.executable)
        return int(done.stdout.split()[-1]) / 1024

    def test_auto_goes_by_size_or_by_the_speed_of_the_storage(self):
        name = self.smooth(40)
        self.assertEqual(self.codec(name), "multilevel")
        smallest = Path("packed").stat().st_size
        self.assertEqual(self.codec(name, env={"SLUICE_STORAGE": "200MB/s"}), "huffman")
        self.assertLess(smallest, 0.8 * Path("packed").stat().st_size)
        self.assertEqual(self.codec(name, "--storage", "2MB/s"), "multilevel")
        np.random.default_rng(1).random(400000, "f4").tofile("noise.f32")
        self.assertEqual(self.codec("noise.f32"), "huffman")

    def test_several_blocks_on_any_threads(self):
        name = self.smooth(270)
        for codec in ("multilevel", "zfp"):
            options = ("--mode", "abs:0.01", "--codec", codec)
            self.assertGreater(self.round_trip(name, *options, "--threads", "3")["ratio"], 4)
            found = self.json("inspect", "packed")
            self.assertEqual((found["codec"], found["frames"]), (codec, 2))
            moved = np.abs(np.fromfile("back", "f4") - np.fromfile(name, "f4"))
            self.assertLessEqual(moved.max(), 0.01)
            self.sluice("compress", *options, name, "alone")
            self.assertTrue(Path("alone").read_bytes() == Path("packed").read_bytes())

    def test_memory_follows_neither_the_file_nor_the_threads(self):
        Path("zeros.f32").touch()
        os.truncate("zeros.f32", 320 << 20)
        for codec in ("huffman", "multilevel"):
            options = ("--mode", "abs:1", "--codec", codec, "--threads", "1024")
            self.assertLess(self.peak_mib("compress", *options, "zeros.f32", "packed"), 300)
            words = ("decompress", "--threads", "1024", "packed", os.devnull)
            self.assertLess(self.peak_mib(*words), 300)


class Npy(FileTest):
    def test_floats_of_every_kind(self):
        for number, dtype in enumerate(["<f4", "<f8", "<c8", "<c16", ">f4", ">f8", ">c16"]):
            values = wave((30, 40, 150), dtype)
            with Path("a.npy").open("wb") as file:
                stored = values.T if number % 2 else values
                np.lib.format.write_array(file, stored, version=(number % 3 + 1, 0))
            self.round_trip("a.npy")
            self.assert_same_bytes("a.npy")
            result = self.round_trip("a.npy", "--mode", "abs:0.01")
            self.assertEqual(result["shape"], [30, 40, 150])
            self.assertGreater(result["ratio"], 2.5, dtype)
            self.assertEqual(Path("back").read_bytes()[:128], Path("a.npy").read_bytes()[:128])
            errors = np.load("back") - stored
            self.assertTrue(0 < max(abs(errors.real).max(), abs(errors.imag).max()) <= 0.01)

    def test_float16(self):
        for dtype in ["<f2", ">f2"]:
            values = wave((300, 500), dtype)
            np.save("a.npy", values)
            self.round_trip("a.npy")
            self.assert_same_bytes("a.npy")
            self.assertGreater(self.round_trip("a.npy", "--mode", "pwrel:0.01")["ratio"], 2.5)
            self.assertEqual(self.json("inspect", "packed")["type"], "f16")
            errors = abs(np.load("back").astype("f8") - values)
            self.assertTrue(errors.any() and (errors <= 0.01 * abs(values.astype("f8"))).all())

    def test_other_dtypes_stay_exact_and_say_so(self):
        records = np.ones(500, dtype=[("shape", "<f8"), ("a}'", "<i4", (2,))])
        others = [wave((999,), dtype) for dtype in ["i8", ">i2", "?", "U5", "O", "g"]]
        for values in [records, *others]:
            np.save("a.npy", values)
            self.assertIn(
                "losslessly", self.sluice("compress", "--mode=abs:9", "a.npy", "x").stderr
            )
            self.sluice("decompress", "x", "back")
            self.assert_same_bytes("a.npy")

    def test_scalar_and_empty(self):
        for values in [np.float64(2.5), np.zeros((0, 3), "f4")]:
            np.save("a.npy", values)
            self.round_trip("a.npy", "--mode", "rel:0.1")
            self.assert_same_bytes("a.npy")

    def test_what_follows_the_array_is_kept(self):
        with Path("a.npy").open("wb") as file:
            np.save(file, wave((5000,), "f8"))
            file.write(b"and more")
        self.round_trip("a.npy", "--mode", "abs:1")
        self.assertTrue(Path("back").read_bytes().endswith(b"and more"))

    def test_faults(self):
        np.save("a.npy", wave((5000,), "f8"))
        self.refused(2, "holds f8, not f32", "compress", "--type=f32", "a.npy", "x")
        for size in [1000, 50, 7]:
            os.truncate("a.npy", size)
            self.refused(1, "cut short", "compress", "a.npy", "x")


class Checks(FileTest):
    def test_inspect(self):
        made = self.json("compress", "--mode", "abs:0.01", "--codec", "huffman", WAVE, "packed")
        found = self.json("inspect", "packed")
        self.assertEqual(made.pop("device"), "cpu")
        self.assertEqual({key: found[key] for key in made}, made)
        self.assertEqual((found["codec"], found["frames"]), ("huffman", 5))

    def test_verify_finds_broken_promises(self):
        self.sluice("compress", "--mode", "abs:0.01", WAVE, "packed")
        self.refused(1, "more than abs:0.001", "verify", "--mode=abs:0.001", WAVE, "packed")
        self.refused(1, "not 1000", "verify", "--mode=ratio:1000", WAVE, "packed")
        for index, value, message in [(299999, 500.5, "byte 1199996"), (7, 0.0, "keep its bits")]:
            other = self.values.copy()
            other[index] = value
            other.tofile("other")
            self.refused(1, message, "verify", "other", "packed")
            self.assertFalse(self.json("verify", "other", "packed", status=1)["ok"])
        self.refused(1, "holds 1200000", "verify", "packed", "packed")

    def test_verify_judges_each_part_of_a_patchwork_by_its_own_bound(self):
        subprocess.run([os.environ["PATCHWORK"], "plain", "packed"], check=True)
        self.assertTrue(0.1 < self.json("verify", "plain", "packed")["largest_error"] <= 0.25)
        self.assertEqual(self.json("inspect", "packed")["type"], "f32,f64")
        # The header, the tighter overwrite, a value across two windows, the hole and the tail.
        for offset in [1, 8003 + 4002, 2**20 + 1, 1900000, 2000004]:
            other = bytearray(Path("plain").read_bytes())
            other[offset] ^= 0x10 if offset > 2**20 else 1
            Path("other").write_bytes(other)
            self.refused(1, "does not match", "verify", "other", "packed")

    def test_damage_is_an_error(self):
        self.sluice("compress", WAVE, "packed")
        whole = Path("packed").read_bytes()
        middle = len(whole) // 2
        flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
        for content in [flipped, whole[:middle], b"", b"plain text" * 99]:
            Path("bad").write_bytes(content)
            for words in [("decompress", "bad", "x"), ("inspect", "bad"), ("verify", WAVE, "bad")]:
                self.refused(1, "bad", *words)

    def test_bench(self):
        self.refused(2, "nothing to time", "bench", "--mode=off", WAVE)
        result = self.json("bench", "--mode", "abs:0.01", WAVE)
        stored = self.json("compress", "--codec=pack", "--mode", "abs:0.01", WAVE, "packed")
        self.assertTrue(stored["ratio"] < result["ratio"] < stored["ratio"] * 1.1)
        self.assertTrue(0 < result["largest_error"] <= 0.01)
        for key in ["encode_gbs", "decode_gbs", "memcpy_gbs"]:
            self.assertGreater(result[key], 0)

    def test_cuda(self):
        """A copy of the command finds no plugin, and then the emulated GPU beside it."""
        Path("bin").mkdir()
        program = shutil.copy(SLUICE, "bin")
        words = ["--device", "cuda", "--codec=pack", "--mode", "rel:1e-3", WAVE]
        self.refused(1, "is not installed", "compress", *words, "x", program=program)
        if "EMULATED_GPU" not in os.environ:
            self.skipTest("this build has no emulated GPU")
        shutil.copy(os.environ["EMULATED_GPU"], "bin")
        on_gpu = self.json("compress", *words, "gpu", program=program)
        on_cpu = self.json("compress", *words[2:], "cpu")
        self.assertEqual(on_gpu, on_cpu | {"device": "cuda"})
        self.assertEqual(on_cpu["device"], "cpu")
        for codec in ("huffman", "auto"):
            words[2] = f"--codec={codec}"
            smaller = self.json("compress", *words, "gpu", program=program)
            self.assertEqual(smaller, self.json("compress", *words[2:], "cpu") | {"device": "cuda"})
            self.assertEqual(Path("gpu").read_bytes(), Path("cpu").read_bytes())
            self.assertGreater(smaller["ratio"], on_gpu["ratio"])
        words[2] = "--codec=pack"
        self.assertGreater(self.json("bench", *words, program=program)["send_us"], 0)

    def test_zfp_at_a_fixed_rate_on_the_cpu_and_cuda(self):
        wave((40, 50, 30), "f8").tofile("cube.40x50x30.f64")
        words = ["--codec=zfp", "--mode", "ratio:10", "cube.40x50x30.f64"]
        on_cpu = self.round_trip(words[-1], *words[:-1])
        self.assertTrue(10 <= on_cpu["ratio"] < 10.3, on_cpu)
        if "EMULATED_GPU" not in os.environ:
            self.skipTest("this build has no emulated GPU")
        Path("bin").mkdir()
        program = shutil.copy(SLUICE, "bin")
        shutil.copy(os.environ["EMULATED_GPU"], "bin")
        on_gpu = self.json("compress", "--device=cuda", *words, "gpu", program=program)
        self.assertEqual(on_gpu, on_cpu | {"device": "cuda"})
        self.sluice("decompress", "--device=cuda", "gpu", "from-gpu", program=program)
        self.assert_same_bytes("from-gpu")
        timed = self.json("bench", "--device=cuda", *words, program=program)
        self.assertGreater(timed["decode_gbs"], 0)

    def test_on_an_fpga(self):
        self.values[:3000].tofile("short.f32")
        words = ["--codec=pack", "--mode", "abs:0.125", "short.f32"]
        self.refused(1, "fpga cannot be used", "compress", "--device", "fpga", *words, "x")
        if not self.json("info")["devices"]["fpga-sim"]["available"]:
            self.skipTest("this build has no simulator")
        simulated = self.json("compress", "--device", "fpga-sim", *words, "sim")
        self.assertEqual((simulated["device"], simulated["fpga_bytes"]), ("fpga-sim", 12000))
        self.assertGreater(simulated["fpga_cycles"], 12000 / 64)
        self.sluice("compress", *words, "cpu")
        self.assertEqual(Path("sim").read_bytes(), Path("cpu").read_bytes())
        decoded = self.json("decompress", "--device", "fpga-sim", "sim", "sim.f32")
        self.assertEqual(decoded["fpga_bytes"], 12000)
        self.sluice("decompress", "cpu", "cpu.f32")
        self.assertEqual(Path("sim.f32").read_bytes(), Path("cpu.f32").read_bytes())
        self.assertEqual(self.json("bench", "--device", "fpga-sim", *words)["decoded_bytes"], 12000)


class Output(FileTest):
    def test_wrong_calls(self):
        self.refused(2, "Subcommands")
        self.refused(2, "squeeze", "squeeze")
        self.refused(2, "OUT", "compress", WAVE)
        self.refused(2, "--mode", "compress", "--mode", "abs:x", WAVE, "x")
        self.refused(1, "No such file", "compress", "absent", "x")
        self.refused(1, "absent/x: No such file", "compress", WAVE, "absent/x")
        self.refused(1, "folder", "compress", WAVE, ".")

    def test_never_replaces_its_input(self):
        Path("link").symlink_to(WAVE)
        for out in [WAVE, "link"]:
            self.refused(2, "is the input", "compress", "--mode=abs:1", WAVE, out)

    def test_keeps_links_and_permissions(self):
        Path("target").touch(0o640)
        Path("link").symlink_to("target")
        self.sluice("compress", WAVE, "link")
        self.assertEqual(Path("target").stat().st_mode & 0o777, 0o640)
        self.assertEqual(self.json("inspect", "target")["raw_bytes"], self.values.nbytes)

    def test_no_room_leaves_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

        self.sluice("compress", WAVE, "packed")
        Path("old").write_text("precious")
        for words in [("compress", WAVE), ("decompress", "packed")]:
            self.refused(1, " old: File too large", *words, "old", preexec_fn=limit)
            self.assertEqual(Path("old").read_text(), "precious")

    def test_standard_output(self):
        Path("text").write_text("line\n" * 1000)
        self.sluice("compress", "text", "packed")
        self.assertEqual(self.sluice("decompress", "packed", "-").stdout, "line\n" * 1000)

    def test_long_work_shows_progress_in_little_memory_and_ends_cleanly(self):
        Path("huge.f32").touch()
        os.truncate("huge.f32", 1 << 38)  # a hole: far more than can be coded before the signal
        before = sorted(Path().iterdir())
        terminal, other_end = pty.openpty()
        words = [SLUICE, "compress", "huge.f32", "x"]
        with subprocess.Popen(words, stderr=other_end, env=CLEAN) as process:
            shown, deadline = b"", time.monotonic() + 30
            while b"MiB" not in shown and time.monotonic() < deadline:
                if select.select([terminal], [], [], 1)[0]:
                    shown += os.read(terminal, 999)
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.terminate()
        os.close(terminal)
        os.close(other_end)
        self.assertIn(b"% of 262144 MiB", shown)
        self.assertLess(int(status.split("VmHWM:")[1].split()[0]), 100 * 1024)
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(sorted(Path().iterdir()), before)


if __name__ == "__main__":
    unittest.main()
