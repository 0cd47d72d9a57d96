"""The mover through Globus Transfer, a hosted service that copies between two collections."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sluice.errors import SluiceError, UsageError, require
from sluice.transfer.mover import Mover, Shipment

_QUIET = {"notify_on_succeeded": False, "notify_on_failed": False, "notify_on_inactive": False}
_HEALTHY = (None, "OK", "Queued")
# A healthy task shows no progress while it is queued, or while a large file's checksum is made.
_HEALTHY_PATIENCE = 60
_PAGE = 100_000


def identifier(text: str, what: str) -> str:
    try:
        return str(uuid.UUID(text.strip()))
    except ValueError as error:
        raise UsageError(f"{what} is named by its UUID, not by {text!r}") from error


def _application(sdk: Any) -> Any:
    """A client identity if it has a secret, else the user, whose tokens the SDK stores."""
    client, secret = (
        os.environ.get(f"GLOBUS_CLIENT_{key}", "").strip() for key in ("ID", "SECRET")
    )
    if not client:
        raise UsageError(
            "Globus Transfer needs GLOBUS_CLIENT_ID, the ID of an application registered with "
            "Globus, and for a service account GLOBUS_CLIENT_SECRET too"
        )
    # A mapped collection asks for a consent of its own, with an error that the SDK can act on.
    config = sdk.GlobusAppConfig(request_refresh_tokens=not secret, auto_redrive_gares=True)
    if secret:
        return sdk.ClientApp("sluice", client_id=client, client_secret=secret, config=config)
    return sdk.UserApp("sluice", client_id=client, config=config)


class GlobusMover(Mover):
    """`source` is UUID[:FOLDER]: this machine's collection, and the folder that is its root."""

    batch_seconds = 30.0
    poll_seconds = 2.0

    def __init__(self, url: str, source: str, timeout: float):
        match = re.fullmatch(r"globus://([^/]+)(/.*)", url, re.IGNORECASE | re.DOTALL)
        if not match:
            raise UsageError(f"{url!r} is not like globus://COLLECTION/path")
        self._destination = identifier(match[1], "a collection")
        self._folder = posixpath.normpath("/" + unquote(match[2]).lstrip("/"))
        self.location = f"globus://{self._destination}{self._folder}"
        self.root = self._folder.removeprefix("/~/")
        self._sdk = require("globus_sdk", "Globus Transfer", "globus-sdk")
        name, _, folder = source.partition(":")
        name = name or self._sdk.LocalGlobusConnectPersonal().endpoint_id
        if not name:
            raise UsageError("name this machine's Globus collection with --source-collection")
        self._source = identifier(name, "a collection")
        self._source_root = Path(folder or "/").expanduser().resolve()
        self._timeout = timeout
        self._closed = threading.Event()
        self._lock = threading.RLock()
        self._tasks: set[str] = set()
        with self._asking("log in"):
            self._client = self._sdk.TransferClient(app=_application(self._sdk))
        self._client.transport.http_timeout = timeout
        self._client.retry_config.max_retries = 3
        self._client.retry_config.max_sleep = timeout / 10

    def send(self, shipments: Sequence[Shipment], arrived: Callable[[Shipment], None]) -> None:
        pairs = [(self._source_path(one.source), self._path(one.name)) for one in shipments]
        if pairs:
            self._copy(self._source, self._destination, pairs)
        for shipment in shipments:
            arrived(shipment)

    def make_folders(self, names: Sequence[str]) -> None:
        for name in names:
            self._make_folder(self._path(name))

    def rename(self, pairs: Sequence[tuple[str, str]]) -> None:
        for old, new in pairs:
            paths = self._destination, self._path(old), self._path(new)
            with self._asking(f"write {paths[2]}", unless="Exists"):
                self._client.operation_rename(*paths)
                continue
            # The service replaces nothing. Not being recursive, this spares a folder.
            self._delete([new], recursive=False)
            with self._asking(f"write {paths[2]}"):
                self._client.operation_rename(*paths)

    def list_folder(self, name: str) -> dict[str, int | None]:
        return self._list(self._path(name)) or {}

    def fetch(self, name: str) -> bytes:
        """The service has no call that reads, so the file is copied back."""
        shared = Path.home().resolve().is_relative_to(self._source_root)
        parent = Path.home() if shared else self._source_root
        with tempfile.TemporaryDirectory(prefix="sluice-", dir=parent) as folder:
            copy = Path(folder, "copy")
            self._copy(
                self._destination, self._source, [(self._path(name), self._source_path(copy))]
            )
            return copy.read_bytes()

    def remove(self, names: Sequence[str]) -> None:
        if names:
            self._delete(names, recursive=True)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for task in list(self._tasks):
                self._cancel(task)

    def _path(self, name: str) -> str:
        return posixpath.join(self._folder, name) if name else self._folder

    def _source_path(self, path: Path) -> str:
        try:
            return f"/{path.resolve().relative_to(self._source_root)}"
        except ValueError as error:
            raise SluiceError(
                f"{path} is outside the source collection, {self._source_root}"
            ) from error

    def _list(self, path: str) -> dict[str, int | None] | None:
        with self._asking(f"list {path}", unless="NotFound"):
            found: dict[str, int | None] = {}
            page: list[Any] = []
            while not found or len(page) == _PAGE:
                options = {"show_hidden": True, "limit": _PAGE, "offset": len(found)}
                page = list(self._client.operation_ls(self._destination, path, **options))
                if not page:
                    break
                found |= {e["name"]: None if e["type"] == "dir" else e["size"] for e in page}
            return found
        return None

    def _make_folder(self, path: str) -> None:
        if len(path) <= len(self._folder):  # the root or above it, whose parent may be absent
            if path == "/" or self._list(path) is not None:
                return
            self._make_folder(posixpath.dirname(path))
        with self._asking(f"make {path}", unless="Exists"):
            self._client.operation_mkdir(self._destination, path)

    def _copy(self, source: str, destination: str, pairs: Sequence[tuple[str, str]]) -> None:
        checks = {"verify_checksum": True, "fail_on_quota_errors": True, "preserve_timestamp": True}
        order = self._sdk.TransferData(source, destination, label="Sluice", **checks, **_QUIET)
        for pair in pairs:
            order.add_item(*pair)
        self._run(self._client.submit_transfer, order)

    def _delete(self, names: Sequence[str], recursive: bool) -> None:
        options = {"recursive": recursive, "ignore_missing": True, "interpret_globs": False}
        order = self._sdk.DeleteData(self._destination, label="Sluice", **options, **_QUIET)
        for name in names:
            order.add_item(self._path(name))
        self._run(self._client.submit_delete, order)

    def _run(self, submit: Callable[[Any], Any], order: Any) -> None:
        with self._asking("submit a task"):
            task = submit(order)["task_id"]
            self._tasks.add(task)
        try:
            self._await(task)
        except BaseException:
            self._cancel(task)  # or the service goes on trying for days
            raise
        self._tasks.discard(task)

    def _await(self, task: str) -> None:
        done, since, pause = None, time.monotonic(), 0.05
        while True:
            with self._asking(f"follow task {task}"):
                state = self._client.get_task(task).data
            if state["status"] == "SUCCEEDED":
                return
            if (now := (state["bytes_transferred"], state["subtasks_succeeded"])) != done:
                done, since = now, time.monotonic()
            patience = self._timeout * (
                _HEALTHY_PATIENCE if state["nice_status"] in _HEALTHY else 1
            )
            if state["status"] != "ACTIVE" or time.monotonic() - since > patience:
                how = f"made no progress for {patience:g} s"
                how = how if state["status"] == "ACTIVE" else f"is {state['status'].lower()}"
                cause = (state.get("fatal_error") or {}).get("description")
                cause = cause or state.get("nice_status_short_description") or "no cause given"
                raise SluiceError(f"{self.location}: Globus task {task} {how}: {cause}")
            self._closed.wait(pause)
            pause = min(2 * pause, self.poll_seconds)

    def _cancel(self, task: str) -> None:
        with self._lock, contextlib.suppress(self._sdk.GlobusError):
            if task in self._tasks:
                self._tasks.remove(task)
                self._client.cancel_task(task)

    @contextlib.contextmanager
    def _asking(self, action: str, unless: str | None = None) -> Iterator[None]:
        """Guards calls of the SDK, whose clients are for one thread at a time.

        An error whose code has the part `unless` only ends the block.
        """
        try:
            with self._lock:
                if self._closed.is_set():
                    raise SluiceError("the transfer was stopped")
                yield
        except self._sdk.GlobusAPIError as error:
            if unless not in str(error.code).split("."):
                cause = f"{error.message or error.http_reason} ({error.code or error.http_status})"
                raise SluiceError(f"{self.location}: cannot {action}: {cause}") from error
        except self._sdk.GlobusError as error:
            raise SluiceError(f"{self.location}: cannot {action}: {error}") from error
        except EOFError as error:
            raise SluiceError("Globus asks for a login; run this once in a terminal") from error
