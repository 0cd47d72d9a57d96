"""What went how, counted and shown on a terminal."""

from __future__ import annotations

import shutil
import sys
import time
from dataclasses import dataclass, field

_REDRAW_SECONDS = 0.2


def size_in_words(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


@dataclass
class Tally:
    """Bytes are those of the source, except in `archive_bytes`."""

    raw_bytes: int = 0
    resumed_bytes: int = 0
    plain_bytes: int = 0
    packed_bytes: int = 0
    archive_bytes: int = 0
    archives: int = 0
    plain_files: int = 0
    packed_files: set[str] = field(default_factory=set)

    @property
    def sent_bytes(self) -> int:
        return self.plain_bytes + self.archive_bytes


class Progress:
    """One line on standard error, redrawn in place; nothing unless that is a terminal."""

    def __init__(self, tally: Tally):
        self._tally = tally
        self._visible = sys.stderr.isatty()
        self._began = self._drawn = time.monotonic()

    def show(self, state: str) -> None:
        now = time.monotonic()
        if not self._visible or now - self._drawn < _REDRAW_SECONDS:
            return
        self._drawn = now
        tally = self._tally
        moved = tally.plain_bytes + tally.packed_bytes
        done = moved + tally.resumed_bytes
        rate = moved / (now - self._began)
        left = f", {(tally.raw_bytes - done) / rate:.0f} s left" if rate else ""
        line = (
            f"{100 * done // max(tally.raw_bytes, 1):3}% of {size_in_words(tally.raw_bytes)}, "
            f"{size_in_words(rate)}/s{left}; {state}"
        )
        self._draw(line[: shutil.get_terminal_size().columns - 1])

    def clear(self) -> None:
        if self._visible:
            self._draw("")

    @staticmethod
    def _draw(line: str) -> None:
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

    def tell(self, message: str) -> None:
        """Says something, terminal or not."""
        self.clear()
        print(f"sluice: {message}", file=sys.stderr, flush=True)
