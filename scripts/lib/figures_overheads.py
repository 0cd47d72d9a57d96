"""What Sluice costs where it cannot help."""

import re
from collections.abc import Iterator
from pathlib import Path

import jobs
from sections import Rows, cluster, section

STARTS = 7
SHARED = "Shared memory"


def places() -> Iterator[tuple[str, jobs.Command]]:
    family, launcher = jobs.built_mpi()
    as_root = ["--allow-run-as-root"] if family == "openmpi" else []
    yield SHARED, [launcher, "-n", "2", *as_root, jobs.BIN / "osu_overheads"]
    for link in ("10gbit", "open"):
        yield f"Two hosts, {link}", [*cluster(2, link), jobs.BIN / "osu_overheads"]


def preloaded(command: jobs.Command, *options: str) -> jobs.Command:
    """Without a report, which would count every call."""
    return [jobs.BIN / "sluice", "run", *options, "--", *command]


def preloaded_places() -> Iterator[tuple[str, jobs.Command]]:
    for place, command in places():
        yield place, preloaded(command)
        if place == SHARED:  # as for neighbours on one host, in a job that has several
            yield f"{place}, wrapped", preloaded(command, "--policy=always", "--min-bytes=4m")


@section
def overheads(_corpus: Path) -> Rows:
    """Calls under `auto` that cannot gain, alternating with MPI's own in one process; medians."""
    for place, command in preloaded_places():
        output = jobs.run(command)
        for call, own, ours in re.findall(r"(?m)^([^#].*): ([\d.]+) ([\d.]+)$", output):
            yield {
                "Where": place,
                "Call": call,
                "Plain MPI, ns": f"{float(own):,.0f}",
                "Extra, ns": f"{float(ours) - float(own):+,.0f}",
                "Extra": f"{float(ours) / float(own) - 1:+.1%}",
            }


@section
def start_up(_corpus: Path) -> Rows:
    """`MPI_Init` on two ranks under `auto`; the best of seven alternating runs."""

    def milliseconds(command: jobs.Command) -> float:
        return jobs.find_number(r"MPI_Init took ([\d.]+)", jobs.run([*command, "--start-only"]))

    for place, command in places():
        pairs = [(milliseconds(command), milliseconds(preloaded(command))) for _ in range(STARTS)]
        plain, sluice = (min(times) for times in zip(*pairs, strict=True))
        yield {
            "Where": place,
            "Plain MPI, ms": f"{plain:.0f}",
            "Extra, ms": f"{sluice - plain:+.0f}",
        }
