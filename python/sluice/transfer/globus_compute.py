"""The launcher through Globus Compute, a hosted service that runs functions at an endpoint."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from typing import Any

from sluice.errors import SluiceError, require
from sluice.transfer.globus import identifier
from sluice.transfer.launcher import WORKER_MODULE, Job, Launcher

# Sent as text, so that the endpoint may run any version of Python.
_FUNCTION = """
def run_sluice_worker(command, python, arguments):
    import subprocess, sys
    worker = subprocess.run(
        [*command, python or sys.executable, *arguments],
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )
    output = worker.stdout[-2000:].decode(errors="replace").strip()
    return "ended with status %d: %s" % (worker.returncode, output)
"""
_LONGEST_PAUSE_SECONDS = 5.0


class ComputeLauncher(Launcher):
    """Runs the worker behind `command`, with `python` or else the endpoint's own."""

    def __init__(self, endpoint: str, command: Sequence[str], python: str | None, timeout: float):
        self._endpoint = identifier(endpoint, "a Globus Compute endpoint")
        self._command, self._python, self._timeout = list(command), python, timeout
        self._sdk = require("globus_compute_sdk", "Globus Compute", "globus-compute-sdk")
        try:
            self._client = self._sdk.Client()
            self._function = self._client.register_source_code(_FUNCTION, "run_sluice_worker")
        except Exception as error:  # the SDK's errors have no common base
            raise SluiceError(f"cannot use Globus Compute: {_words(error)}") from error

    def start(self, arguments: Sequence[str]) -> Job:
        words = [self._command, self._python, ["-m", WORKER_MODULE, *arguments]]
        try:
            task = self._client.run(*words, endpoint_id=self._endpoint, function_id=self._function)
        except Exception as error:
            raise SluiceError(f"Globus Compute refused the worker: {_words(error)}") from error
        return _ComputeJob(self._client, task, self._timeout)


class _ComputeJob(Job):
    """The service cannot recall a task: one that starts after its run is over leaves at once."""

    def __init__(self, client: Any, task: str, timeout: float):
        self._ending: str | None = None
        self._cancelled = threading.Event()
        threading.Thread(target=self._follow, args=(client, task, timeout), daemon=True).start()

    def ending(self) -> str | None:
        return self._ending

    def cancel(self) -> None:
        self._cancelled.set()

    def _follow(self, client: Any, task: str, timeout: float) -> None:
        network_error = require("globus_sdk", "Globus Compute").NetworkError
        how, heard, pause = "was abandoned", time.monotonic(), 0.1
        while not self._cancelled.wait(pause):
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            try:
                state = client.get_task(task)
            except Exception as error:
                if isinstance(error, network_error) and time.monotonic() - heard < timeout:
                    continue
                how = f"failed: {_words(error)}"
                break
            heard = time.monotonic()
            if not state["pending"]:
                how = state.get("result") or f"failed: {state.get('reason')}"
                break
        self._ending = f"Globus Compute task {task} {how}".removesuffix(": ")


def _words(error: Exception) -> str:
    return str(getattr(error, "message", None) or error).strip()[-2000:]
