"""Squares the journal with the source and the destination, and says what is left to send."""

from __future__ import annotations

import functools
from collections import Counter
from dataclasses import dataclass

from sluice.folder import Entry, Part, Survey
from sluice.folder.plan import bytes_in
from sluice.transfer.journal import Journal, State
from sluice.transfer.layout import INBOX, PARTIAL, TREE, WORK, join
from sluice.transfer.mover import Mover


@dataclass
class Remainder:
    """`parts` are the rest of files that began to travel in archives.

    `waiting` names the archives that lie at the destination.
    """

    files: list[Entry]
    parts: list[Part]
    waiting: set[str]

    @property
    def raw_bytes(self) -> int:
        return sum(file.size for file in self.files) + bytes_in(self.parts)


def start_afresh(journal: Journal, found: Survey, terms: str) -> Remainder:
    files = {file.name: file for file in found.files}
    journal.begin(State(terms, files=files, folders=[folder.name for folder in found.folders]))
    return Remainder(list(found.files), [], set())


def resume(journal: Journal, found: Survey, mover: Mover, *, unpacking: bool) -> Remainder:
    """Forgets and removes what has changed or gone. A kill at any step loses nothing.

    With `unpacking`, an archive that has arrived and is no longer there has been unpacked.
    """
    state = journal.state
    base = join(WORK, state.id)
    files = {file.name: file for file in found.files}
    folders = [folder.name for folder in found.folders]
    stale = {name for name, file in state.files.items() if files.get(name) != file}

    inbox = mover.list_folder(join(base, INBOX))
    waiting = _keep_sound_archives(state, inbox, stale, unpacking=unpacking)
    state.forget_files(stale | _vanished(state, mover, set(waiting.values())))
    # First the journal, or an archive that is removed would pass for unpacked.
    journal.begin(state)

    doomed = [join(INBOX, name) for name in inbox if name not in waiting]
    doomed += [join(TREE, name) for name in [*stale, *set(state.folders).difference(folders)]]
    if doomed := list(filter(mover.carries, doomed)):
        mover.remove([join(base, name) for name in sorted(doomed, reverse=True)])
    if unnamed := [(old, new) for old, new in waiting.items() if old != new]:
        mover.rename([(join(base, INBOX, old), join(base, INBOX, new)) for old, new in unnamed])
    state.files, state.folders = files, folders
    journal.begin(state)
    return _remainder(state, set(waiting.values()))


def _keep_sound_archives(
    state: State, inbox: dict[str, int | None], stale: set[str], *, unpacking: bool
) -> dict[str, str]:
    """Drops the others from `state`. Returns the present and the proper name of each."""
    waiting = {}
    for name, (receipt, parts) in list(state.archives.items()):
        present = name if name in inbox else name + PARTIAL
        if present not in inbox and unpacking:
            continue
        unchanged = stale.isdisjoint(part.file.name for part in parts)
        if unchanged and inbox.get(present) == receipt.stored_bytes:
            waiting[present] = name
        else:
            del state.archives[name]
    return waiting


def _vanished(state: State, mover: Mover, waiting: set[str]) -> set[str]:
    """The files that should be whole at the destination, and are not."""
    listing = functools.cache(mover.list_folder)

    def size_there(name: str) -> int | None:
        folder, _, last = name.rpartition("/")
        staged = listing(join(WORK, state.id, TREE, folder))
        return (staged if last in staged else listing(folder)).get(last)

    unpacked = Counter(
        (part.file.name, part.parts)
        for name, delivery in state.archives.items()
        if name not in waiting
        for part in delivery.parts
    )
    counted = (name for (name, parts), count in unpacked.items() if count == parts)
    whole = filter(mover.carries, counted)
    cut_short = {name for name in state.plain if size_there(name) != state.files[name].size}
    return cut_short | {name for name in whole if size_there(name) is None}


def _remainder(state: State, waiting: set[str]) -> Remainder:
    sent = {part for delivery in state.archives.values() for part in delivery.parts}
    begun = {part.file.name: part.parts for part in sent}
    done = state.plain.union(begun)
    parts = (
        Part(state.files[name], number, count)
        for name, count in sorted(begun.items())
        for number in range(count)
    )
    return Remainder(
        [file for name, file in state.files.items() if name not in done],
        [part for part in parts if part not in sent],
        waiting,
    )
