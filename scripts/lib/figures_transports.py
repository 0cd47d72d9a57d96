"""The transports beside each other, and what the progress thread gains and costs."""

import json
from pathlib import Path
from statistics import median

import jobs
from sections import MEDIAN, MIB, TOPO, TOPO_MODE, Rows, cluster, on_cluster, section, within_bound

SIZE = 16 * MIB
RUNS = 3

Cells = dict[str, str]


def transports() -> list[str]:
    """Those that can start here."""
    found = json.loads(jobs.run([jobs.BIN / "sluice", "info", "--json"]))["transports"]
    return [name for name, entry in found.items() if entry["available"]]


def measure(command: jobs.Command, transport: str | None) -> Cells:
    """The benchmark's row, with the compression ratio. Without a transport, under plain MPI."""
    if transport is None:
        return jobs.parse_columns(jobs.run(command))[SIZE] | {"Ratio": "1.00"}
    settings = TOPO_MODE | {"SLUICE_TRANSPORT": transport}
    output, report = jobs.run_with_sluice(command, (), **settings)
    return jobs.parse_columns(output)[SIZE] | {"Ratio": f"{report.ratio:.2f}"}


def label(transport: str | None) -> Cells:
    return {"Transport": f"`{transport}`" if transport else "Plain MPI"}


def checks(cells: Cells) -> Cells:
    return {"Ratio": cells["Ratio"], "Largest error": within_bound(float(cells["Max Error"]))}


def away_from_mpi(benchmark: str, corpus: Path, link: str) -> jobs.Command:
    options: jobs.Command = ["--data", corpus / TOPO, "-m", f"{SIZE}:{SIZE}"]
    return [*cluster(2, link), jobs.BIN / f"osu_{benchmark}", *options]


@section
def transport_latency(corpus: Path) -> Rows:
    """Ping-pong of 16 MiB of `topo` at `abs:16` and 10gbit; medians of three alternating runs."""
    command = [*on_cluster("latency", corpus, "10gbit", SIZE), "-x", "3", "-i", "15"]
    names = [None, *transports()]
    runs = [{name: measure(command, name) for name in names} for _ in range(RUNS)]
    times = {name: median(float(run[name][MEDIAN]) for run in runs) for name in names}
    for name, time in times.items():
        speeds = {
            "µs": f"{time:.0f}",
            "Speed / plain MPI's": f"**{times[None] / time:.2f}**",
            "Speed / `mpi`'s": f"{times['mpi'] / time:.2f}",
        }
        yield label(name) | speeds | checks(runs[-1][name])


@section
def overlap(corpus: Path) -> Rows:
    """`Isend` and `Irecv` of 16 MiB of `topo` at `abs:16` and 1gbit, then sleep; medians."""
    command = [*away_from_mpi("overlap", corpus, "1gbit"), "-x", "1", "-i", "5"]
    for name in [None, *transports()]:
        cells = measure(command, name)
        times = {
            "Alone, µs": f"{float(cells['Pure Comm.(us)']):.0f}",
            "Posting, µs": f"{float(cells['Init(us)']):.0f}",
            "`Wait`, µs": f"{float(cells['MPI_Wait(us)']):.0f}",
            "Done before `Wait`": f"**{float(cells['Done(%)']):.1f}%**",
        }
        yield label(name) | times | checks(cells)


@section
def idle(corpus: Path) -> Rows:
    """The CPU time of the busier rank's threads, while both sleep 2 s after a message of 16 MiB."""
    for name in [None, *transports()]:
        cells = measure(away_from_mpi("idle", corpus, "10gbit"), name)
        yield label(name) | {"Share of a core": f"**{float(cells['CPU(%)']):.2f}%**"}
