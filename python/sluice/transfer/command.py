"""`sluice transfer`: its options, and its report in words."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import Any

from sluice.errors import UsageError
from sluice.folder.options import add_coding_arguments, parse_size
from sluice.folder.process import tidy_up_when_terminated, tune_memory
from sluice.transfer import routes
from sluice.transfer.progress import size_in_words
from sluice.transfer.transfer import STAGING_BYTES, Request, default_staging, transfer

_LEAST_STAGING_BYTES = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="The folder to send.")
    parser.add_argument(
        "destination",
        metavar="DESTINATION",
        help="The folder that gets its contents: a path, [user@]host:path, or a URL.",
    )
    add_coding_arguments(parser)
    parser.add_argument(
        "--staging",
        type=Path,
        metavar="FOLDER",
        help="For the journal and waiting archives; by default ~/.cache/sluice/transfers.",
    )
    parser.add_argument(
        "--staging-size",
        type=parse_size,
        default=STAGING_BYTES,
        metavar="SIZE",
        help="The room for waiting archives at each end; by default 1G.",
    )
    routes.add_route_arguments(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    if not arguments.source or not arguments.destination:
        raise UsageError("the source and the destination must not be empty")
    if arguments.staging_size < _LEAST_STAGING_BYTES:
        raise UsageError("--staging-size must be at least 1M")
    tidy_up_when_terminated()
    tune_memory()
    mover = routes.open_mover(arguments.destination, arguments)
    try:
        packer = routes.pack_launcher(arguments)
        unpacker = routes.unpack_launcher(mover, arguments)
    except BaseException:
        mover.close()
        raise
    request = Request(
        Path(arguments.source),
        mover,
        packer,
        unpacker,
        mode=arguments.mode,
        rules=arguments.mode_for,
        codec=arguments.codec,
        staging=arguments.staging or default_staging(),
        staging_bytes=arguments.staging_size,
    )
    return transfer(request)


def describe(report: dict[str, Any]) -> str:
    size = {key: size_in_words(value) for key, value in report.items() if key.endswith("_bytes")}
    lines = [
        f"{report['files']} files, {size['raw_bytes']}, to {report['destination']} "
        f"in {report['seconds']:.1f} s"
    ]
    if report["archives"]:
        lines.append(
            f"  packed: {report['packed_files']} files, {size['packed_bytes']} as "
            f"{size['archive_bytes']} in {report['archives']} archives"
        )
    if report["plain_files"]:
        lines.append(
            f"  uncompressed, while a launcher waited: {report['plain_files']} files, "
            f"{size['plain_bytes']}"
        )
    if report["resumed_bytes"]:
        lines.append(f"  had arrived before: {size['resumed_bytes']}")
    lines += report["notes"]
    if command := report["unpack_command"]:
        lines += ["The folder is not unpacked yet. At the destination, run:"]
        lines += [f"  {shlex.join(command)}"]
    return "\n".join(lines)
