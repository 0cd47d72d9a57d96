"""`sluice transfer` to a local path, over a link that the tests can slow down, break and watch."""

import errno
import os
import pty
import random
import shlex
import shutil
import signal
import subprocess
import threading
import time
import unittest
from collections import Counter
from pathlib import Path
from unittest import mock

import harness
import numpy as np

from sluice.errors import SluiceError
from sluice.folder.archive import reading
from sluice.transfer import layout, lease, pipeline, sentinel, worker
from sluice.transfer.launcher import Job, Launcher
from sluice.transfer.local import LocalMover
from sluice.transfer.processes import CommandLauncher, ProcessJob
from sluice.transfer.transfer import Request, transfer

BOUND = 1e-2
ODD = 'it\'s "$(touch x)" é;.txt'


class ThreadJob(Job):
    def __init__(self, arguments, gate):
        self.status, self.cancelled = None, False
        threading.Thread(target=self.work, args=(arguments, gate), daemon=True).start()

    def work(self, arguments, gate):
        if gate.wait(60):
            self.status = worker.main(arguments)

    def ending(self):
        return None if self.status is None else f"ended with status {self.status}"

    def cancel(self):
        self.cancelled = True


class Queue(Launcher):
    """Runs the worker in a thread, once `gate` is set."""

    def __init__(self, *, held=False):
        self.may_queue, self.gate = held, threading.Event()
        if not held:
            self.gate.set()

    def start(self, arguments):
        self.job = ThreadJob(arguments, self.gate)
        return self.job


class Link(LocalMover):
    """Counts how often each part of a file crosses, and calls `hook` before each shipment."""

    streams, batch_seconds = 1, 0

    def __init__(self, folder, crossed, hook):
        super().__init__(folder)
        self.crossed, self.hook, self.count = crossed, hook, 0

    def send(self, shipments, arrived):
        for shipment in shipments:
            self.count += 1
            parts = self.parts(shipment)
            self.hook(self.count, shipment)
            super().send([shipment], arrived)
            self.crossed.update(parts)

    @staticmethod
    def parts(shipment):
        if "/tree/" in shipment.name:
            return [(shipment.name.split("/tree/")[1], 0)]
        with reading(shipment.source) as container:
            return [(entry[0], number) for entry, number, *_ in container.index.get("members", [])]


def cut_at(last):
    def hook(count, _):
        if count > last:
            raise SluiceError("the link is down")

    return hook


def size_of(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def is_alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class TransferCase(harness.Case):
    def setUp(self):
        super().setUp()
        self.source, self.there = self.folder / "from here", self.folder / "to 'there'"
        self.staging, self.crossed = self.folder / "staging", Counter()
        (self.source / "deep/er").mkdir(parents=True)
        (self.source / "hollow").mkdir()
        for number in range(6):
            np.save(self.source / f"deep/{number}.npy", harness.field(seed=number))
        np.save(self.source / "large.npy", harness.field((160, 40, 50)))
        (self.source / ODD).write_text("words " * 100)
        (self.source / ODD).chmod(0o640)
        (self.source / "deep/er/empty").touch()
        (self.source / "link").symlink_to("deep/0.npy")

    def send(self, hook=lambda *_: None, **changes):
        settings = {"packer": Queue(), "unpacker": Queue(), "mode": f"abs:{BOUND}"}
        settings |= {"staging": self.staging, "staging_bytes": 1 << 20} | changes
        return transfer(Request(self.source, Link(self.there, self.crossed, hook), **settings))

    def interrupt(self, after, **changes):
        with self.assertRaisesRegex(SluiceError, "the link is down"):
            self.send(cut_at(after), **changes)
        self.settle()
        self.assert_no_partial_file()

    def settle(self):
        """Ends workers that are threads, as cancelling ends those that are processes."""
        for opened in self.there.glob(f"{layout.WORK}/*/inbox/open-*"):
            opened.rmdir()
        self.until(lambda: not any("ThreadPool" in each.name for each in threading.enumerate()))

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)

    def assert_same(self, name, bound):
        sent, got = self.source / name, self.there / name
        if sent.is_symlink():
            self.assertEqual(got.readlink(), sent.readlink())
        elif sent.suffix == ".npy" and bound:
            self.assertLessEqual(abs(np.load(got).astype("f8") - np.load(sent)).max(), bound)
        elif sent.is_file():
            self.assertTrue(got.read_bytes() == sent.read_bytes(), name)

    def assert_no_partial_file(self):
        for path in self.source.rglob("*"):
            if (self.there / path.relative_to(self.source)).exists():
                self.assert_same(path.relative_to(self.source), BOUND)

    def assert_arrived(self, bound=BOUND):
        def facts(root):
            found = {path.relative_to(root): path.lstat() for path in root.rglob("*")}
            return {name: (each.st_mode, each.st_mtime_ns) for name, each in found.items()}

        self.assertEqual(facts(self.there), facts(self.source))
        for name in facts(self.source):
            self.assert_same(name, bound)
        self.assertEqual(list(self.staging.iterdir()), [])

    def assert_each_crossed_once(self):
        self.assertEqual(set(self.crossed.values()), {1})


