"""Which mover and which launchers the user's words name."""

from __future__ import annotations

import argparse
import shlex

from sluice.errors import SluiceError
from sluice.transfer.launcher import Launcher
from sluice.transfer.local import LocalMover
from sluice.transfer.mover import Mover
from sluice.transfer.processes import CommandLauncher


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


def open_mover(destination: str, options: argparse.Namespace) -> Mover:
    """The mover to `destination`."""
    return LocalMover(destination)


def pack_launcher(options: argparse.Namespace) -> Launcher:
    """What starts the packing."""
    return CommandLauncher(_words(options.pack_launcher))


def unpack_launcher(mover: Mover, options: argparse.Namespace) -> Launcher | None:
    """What starts the unpacking; None where the archives are to stay archives."""
    if options.unpack_launcher.strip().lower() == "none":
        return None
    command = _words(options.unpack_launcher)
    launcher = mover.launcher(command)
    if command and launcher is None:
        raise SluiceError(f"{mover.location} cannot run {command[0]}: it only takes files")
    return launcher


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise SluiceError(f"cannot read the launcher {command!r}: {error}") from error
