"""What a transfer needs of whatever starts its workers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

WORKER_MODULE = "sluice.transfer.worker"


class Job(ABC):
    """A worker that has been asked for: waiting in a queue, running or ended."""

    @abstractmethod
    def ending(self) -> str | None:
        """None while it waits or runs; then how it ended, in words. Called often: never blocks."""

    @abstractmethod
    def cancel(self) -> None:
        """Ends this job alone, by its id, waiting or running. Harmless once it has ended."""


class Launcher(ABC):
    """Runs a worker somewhere, perhaps much later or never.

    A worker is `python -m sluice.transfer.worker ARGUMENTS`, or `main(ARGUMENTS)` of that
    module. It talks to the transfer only through files, and leaves when its run is over.
    """

    #: Whether a job may wait in a queue. While it does, files travel uncompressed.
    may_queue: bool = True

    @abstractmethod
    def start(self, arguments: Sequence[str]) -> Job:
        """Asks for one worker, and returns without waiting for it."""
