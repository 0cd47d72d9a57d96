"""The compiled `sluice` runs this for its Python commands. The package lies beside it.

The python3 on PATH may be old or bare, so this runs on any Python 3. It then moves to the system's,
and back if that one is no better equipped.
"""

import os
import sys
from importlib.util import find_spec

SYSTEM_PYTHON = "/usr/bin/python3"
OLDEST = (3, 10)


def move_to(python: str) -> None:
    os.environ["_SLUICE_PYTHON"] = python
    os.execv(python, [python, *sys.argv])


def choose_python() -> None:
    first = os.environ.pop("_SLUICE_FIRST_PYTHON", None)
    if sys.version_info >= OLDEST and find_spec("numpy"):
        return
    if first:
        move_to(first)
    if "_SLUICE_PYTHON" not in os.environ and os.access(SYSTEM_PYTHON, os.X_OK):
        os.environ["_SLUICE_FIRST_PYTHON"] = sys.executable
        move_to(SYSTEM_PYTHON)


if __name__ == "__main__":
    choose_python()
    if sys.version_info < OLDEST:
        sys.exit("sluice: this command needs Python 3.10 or later as the python3 on PATH")
    from sluice.cli import main

    sys.exit(main())
