"""The compiled `sluice` runs this for its Python commands. The package lies beside it.

The python3 on PATH may be old or bare, so this runs on any Python 3, and moves to the system's if
that one is better equipped.
"""

import os
import sys
from importlib.util import find_spec

SYSTEM_PYTHON = "/usr/bin/python3"
OLDEST = (3, 10)
HAS_ALL = "import sys, importlib.util as u; sys.exit(sys.version_info < %r or not u.find_spec(%r))"


def system_is_better() -> bool:
    if "_SLUICE_PYTHON" in os.environ or not os.access(SYSTEM_PYTHON, os.X_OK):
        return False
    if sys.version_info >= OLDEST and find_spec("numpy"):
        return False
    import subprocess

    return subprocess.call([SYSTEM_PYTHON, "-c", HAS_ALL % (OLDEST, "numpy")]) == 0


if __name__ == "__main__":
    if system_is_better():
        os.environ["_SLUICE_PYTHON"] = SYSTEM_PYTHON
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, *sys.argv])
    if sys.version_info < OLDEST:
        sys.exit("sluice: this command needs Python 3.10 or later as the python3 on PATH")
    from sluice.cli import main

    sys.exit(main())
