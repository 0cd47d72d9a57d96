"""Packs or unpacks for a transfer. Any number of these can run at once, with or without MPI.

Arguments: pack|unpack ROOT ID RUN, and for packing SOURCE MODE CODEC [PATTERN=MODE ...].
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from sluice.errors import DamagedError, SluiceError
from sluice.folder import Group, Modes, Packer, Unpacker
from sluice.folder.process import tune_memory
from sluice.transfer import layout
from sluice.transfer.layout import ARCHIVE, CONTENTS, INBOX, LEASE, ORDER, TREE, WORK, join, mark
from sluice.transfer.messages import read_contents, read_order
from sluice.transfer.publish import IncompleteError, publish_here

_POLL_SECONDS = 0.01
_IDLE_POLL_SECONDS = 0.5
_MOST_CORES = 16
# Of Open MPI, Hydra and srun, whose list is like 32(x3),31. mpirun may itself run under srun.
_RANKS_HERE = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE")


def _cores() -> int:
    """This process's share of the cores, whether or not its launcher binds it to them."""
    said = " ".join(os.environ.get(name, "") for name in _RANKS_HERE)
    ranks = max([1, *map(int, re.findall(r"(?<![x\d])\d+", said))])
    cores = min(len(os.sched_getaffinity(0)), (os.cpu_count() or 1) // ranks)
    return max(1, min(cores, _MOST_CORES))


class Worker(ABC):
    """Takes tasks from an inbox until its run is over."""

    def __init__(self, root: Path, identity: str, run: str):
        self.root, self.run = root, run
        self.base = join(WORK, identity)
        self.inbox = root / self.base / INBOX
        self._name = os.urandom(4).hex()
        self._sign: Path | None = None
        self._beaten = 0.0
        self._lease: set[str] = set()
        self._heard = time.monotonic()

    @abstractmethod
    def tasks(self, names: set[str]) -> Iterator[str]:
        """Those of the inbox's names that are due, most urgent first."""

    @abstractmethod
    def perform(self, task: str) -> None:
        """Called from several threads at once."""

    def serve(self, threads: int) -> int:
        running: dict[Future[None], str] = {}
        busy = time.monotonic()
        with ThreadPoolExecutor(threads) as pool:
            while (names := self._look()) is not None:
                for task in self.tasks(names):
                    if len(running) == threads:
                        break
                    if mark("claim", self.run, task) not in names and self._claim(task):
                        running[pool.submit(self.perform, task)] = task
                if not running:
                    idle = time.monotonic() - busy
                    time.sleep(min(max(idle / 50, _POLL_SECONDS), _IDLE_POLL_SECONDS))
                    continue
                for done in wait(running, _POLL_SECONDS * 5, FIRST_COMPLETED).done:
                    task = running.pop(done)
                    if failure := done.exception():
                        return self._give_up(task, failure)
                busy = time.monotonic()
        return 0

    def _look(self) -> set[str] | None:
        """The inbox's names, or None once this run is over."""
        with contextlib.suppress(FileNotFoundError):
            names = {entry.name for entry in os.scandir(self.inbox)}
            if mark("open", self.run) in names and self._beat():
                return names
        return None

    def _beat(self) -> bool:
        """Shows that this worker lives, and returns whether the transfer does."""
        now = time.monotonic()
        if not self._sign or now - self._beaten >= layout.BEAT_SECONDS:
            sign = self.inbox / mark("alive", self.run, f"{self._name}-{time.time_ns():x}")
            if self._sign:
                self._sign.rename(sign)
            else:
                sign.touch()
            self._sign, self._beaten = sign, now
            lease = {path.name for path in (self.root / WORK).glob(f"{LEASE}*")}
            if lease != self._lease:
                self._lease, self._heard = lease, now
        return now - self._heard < layout.SILENCE_SECONDS

    def _claim(self, task: str) -> bool:
        try:
            (self.inbox / mark("claim", self.run, task)).touch(exist_ok=False)
        except (FileExistsError, FileNotFoundError):
            return False
        if (self.inbox / task).exists():
            return True
        self.release(task)  # another worker did it since the listing
        return False

    def release(self, task: str) -> None:
        (self.inbox / task).unlink(missing_ok=True)
        (self.inbox / mark("claim", self.run, task)).unlink(missing_ok=True)

    def _give_up(self, task: str, failure: BaseException) -> int:
        message = str(failure) if isinstance(failure, SluiceError | OSError) else repr(failure)
        report = {
            "message": message,
            "archives": [task] if isinstance(failure, DamagedError) else [],
            "files": failure.names if isinstance(failure, IncompleteError) else [],
        }
        print(message, file=sys.stderr, flush=True)  # a full disk takes no report
        with contextlib.suppress(OSError):
            draft = self.inbox / f".{self._name}"
            draft.write_text(json.dumps(report))
            draft.rename(self.inbox / mark("failed", self.run, self._name))
        return 1


class PackWorker(Worker):
    def __init__(self, root: Path, identity: str, run: str, words: Sequence[str]):
        super().__init__(root, identity, run)
        source, mode, codec, *rules = words
        notes = root / self.base / TREE
        # No staged archive outlives its run, so none needs to reach the disk.
        self._packer = Packer(Path(source), Modes.parse(mode, rules, codec), notes, sync=False)

    def tasks(self, names: set[str]) -> Iterator[str]:
        return iter(sorted(name for name in names if layout.is_task(name, ORDER)))

    def perform(self, task: str) -> None:
        parts = read_order(self.inbox / task)
        name = task.removesuffix(ORDER) + ARCHIVE
        self._packer.write(Group(name, parts), self.inbox / name)
        self.release(task)


class UnpackWorker(Worker):
    def __init__(self, root: Path, identity: str, run: str):
        super().__init__(root, identity, run)
        self._unpacker = Unpacker(root / self.base / TREE, staging=True)

    def tasks(self, names: set[str]) -> Iterator[str]:
        yield from self._archives(names)
        finish = mark("finish", self.run)
        # A listing is not a snapshot, so only one made after the mark was seen counts.
        if finish in names and not self._archives({path.name for path in self.inbox.iterdir()}):
            yield finish

    def perform(self, task: str) -> None:
        if task.endswith(ARCHIVE):
            self._unpacker.unpack(self.inbox / task)
            self.release(task)
            return
        contents, plain = read_contents(self.inbox / mark(CONTENTS, self.run))
        publish_here(self.root, join(self.base, TREE), contents, plain)
        (self.inbox / mark("finished", self.run)).touch()

    @staticmethod
    def _archives(names: set[str]) -> list[str]:
        return sorted(name for name in names if layout.is_task(name, ARCHIVE))


def main(arguments: Sequence[str], threads: int | None = None) -> int:
    """Serves in this process, which may be another program's. Returns the exit status."""
    role, root, identity, run, *rest = arguments
    try:
        if role == "pack":
            return PackWorker(Path(root), identity, run, rest).serve(threads or _cores())
        return UnpackWorker(Path(root), identity, run).serve(threads or _cores())
    except (SluiceError, OSError) as error:
        print(error, file=sys.stderr)
        return 1


def _main_in_processes(arguments: Sequence[str]) -> int:
    """One for each core, since threads would take turns on small files and inside HDF5."""
    tune_memory()
    for _ in range(cores := _cores()):
        if os.fork() == 0:
            os._exit(main(arguments, threads=1))  # the transfer waits for this end
    for _ in range(cores):
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status < 0:
            print(f"a worker was killed by signal {-status}", file=sys.stderr)
        if status:
            return 1  # the transfer then ends the others
    return 0


if __name__ == "__main__":
    sys.exit(_main_in_processes(sys.argv[1:]))
