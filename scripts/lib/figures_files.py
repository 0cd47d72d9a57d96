"""The sections of scripts/figures on the speed of MPI-IO."""

import subprocess
import tempfile
from pathlib import Path

import jobs
from sections import (
    MEDIAN,
    MIB,
    TOPO,
    TOPO_FILES,
    Rows,
    UnavailableError,
    section,
    size_text,
    within_bound,
)

STEPS = ("write", "open", "read")
# As root, Open MPI asks for these.
AS_ROOT = ["env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]


def two_ranks(benchmark: str) -> jobs.Command:
    return [*AS_ROOT, jobs.built_mpi()[1], "-n", "2", jobs.BIN / f"osu_{benchmark}"]


def throttled(rate: str) -> jobs.Command:
    script = jobs.ROOT / "scripts" / "throttle"
    done = subprocess.run([script, "--check"], capture_output=True, text=True)
    if done.returncode:
        raise UnavailableError(done.stderr.strip().rpartition("\n")[2])
    return [script, rate]


@section
def file_speed(corpus: Path) -> Rows:
    """`topo` at `abs:16`, open to close on two ranks, throttled to 200 MB/s by FUSE; medians."""
    size = 16 * MIB
    options: jobs.Command = ["--data", corpus / TOPO, "-m", f"{size}:{size}", "-z", "-x", "1"]
    options = [*options, "--file", "{}/" + TOPO_FILES["SLUICE_FILES"]]
    for call in ("write_at_all", "write", "read_at_all"):
        reads = call.startswith("read")
        command = [*throttled("200MB/s"), *two_ranks("file_read" if reads else "file_write")]
        command += [*options, "--call", "write_at_all" if reads else call]
        plain = float(jobs.parse_columns(jobs.run([*command, "-i", "5"]))[size][MEDIAN])
        output, report = jobs.run_with_sluice([*command, "-i", "15"], (), **TOPO_FILES)
        row = jobs.parse_columns(output)[size]
        yield {
            "Call": f"`MPI_File_{call}`",
            "A rank's part": size_text(size),
            "Plain MPI, ms": f"{plain / 1e3:.1f}",
            "Plain MPI, MB/s": f"{2 * size / plain:.0f}",
            "Sluice, ms": f"{float(row[MEDIAN]) / 1e3:.1f}",
            "Speed-up": f"**{plain / float(row[MEDIAN]):.1f}**",
            "Ratio": f"{report.ratio:.1f}",
            "Largest error": within_bound(float(row["Max Error"])),
        }


def best_seconds(pattern: str, writes: int, floats: int) -> list[float]:
    """Of each step, in two runs."""
    outputs = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, TOPO_FILES["SLUICE_FILES"])
            command = [*two_ranks("file_growth"), pattern, str(writes), str(floats), path]
            output, report = jobs.run_with_sluice(command, (), **TOPO_FILES)
        if not report.raw_bytes:
            raise jobs.JobError(f"the file stayed plain: {report.why_plain()}")
        outputs.append(output)
    return [min(jobs.find_number(rf"{step}: (\S+) s", out) for out in outputs) for step in STEPS]


def growth_row(pattern: str, writes: int, floats: int, grows: str) -> dict[str, str]:
    small = best_seconds(pattern, writes, floats)
    larger = (10 * writes, floats) if grows == "writes" else (writes, 10 * floats)
    times = zip(STEPS, small, best_seconds(pattern, *larger), strict=True)
    return {
        "Pattern": pattern,
        "From": f"{writes:,} of {4 * floats:,} B",
        "Ten times the": grows,
    } | {
        f"To {step}": f"**{after / before:.1f}** ({after * 1e3:.1f} ms)"
        for step, before, after in times
    }


@section
def file_growth(_: Path) -> Rows:
    """How many times longer a job of two ranks takes that is ten times larger; not throttled."""
    for pattern in ("independent", "collective", "strided", "overwrite", "scattered"):
        yield growth_row(pattern, 10_000, 64, "writes")
    yield growth_row("synced", 20, 64, "writes")
    for pattern in ("collective", "strided"):
        yield growth_row(pattern, 4, 500_000, "size")