class Pipeline(TransferCase):
    def test_a_folder_arrives_packed_within_the_staging_room(self):
        held = []

        def weigh(*_):
            archives = self.staging.glob(f"*/{layout.WORK}/*/inbox/????????-???????.sluice")
            held.append(sum(map(size_of, archives)))

        for number in range(12):
            (self.source / f"noise{number}").write_bytes(random.Random(number).randbytes(200_000))
        report = self.send(weigh)
        self.assert_arrived()
        self.assert_each_crossed_once()
        self.assertEqual(report["packed_bytes"], report["raw_bytes"])
        self.assertGreater(report["ratio"], 1.5)
        self.assertLess(max(held), 1.01 * (1 << 20))

    def test_an_empty_folder_arrives(self):
        shutil.rmtree(self.source)
        self.source.mkdir()
        self.assertEqual(self.send()["files"], 0)
        self.assert_arrived()

    def test_files_join_those_that_are_there(self):
        (self.there / "deep").mkdir(parents=True)
        (self.there / "deep/other").write_text("stays")
        (self.there / "deep/0.npy").write_text("goes")
        self.send()
        self.assertEqual((self.there / "deep/other").read_text(), "stays")
        self.assert_same("deep/0.npy", BOUND)

    def test_a_launcher_that_never_starts_is_cancelled_and_files_travel_plain(self):
        for role in ("packer", "unpacker"):
            with self.subTest(role):
                queue = Queue(held=True)
                report = self.send(**{role: queue})
                self.assert_arrived(bound=0)
                self.assertEqual(report["plain_bytes"], report["raw_bytes"])
                self.assertTrue(queue.job.cancelled)
                shutil.rmtree(self.there)

    def test_plain_files_get_their_permissions_from_a_link_that_keeps_only_times(self):
        def keep_times(source, path):
            os.utime(path, ns=(0, source.stat().st_mtime_ns))

        with mock.patch("shutil.copystat", keep_times):
            self.send(packer=Queue(held=True))
        self.assert_arrived(bound=0)

    def test_unbound_tasks_of_srun_share_the_cores(self):
        with (
            mock.patch("os.cpu_count", lambda: 64),
            mock.patch("os.sched_getaffinity", lambda _: range(64)),
            mock.patch.dict(os.environ, SLURM_STEP_TASKS_PER_NODE="15,16(x100)"),
        ):
            self.assertEqual(worker._cores(), 4)

    def start_late(self, queue):
        def hook(count, _):
            if count == 3:
                queue.gate.set()
                self.until(lambda: list(self.staging.glob(f"*/{layout.WORK}/*/inbox/alive-*")))
                time.sleep(0.3)

        return hook

    def test_a_late_launcher_packs_only_what_is_left(self):
        queue = Queue(held=True)
        report = self.send(self.start_late(queue), packer=queue)
        self.assert_arrived()
        self.assert_each_crossed_once()
        self.assertGreater(min(report["plain_files"], report["packed_files"]), 0)
        self.assertEqual(report["plain_files"] + report["packed_files"], report["files"])

    def test_the_command_that_is_reported_unpacks_what_was_left(self):
        self.there.mkdir(), (self.there / "large.npy").write_text("an older one")
        (self.there / "link").symlink_to("elsewhere")
        queue = Queue(held=True)
        report = self.send(self.start_late(queue), packer=queue, unpacker=None)
        self.assertGreater(min(report["plain_files"], report["packed_files"]), 0)
        self.sluice(*report["unpack_command"][1:])
        shutil.rmtree(report["unpack_command"][2])
        self.assert_arrived()


