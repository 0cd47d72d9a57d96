"""Which mover and which launchers the user's words name."""

from __future__ import annotations

import argparse
import re
import shlex

from sluice.errors import UsageError
from sluice.transfer.launcher import Launcher
from sluice.transfer.local import LocalMover
from sluice.transfer.mover import Mover
from sluice.transfer.processes import CommandLauncher
from sluice.transfer.ssh import HostLauncher, SshConnection, SshMover, split_destination


def add_route_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the options of movers and launchers."""
    parser.add_argument(
        "--pack-launcher",
        "--launcher",
        metavar="COMMAND",
        default="",
        help="starts the packing, such as 'srun -n 32' (default: it starts here)",
    )
    parser.add_argument(
        "--unpack-launcher",
        metavar="COMMAND",
        default="",
        help="starts the unpacking at the destination; 'none' leaves archives there",
    )
    parser.add_argument(
        "--remote-python",
        metavar="PROGRAM",
        help="the Python that has sluice, behind ssh or Globus Compute",
    )
    parser.add_argument(
        "--remote-path",
        metavar="FOLDER",
        help="a URL's folder as the unpacking names it (default: the URL's path)",
    )
    parser.add_argument(
        "--source-collection",
        metavar="UUID[:FOLDER]",
        default="",
        help="this machine's Globus collection, and the folder that is its root",
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=_seconds,
        default=60.0,
        help="how long a server may be silent (default: 60)",
    )


def open_mover(destination: str, options: argparse.Namespace) -> Mover:
    """The mover to `destination`."""
    if url := re.match(r"([a-zA-Z]\w+)://", destination):
        mover = _url_mover(url[1].lower(), destination, options)
        mover.root = options.remote_path or mover.root
        return mover
    if options.remote_path:
        raise UsageError("--remote-path is for a destination that is a URL")
    if place := split_destination(destination):
        return SshMover(_connection(place[0], options), place[1])
    return LocalMover(destination)


def pack_launcher(options: argparse.Namespace) -> Launcher:
    """What starts the packing."""
    command = _words(options.pack_launcher)
    return _placed_launcher(command, options) or CommandLauncher(command)


def unpack_launcher(mover: Mover, options: argparse.Namespace) -> Launcher | None:
    """What starts the unpacking; None where the archives are to stay archives."""
    if options.unpack_launcher.strip().lower() == "none":
        return None
    command = _words(options.unpack_launcher)
    launcher = _placed_launcher(command, options) or mover.launcher(command)
    if command and launcher is None:
        raise UsageError(
            f"{mover.location} only takes files; say where {command[0]} runs, by beginning the "
            "launcher with ssh:HOST, globus-compute:ENDPOINT or here:"
        )
    return launcher


def _url_mover(scheme: str, url: str, options: argparse.Namespace) -> Mover:
    if scheme in ("ftp", "gsiftp"):
        from sluice.transfer.gridftp import GridFtpMover

        return GridFtpMover(url, options.timeout)
    if scheme == "globus":
        from sluice.transfer.globus import GlobusMover

        return GlobusMover(url, options.source_collection, options.timeout)
    raise UsageError(
        f"cannot send to {scheme}://; a destination is a folder, [user@]host:folder, "
        "or a URL with ftp://, gsiftp:// or globus://"
    )


def _placed_launcher(words: list[str], options: argparse.Namespace) -> Launcher | None:
    """The launcher whose first word says where it runs, if it does."""
    kind, colon, place = "".join(words[:1]).partition(":")
    match kind.lower() + colon:
        case "here:":
            return CommandLauncher([place, *words[1:]] if place else words[1:])
        case "ssh:":
            return HostLauncher(_connection(place, options), words[1:])
        case "globus-compute:":
            from sluice.transfer.globus_compute import ComputeLauncher

            return ComputeLauncher(place, words[1:], options.remote_python, options.timeout)
    return None


def _connection(host: str, options: argparse.Namespace) -> SshConnection:
    return SshConnection(host, options.remote_python or "python3", options.timeout)


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 1e6:
        raise argparse.ArgumentTypeError(f"takes above 0 and up to 1e6 seconds, not {text}")
    return float(text)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise UsageError(f"cannot read the launcher {command!r}: {error}") from error
