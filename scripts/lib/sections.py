"""What the sections of scripts/figures share. Each is a function that yields the rows of a table.

To add one, write such a function under @section. Its docstring becomes the table's caption. A
section may also yield Markdown that is already set.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import jobs

KIB, MIB = 1 << 10, 1 << 20
TOPO = "topo.2161x4320.f32"
TOPO_BOUND = 16
TOPO_MODE = dict.fromkeys(("SLUICE_MODE", "SLUICE_MODE_BCAST"), f"abs:{TOPO_BOUND}")
TOPO_FILES = {"SLUICE_FILES": "osu_file_write.dat", "SLUICE_FILE_MODE": f"abs:{TOPO_BOUND}"}
MEDIAN = "P50 Tail Lat(us)"

Rows = Iterator[dict[str, str]]
Text = Iterator[str]
Section = Callable[[Path], Rows | Text]
SECTIONS: dict[str, Section] = {}


class UnavailableError(Exception):
    """This machine cannot measure a section."""


def section(function: Section) -> Section:
    SECTIONS[function.__name__.replace("_", "-")] = function
    return function


def size_text(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"


def need_gpu() -> None:
    if not re.search(r"^ +cuda +yes", jobs.run([jobs.BIN / "sluice", "info"]), re.MULTILINE):
        raise UnavailableError("there is no GPU")


def cluster(hosts: int, link: str) -> jobs.Command:
    if obstacle := jobs.cluster_obstacle():
        raise UnavailableError(obstacle)
    return [jobs.CLUSTER, str(hosts), link]


def on_cluster(benchmark: str, corpus: Path, link: str, size: int, hosts: int = 2) -> jobs.Command:
    """The command that runs a benchmark on `topo`, for one message size."""
    options: jobs.Command = ["--data", corpus / TOPO, "-m", f"{size}:{size}", "-z"]
    return [*cluster(hosts, link), jobs.BIN / f"osu_{benchmark}", *options]


def within_bound(error: float) -> str:
    if error > TOPO_BOUND:
        raise jobs.JobError(f"an error of {error} is above the bound of {TOPO_BOUND}")
    return f"{error:g}"


def traffic_row(
    benchmark: str, corpus: Path, link: str, size: int, hosts: int = 2, on_gpu: bool = False
) -> dict[str, str]:
    """Plain MPI always has its buffers on the host, so it needs no CUDA and pays for no copy."""
    rounds = ["-x", "3", "-i", "9"] if size >= 4 * MIB else ["-x", "50", "-i", "201"]
    command = [*on_cluster(benchmark, corpus, link, size, hosts), *rounds]
    plain = jobs.parse_columns(jobs.run(command))[size]
    settings = TOPO_MODE | TOPO_FILES
    if on_gpu:
        command += ["-d", "cuda"]
        settings["SLUICE_DEVICE"] = "cuda"
    output, report = jobs.run_with_sluice(command, (), **settings)
    sluice = jobs.parse_columns(output)[size]
    gain = float(plain[MEDIAN]) / float(sluice[MEDIAN])
    return {
        "Benchmark": f"`osu_{benchmark}`",
        "Size": size_text(size),
        "Plain MPI, µs": f"{float(plain[MEDIAN]):.0f}",
        "Sluice, µs": f"{float(sluice[MEDIAN]):.0f}",
        "Speed-up": f"**{gain:.2f}**",
        "Ratio": f"{report.ratio:.2f}",
        "Speed-up / ratio": f"{gain / report.ratio:.2f}",
        "Largest error": within_bound(float(sluice["Max Error"])),
    }
