"""Workers that are child processes: here, behind a command such as srun, or behind ssh."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from sluice.errors import SluiceError
from sluice.transfer.launcher import WORKER_MODULE, Job, Launcher

_GRACE_SECONDS = 3.0
_AFTERMATH_SECONDS = 1.0
_LAST_WORDS_BYTES = 2000
# Runs its arguments, and ends its own process group when its input closes. So a launcher does not
# outlive a transfer that was killed, on either side of ssh. The signal is repeated: srun loses one
# that comes while it launches its tasks, and would keep its nodes.
_TETHER = (
    "sh",
    "-c",
    'exec 3<&0; { read -r _ <&3; trap "" TERM; for _ in 1 2 3 4 5; do'
    " kill -TERM 0; sleep 1; kill -0 $$ || break; done; } >/dev/null 2>&1 &"
    ' exec "$@" </dev/null 3<&-',
    "sluice",
)


class ProcessJob(Job):
    """A child in a process group of its own, which ends with the transfer."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str] | None = None,
        tether: Sequence[str] = _TETHER,
    ):
        self._name = command[0]
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the job)
        try:
            self._process = subprocess.Popen(
                [*tether, *command],
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise SluiceError(f"cannot start {self._name}: {error.strerror}") from error

    def ending(self) -> str | None:
        status = self._process.poll()
        if status is None:
            return None
        if self._output.closed:
            return f"{self._name} was cancelled"
        size = os.fstat(self._output.fileno()).st_size
        tail = os.pread(self._output.fileno(), _LAST_WORDS_BYTES, max(0, size - _LAST_WORDS_BYTES))
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return f"{self._name} {how}: {tail.decode(errors='replace').strip()}".removesuffix(": ")

    def cancel(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            # Alone at first, since srun has a child that then gives the nodes back.
            os.kill(self._process.pid, signal.SIGKILL)
            time.sleep(_AFTERMATH_SECONDS)
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._output.close()


class CommandLauncher(Launcher):
    """Starts the worker on this machine, or behind `command`, such as ("srun", "-n", "32")."""

    def __init__(self, command: Sequence[str] = ()):
        self._command = list(command)
        self.may_queue = bool(command)

    def start(self, arguments: Sequence[str]) -> Job:
        paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "PYTHONSAFEPATH": "1",  # the user's folder may hold a numpy.py
        }
        worker = [sys.executable, "-m", WORKER_MODULE, *arguments]
        return ProcessJob([*self._command, *worker], environment)


class SshLauncher(Launcher):
    """Starts the worker through `ssh`, a whole command up to and including the host."""

    def __init__(self, ssh: Sequence[str], python: str = "python3", command: Sequence[str] = ()):
        self._ssh = list(ssh)
        self._worker = [*_TETHER, *command, python, "-m", WORKER_MODULE]
        self.may_queue = bool(command)

    def start(self, arguments: Sequence[str]) -> Job:
        # The tether is at the far end, so ssh must get the input that it watches.
        return ProcessJob([*self._ssh, shlex.join([*self._worker, *arguments])], tether=())
