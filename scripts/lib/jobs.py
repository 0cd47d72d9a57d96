"""Runs an MPI job without and with Sluice, and reads what it printed and reported."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve() / "bin"
CLUSTER = ROOT / "scripts" / "cluster"

Command = Sequence[str | Path]


class JobError(Exception):
    """A job failed, or did not print what it should."""


@dataclass(frozen=True)
class Report:
    raw_bytes: int
    wire_bytes: int
    skipped: dict[str, int]

    @property
    def ratio(self) -> float:
        return self.raw_bytes / self.wire_bytes if self.wire_bytes else 1.0

    def why_plain(self) -> str:
        return ", ".join(f"{size:,} bytes: {why}" for why, size in self.skipped.items() if size)


def run(command: Command, **variables: str) -> str:
    """Return what a command prints. It sees no preload of Sluice but the one it sets up itself."""
    environment = os.environ | variables
    preloads = re.split("[: ]", environment.pop("LD_PRELOAD", ""))
    if others := [name for name in preloads if name and "libsluice" not in Path(name).name]:
        environment["LD_PRELOAD"] = ":".join(others)
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        words = shlex.join(map(str, command))
        raise JobError(f"status {done.returncode} from: {words}\n{done.stdout}".rstrip())
    return done.stdout


def run_with_sluice(
    command: Command, options: Sequence[str] = (), **settings: str
) -> tuple[str, Report]:
    """Run a job under `sluice run`, and return its output and its report."""
    # Rank 0 may be on another host, which sees the working folder but not this one's /tmp.
    parent = Path.cwd() if os.access(".", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix=".report-", dir=parent) as folder:
        path = Path(folder, "report.json")
        output = run(
            [BIN / "sluice", "run", *options, "--", *command], SLUICE_REPORT=str(path), **settings
        )
        if not path.exists():
            raise JobError(f"Sluice wrote no report to {path}; was it loaded into the ranks?")
        report = json.loads(path.read_text())
    return output, Report(report["raw_bytes"], report["wire_bytes"], report["skipped"])


def built_mpi() -> tuple[str, str]:
    """The family of the MPI that the benchmarks and examples are built for, and its launcher."""
    family, launcher = (BIN.parent / "mpi.txt").read_text().splitlines()
    return family, launcher


def cluster_obstacle() -> str | None:
    """Why scripts/cluster cannot run those programs here, if it cannot."""
    if built_mpi()[0] != "openmpi":
        return "scripts/cluster needs a build for Open MPI"
    done = subprocess.run([CLUSTER, "--check"], capture_output=True, text=True)
    return done.stderr.strip().rpartition("\n")[2] if done.returncode else None


def find_number(pattern: str, output: str) -> float:
    """The number that the pattern's group matches."""
    if not (match := re.search(pattern, output)):
        raise JobError(f"found no '{pattern}' in:\n{output}")
    return float(match[1])


def parse_columns(output: str) -> dict[int, dict[str, str]]:
    """The table of a benchmark in osu-bench: for each message size, its cells by heading."""
    headings: list[str] = []
    rows = {}
    for line in output.splitlines():
        first, *cells = re.split(r" {2,}", line.strip())
        if first == "# Size":
            headings = cells
        elif first.isdigit() and headings and len(cells) == len(headings):
            rows[int(first)] = dict(zip(headings, cells, strict=True))
    if not rows:
        raise JobError(f"found no benchmark table in:\n{output}")
    return rows


def largest_difference(first: Path, second: Path) -> float:
    """Between two files of 32-bit floats; infinite if only one of a pair is NaN."""
    a, b = array("f", first.read_bytes()), array("f", second.read_bytes())
    if len(a) != len(b):
        raise JobError(f"{first} and {second} differ in length")
    differences = (abs(x - y) for x, y in zip(a, b, strict=True) if x != y and (x == x or y == y))
    return max((d if d == d else float("inf") for d in differences), default=0.0)


def exit_after(main: Callable[[], None]) -> None:
    """Run a script's main function, with a message in place of a traceback."""
    try:
        main()
    except (JobError, OSError) as error:
        sys.exit(f"{Path(sys.argv[0]).stem}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
