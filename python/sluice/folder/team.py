"""Shares archives among the ranks of a launcher, and a rank's among its workers.

Ranks call no MPI, so any launcher will do. Each works out the same shares, and none ever waits.
"""

import argparse
import heapq
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from sluice.errors import UsageError
from sluice.folder.workers import Advance, ProgressLine, run_all

Item = TypeVar("Item")

# Open MPI, Hydra and srun. Slurm comes last since mpirun may start its daemons with srun, and only
# a step counts since a batch script has a SLURM_PROCID too.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_MOST_DEFAULT_WORKERS = 16


def add_team_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        "--threads",
        type=int,
        metavar="N",
        help="Processes of each rank. By default one a core, up to 16, and 1 under a launcher.",
    )


class Team(NamedTuple):
    rank: int = 0
    ranks: int = 1
    workers: int = 1

    @staticmethod
    def from_environment(workers: int | None = None) -> "Team":
        if workers is not None and not 1 <= workers <= 1024:
            raise UsageError(f"the number of workers is {workers}; use 1 to 1024")
        for names in _LAUNCHERS:
            if all(name in os.environ for name in names):
                rank, ranks = (os.environ[name].strip() for name in names)
                if not (rank.isdecimal() and ranks.isdecimal() and int(rank) < int(ranks)):
                    raise UsageError(f"{' and '.join(names)} say rank {rank!r} of {ranks!r}")
                if int(ranks) > 1:
                    return Team(int(rank), int(ranks), workers or 1)
                break
        return Team(workers=workers or min(len(os.sched_getaffinity(0)), _MOST_DEFAULT_WORKERS))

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
        """Runs the tasks, which report the bytes done of `total`."""
        run_all(task, items, self.workers, ProgressLine(verb, total, wanted=self.rank == 0))
