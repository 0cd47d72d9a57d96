"""The mover and the launcher over SSH: the system's ssh, and one connection for all they do."""

from __future__ import annotations

import atexit
import base64
import math
import os
import re
import shlex
import stat
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from sluice.errors import SluiceError, UsageError
from sluice.transfer.launcher import Job, Launcher
from sluice.transfer.mover import Shipment
from sluice.transfer.processes import SshLauncher
from sluice.transfer.sessions import Session, SessionMover, request

_DESTINATION = re.compile(r"((?:[^/:\[]*@)?(?:\[[^/\]]+\]|[^/:@\[]+)):(.*)", re.DOTALL)
_HOST = re.compile(r"(\w[\w.@+\\-]*@)?[\w:][\w.:%+-]*")
_BLOCK_BYTES = 1 << 18
_SECONDS_TO_TYPE = 300
# What a user's configuration may set up for a shell, and what would spoil a stream of bytes.
_PLAIN_CHANNEL = ["-T", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none"]


def split_destination(destination: str) -> tuple[str, str] | None:
    """The host and the path of `[user@]host:path`. A slash before the colon makes it local."""
    match = _DESTINATION.fullmatch(destination)
    return (match[1], match[2]) if match else None


class SshConnection:
    """Logs in once, or not at all if the user's own ControlMaster is up. Ends with this process."""

    def __init__(self, host: str, python: str, timeout: float):
        self.host = re.sub(r"\[(.*)\]$", r"\1", host)
        if not _HOST.fullmatch(self.host):
            raise UsageError(f"{host!r} is not a host name, nor user@host")
        self._python, self._timeout = python, timeout
        self._sockets: tempfile.TemporaryDirectory[str] | None = None
        self._control: list[str] = []
        self._master: Session | None = None

    def open(self, folder: str = "") -> str:
        """Connects, and returns the folder's absolute path at the host."""
        options = ["-oControlMaster=no"]
        if not self._has_master():
            self._sockets = _socket_folder()
            self._control = ["-S", f"{self._sockets.name}/ssh"]
            options = [*self._control, "-oControlMaster=yes", "-oControlPersist=no"]
            options += [f"-oConnectTimeout={math.ceil(self._timeout)}", "-oServerAliveCountMax=4"]
            options += [f"-oServerAliveInterval={math.ceil(self._timeout / 4)}"]
        ssh = ["ssh", *_PLAIN_CHANNEL, *options, "--", self.host]
        prompts = sys.stderr.isatty()
        try:
            self._master = self._agent(ssh, folder, _SECONDS_TO_TYPE if prompts else self._timeout)
            (path,) = self._master.exchange([request("locate", "")], 1)
        except BaseException:
            self.close()
            raise
        return str(path)

    def session(self, folder: str) -> Session:
        return self._agent(self._channel(), folder, self._timeout)

    def launcher(self, command: Sequence[str]) -> Launcher:
        return SshLauncher(self._channel(), self._python, command)

    def close(self) -> None:
        master, self._master = self._master, None
        if master:
            master.close()
        if self._sockets:
            self._sockets.cleanup()

    def _channel(self) -> list[str]:
        # Without its master, ssh would quietly log in anew; the proxy makes that fail.
        options = [*self._control, "-oControlMaster=no", "-oProxyCommand=false"]
        return ["ssh", *_PLAIN_CHANNEL, *options, "--", self.host]

    def _has_master(self) -> bool:
        check = ["ssh", "-O", "check", "--", self.host]
        try:
            done = subprocess.run(check, input=b"", capture_output=True, timeout=self._timeout)
        except subprocess.TimeoutExpired:
            return False
        except OSError as error:
            raise SluiceError(f"cannot start ssh: {error.strerror}") from error
        return done.returncode == 0

    def _agent(self, ssh: Sequence[str], folder: str, timeout: float) -> Session:
        # One line of plain letters gets through any login shell.
        text = base64.b64encode(
            zlib.compress(Path(__file__).with_name("ssh_agent.py").read_bytes())
        )
        script = f'import base64,zlib;exec(zlib.decompress(base64.b64decode("{text.decode()}")))'
        command = shlex.join([self._python, "-I", "-c", script, folder])
        return Session([*ssh, command], self.host, timeout)


def _socket_folder() -> tempfile.TemporaryDirectory[str]:
    """A socket's path holds about 100 bytes, and ssh reads percent signs and quotes in it."""
    usable = re.fullmatch(r"[\w/.-]{1,60}", tempfile.gettempdir(), re.ASCII)
    return tempfile.TemporaryDirectory(prefix="sluice-", dir=None if usable else "/tmp")


class HostLauncher(Launcher):
    """Starts workers at a host that no mover is connected to. It logs in at once."""

    def __init__(self, connection: SshConnection, command: Sequence[str]):
        connection.open()
        atexit.register(connection.close)
        self._launcher = connection.launcher(command)
        self.may_queue = self._launcher.may_queue

    def start(self, arguments: Sequence[str]) -> Job:
        return self._launcher.start(arguments)


class SshMover(SessionMover):
    """Streams files to a small agent at the host. A relative folder starts at the login's home."""

    def __init__(self, connection: SshConnection, folder: str):
        super().__init__()
        self._connection = connection
        self.root = connection.open(folder)
        self.location = f"{connection.host}:{self.root}"

    def launcher(self, command: Sequence[str] = ()) -> Launcher:
        return self._connection.launcher(command)

    def close(self) -> None:
        super().close()
        self._connection.close()

    def _open_session(self) -> Session:
        return self._connection.session(self.root)

    def _put(self, shipment: Shipment) -> Iterator[bytes]:
        try:
            with shipment.source.open("rb") as file:
                status = os.fstat(file.fileno())
                left, mode = status.st_size, stat.S_IMODE(status.st_mode) & 0o777
                yield request("put", shipment.name, left, mode, status.st_mtime_ns)
                while left:
                    block = file.read(min(left, _BLOCK_BYTES))
                    if not block:
                        raise SluiceError(f"{shipment.source} shrank while it was being sent")
                    left -= len(block)
                    yield block
        except OSError as error:
            raise SluiceError(f"cannot read {shipment.source}: {error.strerror}") from error
