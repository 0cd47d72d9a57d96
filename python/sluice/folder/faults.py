"""Errors that say what was being done, and to which file."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from sluice.errors import SluiceError, UsageError


def quoted(path: Path | str) -> str:
    return repr(os.fspath(path))


@contextlib.contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SluiceError(f"cannot {action} {quoted(path)}: {error.strerror or error}") from error


def require_outside(output: Path, source: Path) -> None:
    if Path(os.path.realpath(output)).is_relative_to(os.path.realpath(source)):
        raise UsageError(f"{quoted(output)} lies within {quoted(source)}, which must not change")
