"""The mover to a GridFTP server: ftp:// and gsiftp://."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from sluice.errors import UsageError
from sluice.transfer.gridftp_agent import NAME_LIMITS, carries
from sluice.transfer.mover import Shipment
from sluice.transfer.sessions import Session, SessionMover, request

_URL = re.compile(
    r"(ftp|gsiftp)://([\w.+-]+@)?(\w[\w.-]*)(?::(\d{1,5}))?(/.*)", re.IGNORECASE | re.DOTALL
)
_PORTS = {"ftp": 21, "gsiftp": 2811}
# A session needs only the standard library and this package, so it starts without site.
_START = (
    "import sys; sys.path.append(sys.argv.pop(1));"
    "from sluice.transfer.gridftp_agent import main; main()"
)


class GridFtpMover(SessionMover):
    """Each session is one login, and one data connection for all the files that it sends."""

    def __init__(self, url: str, timeout: float):
        super().__init__()
        if re.match(r"\w+://[^/]*:[^/]*@", url):
            raise UsageError("others can read a password in a URL; put it into ~/.netrc")
        match = _URL.fullmatch(url)
        if not match or int(match[4] or 0) > 65535:
            raise UsageError(f"{url!r} is not like gsiftp://[user@]host[:port]/path")
        scheme, user, host, port, path = match.groups("")
        scheme = scheme.lower()
        self._server = f"{scheme}://{user}{host.lower()}:{port or _PORTS[scheme]}"
        self._folder = posixpath.normpath("/" + unquote(path, errors="surrogateescape").lstrip("/"))
        self._timeout = timeout
        self.location = self._server + self._folder
        self.root = self._folder.removeprefix("/~/")
        if not self.carries(self._folder):
            raise UsageError(f"{url!r}: {NAME_LIMITS}")

    def carries(self, name: str) -> bool:
        return carries(self._server, name)

    def _open_session(self) -> Session:
        packages = str(Path(__file__).parents[2])
        command = [sys.executable, "-I", "-S", "-c", _START, packages, self._server, self._folder]
        return Session(command, self._server, self._timeout)

    def _put(self, shipment: Shipment) -> Iterator[bytes]:
        yield request("put", shipment.name, str(shipment.source))
