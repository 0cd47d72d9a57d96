"""sluice pack and unpack: what comes back, alone and under launchers."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import unittest
from unittest import mock

import h5py
import harness
import netCDF4
import numpy as np

from sluice import DamagedError, SluiceError, UsageError
from sluice.folder import Modes, Packer, Unpacker, archive, plan, read_manifest, survey
from sluice.folder.pack import pack
from sluice.folder.team import Team
from sluice.folder.unpack import unpack

TEXT = b"".join(b"step %d: the residual fell to %d\n" % (n, n * n) for n in range(2000))


def described(root):
    found = survey(root)
    return (
        found.files,
        found.folders,
        found.links,
        [(root / file.name).read_bytes() for file in found.files],
    )


class FolderCase(harness.Case):
    def setUp(self):
        super().setUp()
        self.source, self.out, self.back = (self.folder / n for n in ("source", "out", "back"))
        self.source.mkdir()

    def pack(self, mode="lossless", *rules, size=None):
        return pack(self.source, self.out, Modes.parse(mode, rules), Team(), size)

    def unpack(self):
        return unpack(self.out, self.back, Team())

    def assert_near(self, before, after, bound):
        """The bound holds, and is used."""
        error = np.abs(before.astype("f8") - after.astype("f8")).max()
        self.assertLessEqual(error, bound)
        self.assertGreater(error, bound / 3)

    def fill_source(self):
        for name in (b"a b", b'it\'s "so"', b"two\nlines", "é".encode(), b"\xff\xfe", b"-x*"):
            folder = self.source / os.fsdecode(name)
            folder.mkdir()
            (folder / os.fsdecode(name)).write_bytes(TEXT + name)
        (self.source / "empty").touch(0o600)
        (self.source / "hollow").mkdir(0o750)
        (self.source / "link").symlink_to("/no/such//file/")
        (self.source / "noise").write_bytes(np.random.default_rng(1).bytes(300_000))
        (self.source / "noise").chmod(0o555)
        harness.field().tofile(self.source / "u.24x40x50.f32")
        np.save(self.source / "big.npy", harness.field(dtype=">f8"))
        os.utime(self.source / "empty", ns=(0, -12345678901))


class RoundTrips(FolderCase):
    def test_lossless_gives_everything_back_and_leaves_the_source(self):
        self.fill_source()
        os.mkfifo(self.source / "hollow" / "pipe")
        before = described(self.source)
        report = self.report(
            "pack", "--archive-size", "100K", "--workers", 3, self.source, self.out
        )
        self.assertEqual(report["skipped"], ["hollow/pipe"])
        self.assertGreater(report["ratio"], 1.5)
        self.sluice("unpack", "--workers", 3, self.out, self.back)
        self.assertEqual(described(self.back), before)
        self.assertEqual(described(self.source), before)

    def test_an_empty_folder(self):
        self.pack()
        self.assertEqual(self.unpack()["files"], 0)
        self.assertEqual(list(self.back.iterdir()), [])

    def test_small_files_are_compressed_together(self):
        for number in range(1200):
            (self.source / f"{number}.txt").write_bytes(TEXT[:300] + b"%d" % number)
        report = self.pack()
        self.assertEqual(report["archives"], 2)
        self.assertGreater(report["ratio"], 8)

    def test_rel_is_of_the_whole_variable_without_its_fills(self):
        values = harness.field((64, 100, 100))
        values[-1] *= 50
        spread = float(values.max()) - float(values.min())
        values[3, 3, :4] = np.nan, 1e30, -9999, -np.inf
        np.save(self.source / "u.npy", values)
        self.assertGreater(self.pack(" REL : 1e-3 ", size=1 << 20)["ratio"], 30)
        self.unpack()
        back = np.load(self.back / "u.npy")
        self.assertEqual(back[3, 3, :4].tobytes(), values[3, 3, :4].tobytes())
        self.assert_near(values[4:20], back[4:20], 1e-3 * spread)
        self.assert_near(values[20:], back[20:], 1e-3 * spread)

    def test_a_file_appears_only_with_its_last_part_in_any_order(self):
        (self.source / "log").write_bytes(TEXT)
        packer, groups = Packer(self.source, Modes()), plan(survey(self.source).files, 20_000)
        self.assertEqual(len(groups), 4)
        for at in (2, 0, 3, 3, 1):
            self.assertFalse((self.back / "log").exists())
            packer.write(groups[at], self.folder / "archive")
            Unpacker(self.back).unpack(self.folder / "archive")
        self.assertEqual((self.back / "log").read_bytes(), TEXT)

    def test_netcdf_variables_get_their_modes(self):
        values, x = harness.field((40, 90, 100)), np.linspace(0, 1, 100)
        values[0, 0, 0] = -5.5
        kinds = {"classic": "NETCDF3_64BIT_OFFSET", "four": "NETCDF4"}
        for name, kind in kinds.items():
            with netCDF4.Dataset(self.source / f"{name}.nc", "w", format=kind) as file:
                file.title = "waves"
                for dimension, length in (("t", None), ("y", 90), ("x", 100)):
                    file.createDimension(dimension, length)
                file.createVariable("x", "f8", ("x",))[:] = x
                file.createVariable("step", "i4", ("t",))[:] = np.arange(40)
                for each in "uvw":
                    options = {"fill_value": -5.5, "zlib": name == "four"}
                    file.createVariable(each, "f4", ("t", "y", "x"), **options)[:] = values
        self.pack("rel:1e-2", "v=abs:1e-3", "*.nc:w=lossless", size=1 << 20)
        self.unpack()
        for name in kinds:
            with netCDF4.Dataset(self.back / f"{name}.nc") as file:
                file.set_auto_mask(False)
                self.assertEqual((file.title, file["u"][0, 0, 0]), ("waves", -5.5))
                for each, expected in (("x", x), ("step", np.arange(40)), ("w", values)):
                    np.testing.assert_array_equal(file[each][:], expected)
                self.assert_near(values, file["u"][:], 1e-2 * float(np.ptp(values.ravel()[1:])))
                self.assert_near(values, file["v"][:], 1e-3)

    def test_chunked_hdf5_is_lossy_only_when_asked(self):
        values = harness.field(dtype=">f8")
        with h5py.File(self.source / "a.h5", "w") as file:
            file.create_dataset("g/u", data=values, chunks=(7, 16, 16), compression="gzip")
            file.create_dataset("v", data=values, chunks=(24, 40, 25))
        self.assertGreater(self.pack("abs:0.01")["ratio"], 10)
        self.unpack()
        with h5py.File(self.back / "a.h5") as file:
            self.assertEqual(file["g/u"].compression, "gzip")
            self.assert_near(values, file["g/u"][:], 0.01)
            self.assert_near(values, file["v"][:], 0.01)
        shutil.rmtree(self.out), shutil.rmtree(self.back)
        self.pack(), self.unpack()
        self.assertEqual(described(self.back), described(self.source))

    def test_no_room_is_made_for_a_chunk_beyond_the_limit(self):
        with (
            mock.patch("sluice.folder.datasets.MOST_BOX_BYTES", 8),
            self.assertRaisesRegex(SluiceError, "a chunk is huge"),
        ):
            unpack(harness.SAMPLES / "folder-1", self.back, Team())

    def test_the_stored_sample_of_version_1(self):
        unpack(harness.SAMPLES / "folder-1", self.back, Team())
        ramp = np.arange(600) / 7
        self.assertEqual((self.back / "é" / "log").read_bytes(), TEXT[:9000])
        self.assertEqual(str((self.back / "link").readlink()), "é/log")
        self.assert_near(ramp, np.load(self.back / "ramp.npy"), 0.01)
        with h5py.File(self.back / "ramp.h5") as file:
            self.assert_near(ramp, file["ramp"][:], 0.01)

    def test_an_index_that_repeats_itself_is_not_taken_for_a_bomb(self):
        index, path = {"names": ["n" * 4000] * 2000}, self.source / "listed"
        with archive.creating(path) as file:
            archive.write_index(file, index)
        with archive.reading(path) as container:
            self.assertEqual(container.index, index)

    def test_progress_on_a_terminal(self):
        self.fill_source()
        screen, terminal = pty.openpty()
        with os.fdopen(terminal, "w") as stderr, mock.patch("sys.stderr", stderr):
            with mock.patch("sluice.folder.workers._REDRAW_SECONDS", 0.001):
                self.pack()
            self.assertRegex(os.read(screen, 4096), rb"packing: \d+%")
        os.close(screen)


class Launchers(FolderCase):
    def check(self, launch):
        self.fill_source()
        packed = json.loads(launch("pack", "--archive-size", "100K", self.source, self.out))
        unpacked = json.loads(launch("unpack", self.out, self.back))
        self.assertEqual((packed["ranks"], unpacked["ranks"]), (3, 3))
        self.assertEqual(described(self.back), described(self.source))

    def check_mpi(self, name):
        launcher = os.environ.get(f"LAUNCHER_{name}")
        if not launcher:
            self.skipTest(f"LAUNCHER_{name} is not set: that MPI is not in the build")
        allowed = ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe")
        environment = os.environ | {f"OMPI_{each}": "1" for each in allowed}
        options = {"command": [launcher, "-n", 3, *harness.SLUICE], "env": environment}
        self.check(lambda *words: self.sluice(*words, "--json", **options).stdout)

    def test_open_mpi(self):
        self.check_mpi("OPENMPI")

    def test_mpich(self):
        self.check_mpi("MPICH")

    def test_the_variables_of_srun_with_ranks_one_after_another(self):
        def launch(*words):
            ranks = ({"SLURM_PROCID": rank, "SLURM_STEP_NUM_TASKS": "3"} for rank in "201")
            runs = (self.sluice(*words, "--json", env=os.environ | rank) for rank in ranks)
            return "".join(run.stdout for run in runs)

        self.check(launch)

    def test_shares_are_even(self):
        sums = [sum(Team(rank, 4).share(range(1, 41), int)) for rank in range(4)]
        self.assertEqual(sums, [205] * 4)


class Faults(FolderCase):
    def test_wrong_calls_change_nothing(self):
        self.fill_source()
        before = described(self.source)
        with self.assertRaisesRegex(UsageError, "within"):
            pack(self.source, self.source / "hollow" / "out", Modes(), Team())
        with self.assertRaisesRegex(UsageError, "'tmep' matches no"):
            self.pack("abs:1", "tmep=lossless")
        self.assertFalse(self.out.exists())
        self.out.mkdir(), (self.out / "thesis").touch()
        with self.assertRaisesRegex(SluiceError, "holds 'thesis'"):
            self.pack()
        self.assertEqual(described(self.source), before)

    def test_no_file_is_overwritten(self):
        self.fill_source()
        self.pack()
        self.back.mkdir(), (self.back / "noise").write_text("mine")
        with self.assertRaisesRegex(SluiceError, "already holds 'noise'"):
            self.unpack()
        self.assertEqual(described(self.back)[3], [b"mine"])

    def test_a_source_that_changes(self):
        (self.source / "log").write_bytes(TEXT)
        [group] = plan(survey(self.source).files)
        (self.source / "log").write_bytes(TEXT[:-1])
        self.out.mkdir()
        with self.assertRaisesRegex(SluiceError, "log' changed"):
            Packer(self.source, Modes()).write(group, self.out / group.name)
        self.assertEqual(list(self.out.iterdir()), [])

    def test_every_changed_byte_and_every_cut_is_found(self):
        (self.source / "log").write_bytes(TEXT[:200])
        self.pack()
        for path in list(self.out.iterdir()):
            good = path.read_bytes()
            for at in range(len(good)):
                for bad in (good[:at], good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :]):
                    path.write_bytes(bad)
                    with self.assertRaisesRegex(DamagedError, path.name):
                        self.unpack()
                    self.assertFalse((self.back / "log").exists())
            path.unlink()
            with self.assertRaisesRegex(DamagedError, path.name):
                self.unpack()
            path.write_bytes(good)
        self.unpack()
        self.assertEqual(described(self.back), described(self.source))

    def test_a_write_that_fails_leaves_no_partial_file_and_can_be_resumed(self):
        def limited():
            resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

        self.fill_source()
        words = ("pack", "--archive-size", "100K", self.source, self.out)
        self.assertIn("too large", self.sluice(*words, status=1, preexec_fn=limited).stderr)
        self.assertFalse((self.out / "manifest.sluice").exists())
        self.sluice(*words)
        failed = self.sluice("unpack", self.out, self.back, status=1, preexec_fn=limited)
        self.assertIn("too large", failed.stderr)
        self.assertFalse((self.back / "noise").exists())
        self.unpack()
        self.assertEqual(described(self.back), described(self.source))

    def test_a_kill_between_two_parts_can_be_resumed(self):
        (self.source / "log").write_bytes(TEXT)
        self.pack(size=20_000)
        script = (
            "import os, sys; from sluice import cli; from sluice.folder import Unpacker\n"
            "claim, left = Unpacker._claim, [1, 2]\n"
            "Unpacker._claim = lambda *a: (left or os.kill(os.getpid(), 9)).pop() and claim(*a)\n"
            "cli.main(sys.argv[1:])"
        )
        words = [harness.SLUICE[0], "-c", script, "unpack", "--workers=1", self.out, self.back]
        self.assertEqual(subprocess.run(words, check=False).returncode, -signal.SIGKILL)
        self.assertFalse((self.back / "log").exists())
        self.unpack()
        self.assertEqual(described(self.back), described(self.source))

    def forged(self, name, size=0, parts=1):
        with archive.creating(self.folder / "forged") as file:
            members = [[[name, size, 0o644, 0, ""], 0, parts, 0]]
            archive.write_index(file, {"cut": "", "members": members, "blocks": []})
        return self.folder / "forged"

    def test_nothing_is_written_outside_the_folder(self):
        for name in (f"{self.source}/x", "../source/x", "a/../../source/x", "", "a\0", 7):
            with self.assertRaises(DamagedError):
                Unpacker(self.back).unpack(self.forged(name))
        self.back.mkdir(), (self.back / "door").symlink_to(self.source)
        with self.assertRaisesRegex(SluiceError, "door"):
            Unpacker(self.back).unpack(self.forged("door/x"))
        (self.source / "door").symlink_to(self.source)
        self.pack()
        (self.source / "door").unlink()
        [door] = read_manifest(self.out / "manifest.sluice").links
        with self.assertRaisesRegex(SluiceError, "door"):
            Unpacker(self.back).finish([], [door, door._replace(name="door/x")])
        self.assertEqual(list(self.source.iterdir()), [])

    def test_a_claim_of_a_huge_size_is_refused(self):
        for size, parts in ((1 << 30, 1), (1 << 60, 1), (1 << 60, 2), (-1, 1)):
            with self.assertRaises(DamagedError):
                Unpacker(self.back).unpack(self.forged("x", size, parts))
        self.assertFalse(self.back.exists())


class SmallFiles(FolderCase):
    def setUp(self):
        super().setUp()
        self.values = harness.field((8, 16, 8))
        for name in ("a.f32", "b.8x16x8.F32", "exact.f32", ".f32", "odd.f64", "c.bin"):
            (self.source / name).write_bytes(self.values.tobytes()[: -4 if "odd" in name else None])
        for name, dtype in {"misnamed.f32": "f4", "big": ">f4", "int": "i4", "wide": "f8"}.items():
            with (self.source / name).open("wb") as file:
                np.save(file, self.values.astype(dtype))
        whole = (self.source / "wide").read_bytes()
        for name, content in {"cut": whole[:-8], "longer": whole + b"!", "none.f32": b""}.items():
            (self.source / name).write_bytes(content)
        (self.source / "narrow.f32").write_bytes((self.values.ravel()[:777] / 1e3).tobytes())
        with h5py.File(self.source / "hdf5.f32", "w") as file:
            file["u"] = self.values
        (self.group,) = plan(survey(self.source).files, 1 << 20)
        self.packer = Packer(self.source, Modes.parse("rel:1e-3", ["exact=lossless"]))
        self.packer.write(self.group, self.out)

    def test_the_short_cuts_give_the_same_files(self):
        with mock.patch("sluice.folder.small_files._SMALL_FILE_BYTES", -1):
            self.packer.write(self.group, self.folder / "long")
        slow, quick = Unpacker(self.folder / "slowly"), Unpacker(self.back, staging=True)
        for unpacker, path in ((slow, self.folder / "long"), (quick, self.out)):
            unpacker.unpack(path)
            unpacker.finish([], [])
        self.assertEqual(described(self.back)[::3], described(self.folder / "slowly")[::3])
        self.assertEqual(described(self.back)[0], described(self.source)[0])

    def test_arrays_that_share_a_block_keep_their_own_bounds(self):
        with archive.reading(self.out) as container:
            self.assertLess(len(container.index["blocks"]), 7)
        Unpacker(self.back).unpack(self.out)
        for name in ("a.f32", "narrow.f32"):
            before, after = (np.fromfile(root / name, "f4") for root in (self.source, self.back))
            self.assert_near(before, after, 1e-3 * float(np.ptp(before)))

    def test_staging_replaces_a_partial_file_and_follows_no_link(self):
        self.back.mkdir(), (self.back / "c.bin").write_text("part")
        (self.back / "exact.f32").symlink_to(self.folder / "outside")
        Unpacker(self.back, staging=True).unpack(self.out)
        for name in ("c.bin", "exact.f32"):
            self.assertEqual((self.back / name).read_bytes(), self.values.tobytes())
        self.assertFalse((self.folder / "outside").exists())


if __name__ == "__main__":
    unittest.main()