class Resuming(TransferCase):
    def test_nothing_that_arrived_is_sent_again(self):
        for after in (2, 8, 10):
            with self.subTest(after):
                self.interrupt(after)
                self.assertGreater(self.send()["resumed_bytes"], 0)
                self.assert_arrived()
                self.assert_each_crossed_once()
                self.crossed.clear()
                shutil.rmtree(self.there)

    def test_plain_files_are_kept_and_lost_ones_sent_again(self):
        self.interrupt(4, packer=Queue(held=True))
        next(self.there.glob(f"{layout.WORK}/*/tree/deep/0.npy")).unlink()
        self.send()
        self.assert_arrived()
        self.assertEqual([part for part, n in self.crossed.items() if n > 1], [("deep/0.npy", 0)])

    def test_what_began_packed_ends_plain_if_a_launcher_never_starts(self):
        stuck = Queue(held=True)
        stuck.may_queue = False
        for role, unpacker in [("packer", Queue()), ("unpacker", Queue()), ("unpacker", stuck)]:
            with self.subTest(role), mock.patch.object(pipeline, "PATIENCE_SECONDS", 0):
                self.interrupt(10, unpacker=unpacker)
                report = self.send(**{role: Queue(held=True)})
                self.assert_arrived()
                self.assert_same("large.npy", bound=0)
                self.assertEqual(
                    report["resumed_bytes"] + report["plain_bytes"], report["raw_bytes"]
                )
                shutil.rmtree(self.there)

    def test_a_large_file_gives_the_launcher_a_moment(self):
        queue = Queue()
        queue.may_queue = True
        with mock.patch.multiple(sentinel, _LARGE_BYTES=1 << 20, _PAUSE_SECONDS_PER_BYTE=1e-5):
            self.assertGreater(self.send(packer=queue)["packed_bytes"], 1 << 20)

    def test_changed_and_removed_sources_are_noticed(self):
        self.interrupt(10)
        np.save(self.source / "deep/0.npy", harness.field(seed=50))
        np.save(self.source / "large.npy", harness.field((160, 40, 50), seed=50))
        (self.source / "deep/1.npy").unlink()
        shutil.rmtree(self.source / "deep/er")
        self.assertGreater(self.send()["resumed_bytes"], 0)
        self.assert_arrived()

    def test_a_removed_source_stays_out_though_the_link_cannot_carry_its_name(self):
        (self.source / "à").mkdir()
        names = ("0 é", "à/a")
        for name in names:
            (self.source / name).write_text("soon gone")
        with mock.patch.object(Link, "carries", lambda _, name: name.isascii()):
            with mock.patch("sluice.transfer.worker.publish_here", side_effect=OSError("no time")):
                self.assertRaisesRegex(SluiceError, "no time", self.send)
            self.settle()
            for name in names:
                self.assertTrue(list(self.there.glob(f"{layout.WORK}/*/tree/{name}")))
                (self.source / name).unlink()
            (self.source / "à").rmdir()
            self.send()
        self.assert_arrived()

    def test_a_changed_mode_begins_again(self):
        self.interrupt(8)
        report = self.send(mode="lossless")
        self.assert_arrived(bound=0)
        self.assertEqual(report["resumed_bytes"], 0)
        self.assertIn("mode", report["notes"][0])

    def test_a_removed_destination_begins_again(self):
        self.interrupt(8)
        shutil.rmtree(self.there)
        self.send()
        self.assert_arrived()

    def test_archives_that_are_to_stay_are_kept(self):
        self.interrupt(5, unpacker=None)
        command = self.send(unpacker=None)["unpack_command"]
        self.assert_each_crossed_once()
        self.sluice(*command[1:])
        shutil.rmtree(command[2])
        self.assert_arrived()

    def test_a_journal_that_is_cut_short_still_serves(self):
        self.interrupt(8)
        journal = next(self.staging.glob("*.journal"))
        journal.write_bytes(journal.read_bytes()[:-9])
        self.assertGreater(self.send()["resumed_bytes"], 0)
        self.assert_arrived()


