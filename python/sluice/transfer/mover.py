"""What a transfer needs of the way to its destination."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sluice.transfer.launcher import Launcher


@dataclass(frozen=True)
class Shipment:
    """One local file, and the name that it gets at the destination."""

    source: Path
    name: str
    size: int


class Mover(ABC):
    """Moves files into one folder, its root, which need not exist yet.

    Names are POSIX paths relative to the root ("" is the root), and may hold what `carries` allows.
    Methods block until they are done, are called from several threads at once, and raise
    SluiceError with the cause. None may wait for ever on a dead peer.

    A mover need not write atomically: the transfer sends to temporary names and renames.
    """

    #: The destination in one spelling, for messages and for finding its journal.
    location: str
    #: The root as a process at the destination names it.
    root: str
    #: How many calls of `send` at once keep the link busy.
    streams: int = 2
    #: How long one `send` should last, so that starting it costs little in comparison.
    batch_seconds: float = 0.5
    #: The pause between two looks at a folder that a worker reports in.
    poll_seconds: float = 0.1

    @abstractmethod
    def send(self, shipments: Sequence[Shipment], arrived: Callable[[Shipment], None]) -> None:
        """Copies the files, in one session, into folders that exist, replacing what is there.

        Calls `arrived` once for each, as soon as it is known to be whole.
        """

    @abstractmethod
    def make_folders(self, names: Sequence[str]) -> None:
        """Makes the folders that are missing. Parents come first; "" makes the root's too."""

    @abstractmethod
    def rename(self, pairs: Sequence[tuple[str, str]]) -> None:
        """Renames, in order: a file (replacing a file), or a folder (to a name that is free)."""

    @abstractmethod
    def list_folder(self, name: str) -> dict[str, int | None]:
        """The size of each entry, hidden ones too, and None for a folder; {} if it is absent."""

    @abstractmethod
    def fetch(self, name: str) -> bytes:
        """The content of a small file. Only a failure's message is fetched, so it may be slow."""

    @abstractmethod
    def remove(self, names: Sequence[str]) -> None:
        """Removes files, and folders with all that they hold. An absent name is no error."""

    def prepare(self) -> None:
        """Begins what the first calls would wait for, and changes nothing at the destination."""
        return

    def carries(self, name: str) -> bool:
        """Whether the other methods take this name. A file that has another travels packed."""
        return True

    def launcher(self, command: Sequence[str] = ()) -> Launcher | None:
        """Starts workers at the destination, behind `command` (srun ...); None if it cannot."""
        return None

    def close(self) -> None:
        """Ends the mover's sessions; calls in flight in other threads fail soon after."""
        return
