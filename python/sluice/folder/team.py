"""Shares archives among the ranks of a launcher, and a rank's among its threads.

Ranks call no MPI, so any launcher will do. Each works out the same shares, and none ever waits.
"""

import argparse
import heapq
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

from sluice.errors import UsageError

Item = TypeVar("Item")
Advance = Callable[[int], None]

# Open MPI, Hydra and srun. Slurm comes last since mpirun may start its daemons with srun, and only
# a step counts since a batch script has a SLURM_PROCID too.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_MOST_DEFAULT_THREADS = 16
_REDRAW_SECONDS = 0.2


class _StoppedError(Exception):
    """Ends a thread's work because another's has failed."""


def add_team_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        type=int,
        metavar="N",
        help="Threads of each rank. By default one a core, up to 16, and 1 under a launcher.",
    )


class Team(NamedTuple):
    rank: int = 0
    ranks: int = 1
    threads: int = 1

    @staticmethod
    def from_environment(threads: int | None = None) -> "Team":
        if threads is not None and not 1 <= threads <= 1024:
            raise UsageError(f"the number of threads is {threads}; use 1 to 1024")
        for names in _LAUNCHERS:
            if all(name in os.environ for name in names):
                rank, ranks = (os.environ[name].strip() for name in names)
                if not (rank.isdecimal() and ranks.isdecimal() and int(rank) < int(ranks)):
                    raise UsageError(f"{' and '.join(names)} say rank {rank!r} of {ranks!r}")
                if int(ranks) > 1:
                    return Team(int(rank), int(ranks), threads or 1)
                break
        return Team(threads=threads or min(len(os.sched_getaffinity(0)), _MOST_DEFAULT_THREADS))

    def share(self, items: Sequence[Item], cost: Callable[[Item], int]) -> list[Item]:
        """This rank's items. The dearest goes first, each to the rank that has least so far."""
        loads = [(0, rank) for rank in range(self.ranks)]
        mine = []
        for item in sorted(items, key=cost, reverse=True):
            load, rank = loads[0]
            heapq.heapreplace(loads, (load + cost(item), rank))
            if rank == self.rank:
                mine.append(item)
        return mine

    def work(
        self, task: Callable[[Item, Advance], None], items: Sequence[Item], verb: str, total: int
    ) -> None:
        """Runs the tasks, which report the bytes done of `total`. The first failure stops all."""
        waiting, stopped, done = deque(items), threading.Event(), [0] * self.threads

        def serve(thread: int) -> None:
            def advance(count: int) -> None:
                if stopped.is_set():
                    raise _StoppedError
                done[thread] += count

            while not stopped.is_set():
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                task(item, advance)

        line = _ProgressLine(verb, total, visible=self.rank == 0 and sys.stderr.isatty())
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                running = {pool.submit(serve, thread) for thread in range(self.threads)}
                while running:
                    ended, running = wait(running, _REDRAW_SECONDS, FIRST_EXCEPTION)
                    for future in ended:
                        future.result()
                    line.show(sum(done))
            finally:
                stopped.set()
                line.clear()


class _ProgressLine:
    def __init__(self, verb: str, total: int, visible: bool) -> None:
        self._verb, self._total, self._visible = verb, max(total, 1), visible
        self._began = time.monotonic()

    def show(self, done: int) -> None:
        rate = done / (time.monotonic() - self._began)
        self._draw(f"{self._verb}: {min(done / self._total, 1):.0%}, {rate / 1e6:.0f} MB/s")

    def clear(self) -> None:
        self._draw("")

    def _draw(self, text: str) -> None:
        if self._visible:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def tidy_up_when_terminated() -> None:
    """Lets the signals of a batch system or a closed terminal unwind as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
