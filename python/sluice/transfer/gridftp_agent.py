"""The child process of a GridFTP session (see sessions.py). Its arguments: server, root."""

from __future__ import annotations

import base64
import contextlib
import errno
import json
import netrc
import os
import posixpath
import re
import select
import signal
import sys
import threading
from pathlib import Path
from urllib.parse import quote, urlsplit

from sluice.transfer.gridftp_client import Client, FtpError

NAME_LIMITS = "FTP carries no line break in a name, and without gsiftp:// only printable ASCII"
_USUAL_MODE = 0o644


def carries(server: str, name: str) -> bool:
    """Globus's server silently drops other bytes from commands, unless GSI wraps them."""
    if server.startswith("gsiftp"):
        return "\r" not in name and "\n" not in name
    return name.isascii() and name.isprintable()


def say(line: str) -> None:
    print(line, flush=True)


def stored_login(server: str) -> tuple[str, str] | None:
    """The user and password for an ftp:// server, from ~/.netrc."""
    parts = urlsplit(server)
    if parts.scheme != "ftp":
        return None
    try:
        entry = netrc.netrc().authenticators(parts.hostname or "")
    except FileNotFoundError:
        return None
    except netrc.NetrcParseError as error:  # its own message may quote a password
        raise FtpError("~/.netrc is malformed, or others can read it") from error
    if not entry or parts.username not in (None, entry[0]):
        return None
    return entry[0], entry[2] or ""


class Agent:
    def __init__(self, server: str, root: str):
        self._server, self._root = server, root
        self._client = Client(stored_login(server), lambda: say(""))

    def put(self, name: str, source: str) -> None:
        with Path(source).open("rb") as file:
            mode = os.fstat(file.fileno()).st_mode & 0o777
            self._client.put(self._url(name), file)
        if mode != _USUAL_MODE:
            # Some storage keeps no modes; the content is what was asked for.
            with contextlib.suppress(FtpError):
                self._client.command("chmod", self._url(name), mode | 0o200)

    def make_folder(self, name: str) -> None:
        self._make_folder(posixpath.join(self._root, name).rstrip("/") or "/")

    def rename(self, old: str, new: str) -> None:
        self._client.command("move", self._url(old), self._url(new))

    def list_folder(self, name: str) -> dict[str, int | None]:
        try:
            listing = self._client.machine_list(self._url(name))
        except FtpError as error:
            if error.code == errno.ENOENT:
                return {}
            raise
        found: dict[str, int | None] = {}
        for line in filter(None, os.fsdecode(listing).split("\r\n")):
            text, _, entry = line.partition(" ")
            facts = dict(re.findall(r"([^;=]+)=([^;]*)", text.lower()))
            if entry not in (".", "..") and facts.get("type") not in ("cdir", "pdir"):
                folder = facts.get("type") == "dir" and "unix.slink" not in facts
                found[entry] = None if folder else int(facts.get("size", 0))
        return found

    def fetch(self, name: str) -> str:
        return base64.b64encode(self._client.get(self._url(name))).decode()

    def remove(self, name: str) -> None:
        try:
            self._client.command("delete", self._url(name))
        except FtpError as error:
            if error.code == errno.ENOENT:
                return
            parent, entry = posixpath.split(name)
            if self.list_folder(parent).get(entry, 0) is not None:
                raise
            self._remove_folder(name)

    def _remove_folder(self, name: str) -> None:
        for entry, size in self.list_folder(name).items():
            (self._remove_folder if size is None else self.remove)(f"{name}/{entry}")
            say("")
        self._client.command("rmdir", self._url(name))

    def _make_folder(self, path: str) -> None:
        try:
            self._client.command("mkdir", self._url(path))
        except FtpError as error:
            if error.code == errno.ENOENT and path != "/":
                self._make_folder(posixpath.dirname(path))
                self._client.command("mkdir", self._url(path))
            elif error.code != errno.EEXIST and not self._is_folder(path):
                raise

    def _is_folder(self, path: str) -> bool:
        with contextlib.suppress(FtpError):
            self._client.machine_list(self._url(path))
            return True
        return False

    def _url(self, name: str) -> bytes:
        path = posixpath.join(self._root, name)
        if not carries(self._server, path):
            raise FtpError(NAME_LIMITS)
        return f"{self._server}{quote(os.fsencode(path))}".encode()


def leave_with_parent() -> None:
    """The library may wait on a silent server for ever, also after the transfer was killed."""
    poll = select.poll()
    poll.register(sys.stdin, select.POLLHUP)
    poll.poll()
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    say("sluice session")
    action = "connect"
    try:
        agent = Agent(*sys.argv[1:])
        for line in sys.stdin.buffer:
            operation, *arguments = json.loads(line)
            verb = {"put": "write", "fetch": "read"}.get(operation, operation.replace("_", " "))
            action = f"{verb} {posixpath.join(sys.argv[2], arguments[0])}"
            say(json.dumps({"result": getattr(agent, operation)(*arguments)}))
    except (FtpError, OSError) as error:
        say(json.dumps({"error": f"cannot {action}: {error}"}))
