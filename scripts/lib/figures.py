"""Prints the sections of scripts/figures, and holds those on codecs, messages and files."""

import argparse
import inspect
import json
import os
import platform
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import figures_application  # noqa: F401 (these add their sections)
import figures_collectives  # noqa: F401
import figures_command  # noqa: F401
import figures_files  # noqa: F401
import figures_forecasts  # noqa: F401
import figures_fpga  # noqa: F401
import figures_hdf5_writer  # noqa: F401
import figures_model  # noqa: F401
import figures_overheads  # noqa: F401
import figures_scripts  # noqa: F401
import figures_transfer
import figures_transports  # noqa: F401
import jobs
from codec_figures import arrays
from sections import (
    KIB,
    MIB,
    SECTIONS,
    TOPO_BOUND,
    Rows,
    UnavailableError,
    need_gpu,
    on_cluster,
    section,
    traffic_row,
    within_bound,
)


def bench(path: Path, mode: str, codec: str = "pack") -> dict[str, float]:
    options = ["--json", "--codec", codec, "--mode", mode, "--type", path.suffix[1:]]
    result: dict[str, float] = json.loads(jobs.run([jobs.BIN / "sluice", "bench", *options, path]))
    return result


def codec_rows(corpus: Path, mode: str, codec: str) -> Rows:
    columns: dict[str, list[float]] = {}
    for path in arrays(corpus):
        result = bench(path, mode, codec)
        row = {
            "Ratio": result["ratio"],
            "Encode, GB/s": result["encode_gbs"],
            "Decode, GB/s": result["decode_gbs"],
            "`memcpy`, GB/s": result["memcpy_gbs"],
            "Encode / `memcpy`": result["encode_gbs"] / result["memcpy_gbs"],
            "Decode / `memcpy`": result["decode_gbs"] / result["memcpy_gbs"],
        }
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
        yield {"Array": f"`{path.name}`"} | {name: f"{value:.2f}" for name, value in row.items()}
    means = {name: f"**{geometric_mean(values):.2f}**" for name, values in columns.items()}
    yield {"Array": "**Geometric mean**"} | means


@section
def pack(corpus: Path) -> Rows:
    """`pack` on one core, at `rel:1e-3`."""
    return codec_rows(corpus, "rel:1e-3", "pack")


@section
def pack_lossless(corpus: Path) -> Rows:
    """`pack` on one core, lossless."""
    return codec_rows(corpus, "lossless", "pack")


@section
def fast_link(corpus: Path) -> Rows:
    """`topo` at `abs:16` between two hosts of `scripts/cluster` at 10gbit; medians."""
    for size in (64 * KIB, MIB):
        yield traffic_row("latency", corpus, "10gbit", size)
    for benchmark in ("latency", "gather", "scatterv"):
        yield traffic_row(benchmark, corpus, "10gbit", 16 * MIB)


@section
def slow_link(corpus: Path) -> Rows:
    """`topo` at `abs:16` between two hosts of `scripts/cluster` at 1gbit; medians."""
    for benchmark in ("latency", "gather", "scatterv"):
        yield traffic_row(benchmark, corpus, "1gbit", 16 * MIB)


@section
def gpu_traffic(corpus: Path) -> Rows:
    """Device buffers of `topo` at `abs:16`, at 10gbit and to this folder's disk; medians."""
    need_gpu()
    for benchmark in ("latency", "gather", "scatterv", "file_write"):
        yield traffic_row(benchmark, corpus, "10gbit", 64 * MIB, on_gpu=True)


@section
def file(corpus: Path) -> Rows:
    """`topo` written at `abs:16` by two ranks, 16 MiB each, and read by `sluice decompress`."""
    for call in ("write", "write_at_all"):
        with tempfile.TemporaryDirectory() as folder:
            plain, packed, unpacked = (Path(folder, name) for name in ("plain", "packed", "back"))
            command = [*on_cluster("file_write", corpus, "open", 16 * MIB), "--call", call]
            command += ["-x", "0", "-i", "1", "--keep", "--file"]
            jobs.run([*command, plain])
            jobs.run_with_sluice(
                [*command, packed], SLUICE_FILES=packed.name, SLUICE_FILE_MODE=f"abs:{TOPO_BOUND}"
            )
            jobs.run([jobs.BIN / "sluice", "decompress", packed, unpacked])
            before, after = plain.stat().st_size, packed.stat().st_size
            yield {
                "Call": f"`MPI_File_{call}`",
                "Plain MPI, bytes": f"{before:,}",
                "Sluice, bytes": f"{after:,}",
                "Times smaller": f"**{before / after:.2f}**",
                "Largest error": within_bound(jobs.largest_difference(plain, unpacked)),
            }


@section
def memory(corpus: Path) -> Rows:
    """The peak resident memory of a rank in a ping-pong of 1 GiB of `topo`, at `abs:16`."""
    command = [*on_cluster("latency", corpus, "10gbit", 1 << 30), "-M", "1g", "-x", "0", "-i", "1"]
    output, report = jobs.run_with_sluice(command, SLUICE_MODE=f"abs:{TOPO_BOUND}")
    peak = r"Peak memory of a rank: (\d+) KiB"
    plain, sluice = (jobs.find_number(peak, text) / KIB for text in (jobs.run(command), output))
    yield {
        "Plain MPI, MiB": f"{plain:.0f}",
        "Sluice, MiB": f"{sluice:.0f}",
        "Extra, MiB": f"**{sluice - plain:.0f}**",
        "Ratio": f"{report.ratio:.2f}",
    }


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def print_section(name: str, corpus: Path) -> None:
    print(f"\n## {name}\n\n{inspect.getdoc(SECTIONS[name])} (`scripts/figures {name}`)\n")
    try:
        rows: Iterator[dict[str, str] | str] = SECTIONS[name](corpus)
        for number, row in enumerate(rows):
            if isinstance(row, str):
                print(row.rstrip(), flush=True)
                continue
            lines = [list(row), ["---"] * len(row)] if number == 0 else []
            for cells in [*lines, list(row.values())]:
                print("|", " | ".join(cells), "|", flush=True)
    except UnavailableError as reason:
        print(f"Not measured: {reason}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/figures")
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--list", action="store_true")
    parser.add_argument("sections", nargs="*", type=str.lower)
    args = parser.parse_args()
    names = args.sections or list(SECTIONS)
    if not 0 < args.scale <= 100:
        parser.error("--scale takes a number above 0, up to 100")
    figures_transfer.scale = args.scale
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"no section '{unknown[0]}'; there are: {', '.join(SECTIONS)}")
    if args.list:
        for name in names:
            print(f"{name:<18}{(inspect.getdoc(SECTIONS[name]) or name).splitlines()[0]}")
        return
    print(f"Measured on {hardware()}. Hosts are network namespaces that share these cores.")
    if settings := [f"`{key}={text}`" for key, text in os.environ.items() if key[:7] == "SLUICE_"]:
        print(f"Settings from the environment: {', '.join(settings)}.")
    if args.scale != 1:
        print(f"Folders and repeated arrays have {args.scale:g} times the size that is stated.")
    for name in names:
        print_section(name, args.corpus.resolve())


if __name__ == "__main__":
    jobs.exit_after(main)
