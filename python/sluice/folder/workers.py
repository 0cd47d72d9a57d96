"""Runs tasks in forked processes. Threads would take turns on small files, and inside HDF5."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Generic, TypeVar

from sluice.errors import SluiceError

Item = TypeVar("Item")
Advance = Callable[[int], None]

_REDRAW_SECONDS = 0.2


class _StoppedError(Exception):
    """Ends a worker's task because another's has failed, or the command has gone."""


class ProgressLine:
    """One line on standard error, if that is a terminal."""

    def __init__(self, verb: str, total: int, wanted: bool) -> None:
        self._verb, self._total = verb, max(total, 1)
        self._visible = wanted and sys.stderr.isatty()
        self._began, self._drawn = time.monotonic(), 0.0

    def show(self, done: int) -> None:
        elapsed = time.monotonic() - self._began
        if elapsed >= self._drawn + _REDRAW_SECONDS:
            self._drawn = elapsed
            share = min(done / self._total, 1)
            self._draw(f"{self._verb}: {share:.0%}, {done / elapsed / 1e6:.0f} MB/s")

    def clear(self) -> None:
        self._draw("")

    def _draw(self, text: str) -> None:
        if self._visible:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def run_all(
    task: Callable[[Item, Advance], None], items: Sequence[Item], workers: int, line: ProgressLine
) -> None:
    """Tasks report the bytes that they have done. The first failure stops all, and is raised."""
    try:
        if min(workers, len(items)) > 1:
            _Crew(task, items, min(workers, len(items))).run(line)
            return
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            line.show(done)

        for item in items:
            task(item, advance)
    finally:
        line.clear()


class _Crew(Generic[Item]):
    def __init__(
        self, task: Callable[[Item, Advance], None], items: Sequence[Item], size: int
    ) -> None:
        self._task, self._items, self._parent = task, items, os.getpid()
        self._context = multiprocessing.get_context("fork")
        self._next = self._context.Value("q", 0)
        self._stopped = self._context.RawValue("b", 0)
        self._done = self._context.RawArray("q", size)

    def run(self, line: ProgressLine) -> None:
        processes, outcomes = [], []
        try:
            for number in range(len(self._done)):
                outcome, sender = self._context.Pipe(duplex=False)
                process = self._context.Process(target=self._serve, args=(number, sender))
                process.start()
                sender.close()
                processes.append(process)
                outcomes.append(outcome)
            while outcomes:
                ended = wait(outcomes, _REDRAW_SECONDS)
                for outcome in [each for each in outcomes if each in ended]:
                    outcomes.remove(outcome)
                    _raise_failure(outcome)
                line.show(sum(self._done))
        finally:
            self._stopped.value = 1
            for process in processes:
                process.join()

    def _serve(self, number: int, outcome: Connection) -> None:
        def advance(count: int) -> None:
            if self._stopped.value or os.getppid() != self._parent:
                raise _StoppedError
            self._done[number] += count

        try:
            while (index := self._take()) < len(self._items):
                advance(0)
                self._task(self._items[index], advance)
        except _StoppedError:
            return
        except (SluiceError, OSError, MemoryError, ImportError, KeyboardInterrupt) as error:
            outcome.send(error)
        else:
            outcome.send(None)

    def _take(self) -> int:
        with self._next.get_lock():
            self._next.value += 1
            return int(self._next.value) - 1


def _raise_failure(outcome: Connection) -> None:
    try:
        failure = outcome.recv()
    except EOFError:
        raise SluiceError("a worker died; if memory is short, use fewer --workers") from None
    if failure is not None:
        raise failure