class Faults(TransferCase):
    def test_a_damaged_archive_is_an_error_and_is_sent_again(self):
        def damage(count, shipment):
            if count == 4:
                data = bytearray(shipment.source.read_bytes())
                data[40] ^= 1
                shipment.source.write_bytes(data)

        with self.assertRaisesRegex(SluiceError, "damaged"):
            self.send(damage)
        self.settle()
        self.assert_no_partial_file()
        self.send()
        self.assert_arrived()

    def test_a_full_disk_is_an_error(self):
        full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with mock.patch("os.pwrite", side_effect=full):
            self.assertRaisesRegex(SluiceError, "unpacking.*No space", self.send)
            self.settle()
        self.assert_no_partial_file()
        self.send()
        self.assert_arrived()

    def test_a_source_that_changes_on_its_way_is_an_error(self):
        with self.assertRaisesRegex(SluiceError, "changed while"):
            self.send(lambda _, shipment: os.utime(shipment.source), packer=Queue(held=True))

    def test_a_silent_worker_is_an_error(self):
        def haunt(count, _):
            if count == 1:
                opened = next(self.there.glob(f"{layout.WORK}/*/inbox/open-*"))
                opened.with_name(opened.name.replace("open", "alive") + "-lost-0").touch()

        unpacker = Queue(held=True)
        unpacker.may_queue = False
        with mock.patch.object(layout, "SILENCE_SECONDS", 0.3):
            with self.assertRaisesRegex(SluiceError, "silent"):
                self.send(haunt, unpacker=unpacker, packer=Queue(held=True))
            self.settle()

    def test_a_worker_that_writes_during_the_clearing_up_is_no_error(self):
        faults = [SluiceError("Directory not empty")]

        def remove(link, names):
            if names == [layout.WORK] and faults:
                raise faults.pop()
            LocalMover.remove(link, names)

        with (
            mock.patch.object(Link, "remove", remove),
            mock.patch.object(layout, "BEAT_SECONDS", 0.1),
        ):
            self.send()
        self.assertEqual(faults, [])
        self.assert_arrived()

    def test_a_second_transfer_is_refused_from_here_and_from_elsewhere(self):
        def intrude(count, _):
            for staging in (self.staging, self.folder / "elsewhere") if count == 1 else ():
                self.assertRaisesRegex(SluiceError, "another transfer", self.send, staging=staging)

        with mock.patch.object(lease, "BEAT_SECONDS", 0.3):
            self.send(intrude)
        self.assert_arrived()


class Command(TransferCase):
    def words(self, *more):
        places = (self.source, self.there, "--staging", self.staging)
        return ["transfer", "--mode", f"abs:{BOUND}", *map(str, places), *more]

    def test_progress_is_shown_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        with mock.patch("sys.stderr", os.fdopen(os.dup(terminal), "w")) as stream:
            self.send(lambda count, _: time.sleep(0.3 * (count == 2)))
            stream.close()
        self.assertRegex(os.read(screen, 4096).decode(), r"\d+% of 2\.\d+ MB")

    @unittest.skipUnless(shutil.which("mpiexec.mpich"), "MPICH is not installed")
    def test_ranks_share_the_work(self):
        ranks = CommandLauncher(["mpiexec.mpich", "-n", "2"])
        ranks.may_queue = False
        self.assertGreater(self.send(packer=ranks, unpacker=ranks)["ratio"], 4)
        self.assert_arrived()
        self.assert_each_crossed_once()

    def test_a_killed_transfer_ends_its_launcher_and_resumes(self):
        self.interrupt(9)
        note = self.folder / "pid"
        waiting = shlex.join(["sh", "-c", 'echo $$ > "$0"; exec sleep 60', str(note)])
        command = [*harness.SLUICE, *self.words("--unpack-launcher", waiting)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            self.assertIn("for the launcher", process.stderr.readline())
            self.until(lambda: note.exists() and note.read_text())
            process.send_signal(signal.SIGKILL)
        self.until(lambda: not is_alive(int(note.read_text())))
        self.assert_no_partial_file()
        report = self.report(*self.words())
        self.assert_arrived()
        self.assertEqual(report["resumed_bytes"] + report["packed_bytes"], report["raw_bytes"])
        self.assertGreater(report["resumed_bytes"], 0)

    def test_a_launcher_that_loses_a_signal_gets_another(self):
        note = self.folder / "heard"
        script = """trap 'echo >> "$0"; trap "exit 7" TERM' TERM; : > "$0"; """
        job = ProcessJob(["sh", "-c", script + "while :; do sleep 0.1; done", str(note)])
        self.until(note.exists)
        job.cancel()
        self.assertEqual((note.read_text(), job._process.returncode), ("\n", 7))

    def test_a_worker_that_dies_is_an_error(self):
        dying = CommandLauncher(["sh", "-c", "echo out of time; kill -9 $$"])
        dying.may_queue = False
        with self.assertRaisesRegex(SluiceError, "packing.*signal 9: out of time"):
            self.send(packer=dying)

    def test_wrong_calls_write_nothing(self):
        before = sorted(self.folder.rglob("*"))
        for more, fault in [
            (["--staging", self.source / "s"], "staging"),
            (["--mode-for", "nothing=abs:1"], "matches no"),
            (["--launcher", "srun 'x"], "quotation"),
        ]:
            self.assertIn(fault, self.sluice(*self.words(*more), status=2).stderr)
        self.there = self.source / "deep/copy"
        self.assertRaisesRegex(SluiceError, "lies in the source", self.send)
        self.assertEqual(sorted(self.folder.rglob("*")), before)


if __name__ == "__main__":
    unittest.main(buffer=True)
