"""The far end of an SSH session (see sessions.py).

Its text is sent over the connection, so it needs nothing there but Python 3.7.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import shutil
import sys
from pathlib import Path

_BLOCK_BYTES = 1 << 18


def say(line: str) -> None:
    print(line, flush=True)


class Agent:
    def __init__(self, root: str):
        self.root = Path(root).expanduser().absolute()

    def path(self, name: str) -> Path:
        # Names arrive as UTF-8, whatever the locale of this login is.
        return self.root / os.fsdecode(name.encode("utf-8", "surrogateescape"))

    def locate(self, name: str) -> str:
        return os.path.realpath(self.path(name))

    def put(self, name: str, size: int, mode: int, modified_ns: int) -> None:
        path = self.path(name)
        with contextlib.suppress(FileNotFoundError):
            path.unlink()
        with path.open("xb") as file:
            # Some file systems keep no modes or times; the content is what was asked for.
            with contextlib.suppress(OSError):
                os.fchmod(file.fileno(), mode)
            while size:
                block = sys.stdin.buffer.read(min(size, _BLOCK_BYTES))
                if not block:
                    sys.exit("the connection ended within a file")
                size -= file.write(block)
                if size:
                    say("")
        with contextlib.suppress(OSError):
            os.utime(path, ns=(modified_ns, modified_ns))

    def make_folder(self, name: str) -> None:
        self.path(name).mkdir(parents=True, exist_ok=True)

    def rename(self, old: str, new: str) -> None:
        self.path(old).replace(self.path(new))

    def list_folder(self, name: str) -> dict[str, int | None]:
        found: dict[str, int | None] = {}
        with contextlib.suppress(FileNotFoundError):
            for entry in list(os.scandir(self.path(name))):
                with contextlib.suppress(FileNotFoundError):  # a worker has just removed it
                    folder = entry.is_dir(follow_symlinks=False)
                    size = None if folder else entry.stat(follow_symlinks=False).st_size
                    found[os.fsencode(entry.name).decode("utf-8", "surrogateescape")] = size
        return found

    def fetch(self, name: str) -> str:
        return base64.b64encode(self.path(name).read_bytes()).decode()

    def remove(self, name: str) -> None:
        path = self.path(name)
        with contextlib.suppress(FileNotFoundError):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()


def main() -> None:
    agent = Agent(sys.argv[1])
    say("sluice session")
    for line in sys.stdin.buffer:
        operation, *arguments = json.loads(line)
        try:
            say(json.dumps({"result": getattr(agent, operation)(*arguments)}))
        except OSError as error:
            verb = {"put": "write", "fetch": "read"}.get(operation, operation.replace("_", " "))
            cause = f"cannot {verb} {agent.path(arguments[0])}: {error.strerror or error}"
            say(json.dumps({"error": cause}))
            return


if __name__ == "__main__":
    main()
